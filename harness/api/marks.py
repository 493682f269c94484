"""A verdict or a label in a word, with its colour."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isnan, nan
from typing import Any

from harness.api.browsing import FLIP, OpenSource
from harness.inputs.rubric import Question
from harness.labels.question_keys import OVERALL, column
from harness.render import Tone
from harness.verdicts.rules import INAPPLICABLE, PAIR_WORDS, passes


@dataclass(frozen=True)
class Mark:
    word: str
    tone: Tone = "neutral"


NO_VERDICT = Mark("no verdict", "warning")


def judges_mark(
    source: OpenSource, cells: Mapping[Any, Any], question: Question | None = None
) -> Mark | None:
    """From an item's `cells`. A pair whose orders differ counts as a tie, but is not called one."""
    name = question.id if question else OVERALL
    first, second = (cells.get(column(name, base), nan) for base in ("judge_ab", "judge_ba"))
    if abs(first - second) > 0:
        return Mark(FLIP, "warning")
    return mark(source, cells.get(column(name, "judge")), question)


def mark(source: OpenSource, number: float | None, question: Question | None = None) -> Mark | None:
    if number is None or isnan(number):
        return None
    if number == INAPPLICABLE:
        return Mark("n/a")
    if source.is_pair:
        return Mark({"tie": "tie"}.get(PAIR_WORDS[number], f"{PAIR_WORDS[number]} wins"))
    if not source.has_outcomes(question):
        return Mark(f"{number:g}")
    scored = question or source.verdicts
    outcome = passes(number, scored.pass_at)
    if outcome not in (0, 1):
        return Mark("split", "warning")
    is_fault = question is not None and question.is_fault
    words = ("no", "yes") if question else ("fail", "pass")
    word = f"{number:g}" if scored.scale else words[int(outcome)]
    return Mark(word, "bad" if outcome == is_fault else "good")
