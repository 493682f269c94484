"""The Judge Report Card of a run, or of a table of verdicts made elsewhere."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.api.card_items import with_items
from harness.api.sources import VerdictSource, load_source
from harness.calibration.slices import By
from harness.card import Card, make_card
from harness.inputs.stated_bars import StatedBars
from harness.inputs.tables import Source
from harness.storage.workspace import Workspace
from harness.verdicts.table import Sampled, Verdicts


def report(
    source: VerdictSource,
    *,
    calibration: VerdictSource | None = None,
    sampled: Sampled | None = None,
    bar: StatedBars = None,
    by: By = None,
    scale: tuple[int, int] | None = None,
    pass_at: float | None = None,
    mapping: Mapping[str, str] | None = None,
    labels: Source | None = None,
    bootstrap: bool = False,
    trust_record: bool | None = None,
) -> Card:
    """Measure how far to trust the judge, and decide on the release. No model is called.

    Args:
        source: The verdicts: a run, its folder, a table's path, a DataFrame or dicts.
        calibration: Verdicts with human labels, in any of those forms, whose error rates may carry
            over. A sample of the source's own comes first.
        sampled: How labelled items that the tool did not draw were chosen: "random", "by-verdict"
            or "by-label". With `calibration`, it describes that set.
        bar: The rate that the release must reach, such as 0.8. Without it nothing is decided.
            A mapping gates questions or the mean score, as `{"grounded": 0.95, "score": 0.7}`, and
            a list holds several of either kind. Every bar must be cleared.
        by: A column, or several, to give figures for each value of. Each must clear every bar.
        scale: The lowest and the highest score, for a table of scores.
        pass_at: The lowest score that passes.
        mapping: The table's own column for each field, such as `{"human": "label"}`.
        labels: A table of `id` and `human` to join to `source`.
        bootstrap: Add the bootstrap of the labels to the card. It never decides.
        trust_record: Let the validation record ship a run that has no labels of its own. By
            default, as the run's judge or else judge.yaml says.

    Returns:
        The Judge Report Card. What could not be computed is None, and `limitations` says why.
    """
    table: dict[str, Any] = {"mapping": mapping, "scale": scale, "pass_at": pass_at}
    labelled = None if calibration is None else load_source(calibration, sampled=sampled, **table)
    verdicts = load_source(source, labels=labels, sampled=None if labelled else sampled, **table)
    if trust_record is None and bar is not None and verdicts.calibration:
        trust_record = _trusts_record(source, verdicts)
    card = make_card(
        verdicts,
        calibration=labelled,
        sampled=sampled,
        bar=bar,
        by=by,
        bootstrap=bootstrap,
        trust_record=bool(trust_record),
    )
    if path := verdicts.folder or (isinstance(source, str | os.PathLike) and Path(source)):
        card = replace(card, _view_command=f"judge view {shlex.quote(path.as_posix())}")
    return with_items(card, verdicts, labelled)


def _trusts_record(source: VerdictSource, verdicts: Verdicts) -> bool:
    # A table's card needs neither.
    from harness.api.judge_settings import settings_for
    from harness.runs.folder import Run

    if isinstance(source, Run) and source.trust_record is not None:
        return source.trust_record
    workspace = Run(verdicts.folder).workspace if verdicts.folder else Workspace.current()
    return bool(settings_for(workspace, None, None).trust_record)
