"""The corrected rate when the labels come from the run itself: post-stratify by verdict."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import betaincinv

from harness.stats.arrays import Codes, Column, Floats, Mask, as_groups, as_outcomes, as_weights
from harness.stats.copies import DistinctItems, draw_weights, horvitz_thompson
from harness.stats.effective_size import design_effect, method_name, outcome_size
from harness.stats.estimate import ALPHA, Estimate, NoEstimate, bounded, critical_z

__all__ = ["NO_VERDICT", "Strata", "corrected_rate", "count_strata", "draw_weights", "stratify"]

NO_VERDICT = 3
"""The strata of `stratify` are a fail (or b wins), a tie, a pass (or a wins), and this one."""


@dataclass(frozen=True)
class Strata:
    """Counts by stratum. The last axis runs over the strata, and any others over samples."""

    items: Floats
    labels: Floats
    """The effective number of known labels."""
    rates: Floats
    """The mean of the known labels. Without any it is only a placeholder."""
    unknown: Floats = field(default_factory=lambda: np.zeros(1))
    """The share of the drawn items whose label is not known."""
    offset: Floats = field(default_factory=lambda: np.zeros(1))
    """What is added to `rate`, where some unknown labels have a best guess. No interval uses it."""

    def __post_init__(self) -> None:
        # Stored counts come back as lists.
        for name, values in list(vars(self).items()):
            object.__setattr__(self, name, np.asarray(values, dtype=float))
        # Rounding can lift a mean of passes past 1, and the gate would then have no high end.
        object.__setattr__(self, "rates", self.rates.clip(0, 1))
        object.__setattr__(self, "unknown", self.unknown + np.zeros_like(self.rates))
        object.__setattr__(self, "offset", self.offset + np.zeros_like(self.rates[..., :1]))

    @property
    def shares(self) -> Floats:
        return np.asarray(self.items / self.items.sum(-1, keepdims=True))

    @property
    def rate(self) -> Floats:
        return np.asarray((self.shares * self.rates).sum(-1) + self.offset.sum(-1))

    def with_rate_of(self, guessed: "Strata") -> "Strata":
        return replace(self, offset=self.offset + (guessed.rate - self.rate)[..., None])

    @property
    def method(self) -> str:
        return "Rogan-Gladen, post-stratified by verdict"

    def scaled(self, *, items: float = 1.0, labels: float = 1.0) -> "Strata":
        """The same rates from a sample of another size."""
        return replace(self, items=self.items * items, labels=self.labels * labels)

    def mirrored(self) -> "Strata":
        """The share that fails, whose low end is one minus the pass rate's high end."""
        return replace(self, rates=1 - self.rates, offset=-self.offset)

    def at_worst(self) -> "Strata":
        """The same sample if every unknown label were a fail."""
        known = np.where(self.labels > 0, 1 - self.unknown, 1)
        return Strata(self.items, self.labels / known, self.rates * known)

    def interval(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        """Join each stratum's Jeffreys interval with the noise in the strata's sizes.

        Unknown labels, and whole strata without a label, fail at the low end and pass at the high.
        """
        return self.at_worst()._low_end(alpha), 1 - self.mirrored().at_worst()._low_end(alpha)

    def exact_low(self, chance: float) -> Floats:
        """Clopper and Pearson's low end, for one stratum that is as precise as these together.

        With one stratum it lies above the truth with at most this `chance`, whatever the truth.
        """
        worst = self.at_worst()
        shares = worst.shares * (worst.labels > 0)
        covered = shares.sum(-1)
        shares = shares / np.maximum(covered, 1e-300)[..., None]
        smoothed = (worst.rates * worst.labels + 0.5) / (worst.labels + 1)
        overall = (shares * smoothed).sum(-1)
        within = np.square(shares) * smoothed * (1 - smoothed) / np.maximum(worst.labels, 1e-300)
        between = shares * np.square(smoothed - overall[..., None])
        variance = within.sum(-1) + between.sum(-1) / worst.items.sum(-1)
        trials = overall * (1 - overall) / np.maximum(variance, 1e-300)
        passes = trials * (shares * worst.rates).sum(-1)
        return np.where(passes > 0, covered * betaincinv(passes, trials - passes + 1, chance), 0)

    def variances(self) -> tuple[Floats, float, float]:
        """What each stratum's labels, the number of items and the unknown add to the variance."""
        unknown = self.shares @ np.where(self.labels > 0, self.unknown, 1)
        from_unknown = (unknown / 2 / critical_z()) ** 2
        return self.label_variances(), float(self.size_variance()), float(from_unknown)

    def label_variances(self) -> Floats:
        smoothed = (self.rates * self.labels + 0.5) / (self.labels + 1)
        within = np.square(self.shares) * smoothed * (1 - smoothed) / (self.labels + 1)
        return np.where(self.labels > 0, within, 0)

    def size_variance(self) -> Floats:
        """Another set from the same source would have strata of other sizes."""
        between = (self.shares * np.square(self.rates - self.rate[..., None])).sum(-1)
        return np.asarray(between / self.items.sum(-1))

    def _low_end(self, alpha: float) -> Floats:
        passes = self.labels * self.rates
        fails = self.labels - passes
        jeffreys = betaincinv(passes + 0.5, fails + 0.5, alpha / 2)
        down = self.shares * np.where(passes > 0, self.rates - jeffreys, 0)
        margin = np.sqrt(np.square(down).sum(-1) + self.size_variance() * critical_z(alpha) ** 2)
        # What is unknown is no random error that might cancel, so it is taken off in full.
        known = (self.shares * self.rates * (self.labels > 0)).sum(-1)
        return np.asarray(np.maximum(known - margin, 0))


def count_strata(
    stratum: Codes,
    human: Floats,
    drawn: Mask,
    *,
    sizes: Floats | None = None,
    copies: Codes | None = None,
    groups: Codes | None = None,
    weights: Floats | None = None,
    no_verdict: int | None = None,
    unseen_group: bool = True,
    alpha: float = ALPHA,
) -> Strata:
    """Count the items and labels of each stratum, at their effective sizes.

    Args:
        stratum: Each row's stratum, from 0, or -1 for a row that is in none.
        human: Each row's label: 1, 0, 0.5 for a tie or a split, or NaN if it is not known.
        drawn: The rows in the sample. An item is drawn, or labelled, if any of its rows is.
        sizes: The number of rows in each stratum, if that is not the number given here.
        copies: One code for each set of identical rows, which are one item.
        groups: Each row's group. Rows of one group may be alike, and so count for less.
        weights: The rows' inverse inclusion probabilities, if they vary within a stratum. A NaN
            weight leaves its row out of the sample.
        no_verdict: The stratum of the items without a verdict. While it has no label, its
            placeholder is the rate of the other strata, where any other's is a half.
        unseen_group: Allow for a kind of group that the sample has missed, as a gate must.
        alpha: The error rate at which to allow for having few groups.
    """
    items = DistinctItems.of(stratum, copies)
    sizes = items.stratum_sizes(sizes)
    row_weights = as_weights(weights, np.where(drawn, 0, np.nan))
    given = items.mean(row_weights, row_weights > 0)
    outcomes = items.mean(human, ~np.isnan(human))
    sampled = (given > 0) & (sizes[items.stratum] > 0)
    labelled = sampled & ~np.isnan(outcomes)

    labels = np.zeros(len(sizes))
    rates = np.full(len(sizes), 0.5)
    unknown = np.zeros(len(sizes))
    influence = np.zeros(len(outcomes))
    for index in np.unique(items.stratum[sampled]):
        sample = np.flatnonzero(sampled & (items.stratum == index))
        stands_for = horvitz_thompson(items.copies[sample], sizes[index])
        weight = stands_for * given[sample]
        # An item's own copies are seen, not guessed, so they add less error than their weight.
        error = weight * np.sqrt(1 - (items.copies[sample] - 1) / stands_for)
        known = labelled[sample]
        unknown[index] = weight[~known].sum() / weight.sum()
        if known.any():
            sample = sample[known]
            weight = weight[known]
            error = error[known] / weight.sum()
            rates[index] = weight @ outcomes[sample] / weight.sum()
            trials = min(1 / (error @ error), len(sample))
            labels[index] = outcome_size(outcomes[sample], weight, trials)
            influence[sample] = sizes[index] * error * (outcomes[sample] - rates[index])
    if no_verdict is not None and not labels[no_verdict] and np.delete(sizes, no_verdict).any():
        others = np.arange(len(sizes)) != no_verdict
        rates[no_verdict] = np.average(rates[others], weights=sizes[others])

    repeats = len(items.rows) - len(outcomes)
    distinct = min(max(sizes.sum() - repeats, len(outcomes)), sizes.sum())
    strata = Strata(sizes * (distinct / sizes.sum()), labels, rates, unknown)
    if groups is None or not labelled.any():
        return strata
    influence += np.sqrt(items.copies) * (rates[items.stratum] - strata.rate)
    contrary = unseen_group * sizes.sum() * (0.5 + abs(float(strata.rate) - 0.5))
    effect = design_effect(
        influence, groups[items.first_row], alpha, counted=labelled, contrary=contrary
    )
    return strata.scaled(items=1 / effect, labels=1 / effect)


def stratify(
    judge: Column,
    human: Column,
    *,
    groups: Column | None = None,
    weights: Column | None = None,
    alpha: float = ALPHA,
) -> Strata:
    """Count the items and labels of each verdict, taking the labelled rows as the sample."""
    verdicts = as_outcomes(judge, "judge", ties=True)
    labels = as_outcomes(human, "human", len(verdicts), ties=True)
    weight = as_weights(weights, labels)
    if not weight.any():
        raise NoEstimate("no item has a human label")
    stratum = np.where(np.isnan(verdicts), NO_VERDICT, 2 * verdicts).astype(np.intp)
    return count_strata(
        stratum,
        labels,
        weight > 0,
        sizes=np.bincount(stratum, minlength=NO_VERDICT + 1).astype(float),
        groups=as_groups(groups, len(verdicts)),
        weights=weight,
        no_verdict=NO_VERDICT,
        unseen_group=False,
        alpha=alpha,
    )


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
