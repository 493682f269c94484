"""Which items to hand out next: from a draw's order, for a review, or to tune a judge on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.calibration.table_sample import FAILED, NO_VERDICT, SELF_STANDING
from harness.labels.drawn_sample import DrawnSample
from harness.labels.draws import NOT_GRADED, Items
from harness.stats.allocation import allocate, share_out
from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.sequential import allocate_for_bar
from harness.verdicts.counted_sample import CountedSample

REVIEW_SHARE = 0.2
MOST_REVIEWED = 100
FEW_FAILURES = 30
ONE_TURN = 2
"""The items that one aim gets before the others have their turn."""


@dataclass(frozen=True)
class Aim:
    """Some of a draw's items, such as a slice's, that should have more labels."""

    among: Mask
    sample: CountedSample | None = None
    """What their labels say so far, where there is a bar to decide on."""
    bar: float | None = None
    size: float = 1.0
    """Several aims get labels in proportion to this."""


def next_in_order(sample: DrawnSample, count: int, aims: Sequence[Aim] = ()) -> Codes:
    """The next `count` items that lack a label, as places in the draw's items.

    Labels from before are passed on the way, and so join the sample at no cost. Without `aims`,
    the items are those that narrow the overall rate most.
    """
    graded = sample.items["stratum"] != NOT_GRADED
    waiting = ~sample.taken & ~sample.known & graded
    cells = _Cells(sample, waiting)
    open_aims = [(aim, cells.sizes(aim.among & graded)) for aim in aims or [Aim(graded)]]
    while open_aims and (left := count - int(cells.chosen.sum())):
        turns = [cells.drawn[sizes > 0].sum() / aim.size for aim, sizes in open_aims]
        turn = int(np.argmin(turns))
        if not cells.choose(*open_aims[turn], min(left, ONE_TURN) if open_aims[1:] else left):
            del open_aims[turn]
    seed = [int(sample.taken.sum()), int(sample.draw.id, 16)]
    return _firsts(sample.cells, waiting, cells.chosen, seed)


class _Cells:
    """How many items each cell of a draw has given, and how many more are chosen from it."""

    def __init__(self, sample: DrawnSample, waiting: Mask) -> None:
        self._sample = sample
        self._stratum = np.zeros(int(sample.cells.max()) + 1, dtype=np.intp)
        self._stratum[sample.cells] = np.maximum(sample.items["stratum"], 0)
        self._taken = self._total(sample.taken)
        self._most = self._taken + self._total(waiting)
        known = sample.taken & sample.known & ~sample.void
        self._labels = self._total(known)
        self._passes = self._total(np.where(known, sample.column("human"), 0))
        self.chosen = np.zeros(len(self._stratum), dtype=np.intp)

    @property
    def drawn(self) -> Floats:
        return self._taken + self.chosen

    def sizes(self, among: Mask) -> Floats:
        return self._total(self._sample.items["copies"] * among)

    def choose(self, aim: Aim, sizes: Floats, count: int) -> bool:
        """Share out `count` items, first by stratum and then by cell. False if none is left."""

        def by_stratum(values: Floats) -> Floats:
            strata = len(self._sample.draw.strata)
            return np.bincount(self._stratum, values * (sizes > 0), strata).astype(float)

        drawn = by_stratum(self.drawn)
        most = by_stratum(self._most)
        if not (most > drawn).any():
            return False
        is_pooled = (self._sample.taken & self._sample.void).any()  # its counts have no strata
        if aim.sample and aim.sample.priors and aim.bar is not None and not is_pooled:
            priors = np.array(aim.sample.priors)
            shares = allocate_for_bar(aim.sample.gate_strata(), priors, aim.bar, drawn, most, count)
        else:
            labels = by_stratum(self._labels)
            shares = allocate(
                by_stratum(sizes), most, drawn, labels, by_stratum(self._passes), count
            )
        for stratum in np.flatnonzero(shares):
            its = (self._stratum == stratum) & (sizes > 0)
            more = int(shares[stratum])
            self.chosen[its] += share_out(sizes[its] ** 2, self.drawn[its], self._most[its], more)
        return bool(shares.any())

    def _total(self, values: Floats | Mask) -> Floats:
        return np.bincount(self._sample.cells, values).astype(float)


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
