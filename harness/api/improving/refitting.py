"""Moves the judge's cut-offs to where its stored replies agree best with people."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from harness.api.improving.lessons import LabelledItems, with_rubric
from harness.grading.definition import Definition
from harness.inputs.rubric import Rubric
from harness.verdicts import rules
from harness.verdicts.item_questions import ItemQuestions

Value = TypeVar("Value", int, float)
STEPS = [step / 20 for step in range(1, 20)]


def with_refitted_marks(
    definition: Definition, items: LabelledItems, ids: list[str]
) -> Definition | None:
    """Only the judge's marks move. `pass_at`, and so what a label means, stays."""
    agreement = partial(_agreement, items, ids)
    rubric = definition.rubric
    for place, question in enumerate(rubric.questions):
        if question.scale and question.pass_at is not None:
            low, high = question.scale
            now = question.pass_at if question.judge_pass_at is None else question.judge_pass_at
            moved = partial(_with_mark, rubric, place)
            rubric = _fitted(rubric, moved, now, range(low + 1, high + 1), agreement)
    if rubric.pass_at is not None:
        now_at = rubric.judge_pass_at or rubric.pass_at
        rubric = _fitted(rubric, partial(_with_score, rubric), now_at, [*STEPS, 1.0], agreement)
    if rubric == definition.rubric:
        return None
    return with_rubric(definition, questions=rubric.questions, judge_pass_at=rubric.judge_pass_at)


def _fitted(
    rubric: Rubric,
    moved: Callable[[Value], Rubric],
    now: Value,
    values: Iterable[Value],
    agreement: Callable[[Rubric], float],
) -> Rubric:
    """The least move among those that agree best."""
    nearest_first: list[Value] = sorted(values, key=lambda value: abs(value - now))
    return max([rubric, *map(moved, nearest_first)], key=agreement)


def _with_mark(rubric: Rubric, place: int, mark: int) -> Rubric:
    questions = list(rubric.questions)
    questions[place] = questions[place].model_copy(update={"judge_pass_at": mark})
    return rubric.model_copy(update={"questions": tuple(questions)})


def _with_score(rubric: Rubric, mark: float) -> Rubric:
    return rubric.model_copy(update={"judge_pass_at": mark})


def _agreement(items: LabelledItems, ids: Sequence[str], rubric: Rubric) -> float:
    baseline = items.baseline
    total = 0.0
    for item_id, values in items.rows(ids).items():
        (reply,) = items.replies(item_id)
        assert reply and reply.said is not None
        item = ItemQuestions.of(rubric, "single", values)
        _, outcome = item.judged(rules.meaning(reply.said, None))
        total += baseline.labels["weight"][item_id] * (outcome == baseline.truth[item_id])
    return round(total, 9)
