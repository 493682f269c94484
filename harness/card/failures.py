"""The items that the judge fails, and on which questions. For pairs, those that answer a loses."""

import numpy as np

from harness.card.model import Failures, QuestionFailures
from harness.inputs.rubric import Question
from harness.stats.arrays import Codes, Floats, Mask
from harness.verdicts.by_item import WEIGHT_OF
from harness.verdicts.rules import passes
from harness.verdicts.table import Verdicts


def failures(verdicts: Verdicts) -> Failures:
    counted = (
        QuestionFailures(
            question.id,
            failed=int(fails_question(verdicts, question).sum()),
            asked=int(np.count_nonzero(~np.isnan(_judged(verdicts, question)))),
        )
        for question in verdicts.questions
    )
    worst_first = sorted((each for each in counted if each.failed), key=lambda each: -each.failed)
    return Failures(len(failing_rows(verdicts)), worst_first)


def failing_rows(verdicts: Verdicts) -> Codes:
    """The lowest scores come first."""
    scores = _judged(verdicts, None)
    rows = np.flatnonzero(_is_low(scores, verdicts))
    return rows[np.argsort(scores[rows], kind="stable")]


def fails_question(verdicts: Verdicts, question: Question) -> Mask:
    """A fault is failed with a yes. A criterion is one on the items that weigh it below zero."""
    scores = _judged(verdicts, question)
    if verdicts.kind == "pair":
        return np.asarray(scores == 0)
    is_fault = verdicts.frame.get(WEIGHT_OF + question.id, question.weight) < 0
    return np.asarray(~np.isnan(scores) & (_is_low(scores, question) != np.asarray(is_fault)))


def _judged(verdicts: Verdicts, question: Question | None) -> Floats:
    column = f"judge.{question.id}" if question else "judge"
    if column not in verdicts.frame:
        return np.full(len(verdicts.frame), np.nan)
    return verdicts.frame[column].to_numpy(dtype=float)


def _is_low(scores: Floats, scored: Verdicts | Question) -> Mask:
    """A scale with no pass mark has no fails, so its lower half stands in for them."""
    if scored.scale and scored.pass_at is None:
        return scores < sum(scored.scale) / 2
    return np.asarray(passes(scores, scored.pass_at) == 0)
