"""The items that fail, and on which questions. For pairs, those that answer a loses."""

from collections.abc import Iterator

import numpy as np

from harness.calibration.sample import Sample
from harness.calibration.scores import scores_of
from harness.card.model import Failures, QuestionFailures
from harness.inputs.rubric import Question
from harness.stats.arrays import Codes, Floats, Mask
from harness.verdicts.by_item import WEIGHT_OF
from harness.verdicts.rules import TIE, deciding, passes, reaches
from harness.verdicts.table import Verdicts


def failures(verdicts: Verdicts) -> Failures:
    rows = Sample.whole(verdicts)
    counted = [*(_on_question(rows, each) for each in verdicts.questions), *_on_score(rows)]
    counted.sort(key=lambda each: (not each.is_cause, -each.failed - each.missed))
    missed = _missed(rows.judge, _is_low(rows.judge, verdicts), _is_low(rows.human, verdicts))
    differ = np.abs(rows.column("judge_ab") - rows.column("judge_ba")) > 0
    return Failures(
        items=len(failing_rows(verdicts)),
        by_question=[each for each in counted if each.failed or each.missed],
        missed=int(missed.sum()),
        first_missed=str(verdicts.frame["id"].iloc[missed.argmax()]) if missed.any() else None,
        flips=int((differ & (rows.judge == TIE)).sum()),
    )


def _on_question(rows: Sample, question: Question) -> QuestionFailures:
    asked = rows.about(question)
    by_judge = _fails(asked.judge, rows.verdicts, question)
    by_people = _fails(asked.human, rows.verdicts, question)
    return QuestionFailures(
        question.id,
        failed=int(by_judge.sum()),
        asked=int(np.count_nonzero(~np.isnan(asked.judge))),
        missed=int(_missed(asked.judge, by_judge, by_people).sum()),
        is_cause=question.required,
        explained_by=(question.id,),
    )


def _on_score(rows: Sample) -> Iterator[QuestionFailures]:
    """Criteria and optional questions fail an item only through its score."""
    verdicts = rows.verdicts
    mark = verdicts.pass_score
    if mark is None or rows.pairs or (scores := scores_of(rows)) is None:
        return
    by_judge, by_people = (reaches(each, mark) == 0 for each in scores)
    weighed = deciding((*verdicts.criteria, *verdicts.questions), mark)
    yield QuestionFailures(
        None,
        failed=int(by_judge.sum()),
        asked=int(np.count_nonzero(~np.isnan(scores[0]))),
        missed=int(_missed(scores[0], by_judge, by_people).sum()),
        is_cause=True,
        explained_by=tuple(each.id for each in weighed),
    )


def _missed(judged: Floats, by_judge: Mask, by_people: Mask) -> Mask:
    return np.asarray(by_people & ~by_judge & ~np.isnan(judged))


def failing_rows(verdicts: Verdicts) -> Codes:
    """The lowest scores come first."""
    scores = _judged(verdicts, None)
    rows = np.flatnonzero(_is_low(scores, verdicts))
    return rows[np.argsort(scores[rows], kind="stable")]


def fails_question(verdicts: Verdicts, question: Question) -> Mask:
    return _fails(_judged(verdicts, question), verdicts, question)


def _fails(scores: Floats, verdicts: Verdicts, question: Question) -> Mask:
    """A fault is failed with a yes. A criterion is one on the items that weigh it below zero."""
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
