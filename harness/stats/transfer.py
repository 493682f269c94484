"""The corrected rate when TPR and TNR come from another set of items."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from harness.stats.arrays import Column, Floats, Mask, as_groups, as_outcomes, rows_of
from harness.stats.confusion import LabelledTable, recall_of
from harness.stats.effective_size import mean_design_effect, method_name
from harness.stats.estimate import (
    ALPHA,
    DRAWS,
    Estimate,
    NoEstimate,
    bounded,
    central_range,
    critical_z,
)

Numbers = Floats | float

SHIFT = 0.75
"""How far the log-odds of TPR and of TNR may move on new answers, as a standard deviation."""


def rogan_gladen(observed: float, tpr: float, tnr: float) -> float:
    """The true pass rate behind an observed one: (observed + TNR - 1) / (TPR + TNR - 1).

    Raises NoEstimate when TPR + TNR is not above 1, or when the result is not from 0 to 1.

    Args:
        observed: The share of items that the judge passes.
        tpr: The share of good answers that it passes.
        tnr: The share of bad answers that it fails.
    """
    for name, rate in {"observed": observed, "tpr": tpr, "tnr": tnr}.items():
        if not 0 <= rate <= 1:
            raise ValueError(f"{name} must be a rate from 0 to 1, not {rate}")
    if tpr + tnr <= 1 + 1e-12:
        raise NoEstimate(_no_better_than_chance(tpr, tnr))
    rate = float(_unmix(observed, tpr, tnr))
    if not -1e-9 <= rate <= 1 + 1e-9:
        raise NoEstimate(f"the formula gives {rate:.2f}: {_does_not_fit(observed, tpr, tnr)}")
    return min(max(rate, 0.0), 1.0)


@dataclass(frozen=True)
class LangReiczigel:
    """Three rates and the effective counts behind them. Arrays give one result a sample."""

    observed: Numbers
    items: Numbers
    tpr: Numbers
    human_passes: Numbers
    tnr: Numbers
    human_fails: Numbers

    def interval(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        """The interval of Lang and Reiczigel (2014), not yet clipped to [0, 1]."""
        z = critical_z(alpha)
        observed, observed_variance = _adjusted(self.observed, self.items, z**2 / 2)
        tpr, tpr_variance = _adjusted(self.tpr, self.human_passes, 1)
        tnr, tnr_variance = _adjusted(self.tnr, self.human_fails, 1)
        rate = _unmix(observed, tpr, tnr)
        centre = rate + 2 * z**2 * (rate * tpr_variance - (1 - rate) * tnr_variance)
        variance = observed_variance + rate**2 * tpr_variance + (1 - rate) ** 2 * tnr_variance
        margin = z * np.sqrt(variance) / (tpr + tnr - 1)
        return np.asarray(centre - margin), np.asarray(centre + margin)

    def beats_chance(self) -> Mask:
        tpr, tpr_variance = _adjusted(self.tpr, self.human_passes, 1)
        tnr, tnr_variance = _adjusted(self.tnr, self.human_fails, 1)
        return np.asarray(tpr + tnr - 1 > critical_z() * np.sqrt(tpr_variance + tnr_variance))


@dataclass(frozen=True)
class Transfer:
    """A judge's pass rate on some items, and its labelled table on others."""

    rates: LangReiczigel
    weighted: LabelledTable | None
    """Set when the labels have unequal weights, which Lang-Reiczigel does not allow for."""
    no_verdict: float
    """The share of the items that have no verdict."""

    @classmethod
    def of(
        cls,
        judge: Column,
        table: LabelledTable,
        *,
        groups: Column | None = None,
        alpha: float = ALPHA,
    ) -> "Transfer":
        verdicts = as_outcomes(judge, "judge", ties=False)
        graded = ~np.isnan(verdicts)
        if not graded.any():
            raise NoEstimate("no item has a verdict")
        codes = rows_of(as_groups(groups, len(verdicts)), graded)
        verdicts = verdicts[graded]
        effects = [table.class_effect(label, alpha) for label in (0, 1)]
        rates = LangReiczigel(
            observed=float(verdicts.mean()),
            items=len(verdicts)
            / mean_design_effect(verdicts, np.ones_like(verdicts), codes, alpha),
            tpr=float(recall_of(table.shares, 1)),
            human_passes=table.human.sum() / effects[1],
            tnr=float(recall_of(table.shares, 0)),
            human_fails=(1 - table.human).sum() / effects[0],
        )
        weighted = table.scaled(1 / max(effects)) if np.ptp(table.weights) > 0 else None
        transfer = cls(rates, weighted, float(1 - graded.mean()))
        transfer._check()
        return transfer

    @property
    def rate(self) -> float:
        """Rogan-Gladen, which chance can carry a little outside [0, 1]."""
        return float(_unmix(self.rates.observed, self.rates.tpr, self.rates.tnr))

    def scaled(self, *, items: float = 1.0, labels: float = 1.0) -> "Transfer":
        """The same rates from a sample of another size."""
        rates = replace(
            self.rates,
            items=self.rates.items * items,
            human_passes=self.rates.human_passes * labels,
            human_fails=self.rates.human_fails * labels,
        )
        return replace(self, rates=rates, weighted=self.weighted and self.weighted.scaled(labels))

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        """Items with no verdict count as fails at the low end and as passes at the high end."""
        return self._of_all_items(*self._graded_interval(alpha))

    def shifted_interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        """The interval for a gate, which allows for TPR and TNR being different on these items."""
        observed, *recalls = self._plausible_rates()
        shifts = np.random.default_rng(2).normal(0, SHIFT, (2, DRAWS))
        tpr, tnr = expit(logit(recalls) + shifts)
        rates = (observed + tnr - 1) / np.maximum(tpr + tnr - 1, 1e-9)
        # A judge that is no better than chance says nothing of the rate.
        low = central_range(np.where(tpr + tnr > 1, rates, 0), alpha)[0]
        high = central_range(np.where(tpr + tnr > 1, rates, 1), alpha)[1]
        plain_low, plain_high = self._graded_interval(alpha)
        return self._of_all_items(min(low, plain_low), max(high, plain_high))

    def variances(self) -> dict[str, float]:
        """What each part of the sample adds to the rate's variance."""
        rates = self.rates
        rate = min(max(self.rate, 0), 1)
        if self.weighted is None:
            tpr = _adjusted(rates.tpr, rates.human_passes, 1)[1]
            tnr = _adjusted(rates.tnr, rates.human_fails, 1)[1]
        else:
            tnr, tpr = (float(recall_of(self.weighted.draws(), label).var()) for label in (0, 1))
        gain = ((1 - self.no_verdict) / (rates.tpr + rates.tnr - 1)) ** 2
        return {
            "tpr": float(gain * rate**2 * tpr),
            "tnr": float(gain * (1 - rate) ** 2 * tnr),
            "items": float(gain * _adjusted(rates.observed, rates.items, 2)[1]),
            "no_verdict": (self.no_verdict / 2 / critical_z()) ** 2,
        }

    @property
    def method(self) -> str:
        return f"Rogan-Gladen, {'weighted Dirichlet' if self.weighted else 'Lang-Reiczigel'}"

    def _graded_interval(self, alpha: float) -> tuple[float, float]:
        if self.weighted is None:
            low, high = self.rates.interval(alpha)
            return float(low), float(high)
        observed, tpr, tnr = self._plausible_rates()
        return central_range((observed + tnr - 1) / np.maximum(tpr + tnr - 1, 1e-9), alpha)

    def _of_all_items(self, low: float, high: float) -> tuple[float, float]:
        low, high = np.clip([low, high], 0, 1) * (1 - self.no_verdict)
        return float(low), float(high + self.no_verdict)

    def _plausible_rates(self) -> tuple[Floats, Floats, Floats]:
        """Seeded draws of the observed rate, TPR and TNR that could lie behind the counts."""
        random = np.random.default_rng(1)

        def jeffreys(rate: Numbers, size: Numbers) -> Floats:
            return random.beta(rate * size + 0.5, size - rate * size + 0.5, DRAWS)

        rates = self.rates
        observed = jeffreys(rates.observed, rates.items)
        if self.weighted is None:
            tpr = jeffreys(rates.tpr, rates.human_passes)
            return observed, tpr, jeffreys(rates.tnr, rates.human_fails)
        tables = self.weighted.draws()
        return observed, recall_of(tables, 1), recall_of(tables, 0)

    def _check(self) -> None:
        observed, tpr, tnr = map(float, (self.rates.observed, self.rates.tpr, self.rates.tnr))
        if self.weighted is None:
            beats_chance = bool(self.rates.beats_chance())
        else:
            tables = self.weighted.draws()
            beats_chance = central_range(recall_of(tables, 1) + recall_of(tables, 0), ALPHA)[0] > 1
        if not beats_chance or tpr + tnr <= 1:
            raise NoEstimate(_no_better_than_chance(tpr, tnr))
        low, high = self._graded_interval(ALPHA)
        if low >= 1 or high <= 0:
            raise NoEstimate(_does_not_fit(observed, tpr, tnr))


def transferred_rate(
    judge: Column,
    calibration_judge: Column,
    calibration_human: Column,
    *,
    groups: Column | None = None,
    calibration_groups: Column | None = None,
    weights: Column | None = None,
    alpha: float = ALPHA,
) -> Estimate:
    """The rate at which people would pass the items of `judge`, if TPR and TNR carry over.

    Items with no verdict widen the interval. Raises NoEstimate when a class is missing, when the
    judge is not clearly better than chance, or when the observed rate is clearly one that this TPR
    and TNR cannot give.

    Args:
        judge: The verdicts to correct, 1 or 0. NaN is an item with no verdict.
        calibration_judge: The same judge's verdicts on the calibration set.
        calibration_human: The human labels of the calibration set, row for row.
        groups: The group of each row of `judge`. Rows of one group may be alike, which widens the
            interval.
        calibration_groups: The group of each row of the calibration set.
        weights: How many items each label stands for. A calibration set drawn by verdict needs
            them, and one drawn at random or by human label does not.
        alpha: The chance that the interval misses: 0.05 gives a 95% interval.
    """
    table = LabelledTable.of(
        calibration_judge, calibration_human, groups=calibration_groups, weights=weights
    )
    transfer = Transfer.of(judge, table, groups=groups, alpha=alpha)
    method = method_name(transfer.method, calibration_groups if groups is None else groups)
    return bounded(transfer.rate, transfer.interval(alpha), len(judge), method)


def bootstrap_rate(
    judge: Column,
    calibration_judge: Column,
    calibration_human: Column,
    *,
    weights: Column | None = None,
    resamples: int = 1000,
    seed: int = 0,
    alpha: float = ALPHA,
) -> Estimate:
    """Rogan-Gladen with a percentile bootstrap of the labels, to reproduce figures made that way.

    It ignores the noise in the observed rate and collapses when the judge made no labelled mistake,
    so it covers far less than 95%. Decide nothing with it.

    Args:
        judge: The verdicts to correct, 1 or 0. NaN is an item with no verdict.
        calibration_judge: The same judge's verdicts on the calibration set.
        calibration_human: The human labels of the calibration set, row for row.
        weights: How many items each label stands for. A calibration set drawn by verdict needs
            them, and one drawn at random or by human label does not.
        resamples: How many times the labels are drawn again.
        seed: Fixes those draws, so that the result repeats.
        alpha: The chance that the interval misses: 0.05 gives a 95% interval.
    """
    table = LabelledTable.of(calibration_judge, calibration_human, weights=weights)
    transfer = Transfer.of(judge, table)
    counts = table.cells.sum(axis=0).ravel()
    size = len(table.human)
    drawn = np.random.default_rng(seed).multinomial(size, counts / size, resamples)
    tables = drawn.reshape(-1, 2, 2) * table.shares / np.maximum(counts, 0.5).reshape(2, 2)
    tables = tables[(tables.sum(1) > 0).all(1)]
    tpr = recall_of(tables, 1)
    tnr = recall_of(tables, 0)
    usable = tpr + tnr > 1
    rates = np.asarray(_unmix(transfer.rates.observed, tpr[usable], tnr[usable]))
    method = "Rogan-Gladen, bootstrap of the labels"
    return bounded(transfer.rate, central_range(rates, alpha), len(judge), method)


def _unmix(observed: Numbers, tpr: Numbers, tnr: Numbers) -> Numbers:
    return (observed + tnr - 1) / (tpr + tnr - 1)


def _adjusted(rate: Numbers, size: Numbers, added: float) -> tuple[Numbers, Numbers]:
    """A rate and its variance, after adding as many imagined passes as fails."""
    adjusted = (rate * size + added) / (size + 2 * added)
    return adjusted, adjusted * (1 - adjusted) / (size + 2 * added)


def _no_better_than_chance(tpr: float, tnr: float) -> str:
    return (
        f"TPR + TNR is {tpr + tnr:.2f}, which is not clearly above 1, so the judge has not been "
        "shown to beat a coin flip"
    )


def _does_not_fit(observed: float, tpr: float, tnr: float) -> str:
    return (
        f"a judge with TPR {tpr:.2f} and TNR {tnr:.2f} passes {1 - tnr:.0%} to {tpr:.0%} of any "
        f"set, so an observed {observed:.0%} is impossible and the calibration does not fit"
    )
