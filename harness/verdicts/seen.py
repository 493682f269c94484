"""Finds the items whose text is in the judge's own instructions, and so cannot test it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from harness.inputs import shipped
from harness.inputs.columns import ANSWERS, IN_PROMPT
from harness.inputs.rubric import Rubric
from harness.inputs.values import as_text
from harness.stats.arrays import Mask
from harness.verdicts.table import Verdicts

OPENING = 80
"""A text is known by this many characters, since what people paste is often cut short."""
TELLING = 20
"""A shorter answer, such as "Paris", could be anywhere, so it counts only beside its question."""

_BETWEEN_WORDS = re.compile(r"(?:\\[nrt]|[\W_])+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


def instructions_of(prompt: str, rubric: Rubric) -> tuple[str, ...]:
    """What the user has told the judge: the prompt and the rubric together, and each example."""
    texts = [prompt, *rubric.rules, *(question.text for question in rubric.questions)]
    own = "\n".join(text for text in texts if text not in _built_in_texts())
    return tuple(filter(None, [own, *map(example_text, rubric.examples)]))


def with_seen_marked(verdicts: Verdicts, rows: Mask) -> Verdicts:
    """With the column IN_PROMPT, if the judge's instructions hold any of these rows."""
    ids = verdicts.frame["id"]
    if not verdicts.instructions or not rows.any():
        return verdicts
    if not (seen := seen_ids(verdicts.instructions, verdicts.texts(ids[rows]))):
        return verdicts
    marks = np.where(ids.isin(seen), 1.0, np.nan)
    return replace(verdicts, frame=verdicts.frame.assign(**{IN_PROMPT: marks}))


def example_text(example: Mapping[str, Any]) -> str:
    return "\n".join(map(as_text, example.values()))


def seen_ids(instructions: Iterable[str], items: Mapping[str, Mapping[str, Any]]) -> set[str]:
    """Those of `items`, which are by id, that one of the `instructions` holds.

    Case, spacing and punctuation count for nothing.
    """
    passages = list(map(_words, instructions))
    if not passages:
        return set()
    texts = {item_id: _ItemText.of(values) for item_id, values in items.items()}
    endings: defaultdict[str, set[str]] = defaultdict(set)
    questions: defaultdict[str, set[str]] = defaultdict(set)
    for text in texts.values():
        for whole in (text.question, *text.answers):
            endings[_opening(whole)].add(whole)
            questions[whole].add(text.question)

    def is_in(passage: str, whole: str) -> bool:
        """An opening that several texts share tells none of them."""
        opening = _opening(whole)
        return opening in passage and (whole in passage or len(endings[opening]) == 1)

    def is_telling(answer: str) -> bool:
        """A stock answer, which is given to several questions, is no one item's text."""
        return len(answer.strip()) >= TELLING and len(questions[answer]) == 1

    def holds(passage: str, text: _ItemText) -> bool:
        found = [answer for answer in text.answers if is_in(passage, answer)]
        if not found:
            return False
        has_question = bool(text.question.strip()) and is_in(passage, text.question)
        return (has_question and found == text.answers) or any(map(is_telling, found))

    return {
        item_id
        for item_id, text in texts.items()
        if any(holds(passage, text) for passage in passages)
    }


@dataclass(frozen=True)
class _ItemText:
    question: str
    answers: list[str]

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "_ItemText":
        answers = [_words(as_text(values[name])) for name in ANSWERS if name in values]
        return cls(_words(as_text(values.get("question"))), list(filter(str.strip, answers)))


def _words(text: str) -> str:
    """With a space at each end, so that "answer 1" is not found in "answer 12"."""
    plain = _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
    return _BETWEEN_WORDS.sub(" ", f" {plain} ").casefold()


def _opening(words: str) -> str:
    end = words.find(" ", OPENING)
    return words if end < 0 else words[: end + 1]


@cache
def _built_in_texts() -> frozenset[str]:
    """Nobody tuned these on the user's items, so a judge that has only these needs no search."""
    texts = {path.read_text("utf-8") for path in shipped.ROOT.glob("prompts/*/*.jinja")}
    for rubric in map(Rubric.from_file, shipped.ROOT.glob("rubrics/*.yaml")):
        texts.update(rubric.rules, (question.text for question in rubric.questions))
    return frozenset(texts)
