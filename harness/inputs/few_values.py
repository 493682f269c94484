"""The values of the columns that could be slices, gathered a row at a time."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from harness.inputs.shared_ids import MODELS
from harness.inputs.values import as_text

MOST_SLICES = 50
MOST_MODELS = 1000
LONGEST_CELL = 200
"""A longer text in an item's other columns stays on disk, as lists and objects do."""
Unreached = dict[str, list[str] | None]
"""By column, the file's values that a part of its rows lacks. None where they are not known."""


def slice_key(text: str) -> str:
    """Spellings with one key are one value of a slice, wherever slices are used."""
    return text.strip().casefold()


def most_values(column: str) -> int:
    """How many values of a column are kept track of. A ranking needs every model."""
    return MOST_MODELS if column in MODELS else MOST_SLICES


class FewValues:
    def __init__(self) -> None:
        self._rows = 0
        self._counts: dict[str, Counter[str] | None] = {}
        self._spellings: dict[str, dict[str, str]] = {}

    def see(self, row: Mapping[str, Any]) -> None:
        self._rows += 1
        for name, cell in row.items():
            if name not in self._counts:
                self._counts[name] = Counter()
                self._spellings[name] = {}
            if (counts := self._counts[name]) is None:
                continue
            if isinstance(cell, list | dict) or len(text := as_text(cell)) > LONGEST_CELL:
                self._counts[name] = None
                continue
            counts[self._spellings[name].setdefault(slice_key(text), text.strip())] += 1
            if len(counts) > most_values(name):
                self._counts[name] = None

    def by_column(self) -> dict[str, set[str] | None]:
        """As text, in which a blank is empty. None for too many values, or too long a one."""
        return {
            name: None if counts is None else self._with_blank(counts)
            for name, counts in self._counts.items()
        }

    def lacking_in(self, part: "FewValues") -> Unreached:
        """`part` has seen some of these rows."""
        reached = part.by_column()
        lacking: Unreached = {}
        for name, values in self.by_column().items():
            keys = set(map(slice_key, reached.get(name) or {""}))
            lacking[name] = (
                None if values is None else sorted(v for v in values if slice_key(v) not in keys)
            )
        return {name: values for name, values in lacking.items() if values != []}

    def _with_blank(self, counts: Counter[str]) -> set[str]:
        """A row that lacks a column leaves it blank."""
        return {*counts, ""} if counts.total() < self._rows else set(counts)
