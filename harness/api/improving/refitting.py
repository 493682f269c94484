"""Moves the judge's cut-offs to where its stored replies agree best with people."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from harness.api.improving.lessons import LabelledItems, with_rubric
from harness.grading.calls import CallMaker
from harness.grading.decision_form import USUAL_THRESHOLD, threshold_of
from harness.grading.definition import Definition
from harness.grading.reading import reused
from harness.inputs.rubric import Question

STEPS = [step / 20 for step in range(1, 20)]
THRESHOLDS = [0.001, 0.01, *STEPS, 0.99, 0.999]
"""A chat model's probabilities crowd at the two ends."""
Agreement = Callable[[Definition], float]


def with_refitted_thresholds(
    definition: Definition, items: LabelledItems, ids: list[str]
) -> Definition | None:
    """For a judge that gives probabilities, one question after another."""
    agreement = partial(_agreement, items, ids)
    fitted = definition
    for question in definition.rubric.questions:
        if question.has_pass_mark and not question.check:
            moved = partial(_with_threshold, fitted, question)
            fitted = _best(fitted, moved, threshold_of(fitted, question), THRESHOLDS, agreement)
    return None if fitted is definition else fitted


def with_refitted_marks(
    definition: Definition, items: LabelledItems, ids: list[str]
) -> Definition | None:
    """Only the judge's marks move. `pass_at`, and so what a label means, stays."""
    agreement = partial(_agreement, items, ids)
    fitted = definition
    for question in definition.rubric.questions:
        if question.scale and question.pass_at is not None and definition.mode == "reasons":
            low, high = question.scale
            now = question.pass_at if question.judge_pass_at is None else question.judge_pass_at
            moved = partial(_with_mark, fitted, question)
            fitted = _best(fitted, moved, now, range(low + 1, high + 1), agreement)
    if least_score := fitted.rubric.judge_pass_at or fitted.rubric.pass_at:
        moved = partial(_with_least_score, fitted)
        fitted = _best(fitted, moved, least_score, [*STEPS, 1.0], agreement)
    return None if fitted is definition else with_rubric(fitted)


def _best(
    definition: Definition,
    moved: Callable[[Any], Definition],
    now: float,
    values: Iterable[float],
    agreement: Agreement,
) -> Definition:
    """The least move among those that agree best."""
    nearest_first = sorted(values, key=lambda value: abs(value - now))
    return max([definition, *map(moved, nearest_first)], key=agreement)


def _with_threshold(definition: Definition, question: Question, threshold: float) -> Definition:
    asked = (each for each in definition.rubric.questions if each.has_pass_mark and not each.check)
    thresholds = {each.id: threshold_of(definition, each) for each in asked}
    thresholds[question.id] = threshold
    first = definition.first
    if first and not first.threshold:  # in judge.yaml it would take the other judge's
        first = replace(first, threshold=USUAL_THRESHOLD)
    return replace(definition, threshold=thresholds, first=first)


def _with_mark(definition: Definition, question: Question, mark: int) -> Definition:
    marked = question.model_copy(update={"judge_pass_at": mark})
    rubric = definition.rubric
    questions = tuple(marked if each.id == question.id else each for each in rubric.questions)
    return definition.with_rubric(rubric.model_copy(update={"questions": questions}))


def _with_least_score(definition: Definition, mark: float) -> Definition:
    return definition.with_rubric(definition.rubric.model_copy(update={"judge_pass_at": mark}))


def _agreement(items: LabelledItems, ids: Sequence[str], definition: Definition) -> float:
    """The weight of the items that this judge would get right, from the run's own replies."""
    baseline = items.baseline
    own = CallMaker(definition)
    first = CallMaker(definition.first) if definition.first else own
    total = 0.0
    for item_id, values in items.rows(ids).items():
        (reply,) = items.replies(item_id)
        assert reply
        maker = own if reply.judged_by in (None, definition.model) else first
        outcome = reused(maker.make(values, None), reply).outcome
        total += baseline.labels["weight"][item_id] * (outcome == baseline.truth[item_id])
    return round(total, 9)
