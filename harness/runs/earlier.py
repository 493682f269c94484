"""A run as it was before its folder took other items, for the sheets that are still out."""

import shutil
from itertools import count
from pathlib import Path

from harness.inputs.content import set_digest
from harness.runs.folder import MANIFEST, SOURCE_KEYS, Run
from harness.runs.index import ITEMS
from harness.runs.manifest import Manifest
from harness.storage import journal


class EarlierRun(Run):
    """Its judge and its log of replies are the folder's, which never change hands."""

    def __init__(self, run: Run, number: int) -> None:
        super().__init__(run.folder)
        self._number = number
        self.own_workspace = run.own_workspace
        path = self._file(MANIFEST)
        self.manifest = Manifest.load(path) if path.exists() else self._of_items_alone()

    def _file(self, name: str) -> Path:
        return _numbered(self.folder / name, self._number)

    def _of_items_alone(self) -> Manifest:
        """The first release kept nothing else."""
        contents = [int(line["content"], 16) for _, line in journal.read(self._file(ITEMS))]
        digests = dict.fromkeys(["source_digest", "items_digest"], set_digest(sum(contents)))
        whole = {"source_items": len(contents), "selection": "all"}
        return self.manifest.model_copy(update=digests | whole)


def earlier_numbers(run: Run) -> list[int]:
    """The latest first."""
    numbers = (path.name.split(".")[1] for path in run.folder.glob("items.*.jsonl"))
    return sorted(map(int, filter(str.isdecimal, numbers)), reverse=True)


def set_aside(folder: Path) -> Path:
    """Keep what tells of the folder's items under the next free number. Returns their file."""
    number = next(n for n in count(1) if not _numbered(folder / ITEMS, n).exists())
    for path in (folder / MANIFEST, folder / SOURCE_KEYS):
        if path.exists():
            shutil.copyfile(path, _numbered(path, number))
    return (folder / ITEMS).replace(_numbered(folder / ITEMS, number))


def _numbered(path: Path, number: int) -> Path:
    return path.with_suffix(f".{number}{path.suffix}")
