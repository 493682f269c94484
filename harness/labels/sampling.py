"""Which items to hand out next: from a draw's order, for a review, or to tune a judge on."""

import numpy as np

from harness.calibration.table_sample import FAILED, NO_VERDICT, SELF_STANDING
from harness.labels.drawn_sample import DrawnSample
from harness.labels.draws import NOT_GRADED, Items
from harness.stats.allocation import allocate
from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.sequential import allocate_for_bar

REVIEW_SHARE = 0.2
MOST_REVIEWED = 100
FEW_FAILURES = 30


def next_in_order(sample: DrawnSample, count: int, bar: float | None) -> Codes:
    """The next `count` items that lack a label, as places in the draw's items.

    Labels from before are passed on the way, and so join the sample at no cost.
    """
    stratum = sample.items["stratum"]
    strata = len(sample.draw.strata)
    waiting = ~sample.taken & ~sample.known & (stratum != NOT_GRADED)
    taken = _by_stratum(stratum, sample.taken, strata)
    most = taken + _by_stratum(stratum, waiting, strata)
    if bar is not None and sample.draw.priors:
        priors = np.array(sample.draw.priors)
        shares = allocate_for_bar(sample.strata(), priors, bar, taken, most, count)
    else:
        known = sample.taken & sample.known
        labels = _by_stratum(stratum, known, strata)
        passes = np.bincount(stratum[known], sample.column("human")[known], strata).astype(float)
        shares = allocate(np.array(sample.draw.sizes), most, taken, labels, passes, count)
    return _firsts(stratum, waiting, shares, seed=[int(taken.sum()), int(sample.draw.id, 16)])


def for_tuning(items: Items, free: Mask, count: int) -> Codes:
    """Dev items, by verdict. They come from the order's far end, which no sample is near."""
    stratum = items["stratum"][::-1]
    free = free[::-1] & (stratum != NOT_GRADED) & (stratum < NO_VERDICT)
    if not free.any():
        return np.zeros(0, dtype=np.intp)
    sizes = _by_stratum(stratum, free, NO_VERDICT)
    none = np.zeros(NO_VERDICT)
    shares = allocate(sizes, sizes, none, none, none, count)
    return len(items) - 1 - _firsts(stratum, free, shares, seed=[int(items["key"][0])])


def for_review(sample: DrawnSample, count: int | None) -> tuple[Codes, Codes, Codes]:
    """A random fifth, every failure when they are few, and the two together in order."""
    stratum = sample.items["stratum"]
    eligible = np.flatnonzero((stratum != NOT_GRADED) & (stratum != SELF_STANDING))
    random = eligible[: count or min(MOST_REVIEWED, int(np.ceil(REVIEW_SHARE * len(eligible))))]
    failures = np.flatnonzero(stratum == FAILED)
    if len(failures) > FEW_FAILURES or sample.draw.strata[FAILED] != "fail":
        failures = failures[:0]
    chosen = np.zeros(len(stratum), dtype=bool)
    chosen[random] = chosen[failures] = True
    shares = _by_stratum(stratum, chosen, len(sample.draw.strata)).astype(np.intp)
    return random, failures, _firsts(stratum, chosen, shares, seed=[int(sample.draw.id, 16)])


def _by_stratum(stratum: Codes, among: Mask, strata: int) -> Floats:
    return np.bincount(stratum[among], minlength=strata).astype(float)


def _firsts(stratum: Codes, among: Mask, shares: Codes, seed: list[int]) -> Codes:
    """The first items of each stratum, mixed so that their places give no verdict away.

    Each stratum keeps its own order, so a rater who stops early leaves no gap.
    """
    mixed = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(shares)), shares))
    places = np.empty(len(mixed), dtype=np.intp)
    for index, share in enumerate(shares):
        places[mixed == index] = np.flatnonzero(among & (stratum == index))[:share]
    return places
