"""Finds the places in a judge's instructions where parts of one item stand together."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from harness.inputs.columns import ANSWERS, TEXTS
from harness.inputs.conversation import conversation_of
from harness.inputs.rubric_examples import NOTE
from harness.inputs.values import as_structure, as_text
from harness.verdicts.plain_words import plain_words
from harness.verdicts.quotations import PHRASE, Passage, Quotation
from harness.verdicts.table import Instruction

GAP = 30
"""Characters between a pasted question and its answer, for such words as "The model answered"."""
SAME_ANSWER = 0.75
"""An example is an item if this share of its answer is the item's."""
_COLUMNS = (*TEXTS, "messages")
_PROMPTING = ("system", "user")

Texts = tuple[tuple[str, str], ...]
"""An item's texts, each with its column."""
Part = tuple[str, Quotation]


class Run(NamedTuple):
    """Words of a paste that give its item away, if few others have them."""

    places: frozenset[int]
    core: frozenset[int]
    """Less a word at each loose end, by which one item may differ from the rest by chance."""


class Paste(NamedTuple):
    places: frozenset[int]
    """Which words of the instructions."""
    runs: frozenset[Run]
    wording: frozenset[int]
    """What may be a stock phrase: the words of an answer, or a few of another text."""
    owned: frozenset[int]
    """What is plainly there as this item: most of its answer, or a question that it answers."""
    has_whole_answers: bool

    def is_outdone(self, run: Run, other: "Paste") -> bool:
        """Whether a run that `other` has too is there as part of that item, and not of this."""
        if self.has_whole_answers:
            return False
        if run.places <= other.owned and (not self.owned or self.owned < other.owned):
            return True
        more = other.places - self.places
        return any({place - 1, place + 1} & run.places for place in more)


class _Example(NamedTuple):
    answers: frozenset[int]
    replies: tuple[frozenset[int], ...]
    """In a transcript, each text from the assistant or its tools."""


def texts_of(values: Mapping[str, Any]) -> Texts:
    texts: list[tuple[str, str]] = []
    for name in _COLUMNS:
        if (cell := values.get(name)) is None:
            continue
        if isinstance(cell, str):
            texts.append((name, cell))
        elif name == "messages":
            texts.extend(
                (name, text) for text in _strings(cell) if " " in text or not text.isascii()
            )
        else:
            texts.append((name, "\n".join(_strings(cell))))
    return tuple(texts)


def _strings(cell: Any) -> Iterator[str]:
    if isinstance(cell, dict | list):
        for part in cell.values() if isinstance(cell, dict) else cell:
            yield from _strings(part)
    else:
        yield as_text(cell)


class Instructions:
    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self._words: list[str] = []
        self._example_at: dict[int, _Example] = {}
        """By each place in an example's texts."""
        for told in instructions:
            if isinstance(told, str):
                self._words += plain_words(told)
            else:
                self._add_example(told)
            self._words += [""] * GAP
        self._passage = Passage(self._words)
        self._pastes = lru_cache(maxsize=10_000)(self._from_parts)

    def _add_example(self, example: Mapping[str, Any]) -> None:
        prompts = ""
        if conversation := conversation_of(example):
            messages = as_structure(example["messages"])
            example = {"answer": conversation.answer, **example, "messages": messages}
            prompts = "\n".join(turn.text for turn in conversation.turns if turn.role in _PROMPTING)
        start = len(self._words)
        answers: list[int] = []
        replies: list[frozenset[int]] = []
        for name, text in texts_of(example):
            before = len(self._words)
            self._words += plain_words(text)
            places = range(before, len(self._words))
            if name in ANSWERS:
                answers += places
            elif name == "messages" and text not in prompts:
                replies.append(frozenset(places))
            self._words.append("")
        shown = _Example(frozenset(answers), tuple(replies))
        self._example_at |= dict.fromkeys(range(start, len(self._words)), shown)
        # A note is free text, except where it quotes its own example.
        note = plain_words(as_text(example.get(NOTE)))
        own = Passage(note).quotations_of(" ".join(self._words[start:]))
        quoted = {place for each in own if each.is_telling for place in each.places}
        self._words += [""] * GAP
        self._words += ("" if place in quoted else word for place, word in enumerate(note))

    def pastes_of(self, texts: Texts) -> tuple[Paste, ...]:
        quoted = self._passage.quotations_of
        parts = [(name, each) for name, text in texts for each in quoted(text)]
        if not any(each.is_telling or _is_question(name, each) for name, each in parts):
            return ()
        answers = frozenset(name for name, text in texts if name in ANSWERS and text.strip())
        return self._pastes(tuple(parts), answers)

    def _from_parts(self, parts: tuple[Part, ...], answers: frozenset[str]) -> tuple[Paste, ...]:
        pastes = (self._paste(together, answers) for together in self._neighbours(parts))
        return tuple(filter(None, pastes))

    def _neighbours(self, parts: Sequence[Part]) -> Iterator[list[Part]]:
        together: list[Part] = []
        end = 0
        for part in sorted(parts, key=lambda part: min(part[1].places)):
            between = self._words[end : min(*part[1].places, end + GAP + 2)]
            if together and len(" ".join(between)) >= GAP - 1:
                yield together
                together = []
            together.append(part)
            end = max(end, max(part[1].places) + 1)
        yield together

    def _paste(self, parts: list[Part], answers: frozenset[str]) -> Paste | None:
        """A short answer, such as "Paris", could be anywhere, so it counts beside its question."""
        held = _places(parts)
        example = self._example_at.get(min(held))
        if example and not all(_is_same(held, reply) for reply in example.replies):
            # It is another conversation, so the answer must give the item away by itself.
            parts = [part for part in parts if part[0] in ANSWERS]
        asked = _places(part for part in parts if _is_question(*part))
        beside = [
            (name, each)
            for name, each in parts
            if asked and (each.is_telling or not each.places <= asked)
        ]
        is_answered = bool(answers) and answers <= {name for name, _ in beside}
        if is_answered:
            parts = [part for part in parts if part in beside or part[0] not in ANSWERS]
        elif not (parts := [part for part in parts if part[1].is_telling]):
            return None
        places = _places(parts)
        answered = _places(part for part in parts if part[0] in ANSWERS)
        whole = {name for name, each in parts if each.is_whole}
        has_whole_answers = bool(answers) and answers <= whole
        # An example's question and context are there for its own answer's sake.
        if example and not (
            answered & example.answers
            and (has_whole_answers or _is_same(answered, example.answers))
        ):
            return None
        runs = frozenset([*_runs(parts), *[Run(places, places)] * is_answered])
        # An answer that only repeats the question shows nothing.
        said = [each for name, each in parts if name in ANSWERS and not each.places <= asked]
        owned = frozenset(place for each in said if each.is_most for place in each.places)
        if is_answered and owned:
            owned = places
        elif is_answered and any(each.is_telling for each in said):
            owned = asked
        clipped = _places(part for part in parts if part[1].is_clipped and not is_answered)
        return Paste(places, runs, answered | clipped, owned, has_whole_answers)


def _is_same(held: frozenset[int], answer: frozenset[int]) -> bool:
    return len(held & answer) >= SAME_ANSWER * len(answer)


def _places(parts: Iterable[Part]) -> frozenset[int]:
    return frozenset(place for _, quotation in parts for place in quotation.places)


def _runs(parts: list[Part]) -> Iterator[Run]:
    for quotation in (each for _, each in parts if each.is_telling):
        if quotation.is_whole:
            yield Run(quotation.places, quotation.places)
            continue
        for _, run in groupby(enumerate(sorted(quotation.places)), lambda pair: pair[1] - pair[0]):
            places = [place for _, place in run]
            yield Run(
                frozenset(places), frozenset(places[1:-1] if len(places) > PHRASE else places)
            )


def _is_question(name: str, quotation: Quotation) -> bool:
    return name == "question" and (quotation.is_telling or quotation.is_most)
