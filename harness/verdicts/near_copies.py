"""Finds the openings of texts in a passage, although a word or two were changed or dropped."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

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
    passage: str, openings: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, list[str]]]:
    """Each text that has a near copy of an opening in `passage`, and the words that follow that.

    Texts from one template differ by a word too, so a copy must keep a phrase of three words that
    no other text has.

    Args:
        passage: Words, with spaces between them.
        openings: By text, the lengths of it that someone may have pasted, longest first.
    """
    words = passage.split()
    sieve = Sieve(passage, LEAST_SAME)
    places = sieve.places
    owners: Counter[Phrase] = Counter()
    candidates = [text for text, (longest, *_) in openings.items() if sieve.passes(longest)]
    for text in candidates:
        reach = len(openings[text][0]) + PAST_OPENING
        owners.update(places.keys() & _phrases(text[:reach].split()))

    def end_of_copy(opening: list[str]) -> int | None:
        for offset, phrase in enumerate(_phrases(opening)):
            if owners.get(phrase) == 1:
                for place in places[phrase][:MOST_PLACES]:
                    if end := _end_of_copy(opening, words, place - offset):
                        return end
        return None

    for text in candidates:
        ends = (end_of_copy(opening.split()) for opening in openings[text])
        if end := next(filter(None, ends), None):
            yield text, words[end:]


class Sieve:
    """Dismisses, in a few microseconds, most of the texts that a passage holds no opening of."""

    def __init__(self, passage: str, lead: int) -> None:
        """`lead` is the length of the shortest opening that counts, in characters."""
        self._passage = passage
        self._lead = lead
        self._words = passage.split()
        self.places = _places(self._words)

    def passes(self, text: str) -> bool:
        """Whether a phrase of `text` is in the passage, with most of its first words before it."""
        words = text.split(None, SIFTED_WORDS)[:SIFTED_WORDS]
        first = words[: text.count(" ", 0, self._lead)]
        if len(first) < 3:
            return f" {' '.join(first)} " in self._passage
        if self.places.keys().isdisjoint(_phrases(words)):
            return False
        for offset, phrase in enumerate(_phrases(words)):
            for place in self.places.get(phrase, ()):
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
