"""A label column belongs to the answers beside which it first stood, however that file fared."""

import shutil

import pytest

import harness
from harness.calibration.randomness import AmbiguousSampling
from harness.errors import InputError
from tests.evidence.team import BAR, answers, is_good


def labelled(rows, column):
    return [row | {"human": label} for row, label in zip(rows, column, strict=True)]


def worse(column):
    """Half of these answers are bad, and the judge hardly sees it."""
    return labelled(answers("rc2", 0.5, len(column), tnr=0.1), column)


def test_the_earlier_card_may_have_ended_in_an_error(team):
    first = answers("rc1", 0.97, 300, tpr=0.85)
    chosen = ["looks bad" in row["answer"] or n % 4 == 0 for n, row in enumerate(first)]
    column = [
        int(is_good(row)) if is_in else None for row, is_in in zip(first, chosen, strict=True)
    ]
    run = team.grade(labelled(first, column), "rc1")
    with pytest.raises(AmbiguousSampling):
        harness.report(run, bar=BAR)
    assert harness.report(team.grade(worse(column), "rc2"), bar=BAR).decision is None
    assert harness.report(run, bar=BAR, sampled="by-verdict").decision == "ship"


@pytest.mark.parametrize("has_ids", [True, False])
def test_the_earlier_run_may_have_had_no_card_and_be_gone(team, has_ids):
    for rows in labelled(answers("rc1", 1, 100), [1] * 100), worse([1] * 100):
        run = team.grade([row if has_ids else row | {"id": None} for row in rows], "latest")
    assert harness.report(run, bar=BAR).decision is None


def test_the_earlier_file_may_be_an_export(team):
    run = team.grade(answers("rc1", 1, 200, tpr=1), "rc1")
    team.label(run, 60)
    column = harness.Run(run).to_pandas()["human"].tolist()
    assert harness.report(team.grade(worse(column), "rc2"), bar=BAR).decision is None


def test_the_earlier_run_may_be_of_the_first_release(team):
    run = harness.Run(team.grade(labelled(answers("rc1", 1, 100), [1] * 100), "rc1"))
    run.manifest.unreached = None
    run.manifest.save(run.folder / "run.json")
    shutil.rmtree(run.workspace.label_columns)
    assert harness.report(team.grade(worse([1] * 100), "rc2"), bar=BAR).decision is None
    assert harness.report(run.folder, bar=BAR).decision == "ship"


def test_rows_that_are_added_keep_their_labels(team):
    rows = [row | {"human": int(is_good(row))} for row in answers("rc1", 0.97, 160)]
    harness.report(team.grade(rows[:100], "first"))
    card = harness.report(team.grade(rows, "grown"), bar=BAR)
    assert (card.rests_on, card.calibration_set.used) == ("own", 160)


def test_a_damaged_column_is_refused(team):
    run = harness.Run(team.grade(worse([1] * 20), "rc1"))
    (path,) = run.workspace.label_columns.iterdir()
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(InputError, match="damaged"):
        harness.report(run.folder)
