"""Which of a cascade's two judges each item goes to, worked out from the replies so far."""

import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness.grading.calls import ORDERS, CallsByItem, PlannedCall
from harness.grading.costs import is_unpriced
from harness.grading.replies import GRADED, REPLIES, Reply
from harness.stats.arrays import Floats
from harness.stats.cascade_cut import calibration_size, sureness_cut
from harness.storage import journal
from harness.verdicts import rules

FIRST_REPLIES = Path("first", REPLIES)
SECOND_REPLIES = Path("second", REPLIES)

Mask = NDArray[np.bool_]
"""One entry for each item, in the order of grading."""


@dataclass(frozen=True)
class Part:
    """Some of the items, with their calls."""

    calls: CallsByItem
    chosen: Mask

    def __len__(self) -> int:
        return int(self.chosen.sum())

    def __iter__(self) -> Iterator[Sequence[PlannedCall]]:
        return compress(self.calls, np.trim_zeros(self.chosen, "b"))


class Stage:
    """One judge's calls for every item, and what its log says of each. Replies stay on disk.

    Args:
        calls: In the order of grading.
        kind: `single` or `pair`.
        path: The judge's own log.
        since: Tells when the judge last drifted. Verdicts from before do not count.
    """

    def __init__(
        self, calls: CallsByItem, kind: str, path: Path, since: Callable[[], float]
    ) -> None:
        self.calls = calls
        self.path = path
        self.since = since
        self._shape = len(calls), len(ORDERS[kind])
        hashes = array("q", (hash(call.call_id) for each in calls for call in each))
        self._by_hash = np.argsort(hashes)
        self._hashes = np.array(hashes)[self._by_hash]
        self.read()

    def read(self) -> None:
        """Take in the log as it is now."""
        size = len(self._hashes)
        offsets = np.full(size, -1)
        is_graded = np.zeros(size, bool)
        outcomes = np.full(size, math.nan)
        sureness = np.full(size, math.nan)
        costs = np.zeros(size)
        self.reported_models: set[str | None] = set()
        since = self.since()
        for offset, record in journal.read(self.path):
            reply = Reply.parse(record, self.path)
            slot = self._slot(reply)
            if slot is None or reply.at < since:
                continue
            offsets[slot] = offset
            is_graded[slot] = reply.status == GRADED
            costs[slot] += math.nan if is_unpriced(reply.status, reply.cost) else reply.cost or 0
            if reply.said:
                self.reported_models.add(reply.model)
            has_outcome = reply.outcome is not None
            outcomes[slot] = rules.verdict_number(reply.outcome or 0) if has_outcome else math.nan
            sureness[slot] = math.nan if reply.sureness is None else reply.sureness
        self.offsets = offsets.reshape(self._shape)
        """Where each call's last reply is in the log, or -1."""
        self.costs = costs.reshape(self._shape)
        """Of all of each call's attempts. NaN is unknown."""
        self.is_answered: Mask = np.asarray((self.offsets >= 0).all(axis=1))
        self.is_graded: Mask = np.asarray(is_graded.reshape(self._shape).all(axis=1))
        one, other = outcomes.reshape(self._shape)[:, [0, -1]].T
        self.outcome = rules.both_orders(one, other)
        # A pair whose winner changes with the order is as unsure as can be.
        self.sureness: Floats = sureness.reshape(self._shape).min(axis=1) * (one == other)
        self.sureness[np.isnan(self.outcome)] = math.nan

    def replies(self, chosen: Mask) -> Iterator[Reply]:
        """The last reply to each call of these items, which all have one."""
        for offset in self.offsets[chosen].flat:
            with self.path.open("rb") as log:
                yield Reply.parse(journal.read_at(log, offset), self.path)

    def _slot(self, reply: Reply) -> int | None:
        wanted = hash(reply.call_id)
        place = min(int(np.searchsorted(self._hashes, wanted)), len(self._hashes) - 1)
        return int(self._by_hash[place]) if self._hashes[place] == wanted else None


class Routing:
    """The order of grading is random, so the items at its head are the part that sets the cut."""

    def __init__(self, first: Stage, second: Stage, match: float) -> None:
        self.first = first
        self.second = second
        self.match = match
        self.calibrating: Mask = np.arange(len(first.calls)) < calibration_size(match)

    @property
    def compared(self) -> Mask:
        """Items on which the first judge failed say nothing of its verdicts, and do not count."""
        return self.calibrating & ~np.isnan(self.first.sureness)

    @property
    def is_calibrated(self) -> bool:
        return bool((self.first.is_answered & self.second.is_answered)[self.calibrating].all())

    @property
    def cut(self) -> float:
        """The sureness above which the first judge's verdict stands. It may be infinite."""
        if self.calibrating.all() or not self.is_calibrated:
            return math.inf
        agrees = self.first.outcome == self.second.outcome  # a missing verdict is a mismatch
        compared = self.compared
        return sureness_cut(self.first.sureness[compared], agrees[compared], self.match)

    @property
    def is_sure(self) -> Mask:
        return self.first.sureness > self.cut

    @property
    def kept(self) -> Mask:
        """Where the first judge's verdict stands."""
        return self.is_sure & ~self.calibrating & ~self.second.is_graded

    @property
    def for_first(self) -> Mask:
        """An item that it failed on is not put to it again once the second has graded it."""
        return ~(self.first.is_graded | (self.first.is_answered & self.second.is_graded))

    @property
    def for_second(self) -> Mask:
        return ~(self.kept | self.second.is_graded)
