"""How many independent rows a sample is worth, given its weights, ties and groups."""

import numpy as np
from scipy.special import stdtrit

from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.estimate import ALPHA, critical_z


def kish_size(weights: Floats) -> float:
    """Kish's effective sample size. Equal weights give the number of rows."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def outcome_size(outcomes: Floats, weights: Floats) -> float:
    """The number of pass-or-fail trials that would be as precise as these outcomes.

    Ties vary less than wins and losses, so they are worth more trials. One imagined win and
    one imagined loss keep a short run of ties from looking certain.
    """
    size = kish_size(weights)
    rate = (size * np.average(outcomes, weights=weights) + 1) / (size + 2)
    ties = size * np.average(outcomes == 0.5, weights=weights) / (size + 2)
    return float(size / (1 - ties / (4 * rate * (1 - rate))))


def design_effect(
    influence: Floats, groups: Codes | None, alpha: float = ALPHA, *, counted: Mask | None = None
) -> float:
    """The factor by which groups raise a variance: max(1, deff) · (t(G-1) / z)².

    `influence` is each row's contribution to the estimate's error, and G is the number of groups
    among the `counted` rows. The factor never exceeds the case in which every group is one row
    repeated, and is that case when the data cannot measure it.
    """
    if groups is None:
        return 1.0
    sizes = np.bincount(groups)
    squares = np.square(influence)
    if not squares.sum() > 1e-24:
        return float(sizes[groups].mean())
    ceiling = float(np.average(sizes[groups], weights=squares))
    count = np.count_nonzero(sizes if counted is None else np.bincount(groups[counted]))
    if count < 2:
        return ceiling
    measured = np.square(np.bincount(groups, influence)).sum() / squares.sum() * count / (count - 1)
    few_groups = (stdtrit(count - 1, 1 - alpha / 2) / critical_z(alpha)) ** 2
    return float(min(ceiling, max(1.0, measured) * few_groups))


def mean_design_effect(
    values: Floats, weights: Floats, groups: Codes | None, alpha: float = ALPHA
) -> float:
    if groups is None:
        return 1.0
    return design_effect(weights * (values - np.average(values, weights=weights)), groups, alpha)


def widened(value: float, interval: tuple[float, float], effect: float) -> tuple[float, float]:
    """Stretch an interval about its value by the root of a design effect."""
    low, high = interval
    return value - (value - low) * effect**0.5, value + (high - value) * effect**0.5


def method_name(method: str, groups: Codes | None) -> str:
    return method if groups is None else f"{method}, widened for groups"
