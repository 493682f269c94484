import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import harness
from harness import stats
from harness.api.labelling import start_task
from harness.stats.allocation import allocate, spread
from tests.endpoint import Error, fair, write_jsonl
from tests.releases import by_looks, fill, read_sheet, release, truth, write_sheet


@pytest.fixture
def rows(project):
    made = release("rc1", 80)
    assert project.run("rc1").exit_code == 0
    return made


def stored():
    paths = Path("labels").glob("*.jsonl")
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def test_the_sample_favours_failures_and_the_card_weights_it_back(project, rows):
    project.label("rc1", "-n", 30)
    judge = np.array(["looks good" in row["answer"] for row in rows], dtype=float)
    said = {row["id"]: truth(row) == "yes" for row in project.sheet}
    human = np.array([said.get(row["id"], np.nan) for row in rows], dtype=float)
    card, expected = project.card("rc1"), stats.corrected_rate(judge, human)
    assert len(said) == 30
    assert judge[~np.isnan(human)].mean() < judge.mean()
    assert card["calibration_set"]["sampled"] == "by-verdict"
    for name in ("value", "low", "high"):
        assert card["corrected_rate"][name] == pytest.approx(getattr(expected, name))
    assert {(line["rater"], line["split"], line["format"]) for line in stored()} == {
        ("rater-1", "test", 2)
    }

    project.cli("export", "runs/rc1", "rc1.xlsx")
    again = json.loads(project.cli("report", "rc1.xlsx", "--json").stdout)
    for name in ("corrected_rate", "tpr", "tnr", "kappa"):
        assert again[name]["low"] == pytest.approx(card[name]["low"])


def test_the_sheet_is_blind(project, rows):
    result = project.cli("label", "runs/rc1", "--export", "s.csv")
    sheet = read_sheet("s.csv")
    assert "50 items for the rater" in result.stderr
    assert list(sheet[0]) == [
        *(
            "id",
            "question",
            "answer",
            "human.right",
            "human.kind",
            "human",
            "note",
            "guide",
            "check",
        )
    ]
    verdicts = ["looks good" in row["answer"] for row in sheet]
    assert verdicts not in (sorted(verdicts), sorted(verdicts, reverse=True))


def test_an_unfinished_sample_resumes_and_a_finished_one_grows_to_the_next_fifty(project, rows):
    project.cli("label", "runs/rc1", "-n", 20, "--export", "s.csv")
    write_sheet("s.csv", fill("s.csv")[:15])
    refused = project.cli("label", "runs/rc1", "-n", 20, "--export", "s.csv")
    assert (refused.exit_code, "not stored yet" in refused.stderr) == (2, True)
    project.cli("label", "runs/rc1", "--import", "s.csv")
    project.cli("label", "runs/rc1", "-n", 20, "--export", "s.csv")
    assert len(fill("s.csv")) == 5
    project.cli("label", "runs/rc1", "--import", "s.csv")
    project.cli("label", "runs/rc1", "--export", "s.csv")
    assert len(fill("s.csv")) == 30
    project.cli("label", "runs/rc1", "--import", "s.csv")
    project.cli("label", "runs/rc1", "--import", "s.csv")
    assert len(stored()) == 50
    card = project.card("rc1", "--bar", 0.5)
    assert card["gate"]["low"] < card["corrected_rate"]["low"]


def test_a_bad_sheet_imports_nothing_and_names_its_rows(project, rows):
    project.cli("label", "runs/rc1", "-n", 10, "--export", "s.csv")
    sheet = fill("s.csv")
    sheet[1]["human.right"], sheet[3]["id"], sheet[5]["id"] = "maybe", "nobody", sheet[4]["id"]
    sheet[7]["human"] = "no" if truth(sheet[7]) == "yes" else "yes"
    write_sheet("s.csv", sheet)
    result = project.cli("label", "runs/rc1", "--import", "s.csv")
    assert (result.exit_code, stored()) == (2, [])
    for words in ("row 3", "maybe", "yes", "row 5", "nobody", "row 7", "duplicate", "row 9"):
        assert words in result.stderr


def test_a_human_column_alone_is_enough(project, rows):
    write_sheet("s.csv", [{"ID": row["id"], "Human": truth(row).upper()} for row in rows[:40]])
    assert "count in no rate" in project.cli("label", "runs/rc1", "--import", "s.csv").stdout
    assert project.card("rc1")["corrected_rate"] is None
    project.cli("label", "runs/rc1", "--import", "s.csv", "--sampled", "random")
    card = project.card("rc1")
    assert (card["calibration_set"]["used"], card["calibration_set"]["sampled"]) == (40, "random")
    project.label("rc1", "-n", 10)
    assert project.card("rc1")["calibration_set"]["used"] == 50


def test_labels_picked_by_verdict_without_a_draw_are_not_taken_as_random(project, rows):
    failed = [row for row in rows if "looks bad" in row["answer"]]
    write_sheet("s.csv", [{"id": row["id"], "human": truth(row)} for row in failed])
    project.cli("label", "runs/rc1", "--import", "s.csv")
    result = project.cli("report", "runs/rc1", "--bar", 0.1)
    assert (result.exit_code, "--sampled" in result.stdout) == (4, True)


def test_labels_follow_the_content_and_the_wording(project, rows):
    project.label("rc1", "-n", 40)
    first, labelled = project.card("rc1"), {row["id"] for row in project.sheet}

    project.edit_rubric("questions:", "rules: [Be strict.]\nquestions:")
    project.run("rc1", out="strict")
    carried = project.card("strict")
    assert carried["corrected_rate"] == first["corrected_rate"]
    assert carried["tnr"] == first["tnr"]

    project.run("rc1", "--labelled", out="trial")
    trial = project.card("trial")
    assert (trial["items"]["total"], trial["corrected_rate"]) == (40, None)
    assert trial["tpr"]["value"] == pytest.approx(first["tpr"]["value"])

    changed = sorted(labelled)[:5]
    write_jsonl(
        "rc2.jsonl", [r | {"answer": r["answer"] + "!" * (r["id"] in changed)} for r in rows]
    )
    project.run("rc2")
    assert project.card("rc2")["calibration_set"]["size"] == 35
    near = project.card("rc2")
    assert (near["rests_on"], rate(near)) == ("carried", rate(first))
    assert near["corrected_rate"]["low"] == pytest.approx(first["corrected_rate"]["low"] - 5 / 80)
    refused = project.cli("label", "runs/rc2", "--import", "rc1-rater-1.csv")
    assert (refused.exit_code, refused.stderr.count("another answer")) == (2, 5)

    project.edit_rubric("Is it polite?", "Is it warm?")
    project.run("rc1", out="warm")
    assert project.card("warm")["calibration_set"] is None
    project.cli("label", "runs/warm", "--rater", "rater-1", "--export", "warm.csv")
    sheet = read_sheet("warm.csv")
    assert {row["id"] for row in sheet} == labelled
    assert {(row["human.right"] == truth(row), row["human.kind"]) for row in sheet} == {(True, "")}


def rate(card):
    return card["corrected_rate"]["value"]


def test_a_rater_may_stop_at_the_first_no(project, rows):
    project.cli("label", "runs/rc1", "-n", 80, "--export", "s.csv")
    sheet = [row | {"human.kind": "yes" if truth(row) == "yes" else ""} for row in fill("s.csv")]
    true_rate = np.mean([truth(row) == "yes" for row in rows])
    table = [row | {"judge": int("looks good" in row["answer"])} for row in sheet]
    assert harness.report(table).corrected_rate.value == pytest.approx(true_rate)

    half_done = next(row for row in sheet if truth(row) == "yes") | {"human.kind": ""}
    write_sheet("s.csv", [half_done, *(row for row in sheet if row["id"] != half_done["id"])])
    assert "row 2: some required" in project.cli("label", "runs/rc1", "--import", "s.csv").stderr
    write_sheet("s.csv", sheet)
    project.cli("label", "runs/rc1", "--import", "s.csv")
    assert rate(project.card("rc1")) == pytest.approx(true_rate)


def test_labels_on_one_question_alone_give_no_overall_rate(project, rows):
    write_sheet("s.csv", [{"id": row["id"], "human.right": truth(row)} for row in rows])
    project.cli("label", "runs/rc1", "--import", "s.csv")
    card = project.card("rc1", "--sampled", "random")
    assert card["corrected_rate"] is None
    assert card["questions"]["right"]["agreement"]["n"] == 80


def test_a_sample_holds_when_the_run_or_the_file_grows(project):
    rows = release("rc1", 120)
    project.run("rc1", "--sample", 90)
    project.label("rc1", "-n", 60)
    before = project.card("rc1")
    project.run("rc1")
    card = project.card("rc1")
    assert (card["observed_rate"]["n"], card["calibration_set"]["transferred"]) == (120, False)
    assert rate(card) == rate(before)
    project.label("rc1", "-n", 40)  # more than the first run had left
    card = project.card("rc1")
    assert card["calibration_set"]["used"] == 100

    write_jsonl("more.jsonl", [*rows, {"id": "new", "answer": "truly bad, looks bad"}])
    project.run("more")
    project.cli("export", "runs/more", "more.csv")
    exported = json.loads(project.cli("report", "more.csv", "--json").stdout)
    assert project.card("more")["observed_rate"]["n"] == exported["observed_rate"]["n"] == 121
    assert rate(project.card("more")) == pytest.approx(rate(exported))
    assert rate(exported) == pytest.approx(rate(card), abs=0.03)
    project.label("more", "-n", 10)
    assert project.card("more")["rests_on"] == "own"


def test_items_drawn_without_a_verdict_keep_their_weight(project):
    rows = release("rc1", 100)
    fooled = [{"id": f"x{n}", "answer": f"x{n}: truly bad, looks good"} for n in range(6)]
    write_jsonl("rc1.jsonl", rows + fooled)
    project.endpoint.script = lambda r: Error(400) if r.answer[0] == "x" else by_looks(r)
    project.run("rc1")
    project.label("rc1", "-n", 50)
    assert sum(row["id"][0] == "x" for row in project.sheet) == 6
    before = rate(project.card("rc1"))
    project.endpoint.script = by_looks
    project.run("rc1")
    assert rate(project.card("rc1")) == pytest.approx(before)


def test_a_label_on_repeated_content_counts_once(project):
    same = [{"id": f"same{n}", "answer": "truly good, looks good"} for n in range(20)]
    write_jsonl("rc1.jsonl", rows := release("rc1", 40) + same)
    project.run("rc1")
    write_sheet("s.csv", [{"id": row["id"], "human": truth(row)} for row in rows[::4]])
    project.cli("label", "runs/rc1", "--import", "s.csv", "--sampled", "random")
    assert project.card("rc1")["calibration_set"]["used"] == 11


def test_the_rate_is_of_the_files_dev_rows_too(project):
    rows = release("rc1", 60)
    write_jsonl(
        "rc1.jsonl", [r | {"split": "dev" if n < 20 else "test"} for n, r in enumerate(rows)]
    )
    project.run("rc1")
    project.label("rc1", "-n", 60)
    card = project.card("rc1")
    assert (card["corrected_rate"]["n"], card["agreement"]["n"]) == (60, 40)
    assert rate(card) == pytest.approx(np.mean([truth(row) == "yes" for row in rows]))


def test_an_export_never_destroys_labels_or_items(project, rows):
    project.label("rc1", "-n", 5)
    assert [project.cli("export", "runs/rc1", "out.csv").exit_code for _ in "12"] == [0, 0]
    write_sheet("out.csv", [row | {"human": 1} for row in read_sheet("out.csv")])
    for path in ("out.csv", "rc1.jsonl", "labels/rater-1.jsonl", "runs/rc1/replies.jsonl"):
        before = Path(path).read_bytes()
        assert project.cli("export", "runs/rc1", path).exit_code == 2
        assert Path(path).read_bytes() == before


def test_dev_labels_stay_out_of_the_test_sample(project, rows):
    project.label("rc1", "-n", 20, "--split", "dev")
    dev = {row["id"] for row in project.sheet}
    project.label("rc1", "-n", 30)
    assert dev.isdisjoint(row["id"] for row in project.sheet)
    about = project.card("rc1")["calibration_set"]
    assert (about["splits"], about["used"]) == ({"dev": 20, "test": 30}, 30)


def test_a_second_rater_gets_an_overlap(project, rows):
    project.label("rc1", "-n", 40)
    first, alone = {row["id"] for row in project.sheet}, project.card("rc1")
    project.label(
        "rc1", rater="rater-2", opinion=lambda row: "no" if truth(row) == "yes" else "yes"
    )
    assert len(project.sheet) == 20
    assert {row["id"] for row in project.sheet} <= first
    card = project.card("rc1")
    assert (card["human_agreement"]["n"], card["calibration_set"]["used"]) == (20, 40)
    assert card["human_agreement"]["value"] == 0
    assert abs(rate(card) - 0.5) < abs(rate(alone) - 0.5)  # an even split counts as half


def test_a_pairs_sides_are_shuffled_and_mapped_back(project):
    project.endpoint.script = fair
    write_jsonl("p.jsonl", [{"answer_a": f"good {n}", "answer_b": f"BAD {n}"} for n in range(16)])
    project.run("p")
    project.label("p", opinion=lambda row: "a" if "good" in row["answer_a"] else "b")
    assert {row["human.right"] for row in project.sheet} == {"a", "b"}
    assert project.card("p")["agreement"]["value"] == 1

    write_sheet("bare.csv", [{"id": row["id"], "human": "a"} for row in project.sheet])
    assert "shuffled" in project.cli("label", "runs/p", "--import", "bare.csv").stderr


def test_two_raters_at_once_and_a_torn_line_lose_nothing(project, rows):
    Path("labels").mkdir()
    Path("labels/rater-1.jsonl").write_text('{"format": 1, "item": "cut sho')
    script = (
        "from harness.storage import journal; import pathlib, sys\n"
        "for n in range(300):\n"
        "    journal.Appender(pathlib.Path('both.jsonl')).append([sys.argv[1], n, 'x' * 5000])"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "ab"]
    tasks = [start_task("runs/rc1", "rater-1"), start_task("runs/rc1", "rater-2")]
    for row in range(10):
        for task in tasks:
            task.save([task.label(row, {"right": 1, "kind": row % 2})])
    assert [writer.wait() for writer in writers] == [0, 0]
    assert len(list(filter(None, Path("both.jsonl").read_text().splitlines()))) == 600
    assert project.card("rc1")["human_agreement"]["n"] == 10


def test_allocation_follows_the_root_of_the_sizes_and_then_the_spread():
    sizes, none = np.array([220.0, 780.0]), np.zeros(2)
    assert allocate(sizes, sizes, none, none, none, 100).tolist() == [35, 65]
    taken, passes = np.array([20.0, 30.0]), np.array([10.0, 30.0])
    assert (taken + allocate(sizes, sizes, taken, taken, passes, 50)).tolist() == [45, 55]
    assert allocate(sizes, np.array([5.0, 780]), none, none, none, 100).tolist() == [5, 95]


def test_spread_covers_groups_and_gives_every_item_the_same_chance():
    groups = np.repeat(np.arange(21), [40] + [2] * 20)
    random = np.random.default_rng(0)
    early = np.array([spread(random.random(80), groups) < 0.25 for _ in range(1500)])
    assert early[:, :40].sum(axis=1).tolist() == [10] * 1500
    assert early[:, 40:].reshape(1500, 20, 2).sum(axis=2).max() == 1
    assert early[:, 40:].mean() == pytest.approx(0.25, abs=0.01)
