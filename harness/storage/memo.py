"""Remembers what was worked out from large files, for as long as their bytes stay the same.

A memo can be deleted at any time. One that is outdated, damaged or unwritable only costs time.
"""

import hashlib
import io
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile

import numpy as np
import orjson
import xxhash

from harness.storage import journal
from harness.storage.digest import digest

MEMOS = ".memo"
"""Their folder within a run's."""
FEWEST_BYTES = 2_000_000
"""Files that hold less are about as quick to read again."""
_LIBRARIES = ("chardet", "jinja2", "litellm", "openpyxl", "orjson", "pyarrow", "pydantic")
"""Those that have a say in how a file is read or a prompt is made."""
_UNUSABLE = (OSError, EOFError, BadZipFile, KeyError, ValueError, RuntimeError)

Parts = Iterable[tuple[str, Any]]
"""By name, each an array of numbers or what JSON can hold."""
PartReader = Callable[[str], Any]
Result = TypeVar("Result")


class Memo:
    """Make it before the files are read.

    Args:
        name: What is remembered.
        files: Those that it is worked out from.
    """

    def __init__(self, name: str, files: Sequence[Path]) -> None:
        self._name = f"{name}.zip"
        self._files = files
        self._hashes = self._current_hashes()

    def recall(
        self, folder: Path, settings: object, restore: Callable[[PartReader], Result]
    ) -> Result | None:
        """What `restore` makes of the parts, if the folder has them for these very files.

        `settings` is all else that they depend on, as JSON can hold it.
        """
        if not self._hashes:
            return None
        # An archive checks each part against its checksum.
        with suppress(*_UNUSABLE), ZipFile(folder / MEMOS / self._name) as archive:
            if archive.comment == self._key(settings):
                return restore(lambda name: _read_part(archive, name))
        return None

    def keep(self, folder: Path, settings: object, parts: Parts) -> None:
        """Unless a file has changed while it was read."""
        if not self._hashes or self._current_hashes() != self._hashes:
            return
        with suppress(OSError):
            (folder / MEMOS).mkdir(exist_ok=True)
            journal.replace(folder / MEMOS / ".gitignore", b"*\n")
            with journal.replacing(folder / MEMOS / self._name) as draft:
                _write_parts(draft, parts, self._key(settings))

    def _key(self, settings: object) -> bytes:
        return digest([_program_hash(), settings, self._hashes]).encode()

    def _current_hashes(self) -> list[str]:
        with suppress(OSError):
            if sum(file.stat().st_size for file in self._files) >= FEWEST_BYTES:
                return list(map(file_hash, self._files))
        return []


def file_hash(path: Path) -> str:
    """SHA-256 would take a good part of the time that a memo saves."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


@cache
def _program_hash() -> str:
    """Of the code itself, since all installs from git between two releases have one version."""
    package = Path(__file__).parents[1]
    code = [xxhash.xxh3_128_hexdigest(path.read_bytes()) for path in package.rglob("*.py")]
    return digest([sys.version, sys.byteorder, list(map(version, _LIBRARIES)), sorted(code)])


def _write_parts(path: Path, parts: Parts, key: bytes) -> None:
    with ZipFile(path, "w") as archive:
        archive.comment = key
        for name, part in parts:
            if isinstance(part, np.ndarray):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, part, allow_pickle=False)
            else:
                archive.writestr(f"{name}.json", orjson.dumps(part))


def _read_part(archive: ZipFile, name: str) -> Any:
    if f"{name}.npy" not in archive.namelist():
        return orjson.loads(archive.read(f"{name}.json"))
    return np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
