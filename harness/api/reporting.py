"""The Judge Report Card of a run, or of a table of verdicts made elsewhere."""

from collections.abc import Mapping
from dataclasses import replace

from harness.api.sources import VerdictSource, load_source
from harness.card import Card, make_card
from harness.card.winner_warnings import pair_warnings
from harness.inputs.tables import Source
from harness.verdicts.table import Sampled


def report(
    source: VerdictSource,
    *,
    calibration: VerdictSource | None = None,
    sampled: Sampled | None = None,
    bar: float | None = None,
    scale: tuple[int, int] | None = None,
    pass_at: int | None = None,
    mapping: Mapping[str, str] | None = None,
    labels: Source | None = None,
    bootstrap: bool = False,
) -> Card:
    """Measure how far to trust the judge and, given a `bar` such as 0.8, decide on the release.

    `source` and `calibration` are each a run, its folder, a table's path, a DataFrame or dicts.
    `labels` is a table of `id` and `human` to join to `source`. No model is called.
    """
    verdicts = load_source(source, mapping=mapping, scale=scale, pass_at=pass_at, labels=labels)
    labelled = None
    if calibration is not None:
        labelled = load_source(calibration, mapping=mapping, scale=scale, pass_at=pass_at)
    card = make_card(verdicts, calibration=labelled, sampled=sampled, bar=bar, bootstrap=bootstrap)
    return replace(card, limitations=[*pair_warnings(card, verdicts), *card.limitations])
