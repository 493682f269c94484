"""Where a comparison differs from its total: the items that share a value of some column."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.comparison.contrasts import SliceChange
from harness.comparison.deciding import verdicts_of
from harness.comparison.matching import Matched, Rows, Side
from harness.comparison.measuring import Change
from harness.errors import InputError
from harness.inputs.columns import canonical, is_about_grading
from harness.inputs.problems import listed, quoted, suggestion
from harness.inputs.values import as_plain, as_text
from harness.stats import NoEstimate
from harness.stats.estimate import ALPHA
from harness.stats.paired import Paired
from harness.verdicts.derived import UNFINISHED
from harness.verdicts.table import COPY_OF

FEW_VALUES = 50
MOST_VALUES = 1000
FEWEST_ITEMS = 10
"""A smaller slice could hardly show a change, and would only weaken the others' tests."""
SHARE_FOR_FALLS = 0.8
"""Of the 5% chance of a false finding. A missed fall costs more than a missed rise."""
BLANK = "(blank)"
AUTHORS = ("model", "model_a", "model_b")
BOOKKEEPING = (COPY_OF, UNFINISHED, "label_stratum")


@dataclass(frozen=True)
class Slicer:
    by: Sequence[str]
    """The columns that were asked for. Those with few values are looked through as well."""
    comparisons: int

    def changes(
        self, pair: Matched, change_on: Callable[[Rows], Change], *, trusted: bool
    ) -> list[SliceChange]:
        """Every slice's change, tested with Holm's correction for all of them."""
        found: dict[tuple[str, str], Change] = {}
        asked = [_found(pair, name) for name in self.by]
        for column, value, rows in _slices(pair, asked):
            with suppress(NoEstimate):
                found[column, value] = change_on(rows)
        # Labels are few in a slice. Unless they settle it, a fall that the judge sees stands.
        level = ALPHA / max(len(found) * self.comparisons, 1)
        for key, change in found.items():
            if change.leaves_a_fall_open(level):
                found[key] = change.uncorrected()
        tests = verdicts_of(
            [_watching_falls(each.best) for each in found.values()], self.comparisons
        )
        return [
            SliceChange(
                column=column,
                value=value,
                asked=column in asked,
                items=change.best.difference.n,
                difference=change.best.difference,
                observed_difference=change.observed.difference,
                correction=change.correction,
                p_value=p_value,
                verdict=verdict if trusted else "undecided",
            )
            for ((column, value), change), (verdict, p_value) in zip(
                found.items(), tests, strict=True
            )
        ]


def _watching_falls(test: Paired) -> Paired:
    """The same two-sided test, with unequal tails."""
    share = SHARE_FOR_FALLS if test.difference.value < 0 else 1 - SHARE_FOR_FALLS
    return replace(test, p_value=min(test.p_value / 2 / share, 1.0))


def _slices(pair: Matched, asked: Sequence[str]) -> Iterator[tuple[str, str, Rows]]:
    for column in dict.fromkeys([*asked, *_columns_with_few_values(pair)]):
        old, new = _values(pair, column)
        for value in sorted({*old.categories, *new.categories}):
            # Both sides must agree: choosing items by one side's outcome would fake a change.
            rows = pair.common(Rows(np.asarray(old == value), np.asarray(new == value)))
            is_everything = rows.old.all() and rows.new.all()
            is_large = min(rows.old.sum(), rows.new.sum()) >= FEWEST_ITEMS
            if column in asked or (is_large and not is_everything):
                yield column, value, rows


def pooled_models(sides: Sequence[Side]) -> Iterator[str]:
    for side in sides:
        models = side.words("model").dropna().unique()
        if len(models) > 1:
            yield (
                f"Warning: {side.name} holds the answers of {len(models)} models "
                f"({listed(map(str, models))}), and the total pools them. `judge rank` sets them "
                "apart."
            )


def _columns_with_few_values(pair: Matched) -> Iterator[str]:
    for column in pair.old.rows.columns.intersection(pair.new.rows.columns):
        is_ours = canonical(column) or is_about_grading(column) or column in BOOKKEEPING
        is_about_items = column in AUTHORS or not (is_ours or column.startswith("probability."))
        if is_about_items and all(
            _cells(side, column).nunique() <= FEW_VALUES for side in (pair.old, pair.new)
        ):
            yield column


def _found(pair: Matched, name: str) -> str:
    """The column that `--by` names. For the same items, one side may give it for both."""
    sides = (pair.old, pair.new)
    column = name if any(name in side.rows for side in sides) else canonical(name) or name
    lacking = [side for side in sides if column not in side.rows]
    if len(lacking) == len(sides) or (lacking and not pair.paired):
        known = list(lacking[0].rows.columns)
        raise InputError(
            f"{lacking[0].name} has no column {quoted(name)} to slice by."
            f"{suggestion(name, known)} Its columns are {listed(known)}."
        )
    if max(_cells(side, column).nunique() for side in sides) > MOST_VALUES:
        raise InputError(f"{quoted(name)} has over {MOST_VALUES:,} values, too many to slice by.")
    return column


def _values(pair: Matched, column: str) -> tuple[pd.Categorical, pd.Categorical]:
    given = [
        _as_texts(_cells(side, column)) for side in (pair.old, pair.new) if column in side.rows
    ]
    return given[0], given[-1]


def _cells(side: Side, column: str) -> pd.Series:
    """A list or an object counts as its text."""
    cells = side.words(column)
    if cells.dtype != object:
        return cells
    return cells.map(lambda cell: as_text(cell) if isinstance(cell, list | dict) else cell)


def _as_texts(cells: pd.Series) -> pd.Categorical:
    codes, values = pd.factorize(cells)
    texts = [as_text(as_plain(value)).strip() or BLANK for value in values]
    return pd.Categorical(np.array([*texts, BLANK], dtype=object)[codes])
