"""Two raters differ on criteria and on whether a question applies, and a third settles it."""

import pytest

import harness
from tests.rubrics.made_up import CITES, RIGHT, graded, judge_of

ABSENT = "not applicable"


def says(run, rater, rows, **answers):
    cells = {f"human.{question}": said for question, said in answers.items()}
    harness.store_labels(run, [row | cells for row in rows], rater=rater)


def items(**columns):
    return [{"id": f"t{n}", "question": "Why?", "answer": f"So {n}.", **columns} for n in range(20)]


def rate(run):
    return harness.report(run).corrected_rate.value


@pytest.mark.parametrize(("third", "settled"), [(ABSENT, 0.5), ("yes", 0.75), ("no", 0.625)])
def test_a_split_over_whether_anything_applies(scripted, third, settled):
    run = graded(judge_of(CITES), items())
    rows = harness.draw_labels(run, 20)
    says(run, "rater-1", rows[:15], cites="yes")
    says(run, "rater-1", rows[15:], cites="no")
    says(run, "rater-2", rows[:10], cites=ABSENT)
    splits = harness.draw_labels(run, rater="rater-3", settle=True)
    assert {row["id"] for row in splits} == {row["id"] for row in rows[:10]}
    says(run, "rater-3", splits[:5] if third == "no" else splits, cites=third)
    assert rate(run) == pytest.approx(settled)


@pytest.mark.parametrize(("third", "settled"), [(ABSENT, 1), ("no", 0.5)])
def test_one_rater_fails_what_the_other_finds_inapplicable(scripted, third, settled):
    run = graded(judge_of(RIGHT, CITES), items())
    rows = harness.draw_labels(run, 20)
    says(run, "rater-1", rows, right="yes", cites=ABSENT)
    says(run, "rater-2", rows[:10], right="yes", cites="no")
    assert rate(run) == pytest.approx(0.75)
    splits = harness.draw_labels(run, rater="rater-3", settle=True)
    says(run, "rater-3", splits, right="yes", cites=third)
    assert rate(run) == pytest.approx(settled)


def test_a_split_on_a_criterion_counts_half_in_the_rate_and_the_score(scripted):
    judge = judge_of(RIGHT, criteria="rubrics", pass_at=0.9)
    run = graded(judge, items(rubrics=["Greets"]))
    rows = harness.draw_labels(run, 20)
    says(run, "rater-1", rows, right="yes", criterion_1="yes")
    says(run, "rater-2", rows[:10], right="yes", criterion_1="no")
    card = harness.report(run)
    assert (card.corrected_rate.value, card.mean_score.value) == pytest.approx((0.75, 0.875))
    splits = harness.draw_labels(run, rater="rater-3", settle=True)
    says(run, "rater-3", splits, right="yes", criterion_1="no")
    card = harness.report(run)
    assert (card.corrected_rate.value, card.mean_score.value) == pytest.approx((0.5, 0.75))
