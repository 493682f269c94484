"""Finds the items that hold some words, without keeping their texts in memory."""

import mmap
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from harness.grading.replies import REPLIES
from harness.inputs.columns import STRUCTURED, TEXTS
from harness.runs.folder import Run
from harness.runs.index import ITEMS
from harness.stats.arrays import Codes
from harness.storage import journal
from harness.verdicts.table import Verdicts

_SEARCHED = ("id", *TEXTS, *STRUCTURED, "reason")
_BUFFER_BYTES = 1 << 20

Pieces = Iterator[tuple[str, Iterable[Any]]]
"""Some values, with the id of the item that they belong to."""


class TextSearch:
    """Over each item's id, texts and the judge's reasons, in any case."""

    def __init__(self, verdicts: Verdicts, run: Run | None) -> None:
        """Gathers the texts in a nameless temporary file, in pieces that each belong to a row."""
        rows = {item_id: row for row, item_id in enumerate(verdicts.frame["id"].tolist())}
        owners = array("q")
        sizes = array("q", [0])
        with tempfile.TemporaryFile(buffering=_BUFFER_BYTES) as file:
            for item_id, values in _pieces_of_run(run) if run else _pieces_of_table(verdicts):
                if (row := rows.get(item_id)) is not None:  # a stopped run has not reached all
                    owners.append(row)
                    sizes.append(file.write(_folded(_joined(values))))
            file.flush()
            self._texts = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._owners = np.asarray(owners)
        self._bounds = np.cumsum(sizes)

    def among(self, rows: Codes, words: str) -> Codes:
        """Those of `rows` that hold `words`, as one phrase."""
        phrase = _folded(words.strip())
        pieces = np.flatnonzero(np.isin(self._owners, rows))
        spans = zip(self._bounds[pieces].tolist(), self._bounds[pieces + 1].tolist(), strict=True)
        find = self._texts.find
        found = [find(phrase, start, end) >= 0 for start, end in spans]
        return rows[np.isin(rows, np.compress(found, self._owners[pieces]))]


def _pieces_of_run(run: Run) -> Pieces:
    """Its files are read straight through, which is far quicker than item by item."""
    calls = set()
    for _, line in journal.read(run.folder / ITEMS):
        values = line["values"]
        for key in line["keys"]:
            calls.add(hash((values["id"], key)))
        yield values["id"], map(values.__getitem__, _searched(tuple(values)))
    for _, reply in journal.read(run.folder / REPLIES):
        # The log also holds replies to items that have changed since.
        if reply.get("reasons") and hash((reply["id"], reply["key"])) in calls:
            yield reply["id"], reply["reasons"].values()


def _pieces_of_table(verdicts: Verdicts) -> Pieces:
    assert verdicts.read_texts
    for values in verdicts.read_texts(verdicts.frame["id"].tolist()):
        yield values["id"], map(values.__getitem__, _searched(tuple(values)))


@lru_cache
def _searched(columns: tuple[str, ...]) -> list[str]:
    return [name for name in columns if name.startswith(_SEARCHED)]


def _joined(values: Iterable[Any]) -> str:
    texts = []
    for value in values:
        if isinstance(value, str):
            if not value.startswith("data:image/"):
                texts.append(value)
        elif isinstance(value, list):
            texts.append(_joined(value))
        elif isinstance(value, dict):
            texts.append(_joined(value.values()))
        elif value is not None:
            texts.append(str(value))
    return "\n".join(texts)


def _folded(text: str) -> bytes:
    return text.casefold().encode(errors="replace")
