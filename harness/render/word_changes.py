"""Two texts, with the words that differ between them marked."""

import re
from difflib import SequenceMatcher

MOST_MATCHED = 4_000
"""Matching takes quadratic time, so a longer stretch that differs is marked as a whole."""

Stretches = list[tuple[str, bool]]
"""A text in pieces, each with whether the other text lacks it."""


def word_changes(old: str, new: str) -> tuple[Stretches, Stretches]:
    before = re.findall(r"\w+\s*|\W\s*", old)
    after = re.findall(r"\w+\s*|\W\s*", new)
    start = _shared_start(before, after)
    end = _shared_start(before[start:][::-1], after[start:][::-1])
    old_middle = before[start : len(before) - end]
    new_middle = after[start : len(after) - end]
    is_short = len(old_middle) + len(new_middle) <= MOST_MATCHED
    same = SequenceMatcher(None, old_middle, new_middle).get_matching_blocks() if is_short else []
    return (
        _stretches(before, start, end, [(block.a, block.size) for block in same]),
        _stretches(after, start, end, [(block.b, block.size) for block in same]),
    )


def _shared_start(first: list[str], second: list[str]) -> int:
    shorter = min(len(first), len(second))
    return next((at for at in range(shorter) if first[at] != second[at]), shorter)


def _stretches(words: list[str], start: int, end: int, same: list[tuple[int, int]]) -> Stretches:
    kept = [(0, start), *((start + at, size) for at, size in same), (len(words) - end, end)]
    pieces = []
    reached = 0
    for at, size in kept:
        pieces.append(("".join(words[reached:at]), True))
        pieces.append(("".join(words[at : at + size]), False))
        reached = at + size
    return [piece for piece in pieces if piece[0]]
