"""Cohen's kappa for any categories, and quadratic weighted kappa for scores."""

from typing import Literal

import numpy as np

from harness.stats.arrays import Column, Floats, as_floats, as_groups, as_weights, rows_of
from harness.stats.effective_size import design_effect, kish_size, method_name, widened
from harness.stats.estimate import ALPHA, DRAWS, Estimate, NoEstimate, bounded, central_range

MOST_LEVELS = 101
BANDS = {0.2: "slight", 0.4: "fair", 0.6: "moderate", 0.8: "substantial"}


def kappa_band(value: float) -> str:
    """The name that Landis and Koch (1977) give to a kappa, read to two decimals.

    Args:
        value: A kappa, from -1 to 1.
    """
    shown = round(value, 2)
    if shown < 0:
        return "poor"
    return next((name for top, name in BANDS.items() if shown <= top), "almost perfect")


def kappa(
    human: Column,
    judge: Column,
    weights: Literal["quadratic"] | None = None,
    *,
    scale: tuple[int, int] | None = None,
    groups: Column | None = None,
    label_weights: Column | None = None,
    alpha: float = ALPHA,
) -> Estimate:
    """Cohen's kappa: agreement beyond chance, on the rows that have both values.

    Raises NoEstimate when people gave every row the same label.

    Args:
        human: Each row's human label as a number, or NaN.
        judge: Each row's verdict on the same scale, or NaN.
        weights: With "quadratic", a miss costs its squared distance on the scale, whether or not
            the levels between were used. With None, every miss costs the same.
        scale: The lowest and the highest score, for quadratic weights. By default, those seen.
        groups: Each row's group. Rows of one group may be alike, which widens the interval.
        label_weights: How many items each row stands for. A NaN weight leaves its row out.
        alpha: The chance that the interval misses: 0.05 gives a 95% interval.
    """
    if weights not in (None, "quadratic"):
        raise ValueError(f"weights must be None or 'quadratic', not {weights!r}")
    labels = as_floats(human, "human")
    verdicts = as_floats(judge, "judge", len(labels))
    weight = as_weights(label_weights, labels, verdicts)
    used = weight > 0
    if not used.any():
        raise NoEstimate("no item has both a verdict and a human label")
    codes = rows_of(as_groups(groups, len(labels)), used)
    labels = labels[used]
    verdicts = verdicts[used]
    weight = weight[used]
    if np.ptp(labels) == 0:
        raise NoEstimate("kappa is undefined when people gave every item the same label")

    levels = np.union1d(labels, verdicts)
    if len(levels) > MOST_LEVELS:
        raise NoEstimate(f"kappa is for at most {MOST_LEVELS} different scores")
    if weights:
        low, high = scale or (levels[0], levels[-1])
        if high - low < MOST_LEVELS:
            levels = np.union1d(levels, np.arange(np.ceil(low), np.floor(high) + 1))
    distance = np.subtract.outer(levels, levels)
    cost = np.square(distance) if weights else (distance != 0).astype(float)
    row = np.searchsorted(levels, labels)
    column = np.searchsorted(levels, verdicts)
    shares = np.bincount(row * len(levels) + column, weight, cost.size) / weight.sum()
    table = shares.reshape(cost.shape)
    value = float(_kappa_of(table, cost))

    interval = _interval(shares, kish_size(weight), cost, bool(weights), alpha)
    influence = weight * (
        kappa_pseudovalues(labels, verdicts, weight, ordinal=bool(weights)) - value
    )
    interval = widened(value, interval, design_effect(influence, codes, alpha))
    method = method_name("bootstrap and Dirichlet" if weights else "Dirichlet", codes)
    return bounded(value, interval, len(labels), method, (-1, 1))


def kappa_pseudovalues(first: Floats, second: Floats, weights: Floats, *, ordinal: bool) -> Floats:
    """A value for each row, whose weighted mean is the kappa and whose spread gives its error.

    Args:
        first: One side's answers, with none missing and not all alike.
        second: The other side's.
        weights: How many items each row stands for.
        ordinal: Whether a miss costs its squared distance.
    """
    levels = np.union1d(first, second)
    distance = np.subtract.outer(levels, levels)
    cost = np.square(distance) if ordinal else (distance != 0).astype(float)
    row = np.searchsorted(levels, first)
    column = np.searchsorted(levels, second)
    shares = weights / weights.sum()
    by_chance = (cost @ np.bincount(column, shares, len(levels)))[row]
    by_chance += (np.bincount(row, shares, len(levels)) @ cost)[column]
    expected = shares @ by_chance / 2
    misses = cost[row, column] / expected
    return np.asarray(1 - misses + (shares @ misses) * (by_chance / expected - 2))


def _interval(
    shares: Floats, size: float, cost: Floats, ordinal: bool, alpha: float
) -> tuple[float, float]:
    random = np.random.default_rng(0)
    draws = max(500, min(DRAWS, 100 * DRAWS // cost.size))  # a long scale has many cells
    prior = (1 if ordinal else 2) / cost.size
    samples = [random.dirichlet(shares * size + prior, draws)]
    if ordinal:
        samples.append(random.multinomial(round(size), shares, draws) / round(size))
    ends: list[float] = []
    for tables in samples:
        values = _kappa_of(tables.reshape(draws, *cost.shape), cost)
        ends += central_range(values, alpha)
    return min(ends), max(ends)


def _kappa_of(tables: Floats, cost: Floats) -> Floats:
    """A resampled table with a single cell has no kappa, and counts as full agreement."""
    chance = ((tables.sum(-1) @ cost) * tables.sum(-2)).sum(-1)
    return np.asarray(1 - (tables * cost).sum((-2, -1)) / np.maximum(chance, 1e-300))
