"""The items that a card shows in full. They are read at once, so that a card outlives its run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from harness.api.showing_items import SHOWN_COLUMNS, shown_item
from harness.api.why_failed import required_first, score_words, why_failed
from harness.card import Card
from harness.card.disagreements import disputed_reasons
from harness.card.failures import failing_rows, fails_question
from harness.card.model import ItemToRead
from harness.inputs.columns import TEXTS
from harness.inputs.criteria import read_criteria
from harness.inputs.rubric_examples import NOTE
from harness.inputs.values import as_text
from harness.render.text import clip
from harness.stats.arrays import Codes
from harness.verdicts.table import Verdicts

MOST_FAILURES = 200
ROOM = 600_000
"""The characters for each list's items. With markup, a page stays within a few megabytes."""
ROOM_FOR_ONE = 200_000
CUT_TEXT = 2_000
READ_AT_ONCE = 50

Cells = Mapping[Any, Any]


def with_items(card: Card, verdicts: Verdicts, calibration: Verdicts | None) -> Card:
    """The card, with the items that the judge fails and those of its `disagreements`."""
    is_given = card.calibration_set and card.calibration_set.origin == "given"
    labelled = calibration if calibration and is_given else verdicts
    return replace(
        card,
        _failed_items=tuple(_failed(verdicts)),
        _disagreeing_items=tuple(_disagreeing(labelled, [each.id for each in card.disagreements])),
    )


def _failed(verdicts: Verdicts) -> Iterator[ItemToRead]:
    questions = (*verdicts.questions, *verdicts.criteria)
    fails = {question.id: fails_question(verdicts, question) for question in questions}

    def explained(row: int, cells: Cells) -> ItemToRead:
        failed = required_first(verdicts, [name for name, mask in fails.items() if mask[row]])
        columns = {"": "reason"} | {name: f"reason.{name}" for name in failed}
        reasons = {name: as_text(cells[at]) for name, at in columns.items() if cells.get(at)}
        return ItemToRead(
            cells["id"],
            failed=failed,
            reasons=reasons,
            cause="" if verdicts.kind == "pair" else why_failed(verdicts, cells, failed),
            score=score_words(verdicts, cells),
        )

    return _read(verdicts, failing_rows(verdicts)[:MOST_FAILURES], explained)


def _disagreeing(verdicts: Verdicts, ids: list[str]) -> Iterator[ItemToRead]:
    rows = np.flatnonzero(verdicts.frame["id"].isin(ids))
    rows = rows[np.argsort([ids.index(each) for each in verdicts.frame["id"].iloc[rows]])]

    def explained(_row: int, cells: Cells) -> ItemToRead:
        return ItemToRead(cells["id"], reasons=disputed_reasons(cells, verdicts))

    return _read(verdicts, rows, explained)


def _read(
    verdicts: Verdicts, rows: Codes, explained: Callable[[int, Cells], ItemToRead]
) -> Iterator[ItemToRead]:
    """The items of these rows, as far as there is room for them."""
    room = ROOM
    for start in range(0, len(rows), READ_AT_ONCE):
        some = rows[start : start + READ_AT_ONCE]
        records = verdicts.frame.iloc[some].to_dict("records")
        texts = verdicts.texts(record["id"] for record in records)
        for row, record in zip(some, records, strict=True):
            known = {str(name): cell for name, cell in record.items() if not _is_blank(cell)}
            cells = known | texts[record["id"]]
            item = explained(row, cells)
            criteria = _criteria(verdicts, cells, item)
            graded = {name: value for name, value in cells.items() if _is_shown(name, value)}
            if criteria:  # they stand beside their reasons
                graded.pop(str(verdicts.criteria_column), None)
            values = cells
            if is_cut := len(str(graded)) > ROOM_FOR_ONE:
                values = graded = {
                    name: clip(as_text(graded[name]), CUT_TEXT) for name in TEXTS if name in graded
                }
            item = replace(item, criteria=criteria, notes=_notes(verdicts, cells), is_cut=is_cut)
            room -= len(str([graded, item.reasons, criteria, item.notes]))
            if room < 0:
                return
            yield replace(item, shown=shown_item(values, graded) if graded else None)


def _criteria(verdicts: Verdicts, cells: Cells, item: ItemToRead) -> dict[str, str]:
    column = verdicts.criteria_column
    own = read_criteria(column, cells.get(column)) if column else ()
    return {
        each.id: each.text + " (a fault)" * each.is_fault for each in own if each.id in item.reasons
    }


def _is_blank(cell: Any) -> bool:
    return bool(pd.api.types.is_scalar(cell) and pd.isna(cell))


def _is_shown(name: str, value: Any) -> bool:
    """A list in another column is likely the item's criteria, which the reasons refer to."""
    return name in SHOWN_COLUMNS or isinstance(value, list)


def _notes(verdicts: Verdicts, cells: Cells) -> dict[str, str]:
    in_table = {"": as_text(cells[NOTE])} if cells.get(NOTE) else {}
    return in_table | (verdicts.read_notes(cells["content"]) if verdicts.read_notes else {})
