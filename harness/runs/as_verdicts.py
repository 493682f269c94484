"""A run as the table of verdicts that every statistic reads."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import yaml

from harness.grading.calls import ORDERS
from harness.grading.replies import Reply, reasons_of
from harness.inputs.columns import FIRST_GAP, JUDGED_BY, PROBABILITY, is_about_grading
from harness.runs.cascade_summary import CASCADE, StoredCascade
from harness.runs.folder import RUBRIC, Run
from harness.runs.manifest import left_out_note
from harness.verdicts.by_item import item_columns
from harness.verdicts.findings import CascadeSummary
from harness.verdicts.loading import make_verdicts
from harness.verdicts.seen import instructions_of
from harness.verdicts.table import Verdicts


def run_verdicts(run: Run) -> Verdicts:
    """With the labels of the run's own file, and without texts."""
    index, judge = run.index, run.manifest.judge
    size = len(index.ids)
    columns: dict[str, Any] = {"id": index.ids, "content": index.contents, "status": index.status}
    columns = {
        name: np.fromiter(cells, object, size) for name, cells in (columns | index.dense).items()
    }
    suffixes = ["", *(f".{name}" for name in index.question_ids)]
    for slot, order in enumerate(ORDERS[judge.kind]):
        base = f"judge_{order}" if order else "judge"
        for place, suffix in enumerate(suffixes):
            columns[base + suffix] = index.verdicts[:, slot, place]
    if index.probabilities is not None:
        by_question = zip(index.question_ids, index.probabilities.mean(axis=1).T, strict=True)
        checks = {question.id for question in run.rubric.questions if question.check}
        columns |= {PROBABILITY + name: cells for name, cells in by_question if name not in checks}
    if judge.first:
        columns[JUDGED_BY] = np.fromiter(index.judged_by, object, size)
        gaps = _stored_cascade(run).gaps
        columns[FIRST_GAP] = np.fromiter((gaps.get(i, np.nan) for i in index.ids), float, size)
    for name, cells in index.sparse.items():
        columns[name] = np.full(size, None)
        columns[name][list(cells)] = np.fromiter(cells.values(), object, len(cells))
    if run.rubric.differs_by_item:
        columns |= item_columns(map(index.unworded, range(size)), size)
    frame = pd.DataFrame(
        {n: pd.Series(c, dtype=c.dtype, copy=False) for n, c in columns.items()}, copy=False
    )
    verdicts = make_verdicts(
        frame, name=run.folder.name, questions=run.rubric.questions, pass_score=run.rubric.pass_at
    )
    left_out = run.manifest.left_out
    unreached = run.manifest.unreached
    if unreached is None:
        unreached = {} if run.manifest.selection == "all" else dict.fromkeys(index.dense)
    return replace(
        verdicts,
        notes=(*verdicts.notes, left_out_note(left_out)) if left_out else verdicts.notes,
        kind=judge.kind,
        judge_model=judge.model,
        prompt_version=judge.prompt_version,
        folder=run.folder,
        criteria_column=run.rubric.criteria,
        fingerprint=judge.fingerprint,
        definition={
            "prompt": run.prompt.text,
            "rubric": (run.folder / RUBRIC).read_text(encoding="utf-8"),
            "parameters": yaml.safe_dump(judge.params | judge.deciding),
        },
        read_texts=partial(_read_texts, run),
        read_items=index.values,
        rules=run.rubric.rules,
        cascade=cascade_of(run),
        instructions=instructions_of(run.prompt.text, run.rubric),
        cost=None if index.unpriced else index.cost,
        unreached=unreached,
        dropped=run.manifest.dropped / run.manifest.source_items,
        population=run.manifest.source_items if run.manifest.selection == "sample" else None,
    )


def cascade_of(run: Run) -> CascadeSummary | None:
    return _stored_cascade(run).summary if run.manifest.judge.first else None


def _stored_cascade(run: Run) -> StoredCascade:
    path = run.folder / CASCADE
    return StoredCascade.load(path) if path.exists() else StoredCascade(summary=None)


def _read_texts(run: Run, ids: list[str]) -> Iterator[dict[str, Any]]:
    """The items' columns, and the judge's reasons."""
    for values, replies in run.index.entries(map(run.index.rows.__getitem__, ids)):
        own = {name: value for name, value in values.items() if not is_about_grading(name)}
        yield own | reasons(replies)


def reasons(replies: list[Reply | None]) -> dict[str, str]:
    return {f"reason.{name}": text for name, text in reasons_of(replies).items()}
