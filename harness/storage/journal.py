"""Files that survive a crash: append-only JSON lines, and whole files replaced in one step."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import orjson

from harness.errors import InputError

BUFFER_BYTES = 1 << 18
"""For going through a whole file, where Python's own buffer holds only a few records."""
_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class Appender:
    """Each line reaches the operating system before `append` returns, so a kill loses none."""

    def __init__(self, path: Path, *, sync: bool = False) -> None:
        """With `sync`, each line also reaches the disk, so a power cut loses none."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file, self._sync = path.open("a+b", buffering=0), sync
        if size := self._file.seek(0, os.SEEK_END):
            self._file.seek(size - 1)
            if self._file.read(1) != b"\n":  # a crash tore the last line
                self._file.write(b"\n")

    def append(self, *records: object) -> None:
        data = b"".join(orjson.dumps(each, option=orjson.OPT_APPEND_NEWLINE) for each in records)
        with naming(self._file.name):
            while data:
                data = data[self._file.write(data) :]
            if self._sync:
                os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def read(path: Path) -> Iterator[tuple[int, Any]]:
    """Each record with its offset. A line that a crash or a full disk cut short is passed over."""
    if not path.exists():
        return
    with path.open("rb", BUFFER_BYTES) as file:
        offset = 0
        for number, line in enumerate(file, 1):
            try:
                yield offset, orjson.loads(line)
            except orjson.JSONDecodeError:
                if line.startswith(_CONFLICT_MARKERS):
                    raise InputError(
                        f"{path}, line {number}: this is a git conflict marker. Keep the records "
                        "of both sides, and delete only the lines that begin with <<<<<<<, "
                        "|||||||, ======= or >>>>>>>."
                    ) from None
                if line.strip() and not line.startswith(b"{"):
                    raise InputError(
                        f"{path}, line {number}: this is not a record. Delete the line."
                    ) from None
            offset += len(line)


def read_at(file: IO[bytes], offset: int) -> Any:
    file.seek(offset)
    return orjson.loads(file.readline())


def replace(path: Path, data: bytes) -> None:
    """Write the whole file or leave it as it was."""
    with replacing(path) as draft:
        draft.write_bytes(data)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Put the file's name on an error such as a full disk, which comes without one."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
