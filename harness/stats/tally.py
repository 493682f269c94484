"""A mean with each row's part in its error, so that means of the same items can be compared."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.averages import wilson
from harness.stats.effective_size import design_effect, method_name
from harness.stats.estimate import ALPHA, Estimate, NoEstimate, bounded
from harness.stats.paired import Paired

MOST_BANDS = 5
LABELS_IN_A_BAND = 10
SURPRISE_IN_SCORES = 0.5
"""The share of a scale by which an unseen score is imagined to be off. A verdict is wholly off."""


@dataclass(frozen=True)
class Tally:
    """Every value is from 0 to 1: a verdict, or a score as a share of its scale."""

    values: Floats
    """One for each row. Their mean is the estimate, and their spread gives its error."""
    unseen: float
    """The variance of what the rows cannot show: rare mistakes, and rows of unknown value."""
    labels: int = 0

    @classmethod
    def observed(
        cls, judge: Floats, *, scores: bool = False, copies: Codes | None = None
    ) -> "Tally":
        """The judge's own mean. A row without a verdict could have any value."""
        missing = np.isnan(judge)
        if missing.all():
            raise NoEstimate("no item has a verdict")
        values = np.where(missing, np.nanmean(judge), judge)
        items = count_items(np.ones(len(judge), dtype=bool), copies)
        return cls(values, (_surprise(scores) / items) ** 2 + _unknown(missing.mean()))

    @classmethod
    def corrected(
        cls,
        judge: Floats,
        human: Floats,
        weights: Floats,
        *,
        scores: bool = False,
        skipped: float = 0.0,
        copies: Codes | None = None,
    ) -> "Tally":
        """The mean that people would give, post-stratified by the judge's verdict or score.

        Args:
            judge: Each row's verdict, or NaN.
            human: Each row's label, or NaN.
            weights: What each label stands for. NaN leaves it out.
            scores: The values are scores, which are stratified in bands.
            skipped: The share of the drawn items whose label is not known.
            copies: One code for each set of identical rows, which are one item with one label.
        """
        labelled = ~np.isnan(human) & (weights > 0)
        if not labelled.any():
            raise NoEstimate("no item has a human label")
        strata = _bands(judge, labelled) if scores else np.nan_to_num(judge, nan=-1)
        values = np.full(len(judge), 0.5)
        unknown = skipped
        mistakes = 1.0
        for level in np.unique(strata):
            stratum = strata == level
            rows = stratum & labelled
            if not rows.any():
                values[stratum] = np.nan_to_num(judge[stratum], nan=0.5)
                unknown += stratum.mean()
                continue
            rate = np.average(human[rows], weights=weights[rows])
            stands_for = stratum.sum() * weights[rows] / weights[rows].sum()
            values[stratum] = rate
            values[rows] += stands_for * (human[rows] - rate)
            # One imagined mistake: a few labels that show none do not mean that there are none.
            mistakes += stands_for.max() * (stands_for.max() - 1)
        items = count_items(np.ones(len(judge), dtype=bool), copies)
        unseen = mistakes * (_surprise(scores) / items) ** 2 + _unknown(unknown)
        return cls(values, float(unseen), count_items(labelled, copies))

    @property
    def value(self) -> float:
        return float(self.values.mean())

    @property
    def influence(self) -> Floats:
        """How far each row moves the mean."""
        return (self.values - self.value) / len(self.values)

    @property
    def freedom(self) -> int:
        return max((self.labels or len(self.values)) - 1, 1)

    def variance(self, groups: Codes | None = None) -> float:
        return _spread(self.influence, groups) + self.unseen

    def estimate(self, groups: Codes | None = None) -> Estimate:
        method = method_name("Wilson" + ", post-stratified" * bool(self.labels), groups)
        return share_estimate(self.value, self.variance(groups), len(self.values), method)


def count_items(rows: Mask, copies: Codes | None) -> int:
    """How many items these rows are, counting copies once."""
    return int(rows.sum()) if copies is None else len(np.unique(copies[rows]))


def share_estimate(value: float, variance: float, n: int, method: str) -> Estimate:
    """Wilson's interval for a value from 0 to 1, at the sample size that its variance implies."""
    edge = min(math.sqrt(variance), 0.5)
    inside = min(max(value, edge), 1 - edge)
    return bounded(value, wilson(value, inside * (1 - inside) / variance), n, method)


def on_same_items(old: Tally, new: Tally, groups: Codes | None = None) -> Paired:
    """New minus old, where the two have the same rows in the same order."""
    variance = _spread(new.influence - old.influence, groups) + old.unseen + new.unseen
    freedom = min(old.freedom, new.freedom)
    return _tested(old, new, variance, freedom, len(new.values), method_name("paired", groups))


def on_other_items(
    old: Tally, new: Tally, old_groups: Codes | None = None, new_groups: Codes | None = None
) -> Paired:
    """New minus old, where the two are independent samples, by Welch's test."""
    before = old.variance(old_groups)
    after = new.variance(new_groups)
    freedom = (before + after) ** 2 / (before**2 / old.freedom + after**2 / new.freedom)
    method = method_name("unpaired", new_groups if old_groups is None else old_groups)
    return _tested(old, new, before + after, freedom, len(old.values) + len(new.values), method)


def _tested(old: Tally, new: Tally, variance: float, freedom: float, n: int, method: str) -> Paired:
    value = new.value - old.value
    error = math.sqrt(variance)
    margin = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    method = f"Student t, {method}" + ", each side post-stratified" * bool(new.labels)
    difference = bounded(value, (value - margin, value + margin), n, method, (-1, 1))
    return Paired(difference, float(2 * stdtr(freedom, -abs(value) / error)), variance)


def _spread(influence: Floats, groups: Codes | None) -> float:
    return float(np.square(influence).sum() * design_effect(influence, groups))


def _surprise(scores: bool) -> float:
    return SURPRISE_IN_SCORES if scores else 1.0


def _unknown(share: float) -> float:
    """The variance whose margin spans whatever that share of the rows may hold."""
    return float(share / 2) ** 2


def _bands(judge: Floats, labelled: Mask) -> Codes:
    """Bands of the judge's score that each hold some labels, and one for rows without a score."""
    seen = judge[labelled & ~np.isnan(judge)]
    bands = min(MOST_BANDS, len(seen) // LABELS_IN_A_BAND)
    tops = np.quantile(seen, np.arange(1, bands) / bands, method="lower") if bands else seen[:0]
    tops = np.unique(tops[tops < seen.max(initial=0)])
    return np.where(np.isnan(judge), -1, np.searchsorted(tops, judge))
