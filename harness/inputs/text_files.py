"""Bytes to text, for files saved by any program."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import chardet

from harness.errors import InputError
from harness.inputs import limits

_SAMPLE_BYTES = 4 << 20


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, compat_names=False)["encoding"]
    encoding = "utf-8" if found in (None, "ascii") else str(found)
    if not encoding.startswith("utf") and not sample.isascii():
        logging.getLogger("harness").warning(
            "%s is not UTF-8, and was read as %s. If its letters look wrong, save it as UTF-8.",
            *(path, encoding),
        )
    return encoding


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Lines with their own endings, split at CR and LF only, and never longer than the limit."""
    with path.open(encoding=encoding, newline="") as file:
        lines = iter(partial(file.readline, limits.ROW_CHARACTERS + 1), "")
        try:
            for number, line in enumerate(lines, 1):
                if len(line) > limits.ROW_CHARACTERS:
                    raise limits.too_long(f"{path}, line {number}")
                yield line
        except UnicodeError:
            raise _undecodable(path, encoding) from None


def read_text(path: Path) -> str:
    encoding = encoding_of(path)
    try:
        return path.read_text(encoding)
    except UnicodeError:
        raise _undecodable(path, encoding) from None


def _undecodable(path: Path, encoding: str) -> InputError:
    with path.open(encoding=encoding, errors="replace") as file:
        lines = enumerate(iter(partial(file.readline, limits.ROW_CHARACTERS), ""), 1)
        number = next((number for number, line in lines if "\ufffd" in line), 1)
    return InputError(f"{path}, line {number}: damaged text or mixed encodings. Save it as UTF-8.")
