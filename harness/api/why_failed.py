"""What made an item fail, in the same words for the viewer and the card."""

from collections.abc import Collection, Mapping
from math import isnan, nan
from typing import Any

from harness.inputs.columns import SCORE_OF
from harness.inputs.rubric import Question
from harness.inputs.values import as_plain, as_text
from harness.verdicts import rules
from harness.verdicts.table import Verdicts

Cells = Mapping[Any, Any]


def required_first(verdicts: Verdicts, failed: Collection[str]) -> list[str]:
    """The ids of `failed` questions, led by those that are enough to fail an item."""
    required = {question.id for question in verdicts.questions if question.required}
    return sorted(failed, key=lambda name: name not in required)


def why_failed(verdicts: Verdicts, cells: Cells, failed: Collection[str]) -> str:
    """A required question's reason, or else the score. An optional question fails no item.

    Args:
        verdicts: The source.
        cells: A failed item's verdicts and reasons.
        failed: The ids of the questions that it fails.
    """
    required = [each for each in verdicts.questions if each.required and each.id in failed]
    if reason := next(filter(None, (_reason(cells, each) for each in required)), None):
        return reason
    if verdicts.pass_score and not required and (score := score_words(verdicts, cells)):
        return f"It falls short: {score}."
    return as_text(as_plain(cells.get("reason"))) or " ".join(
        f"It fails {question.id}." for question in required
    )


def score_words(verdicts: Verdicts, cells: Cells) -> str:
    """Such as `score 0.20, pass mark 0.6`. Blank for an item that has no score."""
    mark = verdicts.pass_score
    score = cells.get(f"{SCORE_OF}judge", nan)
    if mark and f"{SCORE_OF}judge" not in verdicts.frame:
        answers = {each.id: cells.get(f"judge.{each.id}", nan) for each in verdicts.questions}
        score = float(rules.score(verdicts.questions, answers))
    if isnan(score):
        return ""
    if not mark:
        return f"score {score:.2f}"
    # A score just short of the mark must not be rounded up to it.
    digits = 2 if (round(score, 2) >= mark) == (round(score, 9) >= mark) else 4
    return f"score {score:.{digits}f}, pass mark {mark:g}"


def _reason(cells: Cells, question: Question) -> str:
    if isinstance(question.check, str):
        return f"It fails the check {question.id}: {question.check}"
    return as_text(as_plain(cells.get(f"reason.{question.id}")))
