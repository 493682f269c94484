"""The raters' majority is one rule, however their labels came in."""

import json

import pytest

import harness
from tests.endpoint import write_jsonl
from tests.releases import release, write_sheet


def imported(project, labels_by_rater):
    for rater, rows in labels_by_rater.items():
        write_sheet("s.csv", rows)
        result = project.cli(
            "label", "runs/rc1", "--import", "s.csv", "--rater", rater, "--sampled", "random"
        )
        assert result.exit_code == 0, result.output
    project.cli("export", "runs/rc1", "out.jsonl")
    with open("out.jsonl") as file:  # noqa: PTH123
        return [json.loads(line) for line in file]


@pytest.mark.parametrize("order", [1, -1])
def test_two_raters_give_one_rate_from_sheets_a_file_and_a_table(project, order):
    rows = release("rc1", 50)
    votes = {"1": [1] * 40 + [0] * 10, "2": [1] * 25 + [0] * 20 + [1] * 5}
    by_rater = [{f"human_{rater}": said[n] for rater, said in votes.items()} for n in range(50)]
    write_jsonl(
        "file.jsonl",
        [r | {"answer": r["answer"] + "."} | v for r, v in zip(rows, by_rater, strict=True)],
    )
    project.run("rc1")
    project.run("file")
    sheets = {
        f"rater-{rater}": [{"id": f"i{n}", "human": label} for n, label in enumerate(said)]
        for rater, said in list(votes.items())[::order]
    }
    imported(project, sheets)
    table = [{"judge": 1} | each for each in by_rater]

    for source in ("runs/rc1", "runs/file", "out.jsonl", table):
        assert harness.report(source).corrected_rate.value == pytest.approx(0.7)


def test_stored_scores_give_their_median(project):
    project.edit_rubric('polite?"', 'polite?", scale: [1, 5], pass_at: 4')
    project.endpoint.script = lambda request: request.says("yes", kind=4)
    release("rc1", 2)
    project.run("rc1")
    scores = {"rater-1": (1, 2), "rater-2": (4, 5), "rater-3": (5, "")}
    sheets = {
        rater: [
            {"id": f"i{n}", "human.right": "yes", "human.kind": score}
            for n, score in enumerate(given)
            if score
        ]
        for rater, given in scores.items()
    }
    exported = imported(project, sheets)
    assert [(row["human.kind"], row["human"]) for row in exported] == [(4, 1), (3.5, 0.5)]
    assert harness.report("out.jsonl").questions["kind"].corrected_rate.value == 0.75
