"""The columns that a table has where its questions differ from item to item.

Verdict and label columns hold INAPPLICABLE only while they are derived or stored. In a `Verdicts`
such a cell is NaN, with a mark in another column, so that no statistic can take it for a verdict.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.inputs.columns import is_verdict
from harness.inputs.criteria import unworded_criterion
from harness.inputs.rubric import Question
from harness.stats.arrays import Floats, Mask
from harness.verdicts.item_questions import ItemQuestions
from harness.verdicts.rules import INAPPLICABLE, verdict_number

BY_CODE = "by_code."
"""Before a question's id: its check's result, or that it does not apply. NaN where it is asked."""
WEIGHT_OF = "weight_of."
"""Before a criterion's id: its weight. NaN where the item has fewer criteria."""
MARK = "not_applicable."
"""Before a verdict or label column: 1 where it says that the question does not apply."""
UNASKED = "by_code"
"""1 where code decides the whole item, so that its label is known without a rater."""
PASS_SCORE = "rubric_pass_at"
"""In an export, the rubric's `pass_at`."""

Columns = Mapping[str, Any] | pd.DataFrame


def item_columns(items: Iterable[ItemQuestions], size: int) -> dict[str, Floats]:
    """What code knows of each of `size` items, as BY_CODE and WEIGHT_OF columns."""
    columns: dict[str, Floats] = {}
    for row, item in enumerate(items):
        cells = {BY_CODE + name: verdict_number(said) for name, said in item.decided.items()}
        cells |= {WEIGHT_OF + criterion.id: criterion.weight for criterion in item.criteria}
        for name, cell in cells.items():
            if name not in columns:
                columns[name] = np.full(size, np.nan)
            columns[name][row] = cell
    return columns


def criteria_in(names: Iterable[Any]) -> tuple[Question, ...]:
    """A question for each place in the items' lists of criteria."""
    ids = (str(name).removeprefix(WEIGHT_OF) for name in names if str(name).startswith(WEIGHT_OF))
    return tuple(map(unworded_criterion, ids))


def has_own_score(questions: Sequence[Question], criteria: Sequence[Question]) -> bool:
    """Whether scores need more than the questions' columns, and so stand in SCORE_OF columns."""
    return bool(criteria) or any(each.can_be_inapplicable for each in questions)


def known_by_code(columns: Columns, question: Question) -> Floats | None:
    """None if the question is asked of every item."""
    if WEIGHT_OF + question.id in columns:
        return np.where(np.isnan(columns[WEIGHT_OF + question.id]), INAPPLICABLE, np.nan)
    return np.asarray(columns[BY_CODE + question.id]) if BY_CODE + question.id in columns else None


def marked(columns: Columns, criteria: Sequence[Question]) -> dict[str, Any]:
    """The columns that change or are added when INAPPLICABLE gives way to NaN and a mark."""
    unmarked = {criterion.id for criterion in criteria}  # a blank weight tells
    changed: dict[str, Any] = {}
    for name in filter(is_verdict, map(str, columns)):
        cells = np.asarray(columns[name])
        if (is_inapplicable := cells == INAPPLICABLE).any():
            changed[name] = np.where(is_inapplicable, np.nan, cells)
            if name.partition(".")[2] not in unmarked:
                changed[MARK + name] = np.where(is_inapplicable, 1.0, np.nan)
    return changed


def says_inapplicable(frame: pd.DataFrame, name: str) -> Mask:
    """The rows on which a verdict or label column says that its question does not apply."""
    if MARK + name not in frame:
        return np.zeros(len(frame), dtype=bool)
    return np.asarray(frame[MARK + name] == 1)


def as_stored(frame: pd.DataFrame) -> pd.DataFrame:
    """The reverse of `marked`."""
    marks = [name for name in map(str, frame.columns) if name.startswith(MARK)]
    if not marks:
        return frame
    names = (mark.removeprefix(MARK) for mark in marks)
    restored = {n: frame[n].mask(says_inapplicable(frame, n), INAPPLICABLE) for n in names}
    return frame.assign(**restored).drop(columns=marks)


def is_unasked(frame: pd.DataFrame) -> Mask:
    """The rows that code decides alone."""
    return np.asarray(frame[UNASKED] == 1) if UNASKED in frame else np.zeros(len(frame), dtype=bool)
