"""A rate over the items to which it applies, when only the sample tells which those are."""

from collections.abc import Callable

import numpy as np

from harness.stats.arrays import Floats, Mask
from harness.stats.same_run import Strata

POOL = 1
"""The stratum that takes the whole sample. Its prior favours neither a pass nor a fail."""


def without_excused(count: Callable[[Floats], Strata], outcomes: Floats, excused: Mask) -> Strata:
    """A sample's counts, over the items that are not excused.

    Args:
        count: Counts the whole sample, given an outcome for each item.
        outcomes: NaN where it is not known.
        excused: The drawn items that people say are outside the rate.
    """
    if not excused.any():
        return count(outcomes)
    passes = np.where(excused, 0.0, outcomes)
    return _pooled(count(passes), count(np.where(np.isnan(passes), np.nan, ~excused)))


def is_pooled(strata: Strata) -> bool:
    return bool(strata.items[POOL] == strata.items.sum())


def _pooled(passes: Strata, applies: Strata) -> Strata:
    """The sample as one stratum, since the strata's applicable sizes are only estimates.

    It counts as if every stratum were sampled as thinly as the thinnest, which bounds the variance
    wherever the applicable items and their fails lie.

    Args:
        passes: The sample, with 0 as the outcome of an item that does not apply.
        applies: The same sample, with 1 for each known item that applies and 0 for the others.
    """
    is_sampled = (passes.labels > 0) & (applies.labels > 0) & (passes.items > 0)
    known = passes.items * (1 - passes.unknown) * is_sampled
    applicable = float(known @ applies.rates)
    if not applicable:
        return Strata(passes.items, np.zeros_like(passes.labels), np.full_like(passes.rates, 0.5))
    unknown = passes.items.sum() - known.sum()  # any of these may apply
    labels = np.minimum(passes.labels, applies.labels)[is_sampled]
    size = applicable * (labels / known[is_sampled]).min()
    pool = 1.0 * (np.arange(len(known)) == POOL)
    return Strata(
        pool * (applicable + unknown),
        pool * size,
        np.where(pool, known @ passes.rates / applicable, 0.5),
        pool * unknown / (applicable + unknown),
    )
