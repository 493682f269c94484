"""Checks on columns that neither the judge nor a rater sees, such as a latency.

Such a column is no part of an item. Which of those checks the row fails is, so that copies fare
alike, and a row that is mended counts as changed. It alters only the first half of the item's
hash: the second half stands for what was seen, which is what the labels of questions belong to.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from harness.errors import InputError
from harness.inputs.columns import SIDES, TOOLS_CALLED
from harness.inputs.conditions import holds, side_columns
from harness.inputs.content import ALWAYS_PART
from harness.inputs.rubric import Question, Rubric
from harness.storage.digest import digest


class UnseenChecks:
    """What a Python function reads is only guessed at, so its columns stay part of the item."""

    def __init__(self, rubric: Rubric) -> None:
        self._rubric = rubric
        written = [each for each in rubric.questions if _is_written(each)]
        rest = [
            q.model_copy(update={"check": None}) if q in written else q for q in rubric.questions
        ]
        seen = {*ALWAYS_PART, *_read_by(rubric, rest), *_with_sides(TOOLS_CALLED)}
        seen.update(name for column in rubric.needs for name in _with_sides(column))
        self.columns = frozenset(rubric.item_columns) - seen
        self.questions = [each for each in written if self.columns & _read_by(rubric, [each])]

    def marked(self, content: str, values: Mapping[str, Any]) -> str:
        """The hash of a row, from that of what is seen of it."""
        try:
            return toggled(content, self._failed(values))
        except InputError:
            return content  # planning refuses the row, and names its place

    def _failed(self, values: Mapping[str, Any]) -> list[str]:
        answers = ["answer"] if values.get("answer_a") is None else ["answer_a", "answer_b"]
        sides = {SIDES.get(name, ""): side_columns(self._rubric, values, name) for name in answers}
        return [
            each.id + side
            for each in self.questions
            if not each.applies_if or any(holds(each.applies_if, s, "") for s in sides.values())
            for side, item in sides.items()
            if holds(each.check, item, "", is_check=True) == each.is_fault
        ]


def toggled(content: str, failed: list[str]) -> str:
    """Between the hash of a row that fails no unseen check, and that of one which fails these."""
    if not failed:
        return content
    mark = int(digest(sorted(failed))[:16], 16)
    return f"{int(content[:16], 16) ^ mark:016x}{seen_part(content)}"


def seen_part(content: str) -> str:
    return content[16:]


def _is_written(question: Question) -> bool:
    return isinstance(question.check, str) and isinstance(question.applies_if, str | None)


def _read_by(rubric: Rubric, questions: Iterable[Question]) -> set[str]:
    return set(rubric.model_copy(update={"questions": tuple(questions)}).item_columns)


def _with_sides(column: str) -> list[str]:
    return [column + side for side in ("", *SIDES.values())]
