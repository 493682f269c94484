"""The columns that describe an item, such as its length, group and status."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from harness.inputs.columns import (
    FIRST_LABEL,
    HUMAN_SCORE,
    IN_PROMPT,
    LENGTHS,
    MEDIAN_OF,
    PROBABILITY,
    SCORE_OF,
)
from harness.inputs.content import HASH
from harness.inputs.problems import Problems, quoted
from harness.inputs.values import BLANKS, as_number, as_plain, as_text, as_word
from harness.stats.arrays import Floats
from harness.verdicts.by_item import BY_CODE, MARK, UNASKED, WEIGHT_OF
from harness.verdicts.cells import Cells, Coded, Place, first_value, label_reader
from harness.verdicts.rules import Kind

_GRADED = ("graded", "ok", "success", "succeeded", "done", "complete", "completed")
_NAMES = ("group", "position", "model", "model_a", "model_b", "judge_model")
_SPLITS = {"development": "dev", "val": "dev", "valid": "dev", "validation": "dev"}


def tidy_descriptions(columns: dict[str, Cells], place: Place, problems: Problems) -> None:
    """Give the columns that describe an item their documented types."""
    for name, column in list(columns.items()):
        if read := _READERS.get(name):
            cells = Coded.of(column).convert(read, name, place, problems)
            columns[name] = cells.astype(float) if read in (_length, _amount) else cells
        elif name.startswith((PROBABILITY, FIRST_LABEL)) and column.dtype == object:
            columns[name] = np.array(list(map(as_number, column)), dtype=float)
        elif name == "content" and not HASH.fullmatch(str(first_value(column))):
            del columns[name]


def _length(value: Any) -> float | None:
    # A count of words has no decimals, so 1,200 and 1.200 are both twelve hundred.
    grouped = isinstance(value, str) and re.fullmatch(
        r"[1-9]\d{0,2}([,.'’\s]\d{3})+", value.strip()
    )
    return _amount(re.sub(r"\D", "", value) if grouped else value)


def take_item_columns(
    columns: dict[str, Cells], kind: Kind, place: Place, problems: Problems
) -> dict[str, Floats]:
    """Take out what code knows of each item, and its medians. The rest is worked out afresh."""
    read_result = label_reader(kind, None, None, encoded=True, can_be_inapplicable=True)
    numbers = {}
    for name in list(columns):
        if name.startswith((BY_CODE, WEIGHT_OF, MEDIAN_OF)) or name == HUMAN_SCORE:
            read = read_result if name.startswith(BY_CODE) else _number
            cells = Coded.of(columns.pop(name)).convert(read, name, place, problems)
            numbers[name] = cells.astype(float)
        elif name == UNASKED or name.startswith((SCORE_OF, MARK)):
            del columns[name]
    return numbers


def _amount(value: Any) -> float | None:
    return _number(value, least=0)


def _number(value: Any, least: float = -math.inf) -> float | None:
    number = as_number(value)
    if number is None and as_word(value) in BLANKS:
        return None
    if number is None or number < least:
        raise ValueError(f"{quoted(value)} is not accepted. Write a number, or leave it blank.")
    return number


def _name(value: Any) -> str | None:
    return (value if type(value) is str else as_text(as_plain(value))).strip() or None


def _version(value: Any) -> str | None:
    """pandas reads the version 1.0 as a number, which as text would be 1."""
    if as_word(value) in BLANKS:
        return None
    return _name(str(value) if isinstance(value, float) else value)


def _split(value: Any) -> str | None:
    word = as_word(value)
    return None if word in BLANKS else _SPLITS.get(word, word)


def _status(value: Any) -> str | None:
    return "graded" if as_word(value) in _GRADED else _name(value)


_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(LENGTHS.values(), _length),
    **dict.fromkeys(_NAMES, _name),
    "label_weight": _amount,
    IN_PROMPT: _amount,
    "prompt": _version,
    "split": _split,
    "status": _status,
}
