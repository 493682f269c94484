"""A run as one row an item, in a table that `judge report` reads back."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from math import isnan
from pathlib import Path
from typing import Any

from harness.api.assembly import load_run
from harness.errors import InputError
from harness.inputs.columns import is_verdict
from harness.inputs.tables import read_rows
from harness.inputs.write_table import write_table
from harness.runs.as_verdicts import reasons
from harness.runs.folder import Run
from harness.verdicts.rules import verdict_choice
from harness.verdicts.table import Verdicts

_BATCH = 10_000


def export(run: Run, path: Path) -> None:
    verdicts = load_run(run)
    frame = verdicts.frame
    _refuse_to_overwrite(path, int(frame["human"].notna().sum()))
    numbers = [name for name in frame.columns if is_verdict(name) or name == "label_weight"]
    numbers = [n for n in numbers if not n.startswith("human") or frame[n].notna().any()]
    copied = [name for name in ("status", "split") if name in frame]
    facts = {"judge_model": verdicts.judge_model, "prompt": verdicts.prompt_version}
    if verdicts.sampled:
        facts |= {"sampled": verdicts.sampled, "looks": str(verdicts.looks)}
    if verdicts.validation.status == "drifted":
        facts["judge_drifted"] = verdicts.validation.detail
    facts |= {
        f"rubric.{question.id}": question.model_dump_json(exclude_defaults=True)
        for question in verdicts.questions
    }
    own = [name for name in run.index.columns if not _is_replaced(name) and name not in facts]
    explained = [f"reason.{question.id}" for question in verdicts.questions]
    columns = dict.fromkeys(
        [*own, *copied, "judge", "human", *numbers, *explained, "error", *facts]
    )

    def rows() -> Iterator[dict[str, Any]]:
        entries = run.index.entries(range(len(frame)))
        for cells, (values, replies) in zip(
            _cells(verdicts, numbers, copied), entries, strict=True
        ):
            errors = [reply.detail for reply in replies if reply and reply.detail]
            kept = {name: values.get(name) for name in own} | {"error": "; ".join(errors) or None}
            yield kept | cells | reasons(run.rubric, replies) | facts

    write_table(path, rows(), list(columns))


def _refuse_to_overwrite(path: Path, labels: int) -> None:
    """Only an earlier export is replaced, and only if nobody has added labels to it."""
    if not path.is_file() or not path.stat().st_size:
        return
    with suppress(InputError):
        rows = (row.values for row in read_rows(path))
        first = next(rows, {})
        is_export = any(name.startswith("rubric.") for name in first)
        if is_export and sum(r.get("human") is not None for r in chain([first], rows)) <= labels:
            return
    raise InputError(f"{path} holds data that this export would destroy. Choose another name.")


def _is_replaced(column: str) -> bool:
    """An item's own verdict columns come from some other judge."""
    return is_verdict(column) or column.partition(".")[0] in ("reason", "rubric", "label_weight")


def _cells(verdicts: Verdicts, numbers: list[str], copied: list[str]) -> Iterator[dict[str, Any]]:
    def written(name: str, value: float) -> object:
        if isnan(value):
            return None
        if name == "label_weight":
            return value
        return verdict_choice(value, verdicts.kind)

    for start in range(0, len(verdicts.frame), _BATCH):
        part = verdicts.frame.iloc[start : start + _BATCH]
        columns = {name: [written(name, v) for v in part[name].tolist()] for name in numbers}
        columns |= {name: part[name].tolist() for name in copied}
        yield from (
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        )
