"""Verdicts and labels that follow from others: from raters, questions and a pair's two orders."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from harness.inputs.rubric import Question
from harness.verdicts.table import A_WINS, B_WINS, TIE, Kind

Floats = NDArray[np.float64]


def derive(
    columns: dict[str, Floats],
    kind: Kind,
    questions: Sequence[Question],
    scale: tuple[int, int] | None,
    pass_at: int | None,
) -> None:
    """Add to `columns` all that follows from them. A column with no value counts as absent."""
    bases = dict.fromkeys(name.partition(".")[0] for name in columns)
    raters = [base for base in bases if base.startswith("human_")]

    def has(name: str) -> bool:
        return name in columns and not np.isnan(columns[name]).all()

    def fill(name: str, values: Floats) -> None:
        known = columns.get(name, values)
        columns[name] = np.where(np.isnan(known), values, known)

    def settle(suffix: str, scale: tuple[int, int] | None, pass_at: int | None) -> None:
        votes = [columns[rater + suffix] for rater in raters if has(rater + suffix)]
        if votes and not has(f"human{suffix}"):
            table = np.array(votes)
            columns[f"human{suffix}"] = _median(table, pass_at) if scale else _majority(table)
        if f"judge_ab{suffix}" in columns and f"judge_ba{suffix}" in columns:
            ab, ba = columns[f"judge_ab{suffix}"], columns[f"judge_ba{suffix}"]
            winner = np.where(np.isnan(ab + ba), np.nan, np.where(ab == ba, ab, TIE))
            unasked = np.isnan(ab) & np.isnan(ba)
            given = columns.get(f"judge{suffix}", winner)
            columns[f"judge{suffix}"] = np.where(unasked, given, winner)

    def from_questions(base: str) -> Floats | None:
        required = [question for question in questions if question.required]
        if scale or not required or not all(has(f"{base}.{q.id}") for q in required):
            return None
        answers = np.array([columns[f"{base}.{q.id}"] for q in required])
        return _overall(answers, kind, required, may_stop_early=base.startswith("human"))

    for question in questions:
        settle(f".{question.id}", question.scale if kind == "single" else None, question.pass_at)
    for base in bases:
        is_final = base == "human" or (base.startswith("judge") and has(base))
        if not is_final and (overall := from_questions(base)) is not None:
            fill(base, overall)
    settle("", scale, pass_at)
    if (overall := from_questions("human")) is not None:
        for rater in filter(has, raters):  # an even split among raters stays unlabelled
            overall[~np.isnan(columns[rater])] = np.nan
        fill("human", overall)


def _overall(
    answers: Floats, kind: Kind, questions: Sequence[Question], may_stop_early: bool
) -> Floats:
    blank = np.isnan(answers)
    is_whole = ~blank.any(axis=0)
    if kind == "pair":
        return np.where(is_whole, TIE + np.sign((answers - TIE).sum(axis=0)) / 2, np.nan)
    fails = (answers < np.array([[q.pass_at if q.scale else 1] for q in questions])).any(axis=0)
    # Where some rows label one question only, they could fail but never pass, so none of them
    # counts. Where nearly all unfinished rows fail, the rater stopped at the first no.
    unfinished = ~is_whole & ~blank.all(axis=0)
    stops_early = (is_whole & ~fails).any() and 5 * (unfinished & ~fails).sum() <= (
        unfinished & fails
    ).sum()
    return np.where(is_whole | (fails & may_stop_early & stops_early), ~fails, np.nan)


def _majority(votes: Floats) -> Floats:
    choices = np.array([A_WINS, TIE, B_WINS])
    counts = np.array([(votes == choice).sum(axis=0) for choice in choices])
    is_clear = (counts == counts.max(axis=0)).sum(axis=0) == 1
    return np.where(is_clear, choices[counts.argmax(axis=0)], np.nan)


def _median(votes: Floats, pass_at: int | None) -> Floats:
    """A half rounds to the even score, which favours neither direction."""
    count = (~np.isnan(votes)).sum(axis=0)
    middle = np.array([(count - 1) // 2, count // 2])
    low, high = np.take_along_axis(np.sort(votes, axis=0), middle, axis=0)
    median: Floats = np.round((low + high) / 2)
    if pass_at is not None:
        median[(low < pass_at) & (high >= pass_at)] = np.nan
    return median
