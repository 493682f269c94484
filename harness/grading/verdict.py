"""The judge's verdict on one item, as `Judge.grade` returns it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from harness.errors import JudgeError
from harness.grading.replies import GRADED, Reply, reasons_of
from harness.inputs.rubric import Rubric
from harness.verdicts import rules
from harness.verdicts.rules import Choice


@dataclass(frozen=True)
class QuestionVerdict:
    verdict: Choice
    """`yes`, `no` or a score. For a pair: `a`, `b` or `tie`."""
    reason: str
    passed: bool | None


@dataclass(frozen=True)
class Verdict:
    """When the call failed, `status` says why, and `passed` and `winner` are None."""

    status: str
    passed: bool | None = None
    winner: str | None = None
    questions: dict[str, QuestionVerdict] = field(default_factory=dict)
    error: str | None = None
    replies: tuple[Reply, ...] = field(default=(), repr=False)

    def __bool__(self) -> bool:
        if self.passed is None:
            problem = self.error or "a pair has a winner, and neither passes nor fails"
            raise JudgeError(f"This verdict is neither a pass nor a fail: {problem}.")
        return self.passed

    @classmethod
    def of(cls, rubric: Rubric, replies: Sequence[Reply]) -> Self:
        if failed := next((reply for reply in replies if reply.status != GRADED), None):
            return cls(str(failed.status), error=failed.detail, replies=tuple(replies))
        first, last = replies[0], replies[-1]
        assert first.said and first.verdicts and last.verdicts
        reasons = reasons_of(rubric, replies)
        questions = {}
        for question in rubric.questions:
            verdict, reason = first.verdicts[question.id], reasons[question.id]
            if first.order:
                winner = rules.winner(verdict, last.verdicts[question.id])
                questions[question.id] = QuestionVerdict(winner, reason, None)
            else:
                has_no_mark = question.scale and question.pass_at is None
                passed = None if has_no_mark else bool(rules.passes(verdict, question.pass_at))
                questions[question.id] = QuestionVerdict(first.said[question.id], reason, passed)
        if first.order:
            winner = rules.winner(str(first.outcome), str(last.outcome))
            return cls(GRADED, winner=str(winner), questions=questions, replies=tuple(replies))
        return cls(GRADED, bool(first.outcome), questions=questions, replies=tuple(replies))
