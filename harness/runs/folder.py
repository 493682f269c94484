"""A run's folder, opened for reading."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock, Timeout

from harness.errors import InputError
from harness.grading.costs import is_unpriced
from harness.grading.replies import GRADED, ReplyLog
from harness.inputs.content import Keys
from harness.inputs.prompt import Prompt
from harness.inputs.rubric import Rubric
from harness.runs.index import ITEMS, Index
from harness.runs.manifest import Manifest
from harness.storage.stored import damaged
from harness.storage.workspace import Workspace, relative

if TYPE_CHECKING:
    import pandas as pd  # slow to load, and a dry run needs none of it

MANIFEST, RUBRIC, PROMPT = "run.json", "rubric.yaml", "prompt.jinja"
SOURCE_KEYS = "source.keys"
"""For a run of some of a file's items: the keys of them all."""
SIDE_REPLIES = ("*/replies.jsonl", "*/first/replies.jsonl", "*/second/replies.jsonl")
"""Probes, validation checks and a cascade's judges keep their replies in folders of their own."""


@dataclass(frozen=True)
class Counts:
    total: int
    graded: int
    failed: int


class Run:
    def __init__(self, folder: str | Path, stopped: str | None = None) -> None:
        self.folder = Path(folder)
        self.stopped = stopped
        """Why the command that returned this run stopped early, if it did."""
        self.trust_record: bool | None = None
        """What the judge that returned this run was told, if anything."""
        if not (self.folder / MANIFEST).is_file():
            raise InputError(
                f"{folder} is not a run: it has no {MANIFEST}. "
                "Give a folder that `judge run` made, such as runs/rc1."
            )
        self.manifest = Manifest.load(self.folder / MANIFEST)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}, {self.items})"

    def __fspath__(self) -> str:
        return str(self.folder)

    def _file(self, name: str) -> Path:
        """One of those that tell of the run's items."""
        return self.folder / name

    @cached_property
    def workspace(self) -> Workspace:
        """The working folder whose labels and records the run uses, wherever the command runs."""
        return self.own_workspace or Workspace.current()

    @cached_property
    def own_workspace(self) -> Workspace | None:
        """The one that it was graded in or, once it was moved into another, that one."""
        folder = self.folder.resolve()
        manifest = self.manifest
        graded_in = Workspace.at(folder / (manifest.workspace or "../.."))
        is_inside = graded_in.runs in folder.parents
        if (is_inside or manifest.workspace) and graded_in.is_in_use:
            return graded_in
        if around := Workspace.around(folder):
            return around
        if is_inside or (manifest.workspace and graded_in.cache.parent.is_dir()):
            return graded_in
        is_there = manifest.workspace_path and Path(manifest.workspace_path).is_dir()
        return Workspace.at(manifest.workspace_path or "") if is_there else None

    @cached_property
    def rubric(self) -> Rubric:
        return Rubric.from_file(self.folder / RUBRIC)

    @cached_property
    def prompt(self) -> Prompt:
        copy = Prompt.from_file(self.folder / PROMPT)
        copy.version = self.manifest.judge.prompt_version
        return copy

    @cached_property
    def index(self) -> Index:
        try:
            return Index(self._file(ITEMS), self.manifest, self.rubric)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError):
            raise damaged(f"A .jsonl file in {self.folder}") from None

    @cached_property
    def source_keys(self) -> Keys:
        """The keys of every row in the file. A run of format 1 knows only those that it took."""
        path = self._file(SOURCE_KEYS)
        if self.manifest.selection == "all" or not path.exists():
            return self.index.keys
        keys = np.fromfile(path, dtype="<u8")
        if len(keys) != self.manifest.source_items or not np.isin(self.index.keys, keys).all():
            raise damaged(path)
        return keys

    def remember_workspace(self) -> None:
        """Before labelling: tie a run that has lost its working folder to the current one."""
        if self.own_workspace:
            return
        if not self.workspace.is_in_use and not self.workspace.cache.parent.is_dir():
            raise InputError(
                f"{self.folder} lies in no working folder, and this folder is not one, so its "
                "labels would start a second store. Give the command in your working folder, or "
                "make this one with `judge init`."
            )
        self.manifest.workspace = relative(self.workspace.root, self.folder).as_posix()
        self.manifest.workspace_path = str(self.workspace.root)
        self.manifest.save(self.folder / MANIFEST)
        self.own_workspace = self.workspace

    @property
    def items(self) -> Counts:
        total, graded = len(self.index.ids), self.index.status.count(GRADED)
        return Counts(total, graded, total - graded)

    @property
    def failures(self) -> dict[str, int]:
        """How many items have no verdict, by cause."""
        return dict(Counter(filter(GRADED.__ne__, self.index.status)).most_common())

    def record_spend(self) -> None:
        """Add up the logs, which hold every paid reply even after a crash."""
        logs = (ReplyLog(path) for each in SIDE_REPLIES for path in self.folder.glob(each))
        paid = [(reply.status, reply.cost) for log in logs for reply in log if not reply.cached]
        total = self.index.spent + sum(cost or 0 for _, cost in paid)
        unknown = self.index.unpriced or any(is_unpriced(*each) for each in paid)
        self.manifest.spent = None if unknown else round(total, 8)
        self.manifest.save(self.folder / MANIFEST)

    def export(self, path: str | Path) -> None:
        """Write one row an item, as .jsonl, .csv, .tsv or .xlsx."""
        from harness.api.exporting import export

        export(self, Path(path))

    def to_pandas(self) -> "pd.DataFrame":
        """One row an item, with the columns of an export."""
        from harness.api.exporting import as_frame

        return as_frame(self)


def as_run(run: "Run | str | Path") -> Run:
    return run if isinstance(run, Run) else Run(run)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One command at a time writes to a run. The lock ends with the process, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise InputError(
            f"Another command is writing to {folder}. Wait for it to end, or use another --out."
        ) from None
    with lock:
        yield
