"""A table of verdicts, from a run or from elsewhere, becomes the Verdicts that statistics read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.inputs import limits
from harness.inputs.columns import ANSWERS, LENGTHS, TEXT_CHECK, TEXTS, is_label
from harness.inputs.content import HASH, DefaultIds, content_hash
from harness.inputs.items import repeated_id
from harness.inputs.problems import Problems, listed, quoted
from harness.inputs.rubric import Question
from harness.inputs.shared_ids import MODEL_SOURCES, SharedIds, model_of
from harness.inputs.tables import Row, Source, read_rows, source_name
from harness.inputs.values import Scale, as_plain, as_text
from harness.inputs.word_counts import count_words
from harness.verdicts.building import build_verdicts, with_question_names
from harness.verdicts.cells import Cells
from harness.verdicts.dialects import name_by_answer
from harness.verdicts.raters import merge_raters, rater_column
from harness.verdicts.table import Verdicts
from harness.verdicts.text_check import has_other_texts, with_other_texts
from harness.verdicts.texts_on_disk import TextsOnDisk

ROWS_WITH_TEXTS = 20_000
"""Past this many rows, only labelled rows keep their texts in memory."""


def read_verdicts(
    source: Source,
    *,
    mapping: Mapping[str, str] | None = None,
    scale: Scale | None = None,
    pass_at: float | None = None,
    labels: Source | None = None,
    has_samples: bool = False,
    keeps_every_text: bool = False,
) -> Verdicts:
    """Read verdicts made elsewhere. `labels` is a table of ids and human labels to join to them.

    An id may repeat under different models and, with `has_samples`, under one. With
    `keeps_every_text`, the texts past ROWS_WITH_TEXTS go to disk, where `texts` finds them.
    """
    table = source_name(source)
    unjoined = {} if labels is None else _read_labels(labels)
    label_ids = {label.number: key for key, label in unjoined.items()}
    joined: dict[int, Row] = {}
    numbers: list[int] = []
    reworded: list[int] = []
    on_disk = TextsOnDisk() if keeps_every_text else None

    def rows() -> Iterator[dict[str, Any]]:
        for row in read_rows(source, mapping):
            values = row.values
            if TEXT_CHECK in values and has_other_texts(values):
                reworded.append(row.number)
            values.pop(TEXT_CHECK, None)
            if unjoined and (label := unjoined.pop(values.get("id") or "", None)):
                joined[len(numbers)] = label
                values |= label.values
            numbers.append(row.number)
            dropped = {}
            if "answer" in values or "answer_a" in values:
                _measure(values)
                if len(numbers) > ROWS_WITH_TEXTS:
                    dropped = _drop_texts(values)
            if on_disk:
                on_disk.add_row(dropped)
            yield values

    def place(column: str, index: int) -> str:
        label = joined.get(index)
        return label.place if label and column in label.values else f"{table}, row {numbers[index]}"

    columns = _by_column(table, rows())
    if not numbers:
        raise InputError(f"{table} has no rows.")
    name_by_answer(table, columns)
    if (kept := merge_raters(table, columns)) is not None:
        numbers = [numbers[index] for index in kept]
        joined = {new: joined[old] for new, old in enumerate(kept.tolist()) if old in joined}
    problems = Problems()
    for key, label in unjoined.items():
        problems.add(label.place, f"{table} has no id {quoted(key)}. Correct or remove the row.")
    problems.raise_any()
    if not any(
        re.match(r"judge(_ab|_ba)?(\.|$)", name) for name in with_question_names(columns, ())
    ):
        raise InputError(
            f"{table} has no judge column (or judge_ab and judge_ba). Its columns are "
            f"{listed(columns)}. Name the right one with --map judge=COLUMN, "
            "or grade the answers first with `judge run`."
        )
    columns["id"] = _ids(table, columns, numbers, has_samples)
    for index, label in joined.items():
        if (key := label_ids[label.number]) != columns["id"][index]:
            problems.add(
                label.place,
                f"several rows of {table} have the id {quoted(key)}. "
                "Put each label in that table's own human column.",
            )
    problems.raise_any()
    verdicts = build_verdicts(table, columns, place, (), scale, pass_at, encoded=False)
    if reworded:
        verdicts = with_other_texts(verdicts, len(reworded))
    if on_disk:
        verdicts = replace(verdicts, read_texts=on_disk.reader(verdicts.frame, kept))
    return replace(verdicts, name=Path(table).name if isinstance(source, str | Path) else "table")


def make_verdicts(
    frame: pd.DataFrame,
    *,
    name: str,
    questions: Sequence[Question] = (),
    scale: Scale | None = None,
    pass_at: float | None = None,
    pass_score: float | None = None,
) -> Verdicts:
    """Verdicts from a frame under the documented column names, whose labels may still be raw."""
    columns = {str(key): _array(column) for key, column in frame.items()}
    numbers = range(1, len(frame) + 1)
    if any(answer in columns for answer in ANSWERS):
        _measure_columns(columns)
    columns["id"] = ids = _ids(name, columns, numbers)

    def place(column: str, index: int) -> str:
        return f"{name}, id {quoted(ids[index])}"

    return build_verdicts(
        name, columns, place, questions, scale, pass_at, encoded=True, pass_score=pass_score
    )


def _array(column: "pd.Series[Any]") -> Cells:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column.to_numpy()
    cells = np.array(column, dtype=object)
    cells[pd.isna(cells)] = None
    return cells


def _read_labels(source: Source) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    problems = Problems()
    for row in _labelled_rows(source):
        key = row.values.get("id")
        row.values = {k: v for k, v in row.values.items() if is_label(k) and v is not None}
        if key is None:
            problems.add(row.place, "a label needs the id of its item, in a column named id.")
        elif rows.setdefault(key, row) is not row:
            problems.add(row.place, repeated_id(key, rows[key].number))
    problems.raise_any()
    if not rows:
        raise InputError(f"{source_name(source)} has no labels. Put them in a column named human.")
    return rows


def _labelled_rows(source: Source) -> list[Row]:
    """The rows that hold a label, with those of an item's several raters as one."""
    rows = []
    for row in read_rows(source):
        labels = {k: v for k, v in row.values.items() if is_label(k) and v is not None}
        if labels:
            keys = filter(None, ["id", rater_column(list(row.values))])
            rows.append(replace(row, values=labels | {key: row.values.get(key) for key in keys}))
    columns = _by_column(source_name(source), (row.values for row in rows))
    if (kept := merge_raters(source_name(source), columns)) is None:
        return rows
    return [
        replace(rows[old], values={name: cells[new] for name, cells in columns.items()})
        for new, old in enumerate(kept)
    ]


def _by_column(table: str, rows: Iterator[dict[str, Any]]) -> dict[str, Cells]:
    columns: dict[str, list[Any]] = {}
    count = 0
    while batch := list(islice(rows, 500)):
        for keys in dict.fromkeys(map(tuple, batch)):
            columns |= {name: [None] * count for name in keys if name not in columns}
        for name, cells in columns.items():
            cells += [row.get(name) for row in batch]
        count += len(batch)
        if count * len(columns) > limits.CELLS:
            raise InputError(f"{table} has over {limits.CELLS:,} cells. Remove unused columns.")
    return {name: np.fromiter(columns.pop(name), object, count) for name in list(columns)}


def _measure(values: dict[str, Any]) -> None:
    """Add the lengths and the content hash of a row that has its texts."""
    answers = [answer for answer in ANSWERS if values.get(answer) is not None]
    for answer in answers:
        if values.get(LENGTHS[answer]) is None:
            values[LENGTHS[answer]] = count_words(as_text(values[answer]))
    if answers and not HASH.fullmatch(as_text(values.get("content"))):
        values["content"] = content_hash(values)


def _measure_columns(columns: dict[str, Cells]) -> None:
    answers = [answer for answer in ANSWERS if answer in columns]
    targets = ["content", *(LENGTHS[answer] for answer in answers)]
    for name in targets:
        columns[name] = columns.get(name, np.full(len(columns[answers[0]]), None)).astype(object)
    has_text = np.any([pd.notna(columns[answer]) for answer in answers], axis=0)
    lacks = np.any([pd.isna(columns[name]) for name in targets], axis=0)
    used = [name for name in (*TEXTS, *targets) if name in columns]
    for index in np.flatnonzero(has_text & lacks):
        values = {name: as_plain(columns[name][index]) for name in used}
        _measure(values)
        for name in targets:
            columns[name][index] = values[name]


def _drop_texts(values: dict[str, Any]) -> dict[str, Any]:
    """Take the texts out of a row that has no label, and return them."""
    if any(value is not None and is_label(name) for name, value in values.items()):
        return {}
    return {name: values.pop(name) for name in (*TEXTS, "messages") if name in values}


def _ids(
    table: str, columns: dict[str, Cells], numbers: Sequence[int], has_samples: bool = False
) -> Cells:
    """A row without an id gets the one that `read_items` would give it, or else its position.

    Rows that may share an id get their own, and a group in `columns`.
    """
    blank = [None] * len(numbers)
    ids = [key if type(key) is str else as_text(as_plain(key)) for key in columns.get("id", blank)]
    if all(ids) and len(set(ids)) == len(ids):
        return np.array(ids, dtype=object)
    problems, default_ids, some_have_ids = Problems(), DefaultIds(), any(ids)
    seen: dict[str, int] = {}
    judges, contents = columns.get("judge_model", blank), columns.get("content", blank)
    named = {name: columns[name] for name in MODEL_SOURCES if name in columns}
    models = [""] * len(ids)
    if named and some_have_ids:
        rows = zip(*named.values(), strict=True)
        models = [model_of(dict(zip(named, row, strict=True))) for row in rows]
    if shared := SharedIds(zip(ids, models, strict=True), has_samples=has_samples):
        groups = zip(columns.get("group", blank), ids, strict=True)
        columns["group"] = np.fromiter((k if g is None else g for g, k in groups), object)
    first_rows = {} if shared else seen
    for index, key in enumerate(ids):
        if not key:
            is_hashed = HASH.fullmatch(str(contents[index]))
            if some_have_ids and not is_hashed:
                problems.add(f"{table}, row {numbers[index]}", "no id. Add one, or remove the row.")
            stem = str(contents[index]) if is_hashed else f"row-{index + 1}"
            key = ids[index] = default_ids.next(stem, seen)
        first = first_rows.setdefault(key, index)
        if first != index and judges[first] != judges[index]:
            raise InputError(
                f"{table}, rows {numbers[first]} and {numbers[index]}: the id {quoted(key)} "
                f"has verdicts from two judges, {listed([judges[first], judges[index]])}. "
                "Put each judge in a file of its own, and use `judge compare`."
            )
        ids[index] = shared.own_id(key, models[index])
        if (first := seen.setdefault(ids[index], index)) != index:
            problems.add(f"{table}, row {numbers[index]}", repeated_id(key, numbers[first]))
    problems.raise_any()
    return np.array(ids, dtype=object)
