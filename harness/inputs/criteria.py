"""An item's own questions, from the column that a rubric names in `criteria`."""

from functools import lru_cache
from typing import Any

from harness.errors import InputError
from harness.inputs.problems import quoted
from harness.inputs.rubric import Question
from harness.inputs.values import as_number, as_structure

MOST_CRITERIA = 100


def criterion_id(number: int) -> str:
    return f"criterion_{number}"


@lru_cache(maxsize=4096)
def unworded_criterion(name: str, weight: float = 1.0) -> Question:
    """A criterion as the pass rule needs it, where its text is not at hand."""
    return Question(id=name, text=name, weight=weight, required=False)


def read_criteria(column: str, cell: Any) -> tuple[Question, ...]:
    """A cell holds a list of criteria, or one. A blank holds none."""
    entries = as_structure(cell.strip() if isinstance(cell, str) else cell)
    if entries is None or entries == "":
        return ()
    if isinstance(entries, str) and entries.startswith(("[", "{")):
        raise InputError(f'{column} starts as a list does, but is not JSON. Write ["...", "..."].')
    if not isinstance(entries, list):
        entries = [entries]
    if len(entries) > MOST_CRITERIA:
        raise InputError(
            f"{column} has {len(entries):,} criteria, and the limit is {MOST_CRITERIA}."
        )
    return tuple(_criterion(column, number, entry) for number, entry in enumerate(entries, 1))


def _criterion(column: str, number: int, entry: Any) -> Question:
    fields = entry if isinstance(entry, dict) else {"text": entry}
    text = fields.get("text") or fields.get("criterion")
    if not isinstance(text, str) or not text.strip():
        raise InputError(
            f"entry {number} of {column} has no text. "
            "Write a text, or an object with `text` or `criterion`."
        )
    given = next((fields[key] for key in ("weight", "points") if fields.get(key) is not None), 1)
    weight = as_number(given)
    if weight is None:
        raise InputError(
            f"entry {number} of {column} has the weight {quoted(given)}. Write a number."
        )
    # On one line, so that it cannot pass for further questions or rules in a prompt.
    return _question(number, " ".join(text.split()), weight)


@lru_cache(maxsize=MOST_CRITERIA)  # an item's criteria are read several times in a row
def _question(number: int, text: str, weight: float) -> Question:
    return Question(id=criterion_id(number), text=text, weight=weight, required=False)
