"""Labels on the new version overrule a difference that rests on the judge."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from harness.comparison.matching import Matched, Rows
from harness.comparison.measuring import Change
from harness.comparison.readings import Reading
from harness.stats import Estimate, NoEstimate, rogan_gladen

ErrorRates = tuple[Estimate, Estimate]
REMEDY = "Label a random sample of both versions, and compare once more."
NO_LEAD = f"By its own labels, the new version is not ahead of the baseline. {REMEDY}"
NO_FALL = f"By its own labels, the new version is clearly ahead of the baseline. {REMEDY}"


def checked_by_labels(
    change: Change,
    pair: Matched,
    readings: tuple[Reading, Reading],
    rows: Rows,
    old_rates: ErrorRates | None = None,
) -> Change:
    """The change, with what the new version's labels say against it.

    New answers may only fool the judge, so their error rates are never lent to the baseline here.

    Args:
        change: As it was measured.
        pair: The two sides.
        readings: The old side's and the new side's.
        rows: The rows to compare.
        old_rates: The TPR and TNR that the baseline has without the new version's labels.
    """
    rows = pair.common(rows)
    before = readings[0].on(rows.old)
    after = readings[1].on(rows.new)
    if change.correction == "own labels" or np.isnan(after.any_label).all():
        return change
    is_gain = change.best.difference.value > 0
    sample = replace(after, fewest_labels=1).corrected()
    if not sample:  # labels that were not drawn speak for their own rows
        is_ahead = _relabelled(after) > _relabelled(before)
        return replace(change, contradiction=NO_LEAD) if is_gain and not is_ahead else change
    baseline = _corrected(before, old_rates)
    if is_gain and sample.value <= (_relabelled(before) if baseline is None else baseline):
        return replace(change, contradiction=NO_LEAD)
    # A fall stands against the judge's own figure, which a strict judge puts too low.
    if not is_gain and baseline is not None and sample.estimate().low > baseline:
        return replace(change, contradiction=NO_FALL)
    return change


def _corrected(reading: Reading, rates: ErrorRates | None) -> float | None:
    if tally := reading.corrected():
        return tally.value
    if rates:
        with suppress(NoEstimate):
            return rogan_gladen(reading.observed().value, rates[0].value, rates[1].value)
    return None


def _relabelled(reading: Reading) -> float:
    """The judge's mean, with each label in place of its row's verdict."""
    return float(
        np.nanmean(np.where(np.isnan(reading.any_label), reading.judge, reading.any_label))
    )
