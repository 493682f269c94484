"""Advice on a sample's size, no more exact than the estimate behind it."""

import math


def round_up_count(count: float) -> int:
    """How many more to ask for: rounded up to two significant digits, and to whole tens."""
    count = max(count, 10)
    unit = 10 ** max(1, int(math.log10(count)) - 1)
    return int(math.ceil(count / unit) * unit)
