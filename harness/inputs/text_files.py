"""Bytes to text, for files saved by any program."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import chardet

from harness.errors import InputError
from harness.inputs import limits

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LEGACY = ("cp1252", "cp1250", "cp1251", "mac-roman", "cp932", "gb18030", "cp949", "big5")
_SAMPLE_BYTES = 4 << 20


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    found = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, include_encodings=_UNICODE + _LEGACY, compat_names=False
    )["encoding"]
    if found in (None, "ascii"):
        return "utf-8"
    if found not in _UNICODE:
        # Any bytes are valid in a legacy encoding, so UTF-8 with a stray byte would be garbled.
        text = sample.decode(errors="replace")
        if 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore")):
            raise _undecodable(path, "utf-8")
        logging.getLogger("harness").warning(
            "%s is not UTF-8, and was read as %s. If its accents look wrong, save it as UTF-8.",
            *(path, found),
        )
    return str(found)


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
