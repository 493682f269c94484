"""Fills in the verdict and label columns of a table that follow from its other columns."""

from collections.abc import Sequence

import numpy as np

from harness.inputs.rubric import Question
from harness.stats.arrays import Floats, Mask
from harness.stats.significance import BEYOND_CHANCE, fisher_test
from harness.verdicts import rules
from harness.verdicts.rules import Kind

UNFINISHED = "label_unfinished"
"""The column that is 1 where a rater began an item and did not settle it."""


def derive(
    columns: dict[str, Floats],
    kind: Kind,
    questions: Sequence[Question],
    scale: tuple[int, int] | None = None,
    pass_at: float | None = None,
) -> None:
    """Add to `columns` all that follows from them. A column with no value counts as absent."""
    bases = dict.fromkeys(name.partition(".")[0] for name in columns)
    raters = [base for base in bases if base.startswith("human_")]
    required = [] if scale else [question for question in questions if question.required]

    def has(name: str) -> bool:
        return name in columns and not np.isnan(columns[name]).all()

    def fill(name: str, values: Floats) -> None:
        known = columns.get(name, values)
        columns[name] = np.where(np.isnan(known), values, known)

    def combine(suffix: str, is_scale: bool, pass_at: float | None) -> None:
        if votes := [columns[rater + suffix] for rater in raters if has(rater + suffix)]:
            fill(
                f"human{suffix}",
                rules.majority(np.array(votes), is_scale=is_scale, pass_at=pass_at),
            )
        if f"judge_ab{suffix}" in columns and f"judge_ba{suffix}" in columns:
            ab = columns[f"judge_ab{suffix}"]
            ba = columns[f"judge_ba{suffix}"]
            winner = rules.both_orders(ab, ba)
            given = columns.get(f"judge{suffix}", winner)
            unasked = np.isnan(ab) & np.isnan(ba)
            columns[f"judge{suffix}"] = np.asarray(np.where(unasked, given, winner))

    def fill_overall(base: str) -> None:
        answers = {q.id: columns[name] for q in required if has(name := f"{base}.{q.id}")}
        if not answers:
            return
        outcome = rules.overall(kind, required, answers)
        answered = np.count_nonzero(~np.isnan(list(answers.values())), axis=0)
        is_whole = answered == len(required)
        is_partial = (answered > 0) & ~is_whole
        if base.startswith("human") and _stopped_at_first_no(outcome == 0, is_whole, is_partial):
            fill(base, outcome)
            fill(UNFINISHED, np.where(is_partial & np.isnan(outcome), 1.0, np.nan))
        elif is_whole.any():
            fill(base, np.where(is_whole, outcome, np.nan))

    for question in questions:
        combine(f".{question.id}", kind == "single" and bool(question.scale), question.pass_at)
    for base in bases:
        if base in raters or (base.startswith("judge") and not has(base)):
            fill_overall(base)
    combine("", bool(scale), pass_at)
    fill_overall("human")


def _stopped_at_first_no(fails: Mask, is_whole: Mask, is_partial: Mask) -> bool:
    """Whether the partly labelled rows belong with the whole ones, since they hold the fails.

    Otherwise they are labels of single questions. Those could fail an item but never pass it, so
    they say nothing of the overall outcome.
    """
    partial = (int(fails[is_partial].sum()), int(is_partial.sum()))
    whole = (int(fails[is_whole].sum()), int(is_whole.sum()))
    if not partial[0] or not whole[1]:
        return 0 < partial[0] == partial[1]
    if partial[0] / partial[1] < whole[0] / whole[1]:
        return False
    return 2 * partial[0] > partial[1] or fisher_test(*partial, *whole) < BEYOND_CHANCE
