"""From raw columns to Verdicts: checks each column, then derives what follows."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.inputs.columns import LENGTHS, RUN_FACTS, canonical, is_verdict
from harness.inputs.content import HASH
from harness.inputs.problems import Problems, listed, quoted
from harness.inputs.rubric import Question, check_scale
from harness.inputs.values import (
    BLANKS,
    Scale,
    as_number,
    as_plain,
    as_structure,
    as_text,
    as_word,
    half_label,
)
from harness.stats.arrays import Floats
from harness.verdicts.cells import (
    Cells,
    Coded,
    Place,
    find_questions,
    kind_of,
    label_reader,
    question_columns,
    scale_of,
    stored_question,
)
from harness.verdicts.derived import derive
from harness.verdicts.exported_evidence import (
    EVIDENCE,
    ExportedEvidence,
    drawn_checksum,
    label_checksum,
)
from harness.verdicts.findings import Validation
from harness.verdicts.rules import Kind, passes
from harness.verdicts.table import COPY_OF, Sampled, Verdicts

_GRADED = ("graded", "ok", "success", "succeeded", "done", "complete", "completed")
_NAMES = ("group", "position", "model", "model_a", "model_b", "judge_model", "prompt")
_SPLITS = {"development": "dev", "val": "dev", "valid": "dev", "validation": "dev"}


def with_question_names(
    columns: dict[str, Cells], questions: Sequence[Question]
) -> dict[str, Cells]:
    names = question_columns(columns, questions)
    return {names.get(name, name): column for name, column in columns.items()}


def build_verdicts(
    table: str,
    columns: dict[str, Cells],
    place: Place,
    rubric: Sequence[Question],
    scale: Scale | None,
    pass_at: float | None,
    encoded: bool,
) -> Verdicts:
    size = len(columns["id"])
    # An export repeats what holds for the whole run in columns of its own.
    about = [name for name in columns if name.startswith("rubric.") or name in RUN_FACTS]
    facts = {name: v for name in about if (v := _first(columns.pop(name))) is not None}
    evidence = facts.pop(EVIDENCE, None)
    measured = {"content", *LENGTHS.values()}
    filled = {n for n, cells in columns.items() if evidence and pd.notna(cells).any()} - measured
    drift = facts.pop("judge_drifted", None)
    sampled, looks = facts.pop("sampled", None), as_number(facts.pop("looks", None))
    rubric = rubric or [stored_question(table, name, value) for name, value in facts.items()]
    columns = with_question_names(columns, rubric)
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
    marks = {question.id: question.pass_at for question in questions}
    numbers: dict[str, Floats] = {}
    for name, column in coded.items():
        mark = marks.get(name.partition(".")[2], pass_at) if scales.get(name) else None
        half = half_label(mark) if name.partition(".")[0] == "human" else None
        read = label_reader(kind, scales.get(name), half, encoded)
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
    blank = np.full(size, np.nan)
    judged = [name for name in coded if name.startswith("judge") and coded[name].filled]
    if judged and not encoded and np.isnan(numbers.get("judge", blank)).all():
        _refuse_no_overall(table, kind, judged)

    columns = {"id": columns["id"], "judge": blank, "human": blank} | columns | numbers
    if "status" in columns:
        status = columns["status"]
        status[pd.isna(status) | (status == "graded")] = "no verdict"
        status[~np.isnan(columns["judge"])] = "graded"
    if (copies := _copies(columns.get("content"))) is not None:
        columns[COPY_OF] = copies
    frame = pd.DataFrame(
        {
            name: pd.Series(column, dtype=column.dtype)
            for name, column in columns.items()
            if name in numbers or not name.startswith("human_")  # such as human_notes
        }
    )
    verdicts = Verdicts(
        name=table,
        kind=kind,
        frame=frame,
        questions=questions,
        scale=own_scale,
        pass_at=pass_at if own_scale else None,
        sampled=sampled if sampled in get_args(Sampled) else None,
        validation=Validation("drifted", str(drift)) if drift else Validation(),
        looks=max(int(looks or 1), 1),
        judge_model=_only(columns.get("judge_model"), "judge models", notes),
        prompt_version=_only(columns.get("prompt"), "prompt versions", notes),
        notes=tuple(notes),
    )
    return verdicts if evidence is None else _with_evidence(verdicts, evidence, filled)


def _with_evidence(verdicts: Verdicts, cell: Any, filled: set[str]) -> Verdicts:
    """`filled` are the file's own columns that hold a value."""
    try:
        evidence = ExportedEvidence.model_validate(as_structure(cell))
    except ValueError:
        raise InputError(
            f"{verdicts.name}: the column {EVIDENCE} is not as an export writes it. "
            "Export the run again."
        ) from None
    is_as_exported = evidence.labels == label_checksum(verdicts.frame) and filled <= {
        canonical(name) or name for name in evidence.columns
    }
    verdicts = replace(verdicts, is_as_exported=is_as_exported)
    if evidence.checksum == drawn_checksum(verdicts.frame):
        verdicts = replace(verdicts, samples=tuple(evidence.samples))
    elif evidence.samples:
        note = (
            "Rows or drawn labels have changed since the export, so its labels only advise. Store "
            "corrected labels with `judge label RUN --import`, or grade changed answers again."
        )
        verdicts = replace(verdicts, sampled="carried-over", notes=(*verdicts.notes, note))
    if not (record := evidence.record):
        return verdicts
    labelled = Verdicts(record.name, verdicts.kind, record.frame())
    return replace(verdicts, calibration=labelled, validation=Validation("current", record.detail))


def _copies(contents: Cells | None) -> Cells | None:
    """None if no two rows are copies. Rows without text never are."""
    if contents is None:
        return None
    codes, distinct = pd.factorize(contents)
    alone = codes < 0
    if len(distinct) + alone.sum() == len(codes):
        return None
    codes[alone] = len(distinct) + np.arange(alone.sum())
    return codes


def _first(column: Cells | None) -> Any:
    return None if column is None else next(iter(column[pd.notna(column)]), None)


def _tidy(columns: dict[str, Cells], place: Place, problems: Problems) -> None:
    """Give the columns that describe an item their documented types."""
    for name, column in list(columns.items()):
        if read := _READERS.get(name):
            cells = Coded.of(column).convert(read, name, place, problems)
            columns[name] = cells.astype(float) if read in (_length, _amount) else cells
        elif name == "content" and not HASH.fullmatch(str(_first(column))):
            del columns[name]


def _length(value: Any) -> float | None:
    # A count of words has no decimals, so 1,200 and 1.200 are both twelve hundred.
    grouped = isinstance(value, str) and re.fullmatch(
        r"[1-9]\d{0,2}([,.'’\s]\d{3})+", value.strip()
    )
    return _amount(re.sub(r"\D", "", value) if grouped else value)


def _amount(value: Any) -> float | None:
    number = as_number(value)
    if number is None and as_word(value) in BLANKS:
        return None
    if number is None or number < 0:
        raise ValueError(f"{quoted(value)} is not accepted. Write a number, or leave it blank.")
    return number


def _name(value: Any) -> str | None:
    return (value if type(value) is str else as_text(as_plain(value))).strip() or None


def _split(value: Any) -> str | None:
    word = as_word(value)
    return None if word in BLANKS else _SPLITS.get(word, word)


def _status(value: Any) -> str | None:
    return "graded" if as_word(value) in _GRADED else _name(value)


_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(LENGTHS.values(), _length),
    **dict.fromkeys(_NAMES, _name),
    "label_weight": _amount,
    "split": _split,
    "status": _status,
}


def _drop_ungraded(table: str, columns: dict[str, Cells], notes: list[str]) -> None:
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
        columns[name] = np.where(ungraded, np.nan, columns[name])


def _check_options(
    table: str, kind: Kind, coded: Mapping[str, Coded], scale: Scale | None, pass_at: float | None
) -> None:
    if scale and kind == "pair":
        raise InputError(f"{table} holds pairs, so --scale does not apply. Leave it out.")
    for found in filter(None, [scale, *(scale_of([column], scale) for column in coded.values())]):
        check_scale(found, pass_at)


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


def _refuse_no_overall(table: str, kind: Kind, given: Sequence[str]) -> None:
    fix = "Add the other order" if kind == "pair" else "For scores add --pass-at"
    raise InputError(
        f"{table}: no overall verdict follows from {listed(given)}. {fix}, "
        f"or take one column as the verdict with --map judge={given[0]}."
    )


def _only(column: Cells | None, what: str, notes: list[str]) -> str | None:
    names = [] if column is None else Coded.of(column).distinct
    if len(names) > 1:
        notes.append(
            f"The table mixes {len(names):,} {what}, so its figures describe no single judge. "
            "Split it, and use `judge compare`."
        )
    return None if not names else names[0] if len(names) == 1 else f"{len(names):,} {what}"
