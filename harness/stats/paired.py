"""Two versions measured on the same items: how far apart are they, and could it be chance?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainc, ndtri

from harness.stats.arrays import Column, as_groups, as_outcomes, as_weights, rows_of
from harness.stats.effective_size import mean_design_effect, method_name
from harness.stats.estimate import ALPHA, Estimate, NoEstimate, bounded, critical_z

POWER = 0.8


@dataclass(frozen=True)
class Paired:
    """The new version minus the old one, with a two-sided p-value."""

    difference: Estimate
    p_value: float
    variance: float

    def growth_to_decide(self, alpha: float = ALPHA) -> tuple[float, float]:
        """How many times the sample would give 80% power, and for what true difference.

        That is the difference seen, but at least a third of the margin: no sample can
        tell two equal versions apart, so planning for a difference near zero says nothing.
        """
        error = math.sqrt(self.variance)
        planned = max(abs(self.difference.value), critical_z() * error / 3)
        return float(((critical_z(alpha) + ndtri(POWER)) * error / planned) ** 2), planned


def mcnemar_test(fixed: float, broken: float) -> float:
    """McNemar's mid-p test. The counts may be effective ones, and so fractional."""
    fewer, more = sorted((fixed, broken))
    if fewer == more:
        return 1.0
    at_most = betainc(more, fewer + 1, 0.5)
    below = betainc(more + 1, fewer, 0.5) if fewer else 0.0
    return min(1.0, float(at_most + below))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that 5% bounds the chance of any false finding among them."""
    order = np.argsort(p_values)
    stepped = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.minimum(np.maximum.accumulate(stepped), 1)
    return [float(p_value) for p_value in adjusted[np.argsort(order)]]


def paired_difference(
    old: Column, new: Column, *, groups: Column | None = None, weights: Column | None = None
) -> Paired:
    """The change in a rate, with the mid-p McNemar test and the Bonett-Price interval.

    Outcomes are 1, 0 or, for a tie, 0.5. A row with NaN on either side or as its weight is left
    out. Weights, ties and groups turn the counts into effective counts.
    """
    before = as_outcomes(old, "old", ties=True)
    after = as_outcomes(new, "new", len(before), ties=True)
    weight = as_weights(weights, before, after)
    used = weight > 0
    if not used.any():
        raise NoEstimate("no item has a verdict from both versions")
    codes = rows_of(as_groups(groups, len(before)), used)
    change = (after - before)[used]
    weight = weight[used]
    moved = weight * change
    # Two imagined changes among the heaviest rows: seeing none there does not mean there are none.
    heaviest = weight.max()
    unit = (np.square(moved).sum() + 2 * heaviest**2) / (np.abs(moved).sum() + 2 * heaviest)
    unit *= mean_design_effect(change, weight, codes)
    fixed = moved[moved > 0].sum() / unit
    broken = -moved[moved < 0].sum() / unit
    size = weight.sum() / unit + 2
    centre = (fixed - broken) / size
    variance = float(((fixed + broken + 2) / size - centre**2) / size)
    margin = critical_z() * math.sqrt(variance)
    method = method_name("Bonett-Price, weighted" if np.ptp(weight) else "Bonett-Price", codes)
    interval = (centre - margin, centre + margin)
    difference = bounded(moved.sum() / weight.sum(), interval, len(change), method, (-1, 1))
    return Paired(difference, mcnemar_test(fixed, broken), variance)


def transferred_difference(observed: Paired, tpr: Estimate, tnr: Estimate) -> Paired:
    """The change that people would see, if the judge has this TPR and TNR on both versions.

    By Rogan-Gladen it is the observed change over TPR + TNR - 1; the interval is Fieller's.
    The p-value stays, since one change is zero exactly when the other is.
    """
    skill = tpr.value + tnr.value - 1
    skill_margin = math.hypot(tpr.value - tpr.low, tnr.value - tnr.low)
    if skill <= skill_margin:
        raise NoEstimate("the judge has not been shown to beat a coin flip")
    seen = observed.difference
    centre = (seen.low + seen.high) / 2
    margin = (seen.high - seen.low) / 2
    spread = skill**2 - skill_margin**2
    root = math.sqrt((centre * skill_margin) ** 2 + margin**2 * spread)
    interval = ((centre * skill - root) / spread, (centre * skill + root) / spread)
    method = f"{seen.method}, over TPR + TNR - 1"
    difference = bounded(seen.value / skill, interval, seen.n, method, (-1, 1))
    return replace(observed, difference=difference, variance=observed.variance / skill**2)
