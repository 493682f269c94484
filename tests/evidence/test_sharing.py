"""Raters divide a sample and settle their differences, and neither makes a wrong ship."""

from collections import Counter
from pathlib import Path

import pytest

import harness
from benchmarks import shared_labelling
from harness import report
from harness.api.labelling import start_task
from harness.errors import InputError
from harness.labels.sharing import Share
from tests.evidence.team import BAR, answers, filled, is_good
from tests.releases import fill, read_sheet, truth, write_sheet


def ids(rows):
    return {row["id"] for row in rows}


def opposite(row):
    return "no" if is_good(row) else "yes"


@pytest.mark.parametrize(
    ("count", "raters", "common"), [(1, 2, 1), (10, 2, 5), (60, 2, 20), (100, 3, 20), (400, 5, 80)]
)
def test_shares_are_even_and_cover_the_round(count, raters, common):
    parts = [Share(number, raters).part_of(range(count)) for number in range(1, raters + 1)]
    times = Counter(row for part in parts for row in part)
    assert Counter(times.values()) == Counter({raters: common, 1: count - common})
    assert max(map(len, parts)) - min(map(len, parts)) <= 1


@pytest.mark.parametrize("text", ["3/2", "0/2", "2", "half", ""])
def test_a_bad_share_is_named(text):
    with pytest.raises(InputError, match="Write K/N"):
        Share.read(text)


@pytest.mark.parametrize("drawing", [{"n": 60}, {}, {"bar": BAR}, {"n": 60, "split": "dev"}])
def test_a_share_is_the_same_before_and_after_the_others_label(team, drawing):
    run = team.grade(answers("rc1", 0.8, 200), "rc1")
    early = harness.draw_labels(run, rater="rater-2", share="2/2", **drawing)
    first = team.label(run, share="1/2", **drawing)
    assert team.label(run, share="1/2", **drawing) == []
    second = team.label(run, rater="rater-2", share="2/2", **drawing)
    assert ids(second) == ids(early)
    assert len(ids(first) & ids(second)) == 20
    assert not ids(team.label(run, share="1/2", **drawing)) & (ids(first) | ids(second))


def test_shares_together_give_the_card_of_one_rater(team, workdir):
    rows = answers("rc1", 0.95, 200)
    run = team.grade(rows, "rc1")
    for number in (3, 1, 2):
        assert report(run, bar=BAR).decision != "ship"
        team.label(run, 90, rater=f"rater-{number}", share=f"{number}/3")
    alone = type(team)(workdir / "alone")
    whole = alone.grade(rows, "rc1")
    alone.label(whole, 90)
    assert report(run).corrected_rate == report(whole).corrected_rate
    assert report(run, bar=BAR).decision == "ship"


def test_a_lucky_share_does_not_ship_without_the_rest(team):
    """Every item of the first share passes, and every item of the second's own fails."""
    run = team.grade(answers("rc1", 0.95, 200), "rc1")
    first = team.label(run, 120, share="1/2", opinion=lambda row: "yes")
    assert report(run, bar=BAR).decision == "undecided"
    rest = lambda row: "yes" if row["id"] in ids(first) else "no"  # noqa: E731
    team.label(run, 120, rater="rater-2", share="2/2", opinion=rest)
    assert report(run, bar=BAR).decision == "hold"


def test_a_skipped_item_does_not_hold_up_the_next_round(team):
    run = team.grade(answers("rc1", 0.8, 200), "rc1")
    rows = harness.draw_labels(run, 50, rater="rater-1", share="1/2")
    harness.store_labels(run, [rows[1] | {"skipped": True}, *filled([rows[0], *rows[2:]])])
    team.label(run, 50, rater="rater-2", share="2/2")
    assert len(harness.draw_labels(run, 50, rater="rater-2", share="2/2")) == 35


def test_a_third_rater_settles_only_the_splits_and_the_sample_keeps_its_size(team):
    run = team.grade(answers("rc1", 0.8, 200), "rc1")
    rows = team.label(run, 50)
    truly = report(run).corrected_rate
    blank = [{"id": row["id"], "answer": row["answer"], "human.right": None} for row in rows]
    blank = [row | {"human.kind": None} for row in blank]
    harness.store_labels(run, filled(blank[:6], opposite) + filled(blank[6:]), rater="rater-2")
    assert report(run).corrected_rate != truly

    splits = harness.draw_labels(run, rater="rater-3", settle=True)
    assert ids(splits) == ids(rows[:6])
    assert {row["human.right"] for row in splits} == {None}
    with pytest.raises(InputError, match="from the top"):
        harness.store_labels(run, [splits[0], *filled(splits[1:])])
    assert harness.store_labels(run, [*filled(splits[:2]), *splits[2:]]).new == 2
    harness.store_labels(run, filled(splits))
    assert report(run).corrected_rate == truly
    assert harness.draw_labels(run, rater="rater-4", settle=True) == []


def test_no_split_is_passed_over_by_deleting_or_moving_its_row(team):
    run = team.grade(answers("rc1", 0.8, 30), "rc1")
    blank = harness.draw_labels(run, 6)
    harness.store_labels(run, filled(blank), rater="rater-1")
    harness.store_labels(run, filled(blank, opposite), rater="rater-2")
    splits = harness.draw_labels(run, rater="rater-3", settle=True)
    done = filled(splits)
    for chosen, lacking in ((done[1:], 0), ([done[0], done[2], splits[1]], 1)):
        with pytest.raises(InputError, match=f"from the top, and .{splits[lacking]['id']}. came"):
            harness.store_labels(run, chosen)
    assert harness.store_labels(run, done[2::-1]).new == 3
    assert harness.store_labels(run, done[3:]).new == 3


def test_choosing_among_the_splits_gains_next_to_nothing(monkeypatch):
    monkeypatch.setattr(shared_labelling, "ITEMS", 100)
    monkeypatch.setattr(shared_labelling, "LABELS", 100)
    shipped, _, rates, _ = shared_labelling.simulate(shared_labelling.failing_splits_are_deleted, 3)
    unguarded = shared_labelling.only_passes_are_typed_into_a_new_table
    assert not shipped.any()
    assert rates.mean() < shared_labelling.simulate(unguarded, 3)[2].mean() - 0.01


def test_raters_who_differ_on_one_question_are_split_too(team):
    run = team.grade(answers("rc1", 0.8, 20), "rc1")
    for rater, kind in (("rater-1", "yes"), ("rater-2", "no")):
        harness.store_labels(run, [{"id": "i1", "human.right": 0, "human.kind": kind}], rater=rater)
    assert ids(harness.draw_labels(run, settle=True)) == {"i1"}


def test_settling_brings_no_chosen_item_into_the_sample(team):
    rows = answers("rc1", 0.6, 200)
    run = team.grade(rows, "rc1")
    drawn = ids(team.label(run, 30))
    before = report(run, bar=BAR)
    chosen = [row["id"] for row in rows if is_good(row) and row["id"] not in drawn]
    for rater, label in (("rater-2", "yes"), ("rater-3", "no")):
        harness.store_labels(run, [{"id": each, "human": label} for each in chosen], rater=rater)
    assert ids(team.label(run, rater="rater-4", settle=True)) == set(chosen)
    after = report(run, bar=BAR)
    assert (after.corrected_rate, after.decision) == (before.corrected_rate, before.decision)


def test_a_note_added_to_an_imported_sheet_is_kept(team, cli):
    run = team.grade(answers("rc1", 0.8, 20), "rc1")
    export = ("label", run, "-n", "3", "--rater", "rater-1", "--export", "sheet.csv")
    cli(*export)
    fill("sheet.csv", truth)
    cli("label", run, "--import", "sheet.csv")
    rows = read_sheet("sheet.csv")
    rows[1]["note"] = "an afterthought"
    write_sheet("sheet.csv", rows)
    assert cli(*export).exit_code == 2
    assert "an afterthought" in Path("sheet.csv").read_text()

    cli("label", run, "--import", "sheet.csv")
    task = start_task(run, "rater-1")
    assert [task.own_note(row) for row in task.own_work()] == ["", "an afterthought", ""]
    assert cli(*export).exit_code == 0
