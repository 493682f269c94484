"""What identifies an item. Labels are stored under these hashes, so they must never change."""

import re
import unicodedata
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from harness.inputs.columns import STRUCTURED, TEXTS
from harness.inputs.escapes import unescape_csv
from harness.inputs.values import as_structure, as_text
from harness.storage.digest import digest

HASH = re.compile(r"[0-9a-f]{32}")
Keys = NDArray[np.uint64]
"""The first half of each content hash, as a number, so that a million of them are quick to join."""


def content_hash(values: Mapping[str, Any]) -> str:
    """A hash of the question, context, reference and answers that no file format changes."""
    texts = {}
    for name in TEXTS:
        text = values.get(name)
        if text is None:
            continue
        if type(text) is not str:
            text = as_text(text) if name not in STRUCTURED else _sorted_json(text)
        else:
            if text[:1] == "'" and unescape_csv(text) != text:
                text = text.lstrip("'")
            if name in STRUCTURED and text[:1] in "[{":
                text = _sorted_json(as_structure(text, orjson.loads))  # it rounds, as stored
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text and not text.isspace():
            texts[name] = text if text.isascii() else unicodedata.normalize("NFC", text)
    return digest(texts)


def content_keys(contents: Sequence[str]) -> Keys:
    halves = bytes.fromhex("".join([content[:16] for content in contents]))
    return np.frombuffer(halves, dtype=">u8").astype(np.uint64)


def set_digest(total: int) -> str:
    """The hash of a set of items, in any order, from the sum of their content hashes."""
    return f"{total % 2**128:032x}"


def _sorted_json(value: Any) -> str:
    if isinstance(value, list | dict):
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    return as_text(value)


class DefaultIds:
    """Ids for rows that have none: the start of the content hash, numbered when it repeats."""

    def __init__(self) -> None:
        self._repeats: dict[str, int] = {}

    def next(self, content: str, taken: Container[str]) -> str:
        key = stem = content[:16]
        while key in taken:
            self._repeats[stem] = self._repeats.get(stem, 1) + 1
            key = f"{stem}-{self._repeats[stem]}"
        return key
