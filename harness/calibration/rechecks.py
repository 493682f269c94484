"""Finds second opinions that were given because of what the first rater had said.

A team that rechecks only its fails can only raise its rate. The test reads the votes alone, so the
order and the time in which they came do not matter. A tie-break is never a second opinion.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from harness.calibration.quantities import Quantity
from harness.inputs.columns import MEDIAN_OF
from harness.stats.arrays import Floats, Mask
from harness.stats.significance import BEYOND_CHANCE, fisher_test
from harness.verdicts.counted_sample import Picking
from harness.verdicts.rules import INAPPLICABLE

OVERALL = ""
"""In place of `.<question>` after a rater's column."""
MOST_CUTS = 10


@dataclass(frozen=True)
class Rechecks:
    """Every mask has an entry for each row of the labels."""

    first: str
    """The column of the rater whose labels were most clearly picked among."""
    second: str
    """That of the rater who rechecked most of them."""
    changed: dict[str, Mask]
    """By what follows `human` in its name: where a label is no longer the first rater's."""
    disputed: Mask
    """Where raters differ on anything, and so perhaps on the item's score."""
    waiting: Mask
    """What was passed over. Second opinions on these mend the sample."""

    @classmethod
    def find(cls, labels: pd.DataFrame, in_sample: Mask, once: Mask | bool = True) -> Self | None:
        """None unless a rater's labels were picked among, and that changed any.

        Args:
            labels: The raters' columns, and the final ones.
            in_sample: The rows of the random sample.
            once: One row for each item, where some are copies.
        """
        names = [name for name in map(str, labels.columns) if name.startswith("human_")]
        if len({name.partition(".")[0] for name in names}) < 2:
            return None
        drawn = labels.loc[in_sample, [n for n in labels if "human" in str(n)]]
        votes = _Votes(drawn, names)
        counted = np.broadcast_to(once, len(labels))[in_sample]
        picked = votes.picked_among(counted)
        changed = {suffix: np.zeros(len(drawn), dtype=bool) for suffix in votes.voters}
        disputed = np.zeros(len(drawn), dtype=bool)
        waiting = disputed.copy()
        for rater, suffix in picked:
            waiting |= ~np.isnan(votes.of[rater][suffix]) & ~votes.has_other(rater, suffix)
        for rater in dict(picked):
            for each, own in votes.of[rater].items():
                is_shared = ~np.isnan(own) & votes.has_other(rater, each)
                changed[each] |= is_shared & (own != votes.final(each))
                disputed |= changed[each] | (is_shared & votes.differ(each))
        if not disputed.any():
            return None

        def by_row(marks: Mask) -> Mask:
            whole = np.zeros(len(labels), dtype=bool)
            whole[in_sample] = marks
            return whole

        first = picked[0][0]
        shared = {r: int((votes.rated(r) & votes.rated(first) & counted).sum()) for r in votes.of}
        second = max(sorted(shared.keys() - {first}), key=shared.__getitem__)
        masks = {suffix: by_row(marks) for suffix, marks in changed.items()}
        return cls(first, second, masks, by_row(disputed), by_row(waiting))

    def unknown(self, quantity: Quantity) -> Mask:
        """The rows whose label for it is owed to the picking, and so counts as not known."""
        if quantity.is_mean and not quantity.question:
            return self.disputed
        suffix = f".{quantity.question.id}" if quantity.question else OVERALL
        return self.changed.get(suffix, np.zeros_like(self.disputed))

    def as_picking(self, names: Mapping[str, str], once: Mask | bool = True) -> Picking:
        """`names` are the raters', by their columns."""
        return Picking(
            first=names.get(self.first, self.first),
            second=names.get(self.second, self.second),
            disputed=int((self.disputed & once).sum()),
            waiting=int((self.waiting & once).sum()),
        )


class _Votes:
    def __init__(self, labels: pd.DataFrame, names: list[str]) -> None:
        self._labels = labels
        self.of: dict[str, dict[str, Floats]] = defaultdict(dict)
        """By the rater's column, and then by what follows it."""
        for name in names:
            rater, dot, question = name.partition(".")
            self.of[rater][dot + question] = self._column(name)
        self.voters: dict[str, Floats] = {}
        """How many raters spoke to each question. A label for the whole item speaks to all."""
        for suffix in {suffix for own in self.of.values() for suffix in own}:
            self.voters[suffix] = np.sum([self._spoke(rater, suffix) for rater in self.of], axis=0)

    def picked_among(self, counted: Mask) -> list[tuple[str, str]]:
        """Each rater and question whose answers tell which got a second opinion, clearest first.

        The test is not within the judge's strata: a good judge's fails are the rater's fails.
        """
        tested: dict[bool, dict[tuple[str, str], float]] = {True: {}, False: {}}
        for rater, own in self.of.items():
            for suffix, said in own.items():
                used = counted & ~np.isnan(said)
                is_rechecked = self.has_other(rater, suffix)
                if (chance := _chance_of(said[used], is_rechecked[used])) is None:
                    continue
                if chance < BEYOND_CHANCE:  # perhaps only because the rater also settled splits
                    used &= ~self._breaks_tie(rater, suffix) & ~self._breaks_tie(rater, OVERALL)
                    without = _chance_of(said[used], is_rechecked[used])
                    chance = max(chance, 1.0 if without is None else without)
                tested[suffix == OVERALL][rater, suffix] = chance
        # The overall labels have half of the level, however many questions there are.
        chances = {key: p * 2 * len(each) for each in tested.values() for key, p in each.items()}
        found = (key for key, chance in chances.items() if chance < BEYOND_CHANCE)
        return sorted(found, key=lambda key: (chances[key], key))

    def has_other(self, rater: str, suffix: str) -> Mask:
        return np.asarray(self.voters[suffix] > self._spoke(rater, suffix))

    def rated(self, rater: str) -> Mask:
        return np.asarray(~np.isnan(list(self.of[rater].values())).all(axis=0))

    def differ(self, suffix: str) -> Mask:
        said = [own[suffix] for own in self.of.values() if suffix in own]
        return np.asarray(np.fmax.reduce(said) > np.fmin.reduce(said))

    def final(self, suffix: str) -> Floats:
        median = self._column(f"{MEDIAN_OF}human{suffix}")
        return np.where(np.isnan(median), self._column(f"human{suffix}"), median)

    def _breaks_tie(self, rater: str, suffix: str) -> Mask:
        """Where an even number of other raters differ, and none of their answers has a majority."""
        others = [own[suffix] for each, own in self.of.items() if each != rater and suffix in own]
        said = np.array([np.full(len(self._labels), np.nan), *others])
        voters = np.count_nonzero(~np.isnan(said), axis=0)
        alike = np.max([np.count_nonzero(said == each, axis=0) for each in said], axis=0)
        return np.asarray((voters > 0) & (voters % 2 == 0) & (2 * alike <= voters))

    def _spoke(self, rater: str, suffix: str) -> Mask:
        spoke = np.zeros(len(self._labels), dtype=bool)
        for each in self.of[rater].keys() & {suffix, OVERALL}:
            spoke |= ~np.isnan(self.of[rater][each])
        return spoke

    def _column(self, name: str) -> Floats:
        if name not in self._labels:
            return np.full(len(self._labels), np.nan)
        cells = self._labels[name].to_numpy(dtype=float, na_value=np.nan)
        return np.where(cells == INAPPLICABLE, np.nan, cells)


def _chance_of(said: Floats, is_rechecked: Mask) -> float | None:
    """The exact p-value that rechecking ignored what was `said`. None if nothing could show."""
    inside, outside = said[is_rechecked], said[~is_rechecked]
    if not len(inside) or not len(outside) or not len(cuts := np.unique(said)[1:]):
        return None
    cuts = cuts[:: len(cuts) // MOST_CUTS + 1]
    return len(cuts) * min(
        fisher_test((inside >= cut).sum(), len(inside), (outside >= cut).sum(), len(outside))
        for cut in cuts
    )
