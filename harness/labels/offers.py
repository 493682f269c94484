"""Which second opinions the tool asked for, and so were not picked by anyone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.inputs.content import content_keys
from harness.labels.draws import Offer
from harness.labels.store import rater_key
from harness.stats.arrays import Codes, Mask


@dataclass(frozen=True)
class AskedVotes:
    """Every mask has an entry for each row of `votes`."""

    offers: Sequence[Offer]
    votes: pd.DataFrame
    rater_names: Callable[[], dict[str, str]]

    def handed_out(self, rater: str) -> Mask:
        """Where the tool asked for every other vote, or for this one after another was there."""
        unasked = [
            voted & ~self._taken_up(other) for other, voted in self._voted.items() if other != rater
        ]
        return np.asarray(~np.any(unasked, axis=0) | self._taken_up(rater, only_again=True))

    def _taken_up(self, rater: str, *, only_again: bool = False) -> Mask:
        """What the rater answered of each offer, until they passed over another's label."""
        taken = np.zeros(len(self.votes), dtype=bool)
        is_labelled = np.any(list(self._voted.values()), axis=0)
        for offer in self.offers:
            if rater_key(offer.rater) != self._names.get(rater):
                continue
            rows = self._rows(offer.items)
            is_answered = self._voted[rater][rows]
            rows = rows[is_answered & (np.cumsum(is_labelled[rows] & ~is_answered) == 0)]
            taken[np.intersect1d(rows, self._rows(offer.again)) if only_again else rows] = True
        return taken

    def _rows(self, contents: list[str]) -> Codes:
        rows = self.votes.index.get_indexer(pd.Index(content_keys(contents)))
        return rows[rows >= 0]

    @cached_property
    def _names(self) -> dict[str, str]:
        return self.rater_names()

    @cached_property
    def _voted(self) -> dict[str, Mask]:
        """By the rater's column."""
        voted: dict[str, Mask] = {}
        for name, cells in self.votes.filter(regex="^human_").items():
            rater = str(name).partition(".")[0]
            voted[rater] = cells.notna().to_numpy() | voted.get(rater, False)
        return voted
