"""Dev against test: does the judge do as well on labels that its prompt was not tuned on?"""

from dataclasses import dataclass

from harness import stats
from harness.calibration.evidence import Evidence
from harness.calibration.measurements import Measurements, Unmeasured, measure
from harness.calibration.sample import Sample, is_dev, is_in_prompt
from harness.stats import Estimate
from harness.verdicts.counted_sample import decide

LARGE_GAP = 0.15
NOTABLE_GAP = 0.10
"""With no bar, a gap this large matters if it moves the corrected rate by NOTABLE_SHIFT."""
NOTABLE_SHIFT = 0.05
FIGURES = {"tpr": "TPR", "tnr": "TNR", "agreement": "agreement"}


@dataclass(frozen=True)
class SplitGap:
    figure: str
    dev: Estimate
    test: Estimate
    gap: Estimate
    """Dev minus test."""
    flagged: bool
    reason: str | None


def split_gaps(evidence: Evidence, test: Measurements, bar: float | None) -> list[SplitGap]:
    verdicts = evidence.labels.verdicts
    dev_rows = is_dev(verdicts)
    if not dev_rows.any() or evidence.labels.uses_dev:
        return []
    labels = Sample.whole(verdicts).without_labels(~dev_rows | is_in_prompt(verdicts))
    labels = labels.only(dev_rows) if not labels.drawn_by_verdict else _by_verdict(labels)
    dev = measure(Evidence.for_agreement(labels, evidence.sampled), Unmeasured())
    gaps = []
    for name, figure in FIGURES.items():
        on_dev, on_test = getattr(dev, name), getattr(test, name)
        if on_dev and on_test:
            gap = stats.difference(on_dev, on_test)
            reason = _why_it_matters(gap, _shift(name, on_dev.value, test), test, bar)
            gaps.append(SplitGap(figure, on_dev, on_test, gap, reason is not None, reason))
    return gaps


def _by_verdict(labels: Sample) -> Sample:
    """A recorded draw may weight only its test labels. Dev labels then stand for their verdict."""
    weighted = labels.weighted()
    return weighted if weighted.labelled.any() else labels


def _shift(name: str, on_dev: float, test: Measurements) -> float:
    """How far the corrected rate would move with dev's TPR or TNR in place of test's."""
    if not (test.observed_rate and test.corrected_rate and test.tpr and test.tnr):
        return 0.0
    rates = {"tpr": test.tpr.value, "tnr": test.tnr.value}
    if name not in rates:
        return 0.0
    try:
        moved = stats.rogan_gladen(test.observed_rate.value, **{**rates, name: on_dev})
    except stats.NoEstimate:
        moved = float(test.observed_rate.value > 0.5)
    return moved - test.corrected_rate.value


def _why_it_matters(
    gap: Estimate, shift: float, test: Measurements, bar: float | None
) -> str | None:
    size, rate = round(abs(gap.value), 9), test.corrected_rate
    if size > LARGE_GAP:
        return f"it is over {LARGE_GAP * 100:.0f} points"
    if not gap.low <= 0 <= gap.high:
        return "it is beyond chance"
    if rate and bar is not None and size >= NOTABLE_SHIFT:
        on_test = decide((rate.low, rate.high), bar)
        on_dev = decide((rate.low + shift, rate.high + shift), bar)
        if on_dev != on_test:
            return f"it would change the decision from {on_test} to {on_dev}"
    if size >= NOTABLE_GAP and abs(shift) >= NOTABLE_SHIFT:
        return f"it would move the corrected rate by {abs(shift) * 100:.0f} points"
    return None
