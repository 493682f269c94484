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
    places: defaultdict[Phrase, list[int]] = defaultdict(list)
    for place, phrase in enumerate(_phrases(words)):
        places[phrase].append(place)
    owners: Counter[Phrase] = Counter()
    candidates = []
    for text, (longest, *_) in openings.items():
        shared = places.keys() & _phrases(text[: len(longest) + PAST_OPENING].split())
        owners.update(shared)
        if shared:
            candidates.append(text)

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
