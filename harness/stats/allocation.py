"""Which items to label, so that each label narrows the interval most."""

import numpy as np

from harness.stats.arrays import Codes, Floats

PILOT = 40
"""Labels needed before their own spread guides the next ones."""


def allocate(
    sizes: Floats, most: Floats, taken: Floats, labels: Floats, passes: Floats, more: int
) -> Codes:
    """How many of `more` items each stratum gets, up to `most` with those already `taken`.

    The sample aims at proportion to the root of each stratum's size, and after a pilot at Neyman's
    allocation. Each item goes where it lowers the variance most, so earlier draws are made up for.
    """
    shares = sizes / sizes.sum()
    variances = shares
    if labels.sum() >= PILOT:
        rates = (passes + 1) / (labels + 2)  # a stratum without a mistake may still hold some
        variances = shares**2 * rates * (1 - rates)
    counts = taken.astype(float)
    for _ in range(min(more, int((most - taken).sum()))):
        gains = variances / np.maximum(counts * (counts + 1), 1e-9)
        counts[np.argmax(np.where(counts < most, gains, -1))] += 1
    return np.asarray(counts - taken, dtype=np.intp)


def spread(priorities: Floats, groups: Codes) -> Floats:
    """Uniform random turns in which a group's items are evenly spaced.

    Every item keeps the same chance of an early turn, and the early turns cover many groups.
    """
    order = np.lexsort((priorities, groups))
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    ranks = np.empty(len(priorities))
    ranks[order] = np.arange(len(priorities)) - starts[groups[order]]
    # The low digits of a group's first turn are uniform, whatever the size of the group.
    phases = (priorities[order[starts[groups]]] * 2**20) % 1
    return np.asarray((ranks + phases) / sizes[groups])
