"""A SOURCE is a run or a table of verdicts made elsewhere. Both become the same Verdicts."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from harness.errors import InputError
from harness.inputs.tables import Source
from harness.verdicts.loading import read_verdicts
from harness.verdicts.table import PENDING, Sampled, Verdicts

if TYPE_CHECKING:
    from harness.runs.folder import Run

VerdictSource: TypeAlias = Union[Source, "Run", Verdicts]


def load_source(
    source: VerdictSource,
    *,
    mapping: Mapping[str, str] | None = None,
    scale: tuple[int, int] | None = None,
    pass_at: float | None = None,
    labels: Source | None = None,
    sampled: Sampled | None = None,
) -> Verdicts:
    """`mapping`, `scale` and `pass_at` describe a table. A run knows its own.

    `sampled` says how a run's labels were chosen, if the tool did not draw them.
    """
    if isinstance(source, Verdicts):
        return source
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        from harness.api.assembly import load_run
        from harness.runs.folder import as_run

        if labels is not None:
            raise InputError(f"Add labels to a run with: judge label {source} --import FILE")
        return _without_pending(load_run(as_run(source), sampled=sampled))
    table: Any = source
    verdicts = read_verdicts(table, mapping=mapping, scale=scale, pass_at=pass_at, labels=labels)
    # Only an export, which carries its rubric, is known to have been graded in random order.
    is_export = any(question.text != question.id for question in verdicts.questions)
    return _without_pending(verdicts) if is_export else verdicts


def _without_pending(verdicts: Verdicts) -> Verdicts:
    frame = verdicts.frame
    if "status" not in frame or not 0 < (pending := frame["status"] == PENDING).sum() < len(frame):
        return verdicts
    reached = frame[~pending].reset_index(drop=True)
    return replace(verdicts, frame=reached, pending=int(pending.sum()))
