"""The corrected rate when the labels come from the run itself: post-stratify by verdict."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv

from harness.stats.arrays import Column, Floats, as_groups, as_outcomes, as_weights
from harness.stats.effective_size import design_effect, method_name, outcome_size
from harness.stats.estimate import ALPHA, Estimate, NoEstimate, bounded, critical_z

NO_VERDICT = 3
"""The strata are a fail (or b wins), a tie, a pass (or a wins), and this one."""


@dataclass(frozen=True)
class Strata:
    """Counts by verdict. The last axis runs over the strata, and any others over samples."""

    items: Floats
    labels: Floats
    """The effective number of labels."""
    rates: Floats
    """The share of the labels that people passed. Without labels it is only a placeholder."""

    @property
    def shares(self) -> Floats:
        return np.asarray(self.items / self.items.sum(-1, keepdims=True))

    @property
    def rate(self) -> Floats:
        return np.asarray((self.shares * self.rates).sum(-1))

    @property
    def method(self) -> str:
        return "Rogan-Gladen, post-stratified by verdict"

    def scaled(self, *, items: float = 1.0, labels: float = 1.0) -> "Strata":
        """The same rates from a sample of another size."""
        return replace(self, items=self.items * items, labels=self.labels * labels)

    def interval(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        """Join each stratum's Jeffreys interval with the noise in the strata's sizes."""
        shares = self.shares
        rates = self.rates
        rate = self.rate
        passes = self.labels * rates
        fails = self.labels * (1 - rates)
        down = np.where(passes > 0, rates - betaincinv(passes + 0.5, fails + 0.5, alpha / 2), 0)
        up = np.where(fails > 0, betaincinv(passes + 0.5, fails + 0.5, 1 - alpha / 2) - rates, 0)
        mix = (shares * np.square(rates - rate[..., None])).sum(-1) / self.items.sum(-1)
        mix = mix * critical_z(alpha) ** 2
        # What is unknown is no random error that might cancel, so it is added in full.
        unknown = shares * (self.labels == 0)
        below = np.sqrt(np.square(shares * down).sum(-1) + mix) + (unknown * rates).sum(-1)
        above = np.sqrt(np.square(shares * up).sum(-1) + mix) + (unknown * (1 - rates)).sum(-1)
        return np.maximum(rate - below, 0), np.minimum(rate + above, 1)

    def variances(self) -> dict[str, float]:
        """What each part of one sample adds to the rate's variance."""
        smoothed = (self.rates * self.labels + 0.5) / (self.labels + 1)
        within = np.square(self.shares) * smoothed * (1 - smoothed) / (self.labels + 1)
        within = np.where(self.labels > 0, within, np.square(self.shares / 2 / critical_z()))
        mix = self.shares @ np.square(self.rates - self.rate) / self.items.sum()
        names = ("judge_fails", "judge_ties", "judge_passes", "no_verdict", "items")
        return dict(zip(names, map(float, [*within, mix]), strict=True))


def stratify(
    judge: Column,
    human: Column,
    *,
    groups: Column | None = None,
    weights: Column | None = None,
    alpha: float = ALPHA,
) -> Strata:
    """Count the items and labels of each verdict, at their effective sizes."""
    verdicts = as_outcomes(judge, "judge", ties=True)
    labels = as_outcomes(human, "human", len(verdicts), ties=True)
    weight = as_weights(weights, labels)
    labelled = weight > 0
    if not labelled.any():
        raise NoEstimate("no item has a human label")
    stratum = np.where(np.isnan(verdicts), NO_VERDICT, 2 * verdicts).astype(np.intp)
    items = np.bincount(stratum, minlength=NO_VERDICT + 1).astype(float)
    sizes = np.zeros_like(items)
    rates = np.full_like(items, 0.5)
    influence = np.zeros(len(verdicts))
    for index in np.unique(stratum[labelled]):
        rows = np.flatnonzero(labelled & (stratum == index))
        rates[index] = np.average(labels[rows], weights=weight[rows])
        sizes[index] = outcome_size(labels[rows], weight[rows])
        stands_for = items[index] * weight[rows] / weight[rows].sum()
        influence[rows] = stands_for * (labels[rows] - rates[index])
    if not sizes[NO_VERDICT]:
        rates[NO_VERDICT] = np.average(rates[:NO_VERDICT], weights=items[:NO_VERDICT])
    strata = Strata(items, sizes, rates)
    influence += rates[stratum] - strata.rate
    effect = design_effect(influence, as_groups(groups, len(verdicts)), alpha, counted=labelled)
    return strata.scaled(items=1 / effect, labels=1 / effect)


def corrected_rate(
    judge: Column,
    human: Column,
    *,
    groups: Column | None = None,
    weights: Column | None = None,
    alpha: float = ALPHA,
) -> Estimate:
    """The rate at which people would pass these items, from labels on some of them.

    The labels must be drawn at random, overall or within each verdict. The value equals Rogan-
    Gladen with the labels weighted by verdict.

    Args:
        judge: Each item's verdict: 1 or 0, or for pairs 1, 0.5 and 0 for a win, a tie and a loss.
            NaN is an item with no verdict, which widens the interval.
        human: Each item's label, in the same form. NaN is an unlabelled item.
        groups: Each row's group. Rows of one group may be alike, which widens the interval.
        weights: The labels' inverse inclusion probabilities. They matter only where they vary
            within a verdict, and a NaN weight leaves its label out.
        alpha: The chance that the interval misses: 0.05 gives a 95% interval.
    """
    strata = stratify(judge, human, groups=groups, weights=weights, alpha=alpha)
    low, high = strata.interval(alpha)
    method = method_name(strata.method, groups)
    return bounded(float(strata.rate), (float(low), float(high)), len(judge), method)
