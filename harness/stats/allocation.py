"""Which items to label, so that each label narrows the interval most."""

from collections.abc import Callable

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
    """Uniform random priorities in which a group's items are evenly spaced.

    Every item keeps the same chance of coming early, and the early items cover many groups.
    """
    # The low digits of a group's least priority are uniform, whatever the size of the group.
    return space_evenly(priorities, groups, lambda least, _: (least * 2**20) % 1)


def space_evenly(draws: Floats, groups: Codes, offset: Callable[[Floats, Codes], Floats]) -> Floats:
    """Place each group's rows at equal steps from 0 to 1, in the order of their draws.

    `offset` turns a group's least draw and its size into a uniform number: how far into the first
    step the group starts. A stored sample is drawn again only with the offset that drew it.
    """
    order = np.lexsort((draws, groups))
    counts = np.bincount(groups)
    starts = (np.cumsum(counts) - counts)[groups]
    sizes = counts[groups]
    ranks = np.empty(len(draws))
    ranks[order] = np.arange(len(draws)) - starts[order]
    return np.asarray((ranks + offset(draws[order[starts]], sizes)) / sizes)
