"""Finds the items whose text is in the judge's own instructions, and so cannot test it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise
from os.path import commonprefix
from typing import Any

import numpy as np

from harness.inputs import shipped
from harness.inputs.columns import ANSWERS, IN_PROMPT
from harness.inputs.rubric import Rubric
from harness.inputs.rubric_examples import NOTE
from harness.inputs.values import as_text
from harness.stats.arrays import Mask
from harness.verdicts.near_copies import LEAST_SAME, Sieve, near_copies
from harness.verdicts.plain_words import plain_words
from harness.verdicts.table import Instruction, Verdicts

OPENING = 80
"""A text is known by this many characters, since what people paste is often cut short."""
GLIMPSE = 30
"""This many are enough where a question and its answer are both there."""
GAP = 30
"""Room between a pasted question and its answer, for such words as "The model answered"."""
TELLING = 20
"""A shorter answer, such as "Paris", could be anywhere, so it counts only beside its question."""
MOST_SHARING = 10
"""A question or context that more items have is part of the task, and points to none of them."""
HEAD = 100
"""How much of a text is read to tell that it cannot be in the instructions."""

_SENTENCE_END = re.compile(r"[.!?]\s|[\n\u3002\uff01\uff1f]")
_words = lru_cache(maxsize=10_000)(plain_words)  # items share questions, contexts and stock answers


def instructions_of(prompt: str, rubric: Rubric) -> tuple[Instruction, ...]:
    """What the user has told the judge: the prompt and the rubric together, and each example."""
    texts = [prompt, *rubric.rules, *(question.text for question in rubric.questions)]
    own = "\n".join(text for text in texts if text not in _built_in_texts())
    return tuple(filter(None, [own, *rubric.examples]))


def with_seen_marked(verdicts: Verdicts, rows: Mask) -> Verdicts:
    """With the column IN_PROMPT, if the judge's instructions hold any of these rows."""
    ids = verdicts.frame["id"]
    if not verdicts.instructions or not rows.any():
        return verdicts
    wanted = ids[rows].tolist()
    read = verdicts.read_items
    items = zip(wanted, read(wanted), strict=True) if read else verdicts.texts(wanted).items()
    if not (seen := _seen_among(verdicts.instructions, items)):
        return verdicts
    marks = np.where(ids.isin(seen), 1.0, np.nan)
    return replace(verdicts, frame=verdicts.frame.assign(**{IN_PROMPT: marks}))


def example_text(example: Mapping[str, Any]) -> str:
    return "\n".join(map(as_text, example.values()))


def seen_ids(
    instructions: Sequence[Instruction], items: Mapping[str, Mapping[str, Any]]
) -> set[str]:
    """Those of `items`, which are by id, that one of the `instructions` holds.

    Case, spacing, punctuation and escapes count for nothing. An opening may also have lost or
    changed a word, or stop at the end of a sentence.

    A question or context alone gives away the few items that have it, unless it is there as part
    of another item: an example, or one of `items` whose answer is there too.
    """
    return _seen_among(instructions, items.items()) if instructions else set()


def _seen_among(
    instructions: Sequence[Instruction], items: Iterable[tuple[str, Mapping[str, Any]]]
) -> set[str]:
    passages, free_texts = zip(*map(_whole_and_free, instructions), strict=True)
    anywhere = Sieve("".join(passages), GLIMPSE)
    sieves = dict.fromkeys(("question", *ANSWERS), anywhere)
    sieves["context"] = Sieve("".join(free_texts), GLIMPSE)
    texts = {key: _ItemText.of(values) for key, values in items if _may_be_seen(values, sieves)}
    telling = _telling_settings(texts.values())
    seen = set()
    quoted = {whole: opening for whole, opening in telling.items() if opening in sieves["context"]}
    held = _held_with_answers(passages, texts)
    for free_text, whole_items, copies in zip(
        free_texts, held, near_copies(free_texts, telling, lambda _: []), strict=True
    ):
        seen |= whole_items
        alone = {setting for setting, opening in quoted.items() if opening in free_text}
        alone = alone.union(copies).difference(*(texts[key].setting for key in whole_items))
        if alone:
            seen.update(key for key, text in texts.items() if not alone.isdisjoint(text.setting))
    return seen


def _whole_and_free(told: Instruction) -> tuple[str, str]:
    """All of its words, and those in which a question may stand without its answer."""
    if isinstance(told, str):
        return plain_words(told), plain_words(told)
    return plain_words(example_text(told)), plain_words(as_text(told.get(NOTE)))


def _may_be_seen(values: Mapping[str, Any], sieves: Mapping[str, Sieve]) -> bool:
    for name, sieve in sieves.items():
        if name in values:
            text = as_text(values[name])
            head = _words(text[:HEAD])
            if len(head) < HEAD / 2:  # it opens with a ruled line, say
                head = plain_words(text)
            if len(head) > (1 if name == "question" else TELLING) and sieve.passes(head):
                return True
    return False


def _telling_settings(texts: Iterable["_ItemText"]) -> dict[str, str]:
    """The questions and contexts that point to a few items, each with its opening."""
    distinct = {(text.setting, *text.answers): text for text in texts}.values()
    sharing = Counter(setting for text in distinct for setting in set(text.setting))
    return {
        setting: opening
        for setting, opening in _openings(sharing, OPENING).items()
        if len(setting.strip()) >= TELLING and sharing[setting] <= MOST_SHARING
    }


def _held_with_answers(
    passages: Sequence[str], texts: Mapping[str, "_ItemText"]
) -> Iterator[set[str]]:
    """For each passage, the items whose answer it holds."""
    questions_of: defaultdict[str, set[str]] = defaultdict(set)
    answers_to: defaultdict[str, set[str]] = defaultdict(set)
    for text in texts.values():
        answers_to[text.question].update(text.answers)
        for answer in text.answers:
            questions_of[answer].add(text.question)
    answer_openings = _openings(questions_of, OPENING)
    question_openings = _openings(answers_to, OPENING)
    question_glimpses = _openings(answers_to, GLIMPSE)
    answer_glimpses = cache(lambda question: _openings(answers_to[question], GLIMPSE))

    def is_telling(answer: str) -> bool:
        """A stock answer, which is given to several questions, is no one item's text."""
        return len(answer.strip()) >= TELLING and len(questions_of[answer]) == 1

    def holds_with_question(passage: str, text: _ItemText, answer: str) -> bool:
        """A glimpse may be a stock phrase, so a telling question or its place must vouch for it."""
        question = text.question
        glimpse = answer_glimpses(question)[answer]
        if question_openings[question] in passage:
            if answer_openings[answer] in passage:
                return True
            if len(question.strip()) >= TELLING and answers_to[question] == set(text.answers):
                return glimpse in passage
        reach = len(question) + GAP + sum(map(len, text.answers)) - len(answer) + len(glimpse)
        places = re.finditer(re.escape(question_glimpses[question]), passage)
        return any(glimpse in passage[each.start() : each.start() + reach] for each in places)

    def holds(passage: str, text: _ItemText) -> bool:
        if any(answer_openings[each] in passage for each in filter(is_telling, text.answers)):
            return True
        return (
            bool(text.question.strip() and text.answers)
            and question_glimpses[text.question] in passage
            and all(holds_with_question(passage, text, each) for each in text.answers)
        )

    written = {words: raw for text in texts.values() for words, raw in text.written}

    def copies(openings: dict[str, str]) -> Iterator[dict[str, list[str]]]:
        return near_copies(passages, openings, lambda words: _first_sentences(written[words]))

    everything = "".join(passages)
    exact = {item_id for item_id, text in texts.items() if holds(everything, text)}
    for passage, answer_copies, question_copies in zip(
        passages, copies(answer_openings), copies(question_openings), strict=True
    ):
        copied = set(filter(is_telling, answer_copies))
        # An edited question is put right, and must then stand beside its answer like any other.
        mended = {
            question: f"{question}{' '.join(rest)} " for question, rest in question_copies.items()
        }
        yield {
            item_id
            for item_id, text in texts.items()
            if (item_id in exact and holds(passage, text))
            or not copied.isdisjoint(text.answers)
            or (text.question in mended and holds(mended[text.question], text))
        }


@dataclass(frozen=True)
class _ItemText:
    question: str
    answers: list[str]
    context: str
    written: list[tuple[str, str]]
    """The question and each answer: its words, and its start as it was written."""

    @property
    def setting(self) -> tuple[str, str]:
        return self.question, self.context

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "_ItemText":
        given = [values.get("question"), *(values[name] for name in ANSWERS if name in values)]
        written = [(_words(text), text[: 2 * OPENING]) for text in map(as_text, given)]
        question, *answers = (words for words, _ in written)
        context = _words(as_text(values.get("context")))
        return cls(question, list(filter(str.strip, answers)), context, written)


def _first_sentences(text: str) -> list[str]:
    ends = [found.end() for found in _SENTENCE_END.finditer(text, LEAST_SAME, 2 * OPENING)]
    return [plain_words(text[:end]) for end in reversed(ends[:2])]


def _openings(texts: Iterable[str], least: int) -> dict[str, str]:
    """By text, its first words: `least` characters, or well past a greeting that others share."""
    ordered = sorted(texts)
    shared = [0, *(len(commonprefix(pair)) for pair in pairwise(ordered)), 0]  # noqa: RUF071
    openings = {}
    for text, with_neighbours in zip(ordered, pairwise(shared), strict=False):
        common = max(with_neighbours)
        end = text.find(" ", least if common <= least else common + TELLING)
        openings[text] = text if end < 0 else text[: end + 1]
    return openings


@cache
def _built_in_texts() -> frozenset[str]:
    """Nobody tuned these on the user's items, so a judge that has only these needs no search."""
    texts = {path.read_text("utf-8") for path in shipped.ROOT.glob("prompts/*/*.jinja")}
    for rubric in map(Rubric.from_file, shipped.ROOT.glob("rubrics/*.yaml")):
        texts.update(rubric.rules, (question.text for question in rubric.questions))
    return frozenset(texts)
