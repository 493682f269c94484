"""Telling the kind of comparison, refusing a meaningless one, and the command's outputs."""

import json

import pandas as pd
import pytest

import harness
from harness.errors import InputError
from harness.inputs.rubric import Rubric
from tests.comparison.tables import two_judges, two_systems
from tests.endpoint import items

BARE = pd.DataFrame({"id": list("abcd"), "judge": [1, 0, 1, 1]})


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ({"prompt": "1.0"}, {"prompt": "1.1"}, "judges"),
        ({"judge_model": "x", "answer": "a b"}, {"judge_model": "y", "answer": "a  b "}, "judges"),
        ({"answer": "a"}, {"answer": "a", "context": "records"}, "judges"),
        ({"human": [1, 0, 0, 1]}, {"human": [1, 0, 0, 1]}, "judges"),
        ({"answer": "a"}, {"answer": "b"}, "systems"),
        ({"length": 5}, {"length": 9}, "systems"),
        ({"model": "x"}, {"model": "y"}, "systems"),
        ({"judge_model": "x"}, {"judge_model": "x"}, "systems"),
    ],
)
def test_the_columns_tell_the_kind(old, new, kind):
    result = harness.compare(BARE.assign(**old), BARE.assign(**new))
    assert result.kind == kind
    assert f"Compared as {kind}, because" in str(result)


@pytest.mark.parametrize(
    ("old", "new", "kind", "message"),
    [
        ({}, {}, None, "--kind judges"),
        (
            {"judge_model": "x", "answer": "a"},
            {"judge_model": "y", "answer": "b"},
            None,
            "both ways",
        ),
        ({"prompt": "1", "length": 1}, {"prompt": "2", "length": 2}, None, "both ways"),
        ({"answer": "a"}, {"answer": "b"}, "judges", "answers differ on 4 items"),
        ({"judge_model": "x"}, {"judge_model": "y"}, "systems", "model differs"),
        ({}, {"id": list("wxyz")}, "judges", "no id in common"),
        ({"judge_model": "x"}, {"judge_model": "y", "id": list("wxyz")}, None, "no id in common"),
        ({}, {"judge": list("abab")}, None, "one holds pairs"),
        ({"judge": [1, 0, None, None]}, {"judge": [None, None, 1, 0]}, "judges", "verdict in both"),
    ],
)
def test_a_comparison_that_means_nothing_is_refused(old, new, kind, message):
    with pytest.raises(InputError, match=message):
        harness.compare(BARE.assign(**old), BARE.assign(**new), kind=kind)


def test_a_pass_mark_turns_scores_into_a_pass_rate():
    old, new = two_systems([3] * 20, [4] * 20)
    assert harness.compare(old, new, scale=(1, 5)).measure == "mean score"
    assert harness.compare(old, new, scale=(1, 5), pass_at=4).comparisons[0].fixed == 20


def test_the_two_kinds_do_not_mix():
    base = BARE.assign(prompt="1", question="q", answer="a")
    with pytest.raises(InputError, match="separately"):
        harness.compare(base, base.assign(prompt="2"), base.assign(answer="b"))


def test_answers_without_ids_are_joined_by_their_questions():
    old, new = (table.drop(columns="id") for table in two_systems([0] * 20, [1] * 20))
    new.loc[:4, "answer"] = old["answer"]
    result = harness.compare(old, new.iloc[::-1])
    assert (result.kind, result.comparisons[0].fixed) == ("systems", 20)
    assert (
        not harness.compare(old.assign(question="?"), new.assign(question="?"))
        .comparisons[0]
        .paired
    )


def test_only_worse_with_the_flag_fails_a_job(cli, workdir):
    for name, table in zip(("a", "b"), two_judges(20, 2, 100), strict=True):
        (workdir / name).mkdir()
        table.to_csv(f"{name}/verdicts.csv", index=False)
    old, new = "a/verdicts.csv", "b/verdicts.csv"
    assert cli("compare", old, new, "--fail-on-worse").exit_code == 0
    assert cli("compare", new, old).exit_code == 0
    assert cli("compare", old).exit_code == 2
    files = ["--html", "page.html", "--markdown", "comment.md"]
    result = cli("compare", new, old, "--fail-on-worse", "--json", *files)
    (found,) = json.loads(result.stdout, parse_constant=pytest.fail)["comparisons"]
    assert (result.exit_code, found["name"], found["verdict"]) == (1, old, "worse")
    page = (workdir / "page.html").read_text()
    assert 'aria-label="Difference in agreement' in page
    for text in (page, (workdir / "comment.md").read_text()):
        assert f"{old} is worse than {new}." in text and "old says" in text


def test_runs_show_what_changed_in_the_judge_or_in_the_answers(endpoint):
    def run(name, rows, rules=()):
        rubric = Rubric(name="r", version="1", rules=rules, questions=[{"id": "ok", "text": "Ok?"}])
        return endpoint.judge(rubric=rubric).run(rows, out=f"runs/{name}", progress=False)

    rows = [row | {"human": "BAD" not in row["answer"]} for row in items(12, bad_every=2)]
    strict = run("strict", rows, ["Be strict."])
    worse = run("worse", [row | {"answer": "BAD"} for row in items(12)], ["Be strict."])
    endpoint.script = lambda request: request.says("yes")
    lenient = run("lenient", rows)

    result = harness.compare(lenient, "runs/strict")
    (found,) = result.comparisons
    assert (result.kind, found.verdict, found.fixed) == ("judges", "better", 6)
    assert list(found.changes) == ["rubric"]
    assert "+- Be strict." in found.changes["rubric"]
    assert found.changed_items[0].texts["Reason after"] == "ok: Why ok."
    assert all(version.cost > 0 for version in result.versions)

    (found,) = harness.compare(strict, worse).comparisons
    assert (found.broken, found.changed_items[0].texts["Answer after"]) == (6, "BAD")
    assert found.warnings[0].endswith("judge probe runs/worse")
    with pytest.raises(InputError, match="both ways"):
        harness.compare(lenient, worse)
