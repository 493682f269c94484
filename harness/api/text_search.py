"""Finds the items that hold some words, without keeping their texts in memory."""

import mmap
import tempfile
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from harness.inputs.columns import STRUCTURED, TEXTS
from harness.stats.arrays import Codes
from harness.verdicts.table import Verdicts

_SEARCHED = ("id", *TEXTS, *STRUCTURED, "reason")


class TextSearch:
    """Over each item's id, texts and the judge's reasons, in any case."""

    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts
        self._lock = threading.Lock()
        self._prepared: tuple[mmap.mmap, list[int]] | None = None

    def among(self, rows: Codes, words: str) -> Codes:
        """Those of `rows` that hold `words`, as one phrase."""
        texts, starts = self.prepare()
        phrase = _folded(words.strip())
        found = [texts.find(phrase, starts[row], starts[row + 1]) >= 0 for row in rows.tolist()]
        return np.compress(found, rows)

    def prepare(self) -> tuple[mmap.mmap, list[int]]:
        """Gather the texts in a nameless temporary file, once. Returns it with each row's start."""
        with self._lock:
            if not self._prepared:
                starts = [0]
                with tempfile.TemporaryFile() as file:
                    for values in self._rows():
                        starts.append(starts[-1] + file.write(_folded("\n".join(_texts(values)))))
                    file.flush()
                    self._prepared = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), starts
            return self._prepared

    def _rows(self) -> Iterator[list[Any]]:
        frame = self._verdicts.frame
        if self._verdicts.read_texts:
            for values in self._verdicts.read_texts(frame["id"].tolist()):
                yield [value for name, value in values.items() if name.startswith(_SEARCHED)]
        else:
            names = [name for name in map(str, frame.columns) if name.startswith(_SEARCHED)]
            yield from map(list, frame[names].itertuples(index=False))


def _texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield "" if value.startswith("data:image/") else value
        elif isinstance(value, list | dict):
            yield from _texts(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, int | float) and value == value:
            yield str(value)


def _folded(text: str) -> bytes:
    return text.casefold().encode(errors="replace")
