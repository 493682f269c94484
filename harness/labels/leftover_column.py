"""Tells a label column that was left in a file whose answers were then generated again.

labels/columns/ keeps each `human` column that was graded or exported, beside the hashes of its
answers, whether or not its labels ever became a sample.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Self

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.inputs.content import Keys
from harness.labels.draws import Items, as_bytes, items_file_name, read_drawn_items
from harness.runs.as_verdicts import run_verdicts
from harness.runs.folder import MANIFEST, Run
from harness.storage import journal
from harness.storage.workspace import Workspace
from harness.verdicts.by_item import is_unasked

FEWEST_SHARED = 10
"""Fewer labels than this, out of more, match an earlier file's by chance."""
MOST_EDITED = 0.01
FAILS_FOR_AN_EDIT = 3
"""A few fresh labels of two good releases match nearly everywhere, but not in where they fail."""
ROW_FIELDS = [
    ("key", "<u8"),
    ("row_id", "<u8"),  # hashed, and 0 for a row that was not graded
    ("place", "<u4"),  # from 1 in a file without ids, and otherwise 0
    ("label", "<f4"),
]


class LabelColumn:
    """The `human` column of a run's file, or of its export."""

    def __init__(self, run: Run, rows: Items) -> None:
        self._run = run
        self._rows = rows

    @classmethod
    def of(cls, run: Run, frame: pd.DataFrame) -> Self | None:
        """`frame` has the run's rows. None if people have labelled none of them."""
        labels = frame["human"].mask(is_unasked(frame))
        if labels.isna().all() or run.manifest.selection == "labelled":
            return None
        index = run.index
        ungraded = np.setdiff1d(run.source_keys, index.keys)
        rows = np.zeros(len(frame) + len(ungraded), dtype=ROW_FIELDS)
        rows["key"] = np.append(index.keys, ungraded)
        graded = rows[: len(frame)]
        graded["row_id"] = pd.util.hash_array(np.array(index.ids, dtype=object))
        graded["label"] = labels
        # A made-up id changes with the answer, so there a label stays with its place in the file.
        if all(key[:16] == each[:16] for key, each in zip(index.ids, index.contents, strict=True)):
            graded["place"] = np.arange(len(frame)) + 1
        return cls(run, rows)

    def remember(self, at: datetime | None = None) -> None:
        """File the column as seen now, or `at` that time, unless it is filed already."""
        if not (workspace := self._run.own_workspace):
            return
        folder = workspace.label_columns
        name = items_file_name(self._rows)
        with suppress(OSError):  # a card can be made from a folder that cannot be written to
            if not folder.is_dir():
                folder.mkdir(parents=True, exist_ok=True)
                _remember_format_1(workspace)
            if not any(folder.glob(f"*-{name}")):
                path = folder / f"{at or datetime.now(UTC):%Y-%m-%dT%H%M%S%f}-{name}"
                journal.replace(path, as_bytes(self._rows))

    def left_over(self) -> Keys:
        """The items whose labels were given to other answers, where the column first stood."""
        for earlier in _remembered(self._run.workspace):
            if self._repeats(earlier, "row_id") or self._repeats(earlier, "place"):
                is_left = ~np.isin(self._rows["key"], earlier["key"])
                if earlier["row_id"].all() and not earlier["place"].any():
                    is_left &= np.isin(self._rows["row_id"], earlier["row_id"])  # others are new
                return np.asarray(self._rows["key"][is_left])
        return np.zeros(0, dtype=np.uint64)

    def _repeats(self, earlier: Items, joined_by: str) -> bool:
        """Whether it is that column, blanks and all, but for a stray edit."""
        now, then = (pd.DataFrame(rows[rows[joined_by] > 0]) for rows in (self._rows, earlier))
        both = now.merge(then, on=joined_by, suffixes=("", "_then"))
        both = both.dropna(subset=["label", "label_then"], how="all")
        if both.empty or len(both) < min(FEWEST_SHARED, now["label"].count()):
            return False
        is_same = both["label"] == both["label_then"]
        is_changed = both["key"] != both["key_then"]
        kept_fails = (is_same & is_changed & (both["label"] == 0)).sum()
        edits = max(MOST_EDITED * is_changed.sum(), kept_fails >= FAILS_FOR_AN_EDIT)
        return bool((~is_same).sum() <= edits)


def remember_labels(run: Run, at: datetime | None = None) -> None:
    """File the label column of the run's items, if they have one."""
    if any(run.index.sparse.values()) and (column := LabelColumn.of(run, run_verdicts(run).frame)):
        column.remember(at)


def _remembered(workspace: Workspace) -> Iterator[Items]:
    """The oldest first."""
    for path in sorted(workspace.label_columns.glob("*.npy")):
        yield read_drawn_items(path, path.name.rpartition("-")[2])


def _remember_format_1(workspace: Workspace) -> None:
    """The first release filed no columns, so those of its runs are filed with the first other."""
    for manifest in workspace.runs.glob(f"*/{MANIFEST}"):
        with suppress(InputError):  # a damaged run is no fault of the one in hand
            if (run := Run(manifest.parent)).manifest.unreached is None:
                remember_labels(run, run.manifest.created)
