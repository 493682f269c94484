"""Which items to label, so that each label narrows the interval most."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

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
    return share_out(variances, taken, most, more)


def share_out(variances: Floats, taken: Floats, most: Floats, more: int) -> Codes:
    """How many of `more` items each stratum gets, if each goes where it helps most."""
    turns = next_strata(variances, taken, most, more)
    return np.asarray((turns[..., None] == np.arange(taken.shape[-1])).sum(-2), dtype=np.intp)


def next_strata(variances: Floats, taken: Floats, most: Floats, more: int) -> Codes:
    """The stratum of each next item, or -1 once all are full. An empty stratum comes first.

    A stratum with n items adds its entry in `variances`, over n, to the rate's variance.
    """
    steps = int(np.clip((most - taken).max(), 1, max(more, 1)))
    counts = taken[..., None] + np.arange(steps)
    gains = variances[..., None] / np.maximum(counts * (counts + 1), 1e-30)
    gains = np.where(counts < most[..., None], gains, -1)
    gains = gains.reshape(*gains.shape[:-2], -1)
    best = np.argsort(-gains, axis=-1, kind="stable")[..., : max(more, 0)]
    return np.where(np.take_along_axis(gains, best, -1) < 0, -1, best // steps)


def draw_order(
    keys: NDArray[np.uint64], seed: int, copies: Floats | Codes, groups: Codes | None
) -> Codes:
    """The positions of a set's items, in the random order in which they are drawn.

    Args:
        keys: A different hash for each distinct item. Their order does not matter.
        seed: Another seed gives an independent order.
        copies: Each item's number of rows. Its chance of coming next is in proportion.
        groups: Each item's group, from 0. The early items cover many groups.
    """
    bits = _scrambled(_scrambled(keys) ^ _scrambled(np.array([seed % 2**64], dtype=np.uint64)))
    # Starting from the order of the bits settles any later tie the same way for any row order.
    order = np.argsort(bits)
    uniform = (bits[order] >> np.uint64(12)) / 2.0**52
    if groups is not None:
        uniform = spread(uniform, groups[order])
    waits = -np.log1p(-uniform) / copies[order]
    return order[np.argsort(waits, kind="stable")]


def _scrambled(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One step of SplitMix64, since NumPy's generators may change between its versions."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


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
