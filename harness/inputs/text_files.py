"""Bytes to text, for files saved by any program."""

import codecs
import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness.errors import InputError
from harness.inputs import limits

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LEGACY = ["cp1252", "cp1250", "cp1251", "mac_roman", "cp932", "gb18030", "cp949", "big5"]
_BLOCK = 1 << 20


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(4)
        for mark, encoding in _MARKS.items():
            if start.startswith(mark):
                return encoding
        if start.count(0) == 2:
            return "utf-16-le" if start[0] else "utf-16-be"
        file.seek(0)
        # The first text outside ASCII decides, however far down it is.
        blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
    text = sample.decode(errors="replace")
    damaged = text.count("\ufffd")
    # Some bytes of a legacy encoding are valid UTF-8 by chance, but never most of them.
    if 2 * damaged <= len(text) - len(text.encode("ascii", "ignore")):
        return "utf-8-sig"

    from charset_normalizer import from_bytes

    lines = b"\n".join(line for line in sample.splitlines() if not line.isascii())
    matches = from_bytes(lines, cp_isolation=_LEGACY)
    western = (match for match in matches if "cp1252" in match.could_be_from_charset)
    # A few stray signs, such as £ or °, are too little to tell one encoding from another.
    telling = matches and (damaged >= 20 or "\ufffd" * 3 in text)
    encoding = matches[0].encoding if telling and not next(western, None) else "cp1252"
    logging.getLogger("harness").warning(
        "%s is not UTF-8, and was read as %s. If its accents look wrong, save it as UTF-8.",
        path,
        encoding,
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
