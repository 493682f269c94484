"""Second opinions that follow the first rater's labels cannot ship a release."""

import pytest

import harness
from harness import HarnessError, Run, report
from tests.evidence.promises import gated_alike
from tests.evidence.team import answers, filled, is_good
from tests.releases import truth

BAR = 0.72
PICKED = "Second opinions from rater-2 follow what"


def release(count=600):
    """The judge is right throughout, so its strata hide the picking."""
    rows = answers("rc", 0.7, count, tpr=1, tnr=1)
    return [row | {"market": "ab"[n % 2]} for n, row in enumerate(rows)]


def overturned(rows):
    fails = [row for row in rows if not is_good(row)]
    return [{"id": row["id"], "human": "yes" if n % 3 else "no"} for n, row in enumerate(fails)]


def checked_card(run, **goal):
    card = report(run, bar=BAR, **goal)
    Run(run).export("export.csv")
    gated_alike(card, report("export.csv", bar=BAR, **goal))
    return card


@pytest.mark.parametrize("recheck_comes_first", [False, True])
def test_rechecking_only_the_fails_does_not_ship(team, recheck_comes_first):
    run = team.grade(release(), "rc")
    sheet = filled(harness.draw_labels(run, 200, rater="rater-1"))
    imports = [(sheet, "rater-1"), (overturned(sheet), "rater-2")]
    for table, rater in imports[:: -1 if recheck_comes_first else 1]:
        harness.store_labels(run, table, rater=rater)
    assert checked_card(run).decision == "undecided"
    card = checked_card(run, by="market")
    assert card.gate.low < 0.65
    assert all(each.bars[0].gate.low < 0.65 for each in card.slices)
    assert f"{PICKED} rater-1 had said" in " ".join(str(card).split())
    assert card.recommended_actions[0].endswith("--rater rater-2")
    with pytest.raises(HarnessError, match=PICKED):
        harness.validate(run, progress=False)

    rest = team.label(run, rater="rater-2")
    assert {row["id"] for row in rest} == {row["id"] for row in sheet if is_good(row)}
    assert report(run, bar=BAR).decision == "ship"


def test_a_tie_break_does_not_hide_the_picking(team):
    run = team.grade(release(), "rc")
    harness.store_labels(run, overturned(team.label(run, 200)), rater="rater-2")
    assert team.label(run, rater="rater-3", settle=True, opinion=lambda row: "yes")
    assert checked_card(run).gate.low < 0.65


def test_a_rater_may_settle_splits_and_label_new_items(team):
    run = team.grade(release(), "rc")
    sheet = team.label(run, 100)
    harness.store_labels(run, [{"id": row["id"], "human": "yes"} for row in sheet], rater="rater-2")
    assert team.label(run, rater="rater-3", settle=True)
    assert team.label(run, 50, rater="rater-3")
    assert "Second opinions" not in str(report(run, bar=BAR))


def test_rechecking_the_fails_of_the_items_file_does_not_ship(team):
    rows = [row | {"human": truth(row)} for row in release(300)]
    run = team.grade(rows, "rc")
    harness.store_labels(run, overturned(rows), rater="rater-2")
    card = checked_card(run, by="market")
    assert card.gate.low < 0.7
    assert all(each.bars[0].gate.low < 0.7 for each in card.slices)
    assert len(team.label(run, rater="rater-2")) == 210
    assert report(run, bar=BAR).decision == "ship"


def test_rechecking_the_fails_of_a_table_does_not_ship(workdir):
    rows = release(300)
    second = {row["id"]: row["human"] for row in overturned(rows)}
    table = [
        {"id": r["id"], "judge": truth(r), "human_1": truth(r), "human_2": second.get(r["id"])}
        for r in rows
    ]
    assert report(table, bar=BAR).decision == "undecided"
    unlabelled = [{"id": row["id"], "judge": truth(row)} for row in rows]
    assert not report(unlabelled, calibration=table).corrected_rate


def test_a_lenient_rater_who_does_not_pick_counts_in_full(team):
    run = team.grade(release(), "rc")
    team.label(run, 200)
    assert len(team.label(run, rater="rater-2", opinion=lambda row: "yes")) == 40
    card = report(run, bar=BAR)
    assert "Second opinions" not in str(card)
    assert card.corrected_rate.value > 0.71
