"""The corrected rate that some evidence gives, and what would move it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness import stats
from harness.calibration.evidence import Evidence
from harness.calibration.sample import Sample
from harness.stats import Estimate, NoEstimate
from harness.stats.arrays import Codes, Floats
from harness.stats.confusion import LabelledTable
from harness.stats.effective_size import method_name
from harness.stats.estimate import bounded
from harness.stats.same_run import Strata
from harness.stats.transfer import Transfer
from harness.verdicts.counted_sample import Interval

SENSITIVITY_STEP = 0.05


@dataclass(frozen=True)
class Sensitivity:
    """The corrected rate with TPR or TNR moved five points. None where it would be impossible."""

    tpr_lower: float | None
    tpr_higher: float | None
    tnr_lower: float | None
    tnr_higher: float | None
    dominant: Literal["tpr", "tnr"]


@dataclass(frozen=True)
class Correction:
    evidence: Evidence
    counts: Strata | Transfer

    @classmethod
    def of(cls, evidence: Evidence) -> "Correction":
        """Raises NoEstimate, with the reason, when the evidence gives no rate."""
        target = evidence.target
        labels = evidence.labels
        if evidence.sample:
            strata = evidence.sample.strata_of()
            if not strata.labels.any():
                raise NoEstimate("no drawn item has a label")
            return cls(evidence, strata)
        if not labels.compared.any():
            raise NoEstimate(why_nothing_compares(labels))
        if evidence.unusable or not evidence.is_transferred:
            raise NoEstimate(evidence.unusable or "no label is part of a random sample")
        judge, human, weights, groups = _as_passes(labels)
        table = LabelledTable.of(judge, human, groups=groups, weights=weights)
        judge, _, _, groups = _as_passes(target)
        return cls(evidence, Transfer.of(judge, table, groups=groups))

    @property
    def estimate(self) -> Estimate:
        target = self.evidence.target
        groups = self.evidence.labels.groups if target.groups is None else target.groups
        method = method_name(self.counts.method, groups)
        return bounded(float(self.counts.rate), self.interval(), len(target.judge), method)

    def interval(self, *, items: float = 1.0) -> Interval:
        """The 95% interval, if there were this many times the items."""
        low, high = self.counts.scaled(items=items).interval()
        if sample := self.evidence.sample:
            return sample.widened((low, high))
        # As in a gate, any verdict is allowed for on the items in the judge's prompt.
        try:
            others = [Correction.of(each).counts for each in self.evidence.with_seen_at_extremes()]
        except NoEstimate:
            return 0.0, 1.0
        ends = [low, high, *(end for each in others for end in each.scaled(items=items).interval())]
        return float(min(ends)), float(max(ends))

    def narrowing(self, *, items: float) -> float:
        """The share of its width that the interval would lose with this many times the items."""
        return max(0.0, 1 - float(np.ptp(self.interval(items=items)) / np.ptp(self.interval())))


def why_nothing_compares(labels: Sample) -> str:
    if labels.labelled.any():
        return "no labelled item has a verdict"
    if labels.has_label.any():
        return "no label is part of a random sample"
    return "no item has a human label"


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


def bootstrapped(evidence: Evidence) -> Estimate:
    """The bootstrap of the labels alone, applied to the rows that have no label."""
    target = evidence.target
    labels = evidence.labels
    if evidence.unusable or target.pairs or not target.has_outcomes:
        raise NoEstimate(evidence.unusable or "it is defined for passes and fails only")
    is_random = evidence.basis == "own" and evidence.sampled == "random"
    if is_random and (~target.labelled & ~np.isnan(target.judge)).any():
        target = target.only(~target.labelled)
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
