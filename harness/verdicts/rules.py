"""How a verdict or a label follows from others. Code decides this, never the judge.

Each rule takes single numbers or whole columns alike, in which NaN means none. A single answer has
1 for a pass and 0 for a fail, or its score. A pair has A_WINS, TIE or B_WINS.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, Literal

import numpy as np

from harness.inputs.rubric import Question
from harness.inputs.values import half_label
from harness.stats.arrays import Floats

Kind = Literal["single", "pair"]
Choice = str | int
"""A verdict or a label as files store it: 1, 0 or a score, and for a pair `a`, `b` or `tie`."""
Numbers = Any
"""One number, or an array of them."""

A_WINS = 1.0
TIE = 0.5
B_WINS = 0.0
PAIR_NUMBERS = {"a": A_WINS, "tie": TIE, "b": B_WINS}
PAIR_WORDS = {number: word for word, number in PAIR_NUMBERS.items()}


def passes(values: Numbers, pass_at: float | None) -> Numbers:
    """The pass mark: 1 from `pass_at` up and 0 below it. Without a mark, the values as they are.

    The label of raters who split lies just below the mark, and counts as half.
    """
    if pass_at is None:
        return values
    return (values >= pass_at) + (values == half_label(pass_at)) / 2 + 0.0 * values


def overall(kind: Kind, questions: Sequence[Question], answers: Mapping[str, Numbers]) -> Numbers:
    """The outcome of an item, from its `answers` by question id.

    A single answer passes when every required question does, and one that fails is enough to
    fail it. Of a pair, the answer that wins more required questions wins.
    """
    required = [question for question in questions if question.required]
    given = [answers.get(question.id, np.nan) for question in required]
    if kind == "pair":
        return TIE + np.sign(sum(given) - TIE * len(given)) / 2
    marks = [passes(each, q.pass_at) for each, q in zip(given, required, strict=True)]
    return np.where(reduce(np.fmin, marks, 1.0) == 0, 0.0, reduce(np.minimum, marks, 1.0))


def score(questions: Sequence[Question], answers: Mapping[str, Numbers]) -> Numbers:
    """A single answer's score from 0 to 1: the share of the questions that it passes."""
    scored = [q for q in questions if not q.scale or q.pass_at is not None]
    return sum(passes(answers.get(q.id, np.nan), q.pass_at) for q in scored) / len(scored)


def both_orders(ab: Numbers, ba: Numbers) -> Numbers:
    """The winner that both orders name, and otherwise a tie. One order alone is no verdict."""
    return np.where(np.isnan(ab + ba), np.nan, np.where(ab == ba, ab, TIE))


def majority(votes: Floats, *, is_scale: bool = False, pass_at: float | None = None) -> Floats:
    """The label of each item, from a row of `votes` for each rater. Raters are equal.

    It is the most common vote, and an even split is a half. On a scale it is the median, in
    which a half rounds to the even score unless the raters split over the pass mark.
    """
    voters = np.count_nonzero(~np.isnan(votes), axis=0)
    if is_scale:
        middle = np.array([(voters - 1) // 2, voters // 2])
        low, high = np.take_along_axis(np.sort(votes, axis=0), middle, axis=0)
        median: Floats = np.where(low == high, low, np.round((low + high) / 2))
        if pass_at is None:
            return median
        return np.where((low < pass_at) & (high >= pass_at), half_label(pass_at), median)
    choices = np.array([A_WINS, TIE, B_WINS])
    counts = np.array([np.count_nonzero(votes == choice, axis=0) for choice in choices])
    is_clear = np.count_nonzero(counts == counts.max(axis=0), axis=0) == 1
    return np.where(voters == 0, np.nan, np.where(is_clear, choices[counts.argmax(axis=0)], TIE))


def meaning(said: Mapping[str, Choice], order: str | None) -> dict[str, Choice]:
    """Yes and no as 1 and 0, a score as it is, and a pair's `first` or `second` as a or b."""
    names: dict[Choice, Choice] = {"yes": 1, "no": 0}
    if order:
        names = {"first": order[0], "second": order[1]}
    return {question: names.get(word, word) for question, word in said.items()}


def outcome(
    kind: Kind, questions: Sequence[Question], answers: Mapping[str, Choice]
) -> Choice | None:
    """`overall` for one item's stored answers. None when they do not settle it."""
    numbers = {question: verdict_number(answer) for question, answer in answers.items()}
    number = float(overall(kind, questions, numbers))
    return None if np.isnan(number) else verdict_choice(number, kind)


def winner(ab: Choice, ba: Choice) -> Choice:
    """`both_orders` for one pair's stored verdicts."""
    return PAIR_WORDS[float(both_orders(verdict_number(ab), verdict_number(ba)))]


def verdict_number(verdict: Choice | float) -> float:
    """A verdict or a label as a table holds it."""
    return PAIR_NUMBERS[verdict] if isinstance(verdict, str) else verdict


def verdict_choice(number: float, kind: Kind) -> Any:
    """A table's number as files store it. Only the label of raters who split is no whole number."""
    if kind == "pair":
        return PAIR_WORDS[number]
    return int(number) if number == int(number) else number
