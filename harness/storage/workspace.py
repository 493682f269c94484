"""The working folder: where runs, labels, validation records and the cache live."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Workspace:
    """Every path that the tool stores to, other than a run's `--out`, comes from here."""

    root: Path
    """Absolute, so that a later change of the current folder moves nothing."""

    @classmethod
    def at(cls, folder: str | os.PathLike[str]) -> Self:
        """The workspace whose root is exactly this folder."""
        return cls(Path(folder).resolve())

    @classmethod
    def around(cls, *folders: Path) -> Self | None:
        """The nearest workspace in use at or above the first of `folders` that has one."""
        return next((each for each in cls._above(*folders) if each.is_in_use), None)

    @classmethod
    def current(cls, *others: Path) -> Self:
        """The workspace around the current folder or one of `others`.

        Failing that, it is the nearest folder that has only been graded in, else a new one here.
        """
        here = Path.cwd()
        graded_in = (each for each in cls._above(here) if each._is_graded_project)
        return cls.around(here, *others) or next(graded_in, cls.at(here))

    @classmethod
    def _above(cls, *folders: Path) -> Iterator[Self]:
        return (cls(above) for folder in folders for above in _upward(folder.resolve()))

    @property
    def is_in_use(self) -> bool:
        """A bare labels/ folder does not count, since many projects have one of their own."""
        has_labels = self.draws.is_dir() or any(map(_is_label_log, self.labels.glob("*.jsonl")))
        return self.settings.is_file() or self.labelled_sets.is_dir() or has_labels

    @property
    def _is_graded_project(self) -> bool:
        """One try in a folder that holds many projects must not make them all one."""
        common = (self.root.anchor, os.path.expanduser("~"), tempfile.gettempdir())  # noqa: PTH111
        return self.cache.is_file() and all(self != self.at(folder) for folder in common)

    @property
    def settings(self) -> Path:
        return self.root / "judge.yaml"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def labels(self) -> Path:
        return self.root / "labels"

    @property
    def draws(self) -> Path:
        return self.labels / "draws"

    @property
    def label_columns(self) -> Path:
        return self.labels / "columns"

    @property
    def records(self) -> Path:
        return self.root / "validations"

    @property
    def checks(self) -> Path:
        return self.records / "checks"

    @property
    def labelled_sets(self) -> Path:
        return self.records / "sets"

    @property
    def cache(self) -> Path:
        return self.root / ".judge" / "cache-v1.sqlite"

    def name_of(self, path: Path) -> str:
        """A path as stored files name it: from the root, and never by this machine's folders."""
        path = path.resolve()
        inside = path.is_relative_to(self.root)
        return path.relative_to(self.root).as_posix() if inside else path.name


def relative(path: Path, start: Path = Path()) -> Path:
    """The way from `start`, by default the current folder, to `path`."""
    path, start = path.resolve(), start.resolve()
    return Path(os.path.relpath(path, start)) if path.drive == start.drive else path


def _upward(folder: Path) -> Iterator[Path]:
    """The folder and its parents, up to the top of its git repository."""
    for each in (folder, *folder.parents):
        yield each
        if (each / ".git").exists():
            return


def _is_label_log(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"wordings"' in file.readline(100_000)
