"""A SOURCE is a run or a table of verdicts made elsewhere. Both become the same Verdicts."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from harness.errors import InputError
from harness.inputs.tables import Source
from harness.inputs.verdict_tables import read_verdicts
from harness.verdicts import Verdicts

if TYPE_CHECKING:
    from harness.runs.run import Run

VerdictSource: TypeAlias = Union[Source, "Run", Verdicts]


def load_source(
    source: VerdictSource,
    *,
    mapping: Mapping[str, str] | None = None,
    scale: tuple[int, int] | None = None,
    pass_at: int | None = None,
    labels: Source | None = None,
) -> Verdicts:
    """`mapping`, `scale` and `pass_at` describe a table. A run knows its own."""
    if isinstance(source, Verdicts):
        return source
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        from harness.assembly import assemble
        from harness.runs.run import as_run

        if labels is not None:
            raise InputError(f"Add labels to a run with: judge label {source} --import FILE")
        return assemble(as_run(source))
    table: Any = source
    return read_verdicts(table, mapping=mapping, scale=scale, pass_at=pass_at, labels=labels)


def texts(verdicts: Verdicts, ids: Iterable[str]) -> dict[str, dict[str, Any]]:
    """What was graded and the judge's reasons, for a few items."""
    rows = verdicts.frame[verdicts.frame["id"].isin(list(ids))]
    if verdicts.folder is None:
        cells = ({str(k): v for k, v in row.dropna().items()} for _, row in rows.iterrows())
        return dict(zip(rows["id"], cells, strict=True))
    from harness.runs.run import Run
    from harness.runs.table import row_texts

    run = Run(verdicts.folder)
    places = {item_id: row for row, item_id in enumerate(run.index.ids)}
    return dict(zip(rows["id"], row_texts(run, map(places.__getitem__, rows["id"])), strict=True))
