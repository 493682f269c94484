import json
import shutil
from pathlib import Path

import pytest
from scipy.stats import hypergeom

from harness import Run
from harness.stats.drift import review_stops
from harness.stats.significance import fisher_fall
from tests.endpoint import Error, write_jsonl
from tests.releases import by_looks, fill, passes_all, release, renamed, truth, write_sheet


@pytest.fixture
def validated(project):
    release("rc1", 120)
    project.run("rc1")
    project.label("rc1", "-n", 100)
    assert "Validated" in project.cli("validate", "runs/rc1").stdout
    release("rc2", 30)
    return project


def status(project, run):
    card = project.card(run, "--bar", 0.2, "--trust-record")
    return card["validation"]["status"], card["exit"]


def history(project):
    entries = json.loads(project.cli("history", "--json").stdout)["entries"]
    return [(entry["event"], entry["result"]) for entry in entries]


@pytest.mark.parametrize("hits", [85, 87, 90])
def test_the_worked_example(hits):
    assert not review_stops(fisher_fall(27, 30, hits, 100), None)
    assert review_stops(fisher_fall(22, 30, hits, 100), None)
    chance = hypergeom(130, hits + 22, 30)
    assert fisher_fall(22, 30, hits, 100) == pytest.approx(chance.cdf(21) + chance.pmf(22) / 2)


def test_fewer_than_100_labels_do_not_open_the_gate(project):
    release("rc1", 40)
    release("rc2", 10)
    project.run("rc1")
    assert project.cli("validate", "runs/rc1").exit_code == 2
    project.label("rc1", "-n", 30)
    assert "Provisional" in project.cli("validate", "runs/rc1").stdout
    project.run("rc2")
    assert (status(project, "rc2"), len(project.endpoint.requests)) == (("missing", 4), 10)


def test_a_record_serves_later_runs_until_the_judge_drifts(validated):
    project, first = validated, validated.card("rc1")
    (path,) = Path("validations").glob("*.json")
    record = json.loads(path.read_text())
    assert record["reported_models"] == ["gpt-4.1-mini-2025-04-14"]
    assert (record["labels"], record["kappa"]) == (100, first["kappa"])
    shutil.rmtree("runs")  # only labels/ and validations/ are committed

    project.run("rc2")
    card = project.card("rc2")
    assert (status(project, "rc2"), len(project.endpoint.requests)) == (("current", 0), 30 + 30)
    assert card["calibration_set"]["origin"] == "record"
    assert card["tnr"]["value"] == pytest.approx(first["tnr"]["value"])

    project.endpoint.script = passes_all
    result = project.run("rc2", out="rc3")
    assert "now passes more" in result.stderr
    assert len(project.endpoint.requests) == 30 + 30  # nothing from the cache
    assert status(project, "rc3") == ("drifted", 4)

    project.endpoint.requests.clear()
    assert project.cli("validate", "runs/rc3").exit_code == 0
    assert len(project.endpoint.requests) == 100
    assert status(project, "rc3") == ("current", 4)  # validated, and found to be of no use
    assert project.card("rc3")["tnr"]["value"] == 0
    assert status(project, "rc2") == ("stale", 4)
    assert history(project) == [
        ("validation", "validated"),
        ("repeat", "drifted"),
        ("validation", "validated"),
    ]
    project.cli("history", "--html", "history.html")
    assert "<svg" in Path("history.html").read_text()


def test_another_reported_model_is_a_drift(validated):
    validated.endpoint.script = renamed
    assert "gpt-4.1-mini-2026-01-01" in validated.run("rc2").stderr
    assert status(validated, "rc2") == ("drifted", 4)


def test_a_changed_judge_is_validated_again_within_the_cap(validated):
    project = validated
    project.edit_rubric("questions:", "rules: [Be strict.]\nquestions:")
    planned = json.loads(project.run("rc2", "--dry-run", "--json").stdout)
    assert (planned["calls"], planned["validation_calls"]) == (130, 100)
    capped = project.run("rc2", "--max-cost", 0.005)
    assert "rubric (edited, still support 1.0)" in capped.stderr
    assert (capped.exit_code, status(project, "rc2")) == (5, ("stale", 4))
    assert 0.002 < json.loads(Path("runs/rc2/run.json").read_text())["spent"] <= 0.005

    paid = len(project.endpoint.requests)
    result = project.run("rc2")
    assert paid + len(project.endpoint.requests) == 100 + 30
    assert all(word in result.stderr for word in ("Before", "Now", "Kappa"))
    assert status(project, "rc2") == ("current", 0)

    project.edit_rubric("Is it polite?", "Is it warm?")
    result = project.run("rc2", out="warm")
    assert "judge label runs/warm/validation" in result.stderr
    assert status(project, "warm") == ("stale", 4)
    Path("warm").mkdir()
    project.label("warm/validation")
    project.cli("validate", "runs/warm/validation")
    assert status(project, "warm") == ("current", 0)
    for run in ("rc2", "warm"):
        assert project.card(run)["tpr"]["value"] == pytest.approx(
            project.card("rc1")["tpr"]["value"]
        )


@pytest.mark.parametrize(("agreed", "outcome"), [(27, ("current", 0)), (22, ("drifted", 0))])
def test_a_review_goes_on_or_stops(validated, agreed, outcome):
    project = validated
    rows = release("rc3", 150, true_rate=1)
    project.run("rc3")
    project.cli("label", "runs/rc3", "--review", "--export", "peek.csv")
    draws = [json.loads(path.read_text()) for path in Path("labels/draws").glob("*.json")]
    (review,) = (draw["review"] for draw in draws if draw.get("review"))
    failures = sum("looks bad" in row["answer"] for row in rows)
    assert (len(review["random"]), len(review["failures"])) == (30, failures)

    index = Run("runs/rc3").index
    ids = dict(zip(index.contents, index.ids, strict=True))
    looks = {row["id"]: "looks good" in row["answer"] for row in rows}
    overruled = [ids[c] for c in review["random"] if not looks[ids[c]]]
    overruled = [*overruled, *(ids[c] for c in review["random"] if looks[ids[c]])][: 30 - agreed]
    result = project.label(
        "rc3",
        "--review",
        opinion=lambda r: "yes" if looks[r["id"]] != (r["id"] in overruled) else "no",
    )
    assert f"{agreed} of 30 random items" in result.stdout
    assert status(project, "rc3") == outcome
    assert json.loads(Path("runs/rc3/review.json").read_text())["agreement"]["value"] == agreed / 30
    assert project.card("rc3")["calibration_set"]["origin"] == "own"


def fooling(name):
    """Half of the answers are bad in a new way, which the judge takes for good."""
    rows = release(name, 150, true_rate=0.5)
    fooled = [
        row | {"answer": row["answer"].replace("bad, looks bad", "bad, looks good")} for row in rows
    ]
    write_jsonl(f"{name}.jsonl", fooled)


def test_validating_again_does_not_erase_what_a_review_found(validated):
    project = validated
    fooling("rc3")
    project.run("rc3")
    assert project.card("rc3", "--bar", 0.8)["decision"] == "undecided"

    project.cli("label", "runs/rc3", "--review", "--export", "part.csv")
    write_sheet("part.csv", fill("part.csv")[:22])
    assert "is not tested until" in project.cli("label", "runs/rc3", "--import", "part.csv").stderr
    assert project.card("rc3", "--bar", 0.8)["decision"] != "ship"

    assert "disagree with the judge" in project.label("rc3", "--review").stdout
    project.cli("export", "runs/rc3", "rc3.csv")
    assert project.cli("report", "rc3.csv", "--bar", 0.9).exit_code == 1
    filed = json.loads(project.cli("validate", "runs/rc3", "--json").stdout)
    assert filed["record"]["labels"] == project.card("rc3")["calibration_set"]["size"]
    assert filed["record"]["tnr"]["value"] < filed["earlier"]["tnr"]["value"] - 0.2
    project.run("rc2")
    assert status(project, "rc2") == ("drifted", 4)
    project.label("rc3", "-n", 80)
    assert "Validated" in project.cli("validate", "runs/rc3").stdout
    card = project.card("rc3", "--bar", 0.8)
    assert (card["calibration_set"]["origin"], card["decision"]) == ("own", "hold")


def test_a_record_does_not_vouch_for_verdicts_from_a_passing_fault(validated):
    project = validated
    project.endpoint.script = passes_all
    project.run("rc2")
    project.endpoint.script = by_looks
    project.cli("validate", "runs/rc2")
    assert status(project, "rc2") == ("stale", 4)
    project.run("rc2", out="again")
    assert (status(project, "again"), len(project.endpoint.requests)) == (("current", 0), 30 + 30)


def test_a_drift_check_without_verdicts_keeps_the_gate_shut(validated):
    project = validated
    project.endpoint.script = lambda r: Error(400) if "rc1" in r.answer else by_looks(r)
    project.run("rc2")
    assert status(project, "rc2") == ("stale", 4)
    project.endpoint.script = by_looks
    project.run("rc2")
    assert status(project, "rc2") == ("current", 0)

    project.label("rc2", "-n", 10, "--split", "dev")
    assert project.card("rc2")["calibration_set"]["origin"] == "record"
    assert "record stands" in project.cli("validate", "runs/rc2").stderr
    assert len(history(project)) == 1


def test_a_second_judges_disagreements_come_first_and_stay_out_of_the_rate(project):
    rows = release("rc1", 60)
    project.run("rc1")
    disputed = {row["id"] for row in rows if "looks good" in row["answer"]}
    disputed = set(sorted(disputed)[:12])
    project.endpoint.script = lambda r: (
        r.says("no") if f"i{r.answer.split()[1][:-1]}" in disputed else by_looks(r)
    )
    project.run("rc1", "--model", "openai/gpt-4.1", out="second")
    project.label("rc1", "--review", "--second", "runs/second", opinion=truth)
    (draw,) = (json.loads(path.read_text()) for path in Path("labels/draws").glob("*round*"))
    about = project.card("rc1")["calibration_set"]
    assert {row["id"] for row in project.sheet[:12]} == disputed
    assert (
        about["used"]
        == len({*draw["review"]["random"], *draw["review"]["failures"]})
        < about["size"]
    )
