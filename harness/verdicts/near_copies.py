"""Finds the openings of texts in a passage, although a word or two were changed or dropped."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

WORDS_AN_EDIT = 10
"""One word may differ, and one more for each this many."""
LEAST_SAME = 35
"""In characters. With fewer, a changed word more likely makes it another text."""
PAST_OPENING = 400
"""How many characters further on a text is searched for another text's phrases."""
MOST_PLACES = 8
SIFTED_WORDS = 10
"""A near copy keeps some phrase among this many of its first words."""
SLACK = 2
"""How many of those it may lose or gain."""

Phrase = tuple[str, str, str]


def near_copies(
    passages: Sequence[str], openings: Mapping[str, str], shorter: Callable[[str], list[str]]
) -> Iterator[dict[str, list[str]]]:
    """For each passage, the texts that it has a near copy of, and the words that follow that.

    Texts from one template differ by a word too, so a copy must keep a phrase of three words that
    no other text has.

    Args:
        passages: Words, with spaces between them.
        openings: By text, as much of it as someone may have pasted.
        shorter: Gives the other lengths of a text that they may have pasted, longest first.
    """
    pasted = {phrase for passage in passages for phrase in _phrases(passage.split())}
    owner: dict[Phrase, str | None] = {}
    for text, longest in openings.items():
        for phrase in pasted.intersection(_phrases(text[: len(longest) + PAST_OPENING].split())):
            owner[phrase] = None if phrase in owner else text

    for passage in passages:
        words = passage.split()
        places = _places(words)
        copies: dict[str, list[str]] = {}
        for text in set(filter(None, map(owner.get, places))):
            starts = (
                (opening, place - offset)
                for opening in map(str.split, [openings[text], *shorter(text)])
                for offset, phrase in enumerate(_phrases(opening))
                if owner.get(phrase)
                for place in places.get(phrase, [])[:MOST_PLACES]
            )
            ends = (_end_of_copy(opening, words, start) for opening, start in starts)
            if end := next(filter(None, ends), None):
                copies[text] = words[end:]
        yield copies


class Sieve:
    """Dismisses, in a few microseconds, most of the texts that a passage holds no opening of."""

    def __init__(self, passage: str, lead: int) -> None:
        """`lead` is the length of the shortest opening that counts, in characters."""
        self._passage = passage
        self._lead = lead
        self._words = passage.split()
        self._places = _places(self._words)
        self.passes = lru_cache(maxsize=10_000)(self._passes)

    def __contains__(self, text: str) -> bool:
        """Whether the passage has exactly these words."""
        phrase = tuple(text.split(None, 3)[:3])
        return (len(phrase) < 3 or phrase in self._places) and text in self._passage

    def _passes(self, text: str) -> bool:
        """Whether a phrase of `text` is in the passage, with most of its first words before it."""
        words = text.split(None, SIFTED_WORDS)[:SIFTED_WORDS]
        first = words[: text.count(" ", 0, self._lead)]
        if len(first) < 3:
            return f" {' '.join(first)} " in self
        if self._places.keys().isdisjoint(_phrases(words)):
            return False
        for offset, phrase in enumerate(_phrases(words)):
            for place in self._places.get(phrase, ()):
                start = place - offset
                window = self._words[max(start - SLACK, 0) : start + len(first) + SLACK]
                if len(set(first).difference(window)) <= SLACK:
                    return True
        return False


def _places(words: list[str]) -> dict[Phrase, list[int]]:
    places: defaultdict[Phrase, list[int]] = defaultdict(list)
    for place, phrase in enumerate(_phrases(words)):
        places[phrase].append(place)
    return dict(places)


def _phrases(words: list[str]) -> Iterator[Phrase]:
    return zip(words, words[1:], words[2:], strict=False)


def _end_of_copy(opening: list[str], words: list[str], near: int) -> int | None:
    """Where a near copy of `opening` ends, if one starts at about the place `near`."""
    allowed = 1 + len(opening) // WORDS_AN_EDIT
    start = max(near - allowed, 0)
    window = words[start : near + len(opening) + allowed]
    blocks = SequenceMatcher(None, opening, window, autojunk=False).get_matching_blocks()[:-1]
    same = [word for block in blocks for word in opening[block.a : block.a + block.size]]
    if len(opening) - len(same) > allowed or len(" ".join(same)) < LEAST_SAME:
        return None
    return start + blocks[-1].b + blocks[-1].size
