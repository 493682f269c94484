"""A measured value with its interval."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value, its 95% interval, the number of items behind it and the interval's method."""

    value: float
    low: float
    high: float
    n: int
    method: str
