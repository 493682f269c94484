"""Slices: the rows that share a value in a column, such as a language or a model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.inputs.columns import LENGTHS, TEXTS, canonical, is_about_grading
from harness.inputs.few_values import MOST_SLICES, Unreached, most_values, slice_key
from harness.inputs.problems import listed, quoted, suggestion
from harness.inputs.shared_ids import MODELS, ORIGINAL
from harness.inputs.values import as_plain, as_text
from harness.stats.arrays import Codes, Mask
from harness.verdicts.derived import UNFINISHED
from harness.verdicts.table import COPY_OF, STRATUM, Verdicts

By = str | Sequence[str] | None
NOT_KNOWN = "(values outside the sample)"
MODEL_COLUMNS = {"single": ("model",), "pair": ("model_a", "model_b")}
_BOOKKEEPING = ("id", "label_weight", STRATUM, COPY_OF, UNFINISHED)
_NO_KIND_OF_ITEM = (*TEXTS, *LENGTHS.values(), "split", "position", "score", "error", "note")
_FIRST_ROWS = 500


@dataclass(frozen=True, eq=False)
class Slice:
    column: str
    value: str | None
    """None for the rows that leave the column blank."""
    rows: Mask


def slice_name(column: str, value: str | None) -> str:
    return f"{column} = {'(blank)' if value is None else value}"


def stated_columns(by: By) -> list[str]:
    return [by] if isinstance(by, str) else list(by or ())


def slices_by(verdicts: Verdicts, by: By, *, is_gated: bool) -> list[Slice]:
    """The slices of the columns in `by`, and of the models if there are several.

    A value of the file that no row here has is an empty slice, which can clear no bar.
    Raises InputError for a column that is missing, blank or has too many values. Too many models
    are an error only where a bar would pool them.
    """
    asked = [slice_column(verdicts, name) for name in stated_columns(by)]
    models = [n for n in MODEL_COLUMNS[verdicts.kind] if len(values_of_file(verdicts, n)[1]) > 1]
    slices: list[Slice] = []
    for column in dict.fromkeys([*asked, *models]):
        codes, values = values_of_file(verdicts, column)
        if values == [None]:
            raise InputError(
                f"{verdicts.name}: --by {column} finds no number or short text in that column."
            )
        if len(values) <= MOST_SLICES:
            slices += _slices(column, codes, values)
        elif column in asked or is_gated:
            fix = "Put its values into fewer kinds, in a new column."
            if column not in asked:
                fix = (
                    "Each model must clear the bar, so split the file, or pool them by adding "
                    f"--map {column}= to `judge report` or `judge run`."
                )
            raise InputError(
                f"{verdicts.name}: the column {column} has {len(values):,} values, and at most "
                f"{MOST_SLICES} can be slices. {fix}"
            )
    return slices


def slices_unasked(verdicts: Verdicts) -> Iterator[Slice]:
    """The slices of every column that describes the items with a few values."""
    for column in columns_with_few_values(verdicts):
        codes, values = coded_cells(verdicts.frame[column])
        if len(values) > 1:
            yield from _slices(column, codes, values)


def describing_columns(verdicts: Verdicts) -> list[str]:
    """Those that say what kind of item a row holds."""
    others = (*_NO_KIND_OF_ITEM, "probability")
    return [column for column in _columns(verdicts) if column.partition(".")[0] not in others]


def columns_with_few_values(verdicts: Verdicts) -> Iterator[str]:
    for column in describing_columns(verdicts):
        cells = verdicts.frame[column]
        parts = (cells[:_FIRST_ROWS], cells)  # the first rows spare reading most columns
        if all(len(coded_cells(part)[1]) <= MOST_SLICES for part in parts):
            yield column


def kinds_of_items(verdicts: Verdicts) -> Iterator[Codes]:
    """Each row's value in each of those columns."""
    return (coded_cells(verdicts.frame[name])[0] for name in columns_with_few_values(verdicts))


def only_reached(verdicts: Verdicts, reached: Mask) -> Verdicts:
    """Some of the rows, with a note of the values that only the others have."""
    unreached: Unreached = dict(verdicts.unreached)
    for column in _columns(verdicts):
        cells = verdicts.frame[column]
        known = unreached.get(column, [])
        if known is None or len(coded_cells(cells[:_FIRST_ROWS])[1]) > most_values(column):
            unreached[column] = None
            continue
        codes, values = coded_cells(cells)
        lacking = np.setdiff1d(np.arange(len(values)), codes[reached])
        unreached[column] = [*known, *(values[code] or "" for code in lacking)]
    frame = verdicts.frame[reached].reset_index(drop=True)
    return replace(verdicts, frame=frame, unreached=unreached)


def without_columns(verdicts: Verdicts, names: Iterable[str]) -> Verdicts:
    """For --map NAME=. A column that a run's figures rest on, such as its split, stays."""
    names = [canonical(name) or name.strip() for name in names]
    own = [name for name in names if name in MODELS or not canonical(name)]
    gone = {*own, *(ORIGINAL + name for name in names)}
    unreached = {name: values for name, values in verdicts.unreached.items() if name not in gone}
    frame = verdicts.frame
    if gone := gone.intersection(_columns(verdicts)):
        frame = frame.drop(columns=list(gone))
    return replace(verdicts, frame=frame, unreached=unreached)


def values_of_file(verdicts: Verdicts, column: str) -> tuple[Codes, list[str | None]]:
    """As `coded_cells`, and then the values that no row here has."""
    codes = np.zeros(len(verdicts.frame), dtype=np.intp)
    values: list[str | None] = [None]
    if column in verdicts.frame:
        codes, values = coded_cells(verdicts.frame[column])
    unreached = verdicts.unreached.get(column, [])
    names = {slice_key(value or ""): value for value in values}
    for text in [NOT_KNOWN] if unreached is None else unreached:
        names.setdefault(slice_key(text), text or None)
    return codes, list(names.values())


def _columns(verdicts: Verdicts) -> list[str]:
    names = map(str, verdicts.frame.columns)
    return [name for name in names if name not in _BOOKKEEPING and not is_about_grading(name)]


def slice_column(verdicts: Verdicts, name: str) -> str:
    columns = _columns(verdicts)
    spellings = {column.casefold(): column for column in columns} | {c: c for c in columns}
    for spelling in (name, canonical(name), name.strip().casefold()):
        if spelling in spellings:
            return spellings[spelling]
    others = f"It has {listed(columns)}." if columns else "Add one to the items."
    raise InputError(
        f"{verdicts.name} has no column {quoted(name)} to slice by.{suggestion(name, columns)} "
        + others
    )


def coded_cells(cells: "pd.Series[str]") -> tuple[Codes, list[str | None]]:
    """Each row's place among the values, as text so that every file format gives the same.

    A value is named by its commonest spelling.
    """
    try:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    except TypeError:  # lists and objects
        codes, distinct = pd.factorize(cells.map(as_plain).map(as_text), use_na_sentinel=False)
    texts = [as_text(as_plain(value)).strip() for value in distinct]
    spellings: Counter[str] = Counter()
    for text, rows in zip(texts, np.bincount(codes).tolist(), strict=True):
        spellings[text] += rows
    rarest_first = sorted(spellings, key=lambda text: (spellings[text], text))
    names = {slice_key(text): text for text in rarest_first}
    keys = sorted(names, key=lambda key: (not key, key))
    places = pd.Index(keys).get_indexer(pd.Index(list(map(slice_key, texts))))
    return np.asarray(places[codes]), [names[key] or None for key in keys]


def spelled_alike(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Each cell as the name of its value, and None for a blank."""
    codes, values = coded_cells(cells)
    return pd.Series(np.array(values, dtype=object)[codes], index=cells.index, dtype=object)


def _slices(column: str, codes: Codes, values: list[str | None]) -> list[Slice]:
    return [Slice(column, value, codes == code) for code, value in enumerate(values)]
