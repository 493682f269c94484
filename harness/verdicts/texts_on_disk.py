"""The texts that a long table has no room for in memory, kept in a nameless temporary file."""

import mmap
import pickle
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from harness.stats.arrays import Codes


class TextsOnDisk:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  (it is open for as long as this is)
        weakref.finalize(self, self._file.close)
        self._sizes = array("q", [0])

    def add_row(self, texts: dict[str, Any]) -> None:
        """Every row of the table is added in turn. `texts` is empty for one that keeps its own."""
        self._sizes.append(self._file.write(pickle.dumps(texts)))

    def reader(
        self, frame: pd.DataFrame, kept: Codes | None
    ) -> Callable[[list[str]], Iterator[dict[str, Any]]]:
        """A `Verdicts.read_texts` for the `frame` that was made of all rows, or of those `kept`."""
        self._file.flush()
        stored = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        bounds = np.cumsum(self._sizes)
        every_id = pd.Index(frame["id"], dtype=object)

        def read(ids: list[str]) -> Iterator[dict[str, Any]]:
            places = every_id.get_indexer(pd.Index(ids, dtype=object))
            added = places if kept is None else kept[places]
            rows = frame.iloc[places]
            names = list(map(str, rows.columns))
            columns = (rows[name].to_numpy(object, na_value=None) for name in names)
            spans = map(slice, bounds[added].tolist(), bounds[added + 1].tolist())
            for span, cells in zip(spans, zip(*columns, strict=True), strict=True):
                values = {
                    name: cell for name, cell in zip(names, cells, strict=True) if cell is not None
                }
                values.update(pickle.loads(stored[span]))
                yield values

        return read
