"""validations/sets/: the labelled items with their texts, for any judge to grade again."""

import math
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import orjson
import pandas as pd

from harness.calibration import Sample
from harness.calibration.seen_labels import as_if_unseen
from harness.errors import InputError
from harness.inputs.columns import IN_PROMPT, is_verdict
from harness.inputs.images import without_unsendable
from harness.inputs.rubric import Rubric
from harness.labels.question_keys import column, wordings
from harness.runs.folder import Run
from harness.storage import journal
from harness.storage.digest import digest
from harness.storage.stored import Stored, damaged
from harness.storage.workspace import Workspace
from harness.validation.records import LONG_AGO, Check, Record
from harness.verdicts.by_item import as_stored
from harness.verdicts.loading import make_verdicts
from harness.verdicts.rules import Choice, verdict_choice
from harness.verdicts.table import Verdicts

DRAWN_AT = "label_drawn_at"
"""A column of the items, so that their age goes with them when they are graded again."""
_OF_ONE_RUN = ("label_weight", IN_PROMPT)


class LabelledItem(Stored):
    content: str
    weight: float
    labels: dict[str, Choice | float]
    """By the wording of their question."""
    values: dict[str, Any]


def sample_of(verdicts: Verdicts) -> tuple[list[int], list[float]]:
    """The labelled rows of the set's own sample, one for each item, and their weights.

    Items in the judge's prompt stay in the set: gates allow for them, and they test other judges.
    """
    if verdicts.sampled in ("undrawn", "carried-over"):
        return [], []
    sample = Sample.held_out(as_if_unseen(verdicts)).one_for_each_item()
    rows = np.flatnonzero(sample.labelled)
    return np.flatnonzero(sample.rows)[rows].tolist(), sample.weights[rows].tolist()


def from_run(run: Run, verdicts: Verdicts) -> list[LabelledItem]:
    rows, weights = sample_of(verdicts)
    frame = as_stored(verdicts.frame.iloc[rows])
    columns = {
        w: frame[column(n)].tolist() for n, w in wordings(run.rubric).items() if column(n) in frame
    }
    splits = frame["split"].tolist() if "split" in frame else [None] * len(rows)
    items = []
    for place, (values, _) in enumerate(run.index.entries(rows)):
        labels = {
            wording_hash: verdict_choice(cells[place], verdicts.kind)
            for wording_hash, cells in columns.items()
            if not math.isnan(cells[place])
        }
        values = {n: v for n, v in values.items() if not is_verdict(n) and n not in _OF_ONE_RUN}
        values["split"] = "dev" if splits[place] == "dev" else "test"
        if verdicts.sampled_at:
            values[DRAWN_AT] = verdicts.sampled_at.isoformat()
        content = run.index.contents[rows[place]]
        items.append(
            LabelledItem(content=content, weight=weights[place], labels=labels, values=values)
        )
    return items


def sampled_at(items: list[LabelledItem]) -> datetime:
    """When the newest of them were drawn."""
    times = {item.values.get(DRAWN_AT) for item in items} - {None}
    return max((datetime.fromisoformat(str(time)) for time in times), default=LONG_AGO)


def no_older_than(time: datetime, items: list[LabelledItem]) -> list[LabelledItem]:
    stamp = {DRAWN_AT: max(time, sampled_at(items)).isoformat()}
    return [item.model_copy(update={"values": item.values | stamp}) for item in items]


def save(workspace: Workspace, items: list[LabelledItem]) -> str:
    lines = [item.model_dump(mode="json") for item in items]
    name = f"{digest(lines)[:12]}.jsonl"
    journal.replace(
        workspace.labelled_sets / name, b"".join(orjson.dumps(line) + b"\n" for line in lines)
    )
    return name


def load(workspace: Workspace, filed: Record | Check) -> list[LabelledItem]:
    path = workspace.labelled_sets / str(filed.labelled_set)
    lines = [fields for _, fields in journal.read(path)]
    if not path.name.startswith(digest(lines)[:12]):
        raise InputError(f"{path} is missing or damaged. Restore it from git or a backup.")
    return [LabelledItem.parse(fields, path) for fields in lines]


def pooled(items: list[LabelledItem], more: list[LabelledItem], name: str) -> list[LabelledItem]:
    """Two samples as one set, in which each counts by its number of labels."""
    known = {item.content for item in items}
    if not (more := [item for item in more if item.content not in known]):
        return items
    scale = np.mean([item.weight for item in items]) / np.mean([item.weight for item in more])
    return items + [
        item.model_copy(
            update={
                "weight": float(item.weight * scale),
                "values": item.values | {"id": f"{name}/{item.values['id']}"},
            }
        )
        for item in more
    ]


def as_rows(items: list[LabelledItem], rubric: Rubric) -> list[dict[str, Any]]:
    """As a table of items, with the labels whose questions this rubric still asks."""
    names = {wording_hash: name for name, wording_hash in wordings(rubric).items()}
    rows = []
    for item in items:
        labels = {
            names[wording_hash]: said
            for wording_hash, said in item.labels.items()
            if wording_hash in names
        }
        cells = {column(name): said for name, said in labels.items()}
        rows.append(without_unsendable(item.values) | cells | {"label_weight": item.weight})
    return rows


def as_verdicts(workspace: Workspace, record: Record, rubric: Rubric) -> Verdicts:
    """The set with the record's verdicts: the calibration for later runs by that judge."""
    items = load(workspace, record)
    frame = pd.DataFrame(as_rows(items, rubric), dtype=object)
    frame["content"] = [item.content for item in items]
    if len(frame) != len(record.verdicts["judge"]):
        raise damaged(record.path(workspace.records))
    frame = frame.assign(
        **{n: np.array(cells, dtype=float) for n, cells in record.verdicts.items()}
    )
    name = f"{record.run}, validated {record.at:%Y-%m-%d}"
    table = make_verdicts(frame, name=name, questions=rubric.questions, pass_score=rubric.pass_at)
    return replace(table, cascade=record.cascade)
