"""Plain shares and means. Rows with a missing value or weight are left out."""

import numpy as np
from scipy.special import stdtrit

from harness.stats.arrays import (
    Column,
    Floats,
    as_floats,
    as_groups,
    as_outcomes,
    as_weights,
    rows_of,
)
from harness.stats.effective_size import kish_size, mean_design_effect, method_name, outcome_size
from harness.stats.estimate import ALPHA, Estimate, NoEstimate, bounded, critical_z


def proportion(
    outcomes: Column,
    *,
    groups: Column | None = None,
    weights: Column | None = None,
    alpha: float = ALPHA,
) -> Estimate:
    """The share of 1s, a tie (0.5) counting half, with Wilson's interval.

    Args:
        outcomes: 1, 0.5 or 0 for each row. NaN leaves the row out.
        groups: Each row's group. Rows of one group may be alike, which widens the interval.
        weights: How many items each row stands for. A NaN weight leaves its row out.
        alpha: The chance that the interval misses: 0.05 gives a 95% interval.
    """
    values = as_outcomes(outcomes, "outcomes", ties=True)
    return share(values, groups=groups, weights=weights, alpha=alpha)


def share(
    values: Floats,
    *,
    groups: Column | None = None,
    weights: Column | None = None,
    alpha: float = ALPHA,
) -> Estimate:
    """`proportion` for any values from 0 to 1, such as scores."""
    weight = as_weights(weights, values)
    used = weight > 0
    if not used.any():
        raise NoEstimate("there are no rows to count")
    codes = rows_of(as_groups(groups, len(values)), used)
    values = values[used]
    weight = weight[used]
    rate = float(np.average(values, weights=weight))
    size = outcome_size(values, weight) / mean_design_effect(values, weight, codes, alpha)
    return bounded(rate, wilson(rate, size, alpha), len(values), method_name("Wilson", codes))


def wilson(rate: float, size: float, alpha: float = ALPHA) -> tuple[float, float]:
    pull = critical_z(alpha) ** 2 / size
    centre = (rate + pull / 2) / (1 + pull)
    margin = (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5 / (1 + pull)
    return centre - margin, centre + margin


def mean(
    values: Column,
    *,
    groups: Column | None = None,
    weights: Column | None = None,
    step: float = 0.0,
    alpha: float = ALPHA,
) -> Estimate:
    """The mean, with Student's t interval. Raises NoEstimate with fewer than two rows.

    Args:
        values: A number for each row. NaN leaves the row out.
        groups: Each row's group. Rows of one group may be alike, which widens the interval.
        weights: How many items each row stands for. A NaN weight leaves its row out.
        step: The size of a step, for values that move in steps, such as differences of verdicts.
            The variance then includes one imagined step up and one down, so that a run of zeros
            does not look certain.
        alpha: The chance that the interval misses: 0.05 gives a 95% interval.
    """
    array = as_floats(values, "values")
    weight = as_weights(weights, array)
    used = weight > 0
    if used.sum() < 2:
        raise NoEstimate("a mean's interval needs at least two rows")
    codes = rows_of(as_groups(groups, len(array)), used)
    array = array[used]
    weight = weight[used] / weight[used].sum()
    value = float(weight @ array)
    count = len(array)
    size = kish_size(weight)
    variance = np.square(weight * (array - value)).sum() * count / (count - 1)
    variance += 2 * (step / size) ** 2
    variance *= mean_design_effect(array, weight, codes, alpha)
    margin = float(stdtrit(max(size - 1, 1), 1 - alpha / 2) * np.sqrt(variance))
    return Estimate(value, value - margin, value + margin, count, method_name("Student t", codes))
