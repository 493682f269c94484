"""The Judge Report Card of a run, or of a table of verdicts made elsewhere."""

from collections.abc import Mapping

from harness.api.sources import VerdictSource, load_source
from harness.card import Card, make_card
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
    """Measure how far to trust the judge, and decide on the release. No model is called.

    Args:
        source: The verdicts: a run, its folder, a table's path, a DataFrame or dicts.
        calibration: Verdicts with human labels, in any of those forms. Without it, the labels are
            those of `source`, or else those of the judge's current validation record.
        sampled: How the labelled items were drawn: "random", "by-verdict" or "by-label".
        bar: The rate that the release must reach, such as 0.8. Without it nothing is decided.
        scale: The lowest and the highest score, for a table of scores.
        pass_at: The lowest score that passes.
        mapping: The table's own column for each field, such as `{"human": "label"}`.
        labels: A table of `id` and `human` to join to `source`.
        bootstrap: Add the bootstrap of the labels to the card. It never decides.

    Returns:
        The Judge Report Card. What could not be computed is None, and `limitations` says why.
    """
    verdicts = load_source(source, mapping=mapping, scale=scale, pass_at=pass_at, labels=labels)
    labelled = None
    if calibration is not None:
        labelled = load_source(calibration, mapping=mapping, scale=scale, pass_at=pass_at)
    return make_card(verdicts, calibration=labelled, sampled=sampled, bar=bar, bootstrap=bootstrap)
