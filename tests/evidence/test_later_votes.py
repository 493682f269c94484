"""A later rater cannot raise the rate by choosing which items to answer."""

import pytest

import harness
from tests.evidence.team import answers, filled


def says(word):
    return lambda row: word


def rate(run):
    return harness.report(run).corrected_rate.value


def typed(run, rows, word, rater):
    harness.store_labels(run, [{"id": row["id"], "human": word} for row in rows], rater=rater)


@pytest.fixture
def run(team):
    return team.grade(answers("rc1", 1, 40, tpr=1), "rc1")


@pytest.fixture
def splits(team, run):
    typed(run, team.label(run, 40), "no", "rater-2")
    return harness.draw_labels(run, rater="rater-3", settle=True)


def test_typing_only_the_passing_splits_gains_little_until_the_rest_are_answered(run, splits):
    typed(run, splits[1::2], "yes", "rater-3")
    # Not 0.75. The draw's order has 18 gaps before the last vote, so two of the 20 votes stand.
    assert rate(run) == pytest.approx(21 / 40)
    assert any("rater-3 passed over 18 items" in each for each in harness.report(run).limitations)
    assert harness.report(harness.Run(run).to_pandas()).corrected_rate.value == pytest.approx(
        21 / 40
    )
    typed(run, splits[::2], "yes", "rater-3")
    assert rate(run) == pytest.approx(1)


def test_stopping_early_costs_nothing_and_one_gap_costs_one_vote(run, splits):
    typed(run, splits[:10], "yes", "rater-3")
    assert rate(run) == pytest.approx(25 / 40)
    typed(run, splits[11:20], "yes", "rater-3")
    assert rate(run) == pytest.approx(29 / 40)


def test_a_chosen_fail_and_a_raters_own_correction_always_count(run, splits):
    typed(run, splits[-4:], "no", "rater-3")
    assert rate(run) == pytest.approx(18 / 40)
    typed(run, splits[20:24], "yes", "rater-2")
    assert rate(run) == pytest.approx(20 / 40)


def test_second_opinions_that_are_left_blank_cancel_those_that_pass(team, run):
    team.label(run, 40, opinion=says("no"))
    sheet = harness.draw_labels(run, rater="rater-2")
    chosen = {row["id"] for row in sheet[1::2]}
    harness.store_labels(run, filled(sheet, lambda row: "yes" if row["id"] in chosen else None))
    assert rate(run) == 0
    harness.store_labels(run, filled(sheet, says("yes")))
    assert rate(run) == pytest.approx(len(sheet) / 2 / 40)


@pytest.mark.parametrize("shares", [("1/2", "2/2"), (None, None)])
def test_the_top_of_a_second_sheet_counts_in_full(run, shares):
    first = harness.draw_labels(run, 40, rater="rater-1", share=shares[0])
    second = harness.draw_labels(run, 40, rater="rater-2", share=shares[1])[:12]
    harness.store_labels(run, filled(first, says("no")))
    harness.store_labels(run, filled(second, says("yes")))
    both = {row["id"] for row in first} & {row["id"] for row in second}
    labels = harness.Run(run).to_pandas().set_index("id")["human"]
    assert both and set(labels[list(both)]) == {0.5}
