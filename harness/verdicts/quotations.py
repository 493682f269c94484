"""Finds the stretches of a passage that quote a text, although a word may have been changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from harness.verdicts.plain_words import plain_words, width

Phrase = tuple[str, ...]
PHRASE = 3
"""Texts are matched by runs of this many words, and a shorter text as a whole."""
EDIT = 1
"""A quotation goes on past this many other words."""
TELLING = 40
"""In characters of English. A shorter stretch is in some text by chance."""
EDGE = 10
"""Chance seldom picks a text's first or last words, so each end counts for this many more."""


class Quotation(NamedTuple):
    places: frozenset[int]
    """Which of the passage's words."""
    is_telling: bool
    is_clipped: bool
    """A few words of a longer text."""
    is_most: bool
    is_whole: bool


class Passage:
    """Words that may quote some texts. An empty one is in no text, and so parts its neighbours."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self._widths = list(map(width, words))
        self._starts: defaultdict[Phrase, list[int]] = defaultdict(list)
        for size in range(1, PHRASE + 1):
            for start in range(len(words) - size + 1):
                self._starts[tuple(words[start : start + size])].append(start)
        self._phrases = frozenset(phrase for phrase in self._starts if len(phrase) == PHRASE)
        # Items share questions and contexts, and those from one template share phrases.
        self.quotations_of = lru_cache(maxsize=10_000)(self._quotations_of)
        self._quotations = lru_cache(maxsize=10_000)(self._from_phrases)

    def _quotations_of(self, text: str) -> tuple[Quotation, ...]:
        words = plain_words(text)
        first, last = tuple(words[:PHRASE]), tuple(words[-PHRASE:])
        if len(words) < PHRASE:
            shared = frozenset([first] if first in self._starts else [])
        else:
            shared = self._phrases.intersection(zip(words, words[1:], words[2:], strict=False))
        if not shared:
            return ()
        ends = (phrase if phrase in shared else () for phrase in (first, last))
        return self._quotations(shared, *ends, len(words))

    def _from_phrases(
        self, shared: frozenset[Phrase], first: Phrase, last: Phrase, size: int
    ) -> tuple[Quotation, ...]:
        """Without the scraps: those that are not telling, and are a small part of their text."""
        found = []
        for places, phrases in self._stretches(shared):
            # A phrase that the passage repeats quotes no more of the text the second time.
            quoted = min(len(places), PHRASE * len(phrases))
            length = (sum([self._widths[place] for place in places]) - 1) * quoted / len(places)
            is_most = 2 * quoted >= size
            ends = (first in phrases) + (is_most and last in phrases)
            is_telling = length + EDGE * ends >= TELLING
            if is_telling or is_most or ends:
                is_whole = ends == 2 and quoted >= size
                is_clipped = length < TELLING and not is_whole
                found.append(
                    Quotation(frozenset(places), is_telling, is_clipped, is_most, is_whole)
                )
        return tuple(found)

    def _stretches(self, shared: frozenset[Phrase]) -> Iterator[tuple[set[int], set[Phrase]]]:
        places: set[int] = set()
        phrases: set[Phrase] = set()
        end = 0
        for start, phrase in sorted((at, each) for each in shared for at in self._starts[each]):
            if places and (start > end + EDIT or "" in self.words[end:start]):
                yield places, phrases
                places, phrases = set(), set()
            end = start + len(phrase)
            places.update(range(start, end))
            phrases.add(phrase)
        yield places, phrases
