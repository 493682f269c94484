"""Turns the verdict and label columns of a table into numbers, each on its own scale."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import ValidationError

from harness.errors import InputError
from harness.inputs.items import names_question, unknown_question
from harness.inputs.problems import Problems, quoted
from harness.inputs.rubric import Question
from harness.inputs.values import (
    BLANKS,
    SPELLINGS,
    Scale,
    as_number,
    as_word,
    parse_label,
    says_not_applicable,
)
from harness.verdicts.rules import Kind

Cells = NDArray[Any]
Place = Callable[[str, int], str]
"""Where the cell of a column and a row index came from."""

FRACTIONS = (0, 1)
"""The one scale whose scores need not be whole. On it, a pass is 1 and a fail is 0."""
_USUAL_SCALES = ((1, 5), (1, 10), (0, 10))


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values, so that each spelling is read once."""

    codes: NDArray[np.intp]
    distinct: list[Any]

    @classmethod
    def of(cls, column: Cells) -> "Coded":
        try:
            codes, distinct = pd.factorize(column)
        except TypeError:  # a list or an object in a cell
            codes, distinct = pd.factorize(np.array([str(cell) for cell in column], dtype=object))
        return cls(codes, distinct.tolist())

    @property
    def filled(self) -> list[Any]:
        said = (value for value in self.distinct if not says_not_applicable(value))
        return [value for value in said if as_word(value) not in BLANKS]

    def convert(
        self, read: Callable[[Any], Any], name: str, place: Place, problems: Problems
    ) -> Cells:
        converted = np.full(len(self.distinct) + 1, None)  # a blank has the code -1
        counts = firsts = None
        for code, value in enumerate(self.distinct):
            try:
                converted[code] = read(value)
            except ValueError as error:
                if counts is None or firsts is None:
                    _, firsts, counts = np.unique(self.codes, return_index=True, return_counts=True)
                at = code + len(counts) - len(self.distinct)
                problems.add(f"{place(name, firsts[at])}, column {name}", error, counts[at])
        return converted[self.codes]


def first_value(column: Cells | None) -> Any:
    return None if column is None else next(iter(column[pd.notna(column)]), None)


def question_columns(names: Iterable[str], questions: Sequence[Question]) -> dict[str, str]:
    """New names for columns that spell a question in another case, or with an underscore."""
    names = list(names)
    ids = {question.id.casefold(): question.id for question in questions}
    for name in sorted(names, key=lambda name: not name.startswith("judge")):
        base, _, question = name.partition(".")
        if base.startswith("judge") and question:
            ids.setdefault(question.casefold(), question)
        elif name.startswith("human_") and f"judge_{name[6:]}" in names and name != "human_model":
            ids.setdefault(name[6:].casefold(), name[6:])
    renamed = {}
    for name in names:
        base, _, question = name.partition(".")
        if not question and name[:6] in ("human_", "judge_") and names_question(name[6:], ids):
            base, question = name[:5], name[6:]
        if base.startswith(("human", "judge", "reason")) and question.casefold() in ids:
            renamed[name] = f"{base}.{ids[question.casefold()]}"
    return {old: new for old, new in renamed.items() if new not in names}


def kind_of(coded: Mapping[str, Coded], others: Iterable[str]) -> Kind:
    """`others` are the remaining columns that hold a value."""
    if any(name.startswith(("judge_ab", "judge_ba")) and c.filled for name, c in coded.items()):
        return "pair"
    words = [as_word(value) for column in coded.values() for value in column.filled]
    if words and 2 * sum(word in SPELLINGS["pair"] for word in words) > len(words):
        return "pair"
    return "pair" if {"answer_a", "length_a"} & set(others) else "single"


def scale_of(columns: Iterable[Coded], stated: Scale | None) -> Scale | None:
    """The scale that these columns are on, or None for pass and fail."""
    numbers = {as_number(value) for column in columns for value in column.filled}
    if stated == FRACTIONS:
        return stated
    numbers = {number for number in numbers if number is None or number.is_integer()}
    if stated is None:
        # With every score of a usual scale present, and no other, there is nothing to guess.
        return next((s for s in _USUAL_SCALES if numbers == set(range(s[0], s[1] + 1))), None)
    is_binary = numbers <= {0, 1, None} and (None in numbers or (0 in numbers and stated[0] > 0))
    return None if is_binary else stated


def holds_fractions(coded: Mapping[str, Coded], pass_at: float | None) -> bool:
    """Whether the scores run from 0 to 1. A label of 0.5 is no sign: raters may have split."""
    is_between = pass_at is not None and 0 < pass_at < 1
    for name, column in coded.items():
        numbers = {as_number(value) for value in column.distinct}
        if any(number is not None and not 0 <= number <= 1 for number in numbers):
            return False
        plain = {None, 0, 1} if name.startswith("judge") else {None, 0, 0.5, 1}
        is_between = is_between or not numbers <= plain
    return is_between


def find_questions(
    table: str,
    coded: Mapping[str, Coded],
    rubric: Sequence[Question],
    scale: Scale | None,
    pass_at: float | None,
) -> tuple[Question, ...]:
    """The rubric's questions, or else those that the column names imply."""
    found: dict[str, list[Coded]] = {}
    for name, column in coded.items():
        if (question := name.partition(".")[2]) and column.filled:
            found.setdefault(question, []).append(column)
            if rubric and all(known.id != question for known in rubric):
                raise InputError(f"{table}: {unknown_question(name, [q.id for q in rubric])}")
    if rubric:
        return tuple(rubric)
    questions = []
    for name, columns in found.items():
        own = scale_of(columns, scale)
        required = own is None or pass_at is not None
        may_not_apply = any(map(says_not_applicable, chain(*(each.distinct for each in columns))))
        asked = Question(id=name, text=name, scale=own, required=False, may_not_apply=may_not_apply)
        # A rubric's own pass marks are whole, and a table's need not be.
        marked = {"pass_at": pass_at if own else None, "required": required}
        questions.append(asked.model_copy(update=marked))
    return tuple(questions)


def stored_question(table: str, name: str, value: Any) -> Question:
    """The question that an export keeps in its column rubric.<id>."""
    try:
        read = Question.model_validate_json if isinstance(value, str) else Question.model_validate
        return read(value)
    except ValidationError:
        raise InputError(
            f"{table}: the column {name} does not hold a question as an export writes it. "
            "Export the run again, or delete every rubric column."
        ) from None


def label_reader(
    kind: Kind, scale: Scale | None, half: float | None, encoded: bool, can_be_inapplicable: bool
) -> Callable[[Any], float | None]:
    """With `encoded`, a pair's verdict may already be a number."""

    def read(value: Any) -> float | None:
        if encoded and kind == "pair" and isinstance(value, float) and value in (0, 0.5, 1):
            return value
        if scale == FRACTIONS and not encoded:
            return _fraction(value)
        try:
            return parse_label(value, kind, scale, half, can_be_inapplicable)
        except ValueError as error:
            if kind == "single" and not scale and as_number(value) is not None and not encoded:
                raise ValueError(f"{error} For scores, give the scale: --scale 1-5.") from None
            raise

    return read


def _fraction(value: Any) -> float | None:
    word = as_word(value)
    number = SPELLINGS["single"].get(word, as_number(value))
    if word not in BLANKS and (number is None or not 0 <= number <= 1):
        raise ValueError(
            f"{quoted(value)} is not accepted. Write a score from 0 to 1, or leave it blank."
        )
    return number
