"""The sources that `judge view` can open. Each is read again once its files have changed."""

import shutil
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from harness.api.browsing import OpenSource
from harness.api.reporting import report
from harness.api.side_by_side import SideBySide
from harness.api.sources import load_source
from harness.api.tracking import RunRates
from harness.card import Card
from harness.errors import HarnessError, InputError
from harness.inputs.shipped import ROOT
from harness.runs.folder import MANIFEST, Run
from harness.storage.workspace import Workspace
from harness.validation.run_rates import RunRate
from harness.verdicts.table import Verdicts

EXAMPLE = ROOT / "examples" / "recorded"
EXAMPLE_RUNS = {"example/support": "support", "example/pairs": "pairs"}
EXAMPLE_STEPS = [
    "Read the items, and the judge's reasons for its verdicts.",
    "To grade answers of your own, start with `judge init`, and then `judge run answers.jsonl`.",
]
VALIDATION = "validation"
"""How a folder's name starts in which `judge validate` grades a run's labelled set again."""
OPEN_AT_ONCE = 3
ITEMS_READ_UNASKED = 20_000
"""The list of runs does not wait for the rates of more items than this."""

Stamp = tuple[tuple[str, int, int], ...]


@dataclass(frozen=True)
class Rates:
    known: list[RunRate]
    """Oldest first."""
    unread: dict[str, str]
    """Why a run cannot be read, by its folder."""
    waiting: list[str]
    """The names of the runs that are still to be read, the last one written first."""


class Shelf:
    def __init__(self, source: Path | None = None, **reading: Any) -> None:
        """
        Args:
            source: A run, a table or a working folder. By default, the current one.
            reading: For one run or table: `mapping`, `scale` and the like, as for `load_source`.
        """
        is_folder = source is not None and source.is_dir() and not (source / MANIFEST).exists()
        self.only = None if is_folder else source
        self.workspace = Workspace.at(source) if source and is_folder else Workspace.current()
        if source and is_folder and not (self.workspace.is_in_use or self.paths()):
            raise InputError(
                f"{source} is neither a run nor a working folder. Give one of those, a table of "
                "verdicts, or no source at all."
            )
        if not self.only and any(value not in (None, {}) for value in reading.values()):
            raise InputError(
                "--map, --scale, --pass-at, --labels and --sampled describe one table or run. "
                "Name it, as in `judge view verdicts.csv`, or leave them out."
            )
        self._lock = threading.RLock()
        self._open = lru_cache(OPEN_AT_ONCE)(lambda path, _stamp: OpenSource(path, **reading))
        self._labels = Path(reading["labels"]) if reading.get("labels") else None
        self._rates = RunRates(self.workspace)
        self._compare = lru_cache(1)(SideBySide)
        if self.only:
            self.open(*self.paths())  # bad input is refused before an address is printed

    def paths(self) -> dict[str, Path]:
        """The user's sources by name, the last one written first."""
        if self.only:
            return {self.only.resolve().name: self.only}
        manifests = sorted(self.workspace.runs.rglob(MANIFEST), key=lambda f: -f.stat().st_mtime)
        folders = dict.fromkeys(manifest.parent for manifest in manifests)
        return {
            folder.relative_to(self.workspace.runs).as_posix(): folder
            for folder in folders
            if not (folder.name.startswith(VALIDATION) and folder.parent in folders)
        }

    def latest_two(self) -> tuple[str, str] | None:
        """The old and the new of the last two runs that can be compared."""
        newest: dict[str, str] = {}
        for name, path in self.paths().items():
            with suppress(HarnessError, OSError):  # the list of runs says why it cannot be read
                if (new := newest.setdefault(Run(path).manifest.judge.kind, name)) != name:
                    return name, new
        return None

    def path(self, name: str) -> Path:
        """Only a listed name opens anything, so an address reaches no other file."""
        if path := self.paths().get(name):
            return path
        if name in EXAMPLE_RUNS:
            return Path(self._example.name) / "runs" / EXAMPLE_RUNS[name]
        raise InputError(f"There is no run named {name}.")

    def can_label(self, name: str) -> bool:
        """Not a table, nor the example, whose copy is thrown away."""
        path = self.paths().get(name)
        return path is not None and path.is_dir()

    def open(self, name: str) -> OpenSource:
        """With its texts gathered, so that no search has to wait for that."""
        with self._lock:
            source = self._read(self.path(name))
            source.search  # noqa: B018
            return source

    def card(self, name: str, bars: str, by: str) -> Card:
        """The example's copy is thrown away, so its card advises no command on it."""
        source = self.open(name)
        if name in self.paths():
            return source.card(bars, by)
        verdicts = replace(source.verdicts, folder=Path("RUN"))
        card = report(verdicts, bar=bars.split() or None, by=by or None, trust_record=False)
        return replace(card, recommended_actions=EXAMPLE_STEPS, _view_command="judge view")

    def side_by_side(self, old: str, new: str) -> SideBySide:
        with self._lock:
            return self._compare(self._read(self.path(old)), self._read(self.path(new)))

    def rates(self, wanted: str = "") -> Rates:
        """The rates that are known or quick to work out, and that of the run named `wanted`."""
        waiting = set()
        room = ITEMS_READ_UNASKED

        def load(run: Run) -> Verdicts | None:
            nonlocal room
            name = run.folder.relative_to(self.workspace.runs).as_posix()
            if name == wanted:
                return self._read(run.folder).verdicts
            if run.manifest.source_items > room:
                waiting.add(name)
                return None
            room -= run.manifest.source_items
            return load_source(run)

        with self._lock:
            known, unread = self._rates.read(load)
        names = self.paths()
        listed = [rate for rate in known if rate.name in names]
        return Rates(listed, unread, [name for name in names if name in waiting])

    def _read(self, path: Path) -> OpenSource:
        with suppress(ValueError):  # the commands that a card advises are shorter this way
            path = path.relative_to(Path.cwd())
        return self._open(path, _stamp(path) + (_stamp(self._labels) if self._labels else ()))

    @cached_property
    def _example(self) -> tempfile.TemporaryDirectory[str]:
        """A copy, since reading a run may file things in its working folder."""
        folder = tempfile.TemporaryDirectory(prefix="judge-example-")
        for path in filter(Path.is_file, EXAMPLE.rglob("*")):
            copy = Path(folder.name) / path.relative_to(EXAMPLE)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        return folder


def _stamp(path: Path) -> Stamp:
    """The size and time of every file that a source's figures rest on."""
    files: Iterable[Path] = [path]
    if path.is_dir():
        workspace = Run(path).workspace
        folders = (path, workspace.labels, workspace.records)
        files = (file for folder in folders for file in folder.rglob("[!.]*.*"))
    states = ((str(file), file.stat()) for file in files if file.is_file())
    return tuple(sorted((name, state.st_size, state.st_mtime_ns) for name, state in states))
