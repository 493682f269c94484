"""A text as its words alone, so that it is the same however it was pasted."""

import html
import re
import unicodedata

_ESCAPE = re.compile(r"\\+(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5}))")
_BETWEEN_WORDS = re.compile(r"(?:\\[nrt]|[\W_])+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_ASCII_WORDS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256)).lower()


def plain_words(text: str) -> str:
    """With a space at each end, so that "answer 1" is not found in "answer 12"."""
    if text.isascii() and "\\" not in text and "&" not in text:  # the same, ten times as fast
        return " ".join(["", *text.encode().translate(_ASCII_WORDS).decode().split(), ""])
    plain = _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", _unescaped(text)))
    return _BETWEEN_WORDS.sub(" ", f" {plain} ").casefold()


def _unescaped(text: str) -> str:
    """A row may be pasted as JSON, YAML, Python or HTML writes it."""
    units = _ESCAPE.sub(lambda found: chr(int("".join(found.groups("")), 16)), html.unescape(text))
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogates
