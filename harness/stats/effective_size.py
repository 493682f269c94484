"""How many independent rows a sample is worth, given its weights, ties and groups."""

import numpy as np
from scipy.special import stdtrit

from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.estimate import ALPHA, critical_z


def kish_size(weights: Floats) -> float:
    """Kish's effective sample size. Equal weights give the number of rows."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def outcome_size(outcomes: Floats, weights: Floats, size: float | None = None) -> float:
    """The number of pass-or-fail trials that would be as precise as these outcomes.

    Ties, and scores between 0 and 1, vary less than wins and losses, so they are worth more trials.
    One imagined win and one imagined loss keep a short run of them from looking certain. `size` is
    what the weights leave of the sample, by default Kish's size.
    """
    size = size or kish_size(weights)
    rate = (size * np.average(outcomes, weights=weights) + 1) / (size + 2)
    between = size * np.average(outcomes * (1 - outcomes), weights=weights) / (size + 2)
    return float(size / (1 - between / (rate * (1 - rate))))


def design_effect(
    influence: Floats,
    groups: Codes | None,
    alpha: float = ALPHA,
    *,
    counted: Mask | None = None,
    contrary: float = 0.0,
) -> float:
    """The factor by which groups raise a variance: max(1, deff) · (t(G-1) / z)².

    `influence` is each row's contribution to the estimate's error, and G is the number of groups
    among the `counted` rows. The factor never exceeds the case in which every group is one row
    repeated, and is that case, among the counted rows, when the data cannot measure it.

    A few groups can all be good by luck, and then look independent. So half a group is imagined,
    whose rows all go against the estimate. `contrary` is the total influence if every row did.
    """
    if groups is None:
        return 1.0
    sizes = np.bincount(groups)
    counted_sizes = sizes if counted is None else np.bincount(groups[counted])
    typical_size = float(counted_sizes @ counted_sizes / counted_sizes.sum())
    squares = np.square(influence)
    if not squares.sum() > 1e-24:
        return typical_size
    ceiling = float(np.average(sizes[groups], weights=squares))
    count = np.count_nonzero(counted_sizes)
    if count < 2:
        return ceiling
    together = np.square(np.bincount(groups, influence)).sum() * count / (count - 1)
    imagined = (contrary * typical_size / counted_sizes.sum()) ** 2 / 2
    measured = together / squares.sum()
    with_imagined = (together + imagined) / (squares.sum() + imagined / typical_size)
    few_groups = (stdtrit(count - 1, 1 - alpha / 2) / critical_z(alpha)) ** 2
    return float(min(ceiling, max(1.0, measured, with_imagined) * few_groups))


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
