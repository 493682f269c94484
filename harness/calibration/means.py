"""The mean of a quantity in its own units, by the judge alone and from a sample of labels."""

import numpy as np

from harness.calibration.quantities import Quantity
from harness.calibration.sample import Sample
from harness.stats.averages import share
from harness.stats.effective_size import method_name
from harness.stats.estimate import Estimate, NoEstimate, bounded
from harness.verdicts.counted_sample import CountedSample


def observed_mean(quantity: Quantity, rows: Sample) -> Estimate:
    judge, _ = quantity.outcomes(rows)
    if np.isnan(judge).all():
        raise NoEstimate("no item has a verdict")
    return _in_units(share(judge, groups=rows.groups), quantity.ends(rows))


def corrected_mean(quantity: Quantity, rows: Sample, sample: CountedSample | None) -> Estimate:
    """`sample` is of those rows, and about that quantity."""
    if sample is None:
        raise NoEstimate("it takes labels on a random sample of these very items")
    strata = sample.strata_of()
    if not strata.labels.any():
        raise NoEstimate("no drawn item has a label that gives one")
    method = "post-stratified by the judge's score" if quantity.is_mean else strata.method
    interval = sample.widened(strata.interval())
    size = len(rows.weights)
    estimate = bounded(float(strata.rate), interval, size, method_name(method, rows.groups))
    return _in_units(estimate, quantity.ends(rows))


def _in_units(estimate: Estimate, ends: tuple[float, float]) -> Estimate:
    low, high = ends
    value, *interval = (
        low + x * (high - low) for x in (estimate.value, estimate.low, estimate.high)
    )
    return Estimate(value, interval[0], interval[1], estimate.n, estimate.method)
