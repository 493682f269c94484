"""A measured value with its interval."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

ALPHA = 0.05
DRAWS = 4000
"""Simulated intervals take this many draws from one fixed seed, so a result never varies."""


@dataclass(frozen=True)
class Estimate:
    """A measured value with its interval.

    Attributes:
        value: The best single figure.
        low: The lower end of the interval, which is a 95% one unless another was asked for.
        high: The upper end of the interval.
        n: The number of items behind the value.
        method: How the interval was made, in words.
    """

    value: float
    low: float
    high: float
    n: int
    method: str


class NoEstimate(ValueError):
    """No honest value exists. The message says why."""


def critical_z(alpha: float = ALPHA) -> float:
    """The two-sided normal quantile: 1.96 for a 95% interval."""
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha}")
    return float(ndtri(1 - alpha / 2))


def central_range(draws: NDArray[np.float64], alpha: float) -> tuple[float, float]:
    low, high = np.quantile(draws, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)


def bounded(
    value: float,
    interval: tuple[float, float],
    n: int,
    method: str,
    limits: tuple[float, float] = (0.0, 1.0),
) -> Estimate:
    """An estimate of plain floats that stays within its limits and contains its own value."""
    value, low, high = (float(x) for x in np.clip([value, *interval], *limits))
    return Estimate(value, min(low, value), max(high, value), int(n), method)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """First minus second, for independent samples (Newcombe's way of joining two intervals).

    Args:
        first: The estimate to subtract from.
        second: The estimate to subtract, from other items and at the same confidence.
    """
    value = first.value - second.value
    below = float(np.hypot(first.value - first.low, second.high - second.value))
    above = float(np.hypot(first.high - first.value, second.value - second.low))
    return Estimate(value, value - below, value + above, first.n + second.n, "Newcombe")
