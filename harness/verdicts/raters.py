"""Several raters in a table: one row for each, as annotation tools export them, or fractions."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.errors import InputError
from harness.inputs import limits
from harness.inputs.columns import is_label, is_verdict
from harness.inputs.shared_ids import MODEL_SOURCES
from harness.inputs.values import as_text, half_label
from harness.stats.arrays import Floats
from harness.verdicts.cells import Cells, Coded
from harness.verdicts.rules import majority, median_score

_RATER = re.compile(r"(annotator|rater|labell?er|reviewer|worker)[\s_-]?(id|name)?", re.IGNORECASE)
_OF_THE_ITEM = ("content", *MODEL_SOURCES)


def rater_column(names: list[str]) -> str | None:
    return next(filter(_RATER.fullmatch, names), None)


def merge_raters(table: str, columns: dict[str, Cells]) -> NDArray[np.intp] | None:
    """Leave one row an id in `columns`, with a column for each rater, and return the rows kept.

    A table stays as it is, and gives None, unless rows that share an id have different raters
    and the same answer and verdicts.
    """
    who = rater_column(list(columns))
    if who is None or "id" not in columns:
        return None
    items = Coded.of(columns["id"]).codes
    raters = Coded.of(columns[who])
    kept = np.unique(items, return_index=True)[1]
    labels = [name for name in columns if name.partition(".")[0] == "human"]
    shared = [n for n in columns if n not in labels and (is_verdict(n) or n in _OF_THE_ITEM)]
    if (
        len(kept) == len(items)
        or items.min() < 0
        or pd.MultiIndex.from_arrays([items, raters.codes]).has_duplicates
        or any(pd.notna(columns[name][raters.codes < 0]).any() for name in labels)
        or any((columns[name] != columns[name][kept][items]).any() for name in shared)
    ):
        return None
    if len(kept) * len(labels) * len(raters.distinct) > limits.CELLS:
        raise InputError(f"{table} has too many raters. Give each id one row and one label.")
    given = {name: columns.pop(name) for name in labels}
    del columns[who]
    columns |= {name: cells[kept] for name, cells in columns.items()}
    for code, base in enumerate(_rater_bases(raters.distinct)):
        rows = raters.codes == code
        for name, cells in given.items():
            own = np.full(len(kept), None)
            own[items[rows]] = cells[rows]
            columns[name.replace("human", base, 1)] = own
    return kept


def _rater_bases(raters: Sequence[object]) -> list[str]:
    """A column for each rater: by name, or by number where the names would not make columns."""
    named = ["human_rater_" + re.sub(r"[^\w@-]+", "-", as_text(rater)) for rater in raters]
    if len(set(named)) == len(named) and all(map(is_label, named)):
        return named
    return [f"human_rater_{number}" for number in range(1, len(named) + 1)]


def fill_median_fractions(numbers: dict[str, Floats], pass_at: float | None) -> None:
    """Fill the blank labels with the raters' median, which on other scales is rounded."""
    votes: dict[str, list[Floats]] = {}
    for name, column in numbers.items():
        rater, dot, question = name.partition(".")
        if rater.startswith("human_"):
            votes.setdefault(f"human{dot}{question}", []).append(column)
    for name, columns in votes.items():
        median = median_score(np.array(columns))
        if pass_at is not None:
            rounded = majority(np.array(columns), is_scale=True, pass_at=pass_at)
            median = np.where(rounded == half_label(pass_at), rounded, median)
        known = numbers.get(name, median)
        numbers[name] = np.where(np.isnan(known), median, known)
