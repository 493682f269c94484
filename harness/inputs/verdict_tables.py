"""A table of verdicts, from a run or from elsewhere, becomes the Verdicts that statistics read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.inputs.columns import ANSWERS, TEXTS, is_label, is_verdict
from harness.inputs.content import DefaultIds, content_hash
from harness.inputs.derived import Floats, derive
from harness.inputs.items import repeated_id
from harness.inputs.problems import Problems, listed, quoted
from harness.inputs.rubric import Question
from harness.inputs.tables import Row, Source, read_rows, source_name
from harness.inputs.values import BLANKS, Scale, as_number, as_plain, as_text, as_word
from harness.inputs.verdict_columns import (
    Coded,
    Column,
    Place,
    find_questions,
    kind_of,
    label_reader,
    passes,
    question_columns,
    scale_of,
    stored_question,
)
from harness.verdicts import Kind, Sampled, Verdicts

ROWS_WITH_TEXTS = 20_000
"""Past this many rows, only labelled rows keep their texts in memory."""

_GRADED = ("graded", "ok", "success", "succeeded", "done", "complete", "completed")
_LENGTHS = dict(zip(ANSWERS, ("length", "length_a", "length_b"), strict=True))
_NAMES = ("group", "position", "model", "model_a", "model_b", "judge_model", "prompt")
_SPLITS = {"development": "dev", "val": "dev", "valid": "dev", "validation": "dev"}
_HASH = re.compile(r"[0-9a-f]{32}")


def read_verdicts(
    source: Source,
    *,
    mapping: Mapping[str, str] | None = None,
    scale: Scale | None = None,
    pass_at: int | None = None,
    labels: Source | None = None,
) -> Verdicts:
    """Read verdicts made elsewhere. `labels` is a table of ids and human labels to join to them."""
    table = source_name(source)
    unjoined = {} if labels is None else _read_labels(labels)
    joined: dict[int, Row] = {}
    numbers: list[int] = []

    def rows() -> Iterator[dict[str, Any]]:
        for row in read_rows(source, mapping):
            values = row.values
            if unjoined and (label := unjoined.pop(values.get("id") or "", None)):
                joined[len(numbers)] = label
                values |= label.values
            numbers.append(row.number)
            if "answer" in values or "answer_a" in values:
                _measure(values)
                if len(numbers) > ROWS_WITH_TEXTS:
                    _drop_texts(values)
            yield values

    def place(column: str, index: int) -> str:
        label = joined.get(index)
        return label.place if label and column in label.values else f"{table}, row {numbers[index]}"

    columns = _by_column(rows())
    if not numbers:
        raise InputError(f"{table} has no rows.")
    problems = Problems()
    for key, label in unjoined.items():
        problems.add(label.place, f"{table} has no id {quoted(key)}. Correct or remove the row.")
    problems.raise_any()
    if not any(re.match(r"judge(_ab|_ba)?(\.|$)", name) for name in _renamed(columns, ())):
        raise InputError(
            f"{table} has no judge column (or judge_ab and judge_ba). Its columns are "
            f"{listed(columns)}. Name the right one with --map judge=COLUMN, "
            "or grade the answers first with `judge run`."
        )
    columns["id"] = _ids(table, columns, numbers)
    verdicts = _assemble(table, columns, place, (), scale, pass_at, encoded=False)
    return replace(verdicts, name=Path(table).name if isinstance(source, str | Path) else "table")


def make_verdicts(
    frame: pd.DataFrame,
    *,
    name: str,
    questions: Sequence[Question] = (),
    scale: Scale | None = None,
    pass_at: int | None = None,
) -> Verdicts:
    """Verdicts from a frame under the documented column names, whose labels may still be raw."""
    columns = {str(key): _array(column) for key, column in frame.items()}
    numbers = range(1, len(frame) + 1)
    if any(answer in columns for answer in ANSWERS):
        _measure_columns(columns)
    columns["id"] = ids = _ids(name, columns, numbers)

    def place(column: str, index: int) -> str:
        return f"{name}, id {quoted(ids[index])}"

    return _assemble(name, columns, place, questions, scale, pass_at, encoded=True)


def _array(column: "pd.Series[Any]") -> Column:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column.to_numpy()
    return column.to_numpy(dtype=object, na_value=None, copy=True)


def _read_labels(source: Source) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    problems = Problems()
    for row in read_rows(source):
        key = row.values.get("id")
        row.values = {k: v for k, v in row.values.items() if is_label(k) and v is not None}
        if not row.values:
            continue
        if key is None:
            problems.add(row.place, "a label needs the id of its item, in a column named id.")
        elif rows.setdefault(key, row) is not row:
            problems.add(row.place, repeated_id(key, rows[key].number))
    problems.raise_any()
    if not rows:
        raise InputError(f"{source_name(source)} has no labels. Put them in a column named human.")
    return rows


def _by_column(rows: Iterator[dict[str, Any]]) -> dict[str, Column]:
    columns: dict[str, list[Any]] = {}
    count = 0
    while batch := list(islice(rows, 500)):
        for keys in dict.fromkeys(map(tuple, batch)):
            columns |= {name: [None] * count for name in keys if name not in columns}
        for name, cells in columns.items():
            cells += [row.get(name) for row in batch]
        count += len(batch)
    return {name: np.fromiter(columns.pop(name), object, count) for name in list(columns)}


def _measure(values: dict[str, Any]) -> None:
    """Add the lengths and the content hash of a row that has its texts."""
    answers = [answer for answer in ANSWERS if values.get(answer) is not None]
    for answer in answers:
        if values.get(_LENGTHS[answer]) is None:
            values[_LENGTHS[answer]] = len(as_text(values[answer]).split())
    if answers and not _HASH.fullmatch(as_text(values.get("content"))):
        values["content"] = content_hash(values)


def _measure_columns(columns: dict[str, Column]) -> None:
    answers = [answer for answer in ANSWERS if answer in columns]
    targets = ["content", *(_LENGTHS[answer] for answer in answers)]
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


def _drop_texts(values: dict[str, Any]) -> None:
    if not any(value is not None and is_label(name) for name, value in values.items()):
        for name in (*TEXTS, "messages"):
            values.pop(name, None)


def _ids(table: str, columns: dict[str, Column], numbers: Sequence[int]) -> Column:
    """A row without an id gets the one that `read_items` would give it, or else its position."""
    blank = [None] * len(numbers)
    ids = [key if type(key) is str else as_text(as_plain(key)) for key in columns.get("id", blank)]
    if all(ids) and len(set(ids)) == len(ids):
        return np.array(ids, dtype=object)
    problems, default_ids = Problems(), DefaultIds()
    seen: dict[str, int] = {}
    judges, contents = columns.get("judge_model", blank), columns.get("content", blank)
    for index, key in enumerate(ids):
        if not key:
            is_hashed = _HASH.fullmatch(str(contents[index]))
            stem = str(contents[index]) if is_hashed else f"row-{index + 1}"
            key = ids[index] = default_ids.next(stem, seen)
        if (first := seen.setdefault(key, index)) != index:
            if judges[first] != judges[index]:
                raise InputError(
                    f"{table}, rows {numbers[first]} and {numbers[index]}: the id {quoted(key)} "
                    f"has verdicts from two judges, {listed([judges[first], judges[index]])}. "
                    "Put each judge in a file of its own, and use `judge compare`."
                )
            problems.add(f"{table}, row {numbers[index]}", repeated_id(key, numbers[first]))
    problems.raise_any()
    return np.array(ids, dtype=object)


def _renamed(columns: dict[str, Column], questions: Sequence[Question]) -> dict[str, Column]:
    names = question_columns(columns, questions)
    return {names.get(name, name): column for name, column in columns.items()}


def _assemble(
    table: str,
    columns: dict[str, Column],
    place: Place,
    rubric: Sequence[Question],
    scale: Scale | None,
    pass_at: int | None,
    encoded: bool,
) -> Verdicts:
    size = len(columns["id"])
    # An export repeats what holds for the whole run in columns of its own.
    about = [name for name in columns if name.startswith("rubric.") or name in ("sampled", "looks")]
    facts = {name: v for name in about if (v := _first(columns.pop(name))) is not None}
    sampled, looks = facts.pop("sampled", None), as_number(facts.pop("looks", None))
    rubric = rubric or [stored_question(table, name, value) for name, value in facts.items()]
    columns = _renamed(columns, rubric)
    notes: list[str] = []
    problems = Problems()
    _tidy(columns, place, problems)
    if "status" in columns:
        _drop_ungraded(table, columns, notes)

    coded = {name: Coded.of(column) for name, column in columns.items() if is_verdict(name)}
    sided = [name for name in ("answer_a", "length_a") if _first(columns.get(name)) is not None]
    kind = kind_of(coded, sided)
    _check_options(table, kind, coded, scale, pass_at)
    questions = find_questions(table, coded, rubric, scale, pass_at)
    scales = _scales(coded, questions, scale) if kind == "single" else {}
    numbers: dict[str, Floats] = {}
    for name, column in coded.items():
        read = label_reader(kind, scales.get(name), encoded)
        numbers[name] = column.convert(read, name, place, problems).astype(float)
    problems.raise_any()

    overall = {name: scales.get(name) for name in coded if "." not in name and coded[name].filled}
    own_scale = next(filter(None, overall.values()), None)
    if own_scale and not scale:
        notes.append(f"The scores were read as a scale from {own_scale[0]} to {own_scale[1]}.")
    if own_scale and not all(overall.values()):
        if pass_at is None:
            raise InputError(
                f"{table} mixes scores with pass and fail, in {listed(overall)}. "
                "Give the lowest score that passes with --pass-at."
            )
        numbers |= {name: passes(numbers[name], pass_at) for name in overall if overall[name]}
        own_scale = None
    if pass_at is not None and not any(scales.values()):
        raise InputError(f"{table} holds no scores, so --pass-at does not apply. Leave it out.")
    derive(numbers, kind, questions, own_scale, pass_at)
    if "judge" not in numbers and any(c.filled for n, c in coded.items() if n.startswith("judge")):
        _refuse_no_overall(table, kind, numbers)

    blank = np.full(size, np.nan)
    columns = {"id": columns["id"], "judge": blank, "human": blank} | columns | numbers
    if "status" in columns:
        graded = ~np.isnan(columns["judge"])
        stated = np.where(np.isin(columns["status"], ["graded", None]), None, columns["status"])
        columns["status"] = np.where(graded, "graded", np.where(stated, stated, "no verdict"))
    frame = pd.DataFrame(
        {
            name: pd.Series(column, dtype=column.dtype if column.dtype.kind != "U" else object)
            for name, column in columns.items()
            if name in numbers or not name.startswith("human_")  # such as human_notes
        }
    )
    return Verdicts(
        name=table,
        kind=kind,
        frame=frame,
        questions=questions,
        scale=own_scale,
        pass_at=pass_at if own_scale else None,
        sampled=sampled if sampled in get_args(Sampled) else None,
        looks=max(int(looks or 1), 1),
        judge_model=_only(columns.get("judge_model"), "judge models", notes),
        prompt_version=_only(columns.get("prompt"), "prompt versions", notes),
        notes=tuple(notes),
    )


def _first(column: Column | None) -> Any:
    filled = [] if column is None else column[pd.notna(column)]
    return filled[0] if len(filled) else None


def _tidy(columns: dict[str, Column], place: Place, problems: Problems) -> None:
    """Give the columns that describe an item their documented types."""
    for name, column in list(columns.items()):
        if name in (*_LENGTHS.values(), "label_weight"):
            columns[name] = Coded.of(column).convert(_amount, name, place, problems).astype(float)
        elif name in _NAMES:
            columns[name] = Coded.of(column).convert(_name, name, place, problems)
        elif name in ("split", "status"):
            read = _split if name == "split" else _status
            columns[name] = Coded.of(column).convert(read, name, place, problems)
        elif name == "content" and not _HASH.fullmatch(str(_first(column))):
            del columns[name]


def _amount(value: Any) -> float | None:
    if as_word(value) in BLANKS:
        return None
    grouped = isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}([,'\s]\d{3})+", value.strip())
    number = as_number(re.sub(r"\D", "", value) if grouped else value)
    if number is None or number < 0:
        raise ValueError(f"{quoted(value)} is not accepted. Write a number, or leave it blank.")
    return number


def _name(value: Any) -> str | None:
    return as_text(as_plain(value)).strip() or None


def _split(value: Any) -> str | None:
    word = as_word(value)
    return None if word in BLANKS else _SPLITS.get(word, word)


def _status(value: Any) -> str | None:
    return "graded" if as_word(value) in _GRADED else _name(value)


def _drop_ungraded(table: str, columns: dict[str, Column], notes: list[str]) -> None:
    status = columns["status"]
    ungraded = pd.notna(status) & (status != "graded")
    judged = [name for name in columns if name.startswith("judge") and is_verdict(name)]
    if "judge" in columns and (dropped := (ungraded & pd.notna(columns["judge"])).sum()):
        if ungraded.all():
            raise InputError(
                f"{table}: no row has the status 'graded', so no verdict would count. If status "
                f"means something else here ({quoted(status[0])}), rename the column."
            )
        notes.append(f"{dropped:,} verdicts were left out because their status is not graded.")
    for name in judged:
        columns[name] = np.where(ungraded, np.full(1, None), columns[name])


def _check_options(
    table: str, kind: Kind, coded: Mapping[str, Coded], scale: Scale | None, pass_at: int | None
) -> None:
    if scale and kind == "pair":
        raise InputError(f"{table} holds pairs, so --scale does not apply. Leave it out.")
    if scale and scale[0] >= scale[1]:
        raise InputError("A scale runs from low to high, such as --scale 1-5.")
    if pass_at is not None:
        for low, high in filter(None, [scale_of([column], scale) for column in coded.values()]):
            if not low < pass_at <= high:
                raise InputError(f"--pass-at must be from {low + 1} to {high}.")


def _scales(
    coded: Mapping[str, Coded], questions: Sequence[Question], stated: Scale | None
) -> dict[str, Scale | None]:
    """The scale of each column. A judge may give scores where people gave pass or fail."""
    by_question = {question.id: question.scale for question in questions}
    scales = {name: by_question.get(name.partition(".")[2]) for name in coded if "." in name}
    overall = [name for name in coded if "." not in name]
    stated = stated or scale_of([coded[name] for name in overall], None)
    for side in ("judge", "human") if stated else ():
        names = [name for name in overall if name.startswith(side) and coded[name].filled]
        scales |= dict.fromkeys(names, scale_of([coded[name] for name in names], stated))
    # A stated scale that nothing is on: the values are off it, and the errors will say so.
    return scales if any(scales.values()) else scales | dict.fromkeys(overall, stated)


def _refuse_no_overall(table: str, kind: Kind, numbers: Mapping[str, Floats]) -> None:
    given = [name for name in numbers if name.startswith("judge")]
    fix = "Add the other order" if kind == "pair" else "For scores add --pass-at"
    raise InputError(
        f"{table}: no overall verdict follows from {listed(given)}. {fix}, "
        f"or take one column as the verdict with --map judge={given[0]}."
    )


def _only(column: Column | None, what: str, notes: list[str]) -> str | None:
    names = [] if column is None else Coded.of(column).distinct
    if len(names) > 1:
        notes.append(
            f"The table mixes {len(names):,} {what}, so its figures describe no single judge. "
            "Split it, and use `judge compare`."
        )
    return None if not names else names[0] if len(names) == 1 else f"{len(names):,} {what}"
