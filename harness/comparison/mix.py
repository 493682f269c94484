"""Other items may be of other kinds, which moves a total though no kind of item changed."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from scipy.special import chdtrc

from harness.comparison.cuts import Cut
from harness.comparison.matching import Rows
from harness.comparison.measuring import Change
from harness.render.text import clip, number
from harness.stats import NoEstimate
from harness.stats.arrays import Floats
from harness.stats.estimate import ALPHA, critical_z


def explained_by_mix(
    cuts: Sequence[Cut], total: Change, change_on: Callable[[Rows], Change]
) -> str | None:
    """Names a shift in the mix of items, if the total would not stand at a common mix."""
    if total.best.p_value >= ALPHA:
        return None
    direction = np.sign(total.best.difference.value)
    for cut in cuts:
        if cut.paired or not _has_shifted(_counts(cut)):
            continue
        difference, variance = _at_common_mix(cut, change_on)
        if direction * difference <= critical_z() * np.sqrt(variance):
            return _described(cut, difference, is_score=total.is_score)
    return None


def _counts(cut: Cut) -> Floats:
    sides = [np.bincount(codes, minlength=len(cut.values)) for codes in (cut.old, cut.new)]
    return np.array(sides, dtype=float)


def _has_shifted(counts: Floats) -> bool:
    """By Pearson's test. A column with no value in common only names the version, or its day."""
    if counts.shape[1] < 2 or not counts.all(axis=0).any():
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = (np.square(counts - expected) / expected).sum()
    return bool(chdtrc(counts.shape[1] - 1, statistic) < ALPHA)


def _at_common_mix(cut: Cut, change_on: Callable[[Rows], Change]) -> tuple[float, float]:
    """The slices' differences under Mantel and Haenszel's weights, with the variance of that."""
    weights = difference = variance = 0.0
    for _, rows in cut.slices():
        with suppress(NoEstimate):
            within = change_on(rows).best
            weight = float(1 / (1 / rows.old.sum() + 1 / rows.new.sum()))
            weights += weight
            difference += weight * within.difference.value
            variance += weight**2 * within.variance
    return (difference / weights, variance / weights**2) if weights else (0.0, 0.0)


def _described(cut: Cut, difference: float, *, is_score: bool) -> str:
    counts = _counts(cut)
    before, after = counts / counts.sum(axis=1, keepdims=True)
    moved = int(np.argmax(np.round(abs(after - before), 9)))
    size = f"{difference:+.2f}" if is_score else f"{100 * difference:+.1f} points"
    return (
        f"The mix of {cut.column} shifted: {clip(cut.values[moved], 40)} went from "
        f"{number(before[moved])} to {number(after[moved])} of the items. At a common mix the "
        f"difference is {size}, which does not bear the total out."
    )
