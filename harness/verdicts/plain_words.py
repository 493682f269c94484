"""A text as its words alone, so that it is the same however it was pasted."""

import html
import re
import unicodedata
from functools import lru_cache

_ESCAPE = re.compile(r"\\+(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5}))")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_BETWEEN_WORDS = re.compile(r"\W+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_WORTH = {
    re.compile("[\u3400-\u9fff]"): 3.2,  # Han
    re.compile("[\u3040-\u30ff]"): 0.7,  # kana
    re.compile("[\uac00-\ud7a3]"): 2.5,  # Hangul
    re.compile("[\u0e00-\u0eff]"): 0.6,  # Thai and Lao
}
"""In Latin letters, such that a translation is about as wide as its English."""
_ASCII_WORDS = bytes(
    code if code > 127 or chr(code).isalnum() else ord(" ") for code in range(256)
).lower()


def plain_words(text: str) -> list[str]:
    """In lower case. Where a script has no spaces, each character is a word."""
    if "\\" in text or "&" in text:
        text = _ESCAPED_SPACE.sub(" ", _unescaped(text))
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: _plain(found[0]), unicodedata.normalize("NFKC", text))
    return text.encode().translate(_ASCII_WORDS).decode().split()  # ten times as fast as a pattern


def width(word: str) -> float:
    """The room that it would take in English, with the space after it."""
    extra = (len(script.findall(word)) * (worth - 1) for script, worth in _WORTH.items())
    return len(word) + 1 + (0 if word.isascii() else sum(extra))


@lru_cache(maxsize=10_000)
def _plain(letters: str) -> str:
    return _BETWEEN_WORDS.sub(" ", _UNSPACED.sub(r" \g<0> ", letters)).casefold()


def _unescaped(text: str) -> str:
    """A row may be pasted as JSON, YAML, Python or HTML writes it."""
    units = _ESCAPE.sub(lambda found: chr(int("".join(found.groups("")), 16)), html.unescape(text))
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogates
