"""A rubric as it falls on one item: what code decides, and what is left to ask."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from harness.inputs.conditions import holds, side_columns
from harness.inputs.criteria import criterion_id, read_criteria, unworded_criterion
from harness.inputs.rubric import Question, Rubric
from harness.verdicts import rules
from harness.verdicts.rules import NOT_APPLICABLE, Choice, Kind

NOTHING_APPLIES = "nothing applies"
"""The status of an item that has no verdict, since no question that could decide it applies."""


@dataclass(frozen=True)
class ItemQuestions:
    rubric: Rubric
    kind: Kind
    decided: dict[str, Choice] = field(default_factory=dict)
    """The results of checks, and the questions that `applies_if` rules out, by id."""
    criteria: tuple[Question, ...] = ()

    @classmethod
    def of(
        cls,
        rubric: Rubric,
        kind: Kind,
        values: Mapping[str, Any],
        decided: dict[str, Choice] | None = None,
    ) -> Self:
        """Raises InputError if a condition fails on the item, or its criteria cannot be read.

        Args:
            rubric: The rubric.
            kind: Whether the item is a single answer or a pair.
            values: The item's columns.
            decided: What a run has stored of the conditions, which are then not worked out again.
        """
        column = rubric.criteria
        criteria = read_criteria(column, values.get(column)) if column else ()
        if decided is None:
            decided = _decide(rubric, kind, values)
        return cls(rubric, kind, decided, criteria)

    @classmethod
    def unworded(
        cls, rubric: Rubric, kind: Kind, decided: dict[str, Choice], weights: Iterable[float]
    ) -> Self:
        """Enough for the pass rule: the criteria have their `weights`, and no texts."""
        numbered = enumerate(weights, 1)
        criteria = (unworded_criterion(criterion_id(n), weight) for n, weight in numbered)
        return cls(rubric, kind, decided, tuple(criteria))

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        return self.rubric.questions + self.criteria

    @cached_property
    def asked(self) -> tuple[Question, ...]:
        """What the judge, or a rater, has to answer."""
        return tuple(each for each in self.questions if each.id not in self.decided)

    @cached_property
    def deciding(self) -> tuple[Question, ...]:
        """The questions that apply, as far as code can tell, and bear on the outcome."""
        return tuple(
            each
            for each in rules.deciding(self.questions, self.rubric.pass_at)
            if self.decided.get(each.id) != NOT_APPLICABLE
        )

    def outcome(self, answers: Mapping[str, Choice]) -> Choice | None:
        """From `answers` to what was asked. None when they do not settle it."""
        whole = {**answers, **self.decided}
        return rules.outcome(self.kind, self.questions, whole, self.rubric.pass_at)

    def judged(self, answers: Mapping[str, Choice]) -> tuple[dict[str, Choice], Choice | None]:
        """The verdicts and the outcome that the judge's `answers` give, under its own marks."""
        verdicts = {**answers, **self.decided}
        for question in self.rubric.questions:
            if self.kind == "single" and isinstance(score := answers.get(question.id), int):
                verdicts[question.id] = _on_peoples_scale(score, question)
        pass_at = self.rubric.judge_pass_at or self.rubric.pass_at
        return verdicts, rules.outcome(self.kind, self.questions, verdicts, pass_at)


def _on_peoples_scale(score: int, question: Question) -> int:
    """The nearest score that is on the same side of `pass_at` as this is of the judge's mark."""
    if question.pass_at is None or question.judge_pass_at is None:
        return score
    if score >= question.judge_pass_at:
        return max(score, question.pass_at)
    return min(score, question.pass_at - 1)


def _decide(rubric: Rubric, kind: Kind, values: Mapping[str, Any]) -> dict[str, Choice]:
    """Of a pair, each answer in turn is `answer`. A question applies if it does to either."""
    conditional = [each for each in rubric.questions if each.applies_if or each.check]
    if not conditional:
        return {}
    answers = ["answer"] if kind == "single" else ["answer_a", "answer_b"]
    sides = [side_columns(rubric, values, name) for name in answers]
    decided: dict[str, Choice] = {}
    for question in conditional:
        about = f"the applies_if of {question.id}"
        if question.applies_if and not any(holds(question.applies_if, s, about) for s in sides):
            decided[question.id] = NOT_APPLICABLE
        elif question.check:
            about = f"the check of {question.id}"
            met = [holds(question.check, side, about, is_check=True) for side in sides]
            number = met[0] if kind == "single" else rules.TIE + (met[0] - met[1]) / 2
            decided[question.id] = rules.verdict_choice(float(number), kind)
    return decided
