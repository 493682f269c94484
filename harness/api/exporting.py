"""A run as one row an item, in a table that `judge report` reads back."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.api.assembly import load_run
from harness.api.overwriting import refuse_to_overwrite
from harness.inputs.columns import (
    BY_ITEM,
    FIRST_GAP,
    FIRST_LABEL,
    IN_PROMPT,
    JUDGED_BY,
    MEDIAN_OF,
    OF_A_CASCADE,
    PROBABILITY,
    RUN_FACTS,
    SCORE_OF,
    TEXT_CHECK,
    is_verdict,
)
from harness.inputs.values import as_text
from harness.inputs.write_table import write_table
from harness.labels.leftover_column import LabelColumn
from harness.labels.store import LabelBook
from harness.runs.as_verdicts import reasons
from harness.runs.folder import Run
from harness.storage.memo import Memo
from harness.verdicts.by_item import BY_CODE, PASS_SCORE, WEIGHT_OF, as_stored
from harness.verdicts.exported_evidence import EVIDENCE, ExportedEvidence
from harness.verdicts.rules import verdict_choice
from harness.verdicts.table import STRATUM, Verdicts
from harness.verdicts.text_check import text_check

_BATCH = 10_000
_OF_THE_DRAW = ("label_weight", STRATUM, IN_PROMPT)
EDITED_LOOKS = 4
"""An export that has lost the column with its draw is gated on a 98.75% interval."""


def export(run: Run, path: Path) -> None:
    verdicts = load_run(run)
    columns, rows = _table(run, verdicts)
    # The run's last export, to the byte, need not be searched for labels of its own.
    if not Memo("export", [path]).recall(run.folder, None, lambda _: True):
        refuse_to_overwrite(path, verdicts, columns)
    write_table(path, rows, columns)
    Memo("export", [path]).keep(run.folder, None, ())


def as_frame(run: Run) -> pd.DataFrame:
    columns, rows = _table(run, load_run(run))
    return pd.DataFrame(rows, columns=columns)


def _table(run: Run, verdicts: Verdicts) -> tuple[list[str], Iterator[dict[str, Any]]]:
    if column := LabelColumn.of(run, verdicts.frame):
        column.remember()
    frame = as_stored(verdicts.frame)
    numbers = [name for name in frame.columns if is_verdict(name) or _is_figure(name)]
    numbers += [name for name in frame.columns if name.startswith(BY_CODE)]
    numbers = [n for n in numbers if not n.startswith("human") or frame[n].notna().any()]
    numbers = [name for name in numbers if not _repeats_its_label(frame, name)]
    copied = [name for name in ("status", "split", JUDGED_BY) if name in frame]
    item_columns = run.rubric.item_columns
    if item_columns:  # a reader could not work the hash out from the texts alone
        copied.append("content")
    facts = _facts(verdicts)
    own = [name for name in run.index.columns if not _is_replaced(name) and name not in facts]
    explained = [f"reason.{question.id}" for question in (*verdicts.questions, *verdicts.criteria)]
    book = LabelBook(run.workspace, run.rubric, verdicts.kind)
    noted = {content for content, item in book.items.items() if item.notes}
    note = ["note"] if noted and not noted.isdisjoint(run.index.contents) else []
    names = [
        *own,
        *copied,
        "judge",
        "human",
        *numbers,
        *note,
        *explained,
        "error",
        *facts,
        TEXT_CHECK,
        EVIDENCE,
    ]
    columns = list(dict.fromkeys(names))

    def rows() -> Iterator[dict[str, Any]]:
        once = {EVIDENCE: ExportedEvidence.of(verdicts, columns).model_dump_json()}
        entries = run.index.entries(range(len(frame)))
        table = _cells(replace(verdicts, frame=frame), numbers, copied)
        for content, cells, (values, replies) in zip(
            run.index.contents, table, entries, strict=True
        ):
            errors = [reply.detail for reply in replies if reply and reply.detail]
            row = {name: values.get(name) for name in own}
            row["error"] = "; ".join(errors) or None
            row[TEXT_CHECK] = text_check(row, item_columns)
            if content in noted:  # after any note that the item's own file has
                notes = [as_text(values.get("note")), book.notes_cell(content)]
                row["note"] = "\n".join(filter(None, notes))
            yield {**row, **cells, **reasons(replies), **facts, **once}
            once = {}

    return columns, rows()


def _facts(verdicts: Verdicts) -> dict[str, str | None]:
    """What holds for the whole run, and stands in every row."""
    facts = {"judge_model": verdicts.judge_model, "prompt": verdicts.prompt_version}
    if verdicts.sampled:
        looks = [EDITED_LOOKS if each.priors else each.looks for each in verdicts.samples[:1]]
        facts |= {"sampled": verdicts.sampled, "looks": str(max(looks, default=1))}
    if verdicts.pass_score:
        facts[PASS_SCORE] = str(verdicts.pass_score)
    if verdicts.validation.status == "drifted":
        facts["judge_drifted"] = verdicts.validation.detail
    return facts | {
        f"rubric.{question.id}": question.model_dump_json(exclude_defaults=True)
        for question in verdicts.questions
    }


def _is_figure(column: str) -> bool:
    return column in (*_OF_THE_DRAW, FIRST_GAP) or column.startswith(
        (WEIGHT_OF, SCORE_OF, MEDIAN_OF, PROBABILITY, FIRST_LABEL)
    )


def _repeats_its_label(frame: pd.DataFrame, column: str) -> bool:
    label = column.removeprefix(MEDIAN_OF)
    return label != column and not (frame[column] - frame[label]).abs().gt(0).any()


def _is_replaced(column: str) -> bool:
    """An item's own verdict columns come from some other judge."""
    about_grading = ("reason", "rubric", *_OF_THE_DRAW, *RUN_FACTS, *BY_ITEM, TEXT_CHECK)
    if column in OF_A_CASCADE or column.startswith((PROBABILITY, FIRST_LABEL)):
        return True
    return is_verdict(column) or column.partition(".")[0] in about_grading


def _cells(verdicts: Verdicts, numbers: list[str], copied: list[str]) -> Iterator[dict[str, Any]]:
    def written(name: str, value: float) -> object:
        if isnan(value):
            return None
        if name in (STRATUM, IN_PROMPT):
            return int(value)
        return value if _is_figure(name) else verdict_choice(value, verdicts.kind)

    for start in range(0, len(verdicts.frame), _BATCH):
        part = verdicts.frame.iloc[start : start + _BATCH]
        columns = {}
        for name in numbers:
            distinct, places = np.unique(part[name].to_numpy(float), return_inverse=True)
            cells = [written(name, value) for value in distinct.tolist()]
            columns[name] = list(map(cells.__getitem__, places.tolist()))
        columns |= {name: part[name].tolist() for name in copied}
        yield from (
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        )
