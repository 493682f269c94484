"""Second opinions that follow the first rater's labels cannot ship a release."""

import random

import pytest

import harness
from harness import HarnessError, Run, report
from tests.evidence.promises import gated_alike
from tests.evidence.team import answers, filled, is_good
from tests.evidence.test_raters_and_questions import CRITERIA, THREE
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


def erring(name):
    def opinion(row):
        is_wrong = random.Random(name + row["id"]).random() < 0.1
        return "yes" if is_good(row) != is_wrong else "no"

    return opinion


def table(name, *, is_picked):
    rows = []
    for n in range(400):
        row = {"id": n, "answer": f"{name} {n}", "judge": int(n % 10 >= 2)}
        if n % 7 < 5:
            row["human_1"] = int(n % 10 >= 3)
        if is_picked and row.get("human_1") == 0:
            row |= {"human_2": int(n % 3 > 0), "human_3": 1 if n % 3 else None}
        rows.append(row)
    return rows


def words(result):
    return " ".join(str(result).split())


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
    assert card.corrected_rate.value == pytest.approx(0.7)
    assert any(PICKED in text for text in card.limitations)
    assert card.gate.low < 0.65
    assert all(each.bars[0].gate.low < 0.65 for each in card.slices)
    assert f"{PICKED} rater-1 had said" in " ".join(str(card).split())
    assert card.recommended_actions[0].endswith("--rater rater-2")
    with pytest.raises(HarnessError, match=PICKED):
        harness.validate(run, progress=False)

    rest = team.label(run, rater="rater-2")
    assert {row["id"] for row in rest} == {row["id"] for row in sheet if is_good(row)}
    assert report(run, bar=BAR).decision == "ship"


def test_a_picker_is_not_believed_on_a_rater_with_few_fails(team):
    run = team.grade(release(), "rc")
    sheet = filled(harness.draw_labels(run, 200, rater="rater-1"))
    few = [row for row in sheet if not is_good(row)][:3]
    harness.store_labels(run, [row for row in sheet if row not in few], rater="rater-1")
    harness.store_labels(run, [{"id": r["id"], "human": "no"} for r in few], rater="rater-3")
    before = checked_card(run)
    passed = [{"id": row["id"], "human": "yes"} for row in sheet if not is_good(row)]
    harness.store_labels(run, passed, rater="rater-2")
    assert checked_card(run).corrected_rate.value == pytest.approx(before.corrected_rate.value)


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


def test_what_the_tool_hands_out_is_no_picking(team):
    """The first rater's items use up the judge's fails, so the second's new ones all pass."""
    rows = [row | {"market": "a"} for row in answers("rc", 0.8, tpr=1, tnr=1)]
    run = team.grade(rows, "rc")
    first = {row["id"] for row in team.label(run, 200)}

    def opinion(row):
        return erring("rater-2")(row) if row["id"] in first else truth(row)

    team.label(run, 200, rater="rater-2", opinion=opinion)
    assert "Second opinions" not in str(checked_card(run, by="market"))
    harness.validate(run, progress=False)
    # Only the record of what was handed out tells these votes from picked ones.
    for path in team.folder.glob("labels/draws/*offer*"):
        path.unlink()
    assert "Second opinions" in str(report(run, bar=BAR))


def test_filling_in_only_the_fails_of_a_sheet_is_picking(team):
    run = team.grade(release(), "rc")
    team.label(run, 300)
    team.label(run, rater="rater-2", opinion=lambda row: None if is_good(row) else "yes")
    card = checked_card(run, by="market")
    assert PICKED in words(card)
    assert card.corrected_rate.value == pytest.approx(0.7)


def test_settling_ones_own_rechecks_does_not_hide_the_picking(team):
    run = team.grade(release(), "rc")
    harness.store_labels(run, overturned(team.label(run, 200)), rater="rater-2")
    assert harness.draw_labels(run, rater="rater-2", settle=True)
    assert PICKED in words(report(run, bar=BAR))


@pytest.mark.parametrize(("column", "is_picked"), [("market", False), ("fault", True)])
def test_a_whole_slice_may_be_rechecked_unless_it_is_the_fails(team, column, is_picked):
    rows = [
        row | {"market": "a" if n % 8 == 0 or (n % 4 and not is_good(row)) else "b"}
        for n, row in enumerate(release())
    ]
    rows = [row | {"fault": "b" if is_good(row) else "a"} for row in rows]
    run = team.grade(rows, "rc")
    drawn = {row["id"] for row in team.label(run, 200)}
    chosen = [row for row in rows if row["id"] in drawn and row[column] == "a"]
    second = [{"id": row["id"], "human": erring("rater-2")(row)} for row in chosen]
    harness.store_labels(run, second, rater="rater-2")
    assert (PICKED in words(checked_card(run, by="market"))) == is_picked


def test_rechecked_fails_win_no_comparison_of_tables(workdir):
    tables = table("old", is_picked=False), table("new", is_picked=True)
    rates = [report(each).corrected_rate.value for each in tables]
    assert rates[1] == pytest.approx(rates[0])
    comparison = harness.compare(*tables)
    assert comparison.comparisons[0].difference.value == pytest.approx(0)
    ranking = harness.rank(*tables)
    assert [each.estimate.value for each in ranking.systems] == pytest.approx(rates)
    assert all("Second opinions from" in words(each) for each in (comparison, ranking))


def test_rechecked_fails_raise_no_run_above_another(team):
    old, new = (team.grade(answers(name, 0.7, tpr=1, tnr=1), name) for name in ("old", "new"))
    team.label(old, 150)
    harness.store_labels(new, overturned(team.label(new, 150)), rater="rater-2")
    team.label(new, rater="rater-3", settle=True, opinion=lambda row: "yes")
    comparison = harness.compare(old, new)
    assert comparison.comparisons[0].difference.value == pytest.approx(0)
    ranking = harness.rank(old, new)
    assert [each.estimate.value for each in ranking.systems] == pytest.approx([0.7, 0.7])
    assert all(PICKED in words(each) for each in (comparison, ranking))


def test_raising_ones_own_fails_waits_for_another_rater(team):
    run = team.grade(release(), "rc")
    changes = overturned(team.label(run, 200))
    harness.store_labels(run, changes[:6], rater="rater-1")
    card = report(run, bar=BAR)
    assert "go one way" not in words(card)
    assert card.corrected_rate.value > 0.71

    harness.store_labels(run, changes, rater="rater-1")
    card = checked_card(run, by="market")
    assert "The corrections that rater-1 made to their own labels go one way" in words(card)
    assert card.corrected_rate.value == pytest.approx(0.7)
    assert checked_card(run).decision == "undecided"
    with pytest.raises(HarnessError, match="go one way"):
        harness.validate(run, progress=False)

    assert team.label(run, rater="rater-2", opinion=lambda row: "yes")
    assert checked_card(run).decision == "ship"


def test_corrections_that_another_rater_rejects_raise_nothing(team):
    run = team.grade(release(), "rc")
    harness.store_labels(run, overturned(team.label(run, 200)), rater="rater-1")
    assert team.label(run, rater="rater-2")
    card = checked_card(run)
    assert (card.decision, card.corrected_rate.value) == ("undecided", pytest.approx(0.7))
    assert team.label(run, rater="rater-3", settle=True)
    card = checked_card(run)
    assert "go one way" not in words(card)
    assert card.corrected_rate.value == pytest.approx(0.7)


@pytest.mark.parametrize(
    "mistaken", [lambda row: "no", lambda row: "no" if is_good(row) else "yes"]
)
def test_a_sheet_that_was_wrong_throughout_may_be_corrected(team, mistaken):
    run = team.grade(answers("rc", 0.9, 600, tpr=1, tnr=1), "rc")
    sheet = team.label(run, 200, opinion=mistaken)
    mended = [{"id": row["id"], "human": truth(row)} for row in sheet]
    harness.store_labels(run, mended, rater="rater-1")
    card = checked_card(run)
    assert (card.decision, card.corrected_rate.value) == ("ship", pytest.approx(0.9))


def test_answers_that_overrule_ones_own_overall_fails_are_corrections(team):
    team.rubric.write_text(THREE)
    run = team.grade(release(), "rc")
    drawn = harness.draw_labels(run, 200, rater="rater-1")
    harness.store_labels(run, [row | {"human": truth(row)} for row in drawn], rater="rater-1")
    passed = {f"human.q{n}": "yes" for n in (1, 2, 3)}
    harness.store_labels(run, [row | passed for row in drawn if not is_good(row)], rater="rater-1")
    card = checked_card(run)
    assert (card.decision, card.corrected_rate.value) == ("undecided", pytest.approx(0.7))
    assert "would probably settle" not in card.summary


def test_raising_ones_own_answers_to_one_question_does_not_clear_its_bar(team):
    team.rubric.write_text(THREE)
    run = team.grade(release(), "rc")
    sheet = harness.draw_labels(run, 200, rater="rater-1")
    sheet = [row | {f"human.q{n}": truth(row) for n in (1, 2, 3)} for row in sheet]
    harness.store_labels(run, sheet, rater="rater-1")
    harness.store_labels(run, [row | {"human.q1": "yes"} for row in sheet], rater="rater-1")
    card = report(run, bar="q1=0.8")
    assert "go one way" in words(card)
    assert card.decision == "undecided"


@pytest.mark.parametrize(("rubric", "name"), [(THREE, "q"), (CRITERIA, "criterion_")])
def test_the_mean_score_gains_nothing_from_picking(team, rubric, name):
    team.rubric.write_text(rubric)
    run = team.grade([row | {"list": ["A", "B", "C"]} for row in release(200)], "rc")
    fails = [row for row in team.label(run, 100) if not is_good(row)]
    before = report(run, by="market")
    passed = {f"human.{name}{n}": "yes" for n in (1, 2, 3)}
    harness.store_labels(run, [{"id": row["id"], **passed} for row in fails], rater="rater-2")
    after = report(run, by="market")
    assert PICKED in words(after)
    for old, new in zip([before, *before.slices], [after, *after.slices], strict=True):
        assert new.mean_score.value == pytest.approx(old.mean_score.value)
