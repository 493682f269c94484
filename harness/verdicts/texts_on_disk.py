"""The texts that a long table has no room for in memory, kept in a nameless temporary file."""

import pickle
import tempfile
import threading
import weakref
from array import array
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from harness.stats.arrays import Codes

_NONE = -1


class TextsOnDisk:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  (it is open for as long as this is)
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._offsets = array("q")

    def add_row(self, texts: dict[str, Any]) -> None:
        """Every row of the table is added in turn. `texts` is empty for one that keeps its own."""
        self._offsets.append(self._file.tell() if texts else _NONE)
        if texts:
            pickle.dump(texts, self._file)

    def reader(
        self, frame: pd.DataFrame, kept: Codes | None
    ) -> Callable[[list[str]], Iterator[dict[str, Any]]]:
        """A `Verdicts.read_texts` for the `frame` that was made of all rows, or of those `kept`."""
        offsets = np.asarray(self._offsets)
        offsets = offsets if kept is None else offsets[kept]
        every_id = pd.Index(frame["id"], dtype=object)

        def read(ids: list[str]) -> Iterator[dict[str, Any]]:
            places = every_id.get_indexer(pd.Index(ids, dtype=object))
            rows = frame.iloc[places]
            names = list(map(str, rows.columns))
            cells = zip(
                *(rows[name].to_numpy(object, na_value=None) for name in names), strict=True
            )
            for offset, row in zip(offsets[places].tolist(), cells, strict=True):
                values = dict(zip(names, row, strict=True)) | self._texts_at(offset)
                yield {name: value for name, value in values.items() if value is not None}

        return read

    def _texts_at(self, offset: int) -> dict[str, Any]:
        if offset == _NONE:
            return {}
        with self._lock:
            self._file.seek(offset)
            texts: dict[str, Any] = pickle.load(self._file)
        return texts
