"""A SOURCE is a run or a table of verdicts made elsewhere. Both become the same Verdicts."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from harness.calibration.slices import only_reached, without_columns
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
    has_samples: bool = False,
    keeps_every_text: bool = False,
) -> Verdicts:
    """`mapping`, `scale` and `pass_at` describe a table. A run knows its own, but a column
    that is mapped to nothing is left out of either.

    `sampled` says how a run's labels were chosen, if the tool did not draw them. With
    `has_samples`, an id may repeat under one model. With `keeps_every_text`, a table of any
    length keeps its texts, as a run does.
    """
    if isinstance(source, Verdicts):
        return source
    ignored = [name for name, path in (mapping or {}).items() if not path]
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        from harness.api.assembly import load_run
        from harness.runs.folder import as_run

        if labels is not None:
            raise InputError(f"Add labels to a run with: judge label {source} --import FILE")
        return without_columns(_without_pending(load_run(as_run(source), sampled=sampled)), ignored)
    table: Any = source
    verdicts = read_verdicts(
        table,
        mapping=mapping,
        scale=scale,
        pass_at=pass_at,
        labels=labels,
        has_samples=has_samples,
        keeps_every_text=keeps_every_text,
    )
    if verdicts.unreached:  # in an export, they are under the run's names for its columns
        was = verdicts.unreached
        mapped = {
            name: was.get(path, [] if path in verdicts.frame else None)
            for name, path in (mapping or {}).items()
            if path
        }
        verdicts = replace(verdicts, unreached=was | mapped)
    # Only an export, which carries its rubric, is known to have been graded in random order.
    is_export = any(question.text != question.id for question in verdicts.questions)
    return without_columns(_without_pending(verdicts) if is_export else verdicts, ignored)


def _without_pending(verdicts: Verdicts) -> Verdicts:
    frame = verdicts.frame
    if "status" not in frame or not 0 < (pending := frame["status"] == PENDING).sum() < len(frame):
        return verdicts
    return replace(only_reached(verdicts, ~pending.to_numpy()), pending=int(pending.sum()))
