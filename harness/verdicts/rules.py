"""How a verdict or a label follows from others. Code decides this, never the judge.

Each rule takes single numbers or whole columns alike, in which NaN means none. A single answer has
1 for a pass and 0 for a fail, or its score. A pair has A_WINS, TIE or B_WINS. Either has
INAPPLICABLE for a question that does not apply to it.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, Literal

import numpy as np

from harness.inputs.rubric import Question
from harness.inputs.values import INAPPLICABLE as INAPPLICABLE
from harness.inputs.values import NOT_APPLICABLE as NOT_APPLICABLE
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
_NUMBERS = PAIR_NUMBERS | {NOT_APPLICABLE: INAPPLICABLE}
JUDGES_NOT_APPLICABLE = "n/a"
"""As the judge says it."""
_ROUNDING = 1e-9
"""Weights of 0.1 and 0.7 must reach a mark of 0.8."""


def passes(values: Numbers, pass_at: float | None) -> Numbers:
    """The pass mark: 1 from `pass_at` up and 0 below it. Without a mark, the values as they are.

    The label of raters who split lies just below the mark, and counts as half.
    """
    if pass_at is None:
        return values
    return (values >= pass_at) + (values == half_label(pass_at)) / 2 + 0.0 * values


def reaches(scores: Numbers, pass_at: float) -> Numbers:
    """1 where a weighted score reaches the rubric's `pass_at`, and 0 where it does not."""
    return (scores >= pass_at - _ROUNDING) + 0.0 * scores


def deciding(questions: Sequence[Question], pass_at: float | None) -> list[Question]:
    """The questions that bear on an item's outcome, under a rubric with this `pass_at`."""
    by_score = pass_at is not None
    return [q for q in questions if q.required or (by_score and q.has_pass_mark and q.weight)]


def overall(
    kind: Kind,
    questions: Sequence[Question],
    answers: Mapping[str, Numbers],
    pass_at: float | None = None,
    weights: Mapping[str, Numbers] | None = None,
) -> Numbers:
    """The outcome of an item, from its `answers` by question id. `weights` are as for `score`.

    A single answer passes when every required question does and its score reaches `pass_at`, if
    that is given. One of those that fails is enough to fail it. Of a pair, the answer that wins
    more required questions wins. An item to which no deciding question applies has no outcome.
    """
    given = {q.id: answers.get(q.id, np.nan) for q in deciding(questions, pass_at)}
    required = [question for question in questions if question.required]
    if kind == "pair":
        leads = (_or_else(given[q.id], given[q.id] - TIE, 0.0) for q in required)
        result = TIE + np.sign(sum(leads)) / 2
    else:
        marks = [_or_else(given[q.id], passes(given[q.id], q.pass_at), 1.0) for q in required]
        if pass_at is not None:
            share = _share(*_points(questions, answers, weights or {}))
            marks.append(reaches(share, pass_at))
        result = np.where(reduce(np.fmin, marks, 1.0) == 0, 0.0, reduce(np.minimum, marks, 1.0))
    return np.where(_none_applies(given.values()), np.nan, result)


def score(
    questions: Sequence[Question],
    answers: Mapping[str, Numbers],
    weights: Mapping[str, Numbers] | None = None,
) -> Numbers:
    """A single answer's score from 0 to 1. NaN if an answer is missing, or no question applies.

    It is the weights of the questions that pass, over the positive weights of those that apply.
    Where only faults apply, it is 1 without a fault and 0 with one.

    Args:
        questions: Those that have no pass mark are passed over.
        answers: By question id.
        weights: For the questions whose weight differs from item to item, by id.
    """
    scored = (answers.get(q.id, np.nan) for q in questions if q.has_pass_mark and q.weight)
    share = _share(*_points(questions, answers, weights or {}))
    return np.where(_none_applies(scored), np.nan, share)


def _points(
    questions: Sequence[Question], answers: Mapping[str, Numbers], weights: Mapping[str, Numbers]
) -> tuple[Numbers, Numbers]:
    """The weights that an item earned, and the most that it could have."""
    earned: Numbers = 0.0
    possible: Numbers = 0.0
    for question in questions:
        if question.has_pass_mark and question.weight:
            given = answers.get(question.id, np.nan)
            weight = weights.get(question.id, question.weight)
            earned = earned + _or_else(given, weight * passes(given, question.pass_at), 0.0)
            possible = possible + _or_else(given, np.maximum(weight, 0), 0.0)
    return earned, possible


def _share(earned: Numbers, possible: Numbers) -> Numbers:
    is_faultless = (earned == 0) + 0.0 * earned
    share = earned / np.where(possible > 0, possible, 1)
    return np.where(possible > 0, np.clip(share, 0, 1), is_faultless)


def _or_else(given: Numbers, value: Numbers, where_inapplicable: float) -> Numbers:
    return np.where(given == INAPPLICABLE, where_inapplicable, value)


def _none_applies(answers: Iterable[Numbers]) -> Numbers:
    return reduce(np.logical_and, (given == INAPPLICABLE for given in answers), np.True_)


def both_orders(ab: Numbers, ba: Numbers) -> Numbers:
    """The winner that both orders name, and otherwise a tie. One order alone is no verdict."""
    return np.where(np.isnan(ab + ba), np.nan, np.where(ab == ba, ab, TIE))


def majority(votes: Floats, *, is_scale: bool = False, pass_at: float | None = None) -> Floats:
    """The label of each item, from a row of `votes` for each rater. Raters are equal.

    It is the most common vote, and an even split is a half. On a scale it is the median, in
    which a half rounds to the even score unless the raters split over the pass mark. That serves
    to pass an item and to match a verdict, and a mean takes `median_score`. A question does not
    apply if most raters say so, and otherwise the others decide.
    """
    abstain = votes == INAPPLICABLE
    if abstain.any():
        others = majority(np.where(abstain, np.nan, votes), is_scale=is_scale, pass_at=pass_at)
        are_most = 2 * abstain.sum(axis=0) > np.count_nonzero(~np.isnan(votes), axis=0)
        return np.where(are_most, INAPPLICABLE, others)
    if is_scale:
        low, high = _middle_votes(votes)
        median: Floats = np.where(low == high, low, np.round((low + high) / 2))
        if pass_at is None:
            return median
        return np.where((low < pass_at) & (high >= pass_at), half_label(pass_at), median)
    voters = np.count_nonzero(~np.isnan(votes), axis=0)
    choices = np.array([A_WINS, TIE, B_WINS])
    counts = np.array([np.count_nonzero(votes == choice, axis=0) for choice in choices])
    is_clear = np.count_nonzero(counts == counts.max(axis=0), axis=0) == 1
    return np.where(voters == 0, np.nan, np.where(is_clear, choices[counts.argmax(axis=0)], TIE))


def median_score(votes: Floats) -> Floats:
    """The exact median of each item's scores, from a row of `votes` for each rater."""
    return np.asarray(_middle_votes(np.where(votes == INAPPLICABLE, np.nan, votes)).mean(axis=0))


def _middle_votes(votes: Floats) -> Floats:
    """Two rows, which differ only where the number of votes is even."""
    voters = np.count_nonzero(~np.isnan(votes), axis=0)
    middle = np.array([(voters - 1) // 2, voters // 2])
    return np.take_along_axis(np.sort(votes, axis=0), middle, axis=0)


def meaning(said: Mapping[str, Choice], order: str | None) -> dict[str, Choice]:
    """Yes and no as 1 and 0, a score as it is, and a pair's `first` or `second` as a or b."""
    names: dict[Choice, Choice] = {"yes": 1, "no": 0, JUDGES_NOT_APPLICABLE: NOT_APPLICABLE}
    if order:
        names |= {"first": order[0], "second": order[1]}
    return {question: names.get(word, word) for question, word in said.items()}


def outcome(
    kind: Kind,
    questions: Sequence[Question],
    answers: Mapping[str, Choice],
    pass_at: float | None = None,
) -> Choice | None:
    """`overall` for one item's stored answers. None when they do not settle it."""
    numbers = {question: verdict_number(answer) for question, answer in answers.items()}
    number = float(overall(kind, questions, numbers, pass_at))
    return None if np.isnan(number) else verdict_choice(number, kind)


def winner(ab: Choice, ba: Choice) -> Choice:
    """`both_orders` for one pair's stored verdicts."""
    number = float(both_orders(verdict_number(ab), verdict_number(ba)))
    return NOT_APPLICABLE if number == INAPPLICABLE else PAIR_WORDS[number]


def verdict_number(verdict: Choice | float) -> float:
    """A verdict or a label as a table holds it."""
    return _NUMBERS[verdict] if isinstance(verdict, str) else verdict


def verdict_choice(number: float, kind: Kind) -> Any:
    """A table's number as files store it. Only the label of raters who split is no whole number."""
    if number == INAPPLICABLE:
        return NOT_APPLICABLE
    if kind == "pair":
        return PAIR_WORDS[number]
    return int(number) if number == int(number) else number
