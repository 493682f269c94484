"""The decision on a bar, and what would settle it if it is open."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from harness.calibration.cascade_leeway import shifted_interval
from harness.calibration.correction import Correction
from harness.calibration.evidence import Evidence
from harness.calibration.table_sample import APART, NO_VERDICT, STRATA, verdict_strata
from harness.stats.arrays import Floats
from harness.stats.estimate import ALPHA, NoEstimate, critical_z
from harness.stats.rounding import round_up_count
from harness.stats.same_run import Strata
from harness.stats.sequential import FOUR_IN_FIVE, MOST_LABELS, labels_to_decide, stratum_priors
from harness.stats.transfer import Transfer
from harness.verdicts.counted_sample import CountedSample, Decision, Interval, decide, with_dropped

MOST_GROWTH = 100
"""No plan asks for more than this many times the present items."""
SEQUENTIAL_ALPHA = 0.005
"""A sample of fixed size at this error rate is about as sharp as one that may stop at any time."""


@dataclass(frozen=True)
class Gate:
    """The interval that the decision rests on. It may be wider than the corrected rate's."""

    low: float
    high: float
    confidence: float
    looks: int

    @classmethod
    def of(cls, sample: CountedSample) -> "Gate":
        return cls(*sample.gate(), 1 - ALPHA / sample.looks, sample.looks)


NO_FIGURE = Gate(0.0, 1.0, 1 - ALPHA, 1)
"""Where nothing is known yet, but labels would decide."""


@dataclass(frozen=True)
class Needed:
    """What would probably settle the bar, if the true rate is the estimated one.

    Both are None when no sample within reach would. With `both`, neither is enough alone.
    """

    labels: int | None
    items: int | None
    both: bool = False


def gate_of(evidence: Evidence, correction: Correction | None) -> Gate | None:
    """None when nothing can decide. A sample decides whatever has become of the judge."""
    if sample := evidence.sample:
        return Gate.of(sample)
    has_drifted = evidence.target.verdicts.validation.status == "drifted"
    if correction and isinstance(correction.counts, Transfer) and not has_drifted:
        cases = [evidence, *evidence.with_seen_at_extremes()]
        lows, highs = zip(*map(_transferred_interval, cases), strict=True)
        interval = min(lows), max(highs)
        return Gate(*with_dropped(interval, evidence.target.verdicts.dropped), 1 - ALPHA, 1)
    # These give no rate, but drawn labels would.
    if evidence.is_sorted or (evidence.basis == "record" and not evidence.may_ship):
        return NO_FIGURE
    return None


def _transferred_interval(evidence: Evidence) -> Interval:
    try:
        counts = Correction.of(evidence).counts
    except NoEstimate:
        return 0.0, 1.0
    assert isinstance(counts, Transfer)
    cascades = (each.verdicts.cascade for each in (evidence.target, evidence.labels))
    return shifted_interval(counts, *cascades)


def decision_on(bar: float, gate: Gate, evidence: Evidence) -> Decision:
    decision = decide((gate.low, gate.high), bar)
    return "undecided" if decision == "ship" and not evidence.may_ship else decision


def needed_for(bar: float, evidence: Evidence, correction: Correction | None) -> Needed:
    """Labels are always those of the set's own sample, which starts from none if it has none."""
    sample = evidence.sample
    if not sample or not sample.is_own:
        return Needed(_first_labels(bar, evidence, correction), None)
    if sample.priors is None:
        return _by_growth(sample, bar, ALPHA / sample.looks)
    if labels := sample.labels_to_decide(bar, sample.priors):
        return Needed(labels, None)
    larger = _by_growth(sample, bar, SEQUENTIAL_ALPHA)
    return larger if larger.both or not larger.labels else Needed(None, larger.items)


def _first_labels(bar: float, evidence: Evidence, correction: Correction | None) -> int | None:
    target = evidence.target
    sizes = np.bincount(verdict_strata(target), minlength=APART + 1).astype(float)
    error_rates = None
    if correction and isinstance(correction.counts, Transfer):
        error_rates = float(correction.counts.rates.tpr), float(correction.counts.rates.tnr)
    priors = stratum_priors(STRATA[target.verdicts.kind], observed_share(sizes), error_rates)
    unlabelled = Strata(sizes, np.zeros_like(sizes), np.full_like(sizes, 0.5))
    return labels_to_decide(
        unlabelled, priors, bar, target.distinct(np.ones(len(target.judge), bool))
    )


def observed_share(sizes: Floats) -> float:
    """The judge's own rate, from the sizes of the strata."""
    fails, ties, passes = sizes[:NO_VERDICT]
    return float((ties / 2 + passes) / max(fails + ties + passes, 1))


def _by_growth(sample: CountedSample, bar: float, alpha: float) -> Needed:
    """For a sample of fixed size: by how much its labels or its items would have to grow."""
    strata = sample.gate_strata()
    labels = max(sample.labels, 1)
    items = sample.labels + sample.unknown + sample.room

    def settles(items: float, labels: float) -> bool:
        # New rows move the estimate too, so the interval must clear the bar with room to spare.
        room = FOUR_IN_FIVE * math.sqrt(1 - 1 / max(items, labels))
        stricter = 2 * float(ndtr(-critical_z(alpha) - room))
        grown = strata.scaled(items=items, labels=labels)
        intervals = sample.at_worst(grown.interval(stricter)), sample.gate_on(grown)
        return all(decide(interval, bar) != "undecided" for interval in intervals)

    within_reach = 1 + max(MOST_LABELS / labels, 1)
    by_labels = _least(lambda growth: settles(1, growth), min(items / labels, within_reach))
    by_items = _least(lambda growth: settles(growth, 1), MOST_GROWTH)
    if by_labels or by_items:
        more_labels = _more(labels, by_labels)
        return Needed(more_labels and min(more_labels, items - labels), _more(items, by_items))
    by_both = _least(lambda growth: settles(growth, growth), within_reach)
    if by_both is None:
        return Needed(None, None)
    # A few more labels usually stand in for most of those items.
    with_labels = 1.2 * by_both
    by_items = _least(lambda growth: settles(growth, with_labels), by_both) or by_both
    by_items = max(by_items, with_labels * labels / items)
    return Needed(_more(labels, with_labels), _more(items, by_items), both=True)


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
