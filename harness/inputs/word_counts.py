"""The length of an answer in words, also in scripts that put no spaces between words."""

import math
import re

# Round figures for the characters in a word, so that a text and its translation come out alike.
_CHARACTERS_A_WORD = {
    "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af": 2,  # Chinese characters
    "\u3041-\u30ff\uff66-\uff9f": 3,  # Japanese kana
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff": 5,  # Thai, Lao, Tibetan, Burmese and Khmer
}
_SCRIPTS = [(re.compile(f"[{letters}]+"), size) for letters, size in _CHARACTERS_A_WORD.items()]
_UNSPACED = re.compile(f"[{''.join(_CHARACTERS_A_WORD)}]+")


def count_words(text: str) -> int:
    """The words in `text`: counted where spaces part them, and estimated where none do."""
    if text.isascii() or not _UNSPACED.search(text):
        return len(text.split())
    unspaced = sum(sum(map(len, script.findall(text))) / size for script, size in _SCRIPTS)
    # Punctuation between such characters is no word.
    spaced = sum(any(map(str.isalnum, word)) for word in _UNSPACED.sub(" ", text).split())
    return spaced + math.ceil(unspaced)
