"""The judge's verdict on one item, as `Judge.grade` returns it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from harness.errors import JudgeError
from harness.grading.replies import GRADED, Reply, probabilities_of, reasons_of
from harness.inputs.rubric import Question
from harness.verdicts import rules
from harness.verdicts.item_questions import NOTHING_APPLIES, ItemQuestions
from harness.verdicts.rules import NOT_APPLICABLE, Choice


@dataclass(frozen=True)
class QuestionVerdict:
    verdict: Choice
    """`yes`, `no` or a score. For a pair: `a`, `b` or `tie`. Or else `not applicable`."""
    reason: str
    passed: bool | None
    probability: float | None = None
    """From a judge that gives one, as in an export's `probability.<question>`."""


@dataclass(frozen=True)
class Verdict:
    """When there is no verdict, `status` says why, and `passed` and `winner` are None."""

    status: str
    passed: bool | None = None
    winner: str | None = None
    questions: dict[str, QuestionVerdict] = field(default_factory=dict)
    error: str | None = None
    replies: tuple[Reply, ...] = field(default=(), repr=False)
    score: float | None = None
    """A single answer's weighted score, from 0 to 1."""

    def __bool__(self) -> bool:
        if self.passed is None:
            problem = self.error or "a pair has a winner, and neither passes nor fails"
            raise JudgeError(f"This verdict is neither a pass nor a fail: {problem}.")
        return self.passed

    @classmethod
    def of(cls, item: ItemQuestions, replies: Sequence[Reply]) -> Self:
        if failed := next((reply for reply in replies if reply.status != GRADED), None):
            return cls(str(failed.status), error=failed.detail, replies=tuple(replies))
        first = replies[0]
        last = replies[-1]
        reasons = reasons_of(replies)
        questions = {
            each.id: _question_verdict(each, first, last, reasons.get(each.id, ""))
            for each in item.questions
        }
        for name, probability in probabilities_of(replies).items():
            questions[name] = replace(questions[name], probability=probability)
        if first.outcome is None or last.outcome is None:
            error = "no question that decides the outcome applies to this item"
            return cls(NOTHING_APPLIES, questions=questions, error=error, replies=tuple(replies))
        if first.order:
            winner = rules.winner(first.outcome, last.outcome)
            return cls(GRADED, winner=str(winner), questions=questions, replies=tuple(replies))
        assert first.verdicts
        numbers = {name: rules.verdict_number(said) for name, said in first.verdicts.items()}
        score = float(rules.score(item.questions, numbers))
        return cls(
            GRADED,
            bool(first.outcome),
            questions=questions,
            replies=tuple(replies),
            score=None if math.isnan(score) else score,
        )


def _question_verdict(
    question: Question, first: Reply, last: Reply, reason: str
) -> QuestionVerdict:
    assert first.verdicts and last.verdicts
    verdict = first.verdicts[question.id]
    if first.order:
        return QuestionVerdict(rules.winner(verdict, last.verdicts[question.id]), reason, None)
    if verdict == NOT_APPLICABLE or not question.has_pass_mark:
        return QuestionVerdict(verdict, reason, None)
    is_met = bool(rules.passes(verdict, question.pass_at))
    if not question.scale:
        verdict = "yes" if is_met else "no"
    return QuestionVerdict(verdict, reason, is_met != question.is_fault)
