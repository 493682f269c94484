"""A slice of the file that no graded row belongs to cannot be shipped."""

import json

import pytest

import harness
from harness.calibration.slices import NOT_KNOWN
from harness.grading.replies import REPLIES
from harness.runs.folder import MANIFEST
from tests.evidence.team import answers


def items(column, usual, rare):
    good = answers("a", 1, 300, tpr=1)
    rows = [row | {column: usual[n % len(usual)]} for n, row in enumerate(good)]
    return [*rows[:-1], rows[-1] | {column: rare}]


def open_slices(source, **options):
    card = harness.report(source, bar=0.6, **options)
    assert card.bars[0].decision == "ship"
    found = [(each.value, each.items) for each in card.slices if each.decision != "ship"]
    assert card.decision == ("undecided" if found else "ship")
    assert any("without --sample" in each for each in card.recommended_actions) == bool(found)
    return found


def exported(run):
    harness.Run(run).export(run.with_suffix(".csv"))
    return run.with_suffix(".csv")


@pytest.mark.parametrize(
    ("column", "usual", "rare"),
    [("model", "AB", "C"), ("model", "A", None), ("model", [None], "C"), ("language", "AB", "C")],
)
def test_a_value_outside_the_sample_keeps_it_undecided(team, column, usual, rare):
    run = team.grade(items(column, usual, rare), "a", sample=50, seed=2)
    by = None if column == "model" else column
    team.label(run, 50, bar=0.6, by=by)
    team.label(run, 50)
    table = exported(run)
    for source in run, table:
        assert open_slices(source, by=by) == [(rare, 0)]
        assert open_slices(source, mapping={column: ""}) == []
    assert open_slices(table, mapping={"model": column}) == [(rare, 0)]


def test_a_sample_of_every_value_ships_unless_it_kept_no_note_of_them(team):
    run = team.grade(items("model", "AB", "A"), "a", sample=50, seed=2)
    team.label(run, 50)
    assert open_slices(run) == []
    manifest = json.loads((run / MANIFEST).read_text())
    del manifest["unreached"]
    (run / MANIFEST).write_text(json.dumps(manifest))
    assert open_slices(run) == [(NOT_KNOWN, 0)]


def test_a_value_that_a_stopped_run_did_not_reach_keeps_it_undecided(team):
    run = team.grade(items("model", "AB", "C"), "a", seed=2)
    replies = (run / REPLIES).read_text().splitlines(keepends=True)
    (run / REPLIES).write_text("".join(replies[:50]))
    team.label(run, 50)
    for source in run, exported(run):
        assert open_slices(source) == [("C", 0)]
