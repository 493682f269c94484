"""The corrected rate of a design, the decision it supports and what would sharpen it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr

from harness import stats
from harness.calibration.design import Design
from harness.calibration.sample import Sample
from harness.stats import Estimate, NoEstimate
from harness.stats.arrays import Codes, Floats
from harness.stats.confusion import LabelledTable
from harness.stats.effective_size import method_name
from harness.stats.estimate import ALPHA, bounded, critical_z
from harness.stats.rounding import round_up_count
from harness.stats.same_run import Strata, stratify
from harness.stats.transfer import Transfer

Decision = Literal["ship", "hold", "undecided"]

SENSITIVITY_STEP = 0.05
MOST_GROWTH = 100
"""No plan asks for more than this many times the present items."""
MOST_LABELS = 2000
"""Nor for more new labels than this, unless there are that many already."""
FOUR_IN_FIVE = 0.84
"""The normal quantile that makes a plan succeed four times in five."""


@dataclass(frozen=True)
class Sensitivity:
    """The corrected rate with TPR or TNR moved five points. None where it would be impossible."""

    tpr_lower: float | None
    tpr_higher: float | None
    tnr_lower: float | None
    tnr_higher: float | None
    dominant: Literal["tpr", "tnr"]


@dataclass(frozen=True)
class Needed:
    """What would probably settle the bar, if the true rate is the estimated one.

    Both are None when no sample within reach would. With `both`, neither is enough alone.
    """

    labels: int | None
    items: int | None
    both: bool = False


@dataclass(frozen=True)
class Correction:
    design: Design
    counts: Strata | Transfer
    alpha: float

    @classmethod
    def of(cls, design: Design, alpha: float = ALPHA) -> "Correction":
        target = design.target
        labels = design.labels
        if design.unusable:
            raise NoEstimate(design.unusable)
        if design.same_run:
            strata = stratify(
                target.outcomes(target.judge),
                labels.outcomes(labels.human),
                groups=target.groups,
                weights=labels.weights,
                alpha=alpha,
            )
            return cls(design, strata, alpha)
        judge, human, weights, groups = _as_passes(labels)
        table = LabelledTable.of(judge, human, groups=groups, weights=weights)
        judge, _, _, groups = _as_passes(target)
        return cls(design, Transfer.of(judge, table, groups=groups, alpha=alpha), alpha)

    @property
    def estimate(self) -> Estimate:
        target = self.design.target
        labels = self.design.labels
        groups = labels.groups if target.groups is None else target.groups
        method = method_name(self.counts.method, groups)
        return bounded(float(self.counts.rate), self.interval(), len(target.judge), method)

    def interval(
        self, *, items: float = 1.0, labels: float = 1.0, alpha: float | None = None
    ) -> tuple[float, float]:
        """The interval, if there were this many times the items and the labels."""
        low, high = self.counts.scaled(items=items, labels=labels).interval(alpha or self.alpha)
        return float(low), float(high)

    def narrowing(self, *, items: float) -> float:
        """The share of its width that the interval would lose with this many times the items."""
        return max(0.0, 1 - float(np.ptp(self.interval(items=items)) / np.ptp(self.interval())))

    def needed(self, bar: float) -> Needed:
        labels = int(self.design.labels.labelled.sum())
        items = len(self.design.target.judge)
        within_reach = 1 + max(MOST_LABELS / labels, 1)
        most_labels = min(items / labels, within_reach) if self.design.same_run else within_reach
        by_labels = _least(lambda growth: self._settles(bar, 1, growth), most_labels)
        by_items = _least(lambda growth: self._settles(bar, growth, 1), MOST_GROWTH)
        if by_labels or by_items:
            more_labels = _more(labels, by_labels)
            if more_labels and self.design.same_run:
                more_labels = min(more_labels, items - labels)
            return Needed(more_labels, _more(items, by_items))
        by_both = _least(lambda growth: self._settles(bar, growth, growth), within_reach)
        if by_both is None:
            return Needed(None, None)
        # A few more labels usually stand in for most of those items.
        by_labels = 1.2 * by_both
        by_items = _least(lambda growth: self._settles(bar, growth, by_labels), by_both) or by_both
        if self.design.same_run:
            by_items = max(by_items, by_labels * labels / items)
        return Needed(_more(labels, by_labels), _more(items, by_items), both=True)

    def _settles(self, bar: float, items: float, labels: float) -> bool:
        # New rows move the estimate too, so the interval must clear the bar with room to spare.
        room = FOUR_IN_FIVE * math.sqrt(1 - 1 / max(items, labels))
        alpha = 2 * float(ndtr(-critical_z(self.alpha) - room))
        return decide(self.interval(items=items, labels=labels, alpha=alpha), bar) != "undecided"


def decide(interval: tuple[float, float], bar: float) -> Decision:
    low, high = interval
    return "ship" if low >= bar else "hold" if high < bar else "undecided"


def sensitivity(observed: float, tpr: float, tnr: float) -> Sensitivity:
    def moved(tpr_by: float, tnr_by: float) -> float | None:
        new_tpr, new_tnr = np.clip([tpr + tpr_by, tnr + tnr_by], 0, 1).tolist()
        try:
            return stats.rogan_gladen(observed, new_tpr, new_tnr)
        except NoEstimate:
            return None

    step = SENSITIVITY_STEP
    # The formula's slopes in TPR and TNR are as the rate to one minus the rate.
    dominant: Literal["tpr", "tnr"] = "tpr" if observed + tnr - 1 >= tpr - observed else "tnr"
    return Sensitivity(moved(-step, 0), moved(step, 0), moved(0, -step), moved(0, step), dominant)


def bootstrapped(design: Design) -> Estimate:
    """The bootstrap of the labels alone, applied to the rows that have no label."""
    target = design.target
    labels = design.labels
    if design.unusable or target.pairs or not target.has_outcomes:
        raise NoEstimate(design.unusable or "it is defined for passes and fails only")
    if design.same_run and (~labels.labelled & ~np.isnan(target.judge)).any():
        target = target.only(~labels.labelled) if design.sampled == "random" else target
    return stats.bootstrap_rate(
        target.outcomes(target.judge),
        labels.outcomes(labels.judge),
        labels.outcomes(labels.human),
        weights=labels.weights,
    )


def _as_passes(sample: Sample) -> tuple[Floats, Floats, Floats, Codes | None]:
    """Verdicts, labels, weights and groups, with every verdict a pass or a fail.

    A pair becomes two rows of one group, so that a tie is one win and one loss. Pairs that people
    tied say nothing of either error rate.
    """
    judge = sample.outcomes(sample.judge)
    human = sample.outcomes(sample.human)
    if not sample.pairs:
        return judge, human, sample.weights, sample.groups
    groups = np.arange(len(judge)) if sample.groups is None else sample.groups
    return (
        np.concatenate([np.floor(judge), np.ceil(judge)]),
        np.tile(np.where(human == 0.5, np.nan, human), 2),
        np.tile(sample.weights, 2),
        np.tile(groups, 2),
    )


def _least(enough: Callable[[float], bool], most: float) -> float | None:
    """The smallest growth, up to `most`, that is enough."""
    if most <= 1 or not enough(most):
        return None
    low = 1.0
    high = most
    while high / low > 1.02:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def _more(present: int, growth: float | None) -> int | None:
    return None if growth is None else round_up_count(present * (growth - 1))
