"""From raw columns to Verdicts: checks each column, then derives what follows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.inputs.columns import LENGTHS, RUN_FACTS, canonical, is_verdict
from harness.inputs.importers import PARTIAL_CREDIT
from harness.inputs.problems import Problems, listed, quoted
from harness.inputs.rubric import Question, check_scale
from harness.inputs.values import (
    Scale,
    as_number,
    as_structure,
    half_label,
)
from harness.verdicts import by_item
from harness.verdicts.cells import (
    FRACTIONS,
    Cells,
    Coded,
    Place,
    find_questions,
    first_value,
    holds_fractions,
    kind_of,
    label_reader,
    question_columns,
    scale_of,
    stored_question,
)
from harness.verdicts.derived import derive
from harness.verdicts.descriptions import take_item_columns, tidy_descriptions
from harness.verdicts.dialects import blank_undecided, by_position_hint, partial_credit_note
from harness.verdicts.exported_evidence import (
    EVIDENCE,
    ExportedEvidence,
    drawn_checksum,
    label_checksum,
    unrecorded_values,
)
from harness.verdicts.findings import Validation
from harness.verdicts.raters import fill_median_fractions
from harness.verdicts.rules import Kind, passes
from harness.verdicts.table import COPY_OF, Sampled, Verdicts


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
    pass_score: float | None = None,
) -> Verdicts:
    size = len(columns["id"])
    # An export repeats what holds for the whole run in columns of its own.
    about = [name for name in columns if name.startswith("rubric.") or name in RUN_FACTS]
    facts = {name: v for name in about if (v := first_value(columns.pop(name))) is not None}
    evidence = facts.pop(EVIDENCE, None)
    measured = {"content", *LENGTHS.values()}
    filled = {n for n, cells in columns.items() if evidence and pd.notna(cells).any()} - measured
    drift = facts.pop("judge_drifted", None)
    sampled, looks = facts.pop("sampled", None), as_number(facts.pop("looks", None))
    pass_score = as_number(facts.pop(by_item.PASS_SCORE, pass_score))
    rubric = rubric or [stored_question(table, name, value) for name, value in facts.items()]
    criteria = by_item.criteria_in(columns)
    columns = with_question_names(columns, [*rubric, *criteria])
    notes: list[str] = []
    problems = Problems()
    tidy_descriptions(columns, place, problems)
    if not encoded:
        notes += blank_undecided(columns)
    if "status" in columns:
        notes += partial_credit_note(columns)
        _drop_ungraded(table, columns, notes)

    coded = {name: Coded.of(column) for name, column in columns.items() if is_verdict(name)}
    sided = [
        name for name in ("answer_a", "length_a") if first_value(columns.get(name)) is not None
    ]
    kind = kind_of(coded, sided)
    stated = scale
    if kind == "single" and not rubric and not encoded and holds_fractions(coded, pass_at):
        scale = scale or FRACTIONS
    if scale == FRACTIONS and pass_at is not None:
        pass_at = float(pass_at)  # with a whole mark, 0.5 would be the label of raters who split
    _check_options(table, kind, coded, scale, pass_at)
    questions = find_questions(table, coded, [*rubric, *criteria], scale, pass_at)
    conditional = {q.id for q in questions if q.can_be_inapplicable or q in criteria}
    questions = tuple(question for question in questions if question not in criteria)
    scales = _scales(coded, questions, scale) if kind == "single" else {}
    marks = {question.id: question.pass_at for question in questions}
    numbers = take_item_columns(columns, kind, place, problems)
    for name, column in coded.items():
        question = name.partition(".")[2]
        mark = marks.get(question, pass_at) if scales.get(name) else None
        half = half_label(mark) if name.partition(".")[0] == "human" else None
        read = label_reader(kind, scales.get(name), half, encoded, question in conditional)
        numbers[name] = column.convert(read, name, place, problems).astype(float)
    problems.raise_any()

    overall = {name: scales.get(name) for name in coded if "." not in name and coded[name].filled}
    own_scale = next(filter(None, overall.values()), None)
    if own_scale and not stated:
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
    if scale == FRACTIONS:
        fill_median_fractions(numbers, pass_at)
    if not encoded:
        notes += by_position_hint(numbers)
    derive(numbers, kind, questions, own_scale, pass_at, pass_score)
    numbers |= by_item.marked(numbers, criteria)
    if unasked := int(np.nansum(numbers.get(by_item.UNASKED, 0))):
        notes.append(
            f"Checks alone decide {unasked:,} of the items, so their outcomes are known without "
            "the judge or a rater."
        )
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
        },
        copy=False,
    )
    verdicts = Verdicts(
        name=table,
        kind=kind,
        frame=frame,
        questions=questions,
        scale=own_scale,
        pass_at=pass_at if own_scale else None,
        criteria=criteria,
        pass_score=pass_score,
        sampled=sampled if sampled in get_args(Sampled) else None,
        validation=Validation("drifted", str(drift)) if drift else Validation(),
        looks=max(int(looks or 1), 1),
        judge_model=_only(columns.get("judge_model"), "judge models", notes),
        prompt_version=_only(columns.get("prompt"), "prompt versions", notes),
        notes=tuple(notes),
    )
    if evidence is not None:
        return _with_evidence(verdicts, evidence, filled)
    if any(name.startswith("rubric.") for name in about):
        verdicts = replace(verdicts, unreached=unrecorded_values(frame))
    # The column is there and empty when an export has lost its first row.
    return _as_advice(verdicts) if EVIDENCE in about and sampled else verdicts


def _as_advice(edited_export: Verdicts) -> Verdicts:
    note = (
        "Rows or drawn labels have changed since the export, so its labels only advise. Store "
        "corrected labels with `judge label RUN --import`, or grade changed answers again."
    )
    return replace(edited_export, sampled="carried-over", notes=(*edited_export.notes, note))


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
    verdicts = replace(
        verdicts,
        is_as_exported=is_as_exported,
        unreached=evidence.unreached,
        population=evidence.population,
        dropped=evidence.dropped,
        cascade=evidence.cascade,
    )
    if evidence.checksum == drawn_checksum(verdicts.frame):
        verdicts = replace(verdicts, samples=tuple(evidence.samples))
    elif evidence.samples:
        verdicts = _as_advice(verdicts)
    if not (record := evidence.record):
        return verdicts
    labelled = Verdicts(record.name, verdicts.kind, record.frame(), cascade=record.cascade)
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


def _drop_ungraded(table: str, columns: dict[str, Cells], notes: list[str]) -> None:
    status = columns["status"]
    ungraded = pd.notna(status) & (status != "graded")
    judged = [name for name in columns if name.startswith("judge") and is_verdict(name)]
    unexplained = ungraded & (status != PARTIAL_CREDIT)
    if "judge" in columns and (dropped := (unexplained & pd.notna(columns["judge"])).sum()):
        if ungraded.all():
            raise InputError(
                f"{table}: no row has the status 'graded', so no verdict would count. If status "
                f"means something else here ({quoted(status[0])}), ignore it with --map status=."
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
