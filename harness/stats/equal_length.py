"""The win rate that two answers of equal length would have."""

import numpy as np
from scipy.special import expit

from harness.stats.arrays import Column, as_floats, as_groups, as_outcomes, as_weights, rows_of
from harness.stats.averages import wilson
from harness.stats.effective_size import design_effect, method_name
from harness.stats.estimate import ALPHA, Estimate, NoEstimate, bounded

FEWEST_PAIRS_A_SIDE = 10
SMALLEST_SHARE_A_SIDE = 0.1


def equal_length_rate(
    outcomes: Column,
    length_a: Column,
    length_b: Column,
    *,
    groups: Column | None = None,
    alpha: float = ALPHA,
) -> Estimate:
    """Answer a's win rate at equal length, by local logistic regression on the log length ratio.

    Pairs near equal length weigh most. Raises NoEstimate rather than extrapolate when one side is
    nearly always the longer.

    Args:
        outcomes: 1 where answer a won, 0.5 for a tie and 0 where it lost. NaN leaves the pair out.
        length_a: The length of each answer a, such as its words. NaN leaves the pair out.
        length_b: The length of each answer b, in the same unit.
        groups: Each row's group. Rows of one group may be alike, which widens the interval.
        alpha: The chance that the interval misses: 0.05 gives a 95% interval.
    """
    wins = as_outcomes(outcomes, "outcomes", ties=True)
    ratio = np.log1p(as_floats(length_a, "length_a", len(wins)))
    ratio -= np.log1p(as_floats(length_b, "length_b", len(wins)))
    used = as_weights(None, wins, ratio) > 0
    if (count := int(used.sum())) < 2 * FEWEST_PAIRS_A_SIDE:
        raise NoEstimate(f"it needs {2 * FEWEST_PAIRS_A_SIDE} pairs with a verdict and two lengths")
    codes = rows_of(as_groups(groups, len(wins)), used)
    wins = wins[used]
    ratio = ratio[used]
    fewest = max(FEWEST_PAIRS_A_SIDE, SMALLEST_SHARE_A_SIDE * count)
    for side, longer in {"a": (ratio > 0).sum(), "b": (ratio < 0).sum()}.items():
        if count - longer < fewest:
            raise NoEstimate(
                f"answer {side} is the longer in {longer:,} of {count:,} pairs, so the lengths "
                "hardly overlap and a rate at equal length would be an extrapolation"
            )

    # The window shrinks as pairs are added, so that the curve's shape matters less than the noise.
    # It keeps reaching the nearest pairs on both sides of equal length.
    reach = max(np.quantile(side * ratio[side * ratio >= 0], 0.25) for side in (1, -1))
    width = max(3 * np.median(np.abs(ratio)) * count**-0.25, reach, 0.01)
    kernel = np.exp(-0.5 * np.square(ratio / width))
    design = np.column_stack([np.ones(count), ratio / width])
    ridge = np.diag([1e-3, 1e-2])  # keeps the fit finite when length decides every pair
    fit = np.zeros(2)
    for _ in range(50):
        fitted = expit(design @ fit)
        spread = fitted * (1 - fitted)
        inverse = np.linalg.inv((design.T * kernel * spread) @ design + ridge)
        step = inverse @ (design.T @ (kernel * (wins - fitted)) - ridge @ fit)
        fit += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-6:
            break
    rate = float(expit(fit[0]))
    leverage = kernel * (design @ inverse[0])
    variance = np.square(leverage) @ spread
    variance *= design_effect(leverage * (wins - fitted), codes, alpha)
    size = min(count, 1 / (variance * rate * (1 - rate)))
    method = method_name("the judge's verdicts, local logistic regression", codes)
    return bounded(rate, wilson(rate, size, alpha), count, method)
