"""A draw with its labels: how far its sample has come, and what it counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from harness.calibration.quantities import RATE, Quantity
from harness.calibration.rechecks import Excuses, Rechecks
from harness.calibration.sample import Sample
from harness.calibration.table_sample import NO_VERDICT, SELF_STANDING, is_sample
from harness.labels.draws import NOT_GRADED, Draw, Items
from harness.stats.applicable import without_excused
from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.copies import beyond_copies
from harness.stats.same_run import Strata, count_strata, draw_weights
from harness.verdicts.counted_sample import FOR_GATE, CountedSample, as_counts
from harness.verdicts.derived import UNFINISHED, VOID
from harness.verdicts.table import Verdicts


@dataclass(frozen=True)
class DrawnSample:
    """Every array has an entry for each of the draw's items."""

    draw: Draw
    items: Items
    labels: pd.DataFrame
    """The label columns, by an item's key."""
    answered: Mask
    """Someone answered or skipped the item in this draw."""
    answered_elsewhere: Mask
    """Someone did in another draw of the same set, such as a clone's."""
    groups: Codes | None
    votes: pd.DataFrame
    """As `labels`, with a column for everyone who has a vote."""
    rater_names: Callable[[], dict[str, str]]
    excuses: Excuses
    """For the rows of `votes`."""
    criteria_weights: pd.DataFrame
    """For those rows too, where the items list their own criteria."""
    changed: float | None = None
    """For another set's draw: the share of rows that were added, changed or removed since."""
    changed_in_score: float = 0.0
    newly_failing: float = 0.0
    """Both as in `CountedSample`."""
    is_extended: bool = False
    """The tool is about to hand out more of its items."""

    @property
    def is_own(self) -> bool:
        return self.changed is None

    def column(self, name: str) -> Floats:
        if name not in self.labels:
            return np.full(len(self.items), np.nan)
        return self._of_items(self.labels[name].to_numpy(dtype=float))

    @cached_property
    def cells(self) -> Codes:
        """The parts that each keep their own place in the order: the strata, until subdivided."""
        if not self.items["cell"].any():
            return np.where(self._is_graded, self.items["stratum"], len(self.draw.strata))
        return joint_codes(self.items["stratum"], self.items["cell"])

    @cached_property
    def weighting_cells(self) -> Codes:
        """The parts that are sampled evenly. A cell leaves its pool once it is labelled deeper."""
        if not self.items["cell"].any():
            return self.cells
        is_deeper = np.isin(self.cells, self.cells[self.taken & ~self.items["given"]])
        pools = joint_codes(self.items["stratum"], self.items["pool"])
        return joint_codes(pools, np.where(is_deeper, self.cells + 1, 0))

    @cached_property
    def void(self) -> Mask:
        """People say that no deciding question applies to the item."""
        return np.asarray(self.column(UNFINISHED) == VOID)

    @cached_property
    def known(self) -> Mask:
        return ~np.isnan(self.column("human")) | self.void

    @cached_property
    def taken(self) -> Mask:
        """The sample: each cell's order as far as anyone has answered or skipped.

        A label from before waits its turn, since it may be there because of what it says. It does
        not have to when nothing is left to ask, or when the same order brought it in a clone.
        """
        taken: Mask = self.items["given"].copy()
        waiting = np.flatnonzero(self._is_graded & ~taken)
        waiting = waiting[np.argsort(self.cells[waiting], kind="stable")]
        for order in np.split(waiting, np.flatnonzero(np.diff(self.cells[waiting])) + 1):
            reached = _past_last(self.answered[order])
            gaps = np.flatnonzero(~self.known[order[reached:]])
            if len(gaps):
                reached += _past_last(self.answered_elsewhere[order[reached : reached + gaps[0]]])
            taken[order[: reached if len(gaps) else None]] = True
        return taken

    @cached_property
    def rechecks(self) -> Rechecks | None:
        """Its masks are of the rows of `votes`."""
        drawn = self.items["key"][self.taken & (self.items["stratum"] != SELF_STANDING)]
        return Rechecks.find(self.votes, self.votes.index.isin(drawn), self.excuses)

    @property
    def has_begun(self) -> bool:
        """Whether there is a sample, and not only a draw."""
        graded = self.items["stratum"] != NOT_GRADED
        begun = self.items["given"] | self.answered | self.answered_elsewhere
        stratum = self.items["stratum"][graded]
        has_sample = self.taken[graded].all() or is_sample(stratum, (begun & self.taken)[graded])
        return bool(self.taken.any() and (has_sample or self.draw.follows))

    @property
    def is_sequential(self) -> bool:
        """Whether the tool chose any of its items, so that its size was not fixed beforehand."""
        is_extended = self.is_extended or self.draw.origin == "drawn" or self.answered.any()
        return self.draw.priors is not None and bool(is_extended)

    def strata(self, quantity: Quantity, labels: Sample, *, for_gate: bool = True) -> Strata:
        """`labels` is a view of this sample's own."""
        count = partial(self._strata, for_gate=for_gate)
        outcomes = self._of_items(quantity.outcomes(labels)[1])
        excused = self.taken & self.void & np.isnan(outcomes)
        if not self.rechecks:
            return without_excused(count, outcomes, excused)
        picked = np.isin(self.items["key"], self.votes.index[self.rechecks.unknown(quantity)])
        frame = self.labels.reindex(self.votes.index).join(self.criteria_weights)
        undone = self.rechecks.undone(replace(labels.verdicts, frame=frame))
        first = Sample.whole(replace(undone, frame=undone.frame.reindex(self.labels.index)))
        known, guessed = (
            without_excused(count, np.where(picked, each, outcomes), excused & ~picked)
            for each in (np.nan, self._of_items(quantity.outcomes(first)[1]))
        )
        return known.with_rate_of(guessed)

    def _strata(self, outcomes: Floats, *, for_gate: bool) -> Strata:
        rows = self._rows
        human = np.where(self.taken, outcomes, np.nan)
        stratum = self.items["stratum"][rows].astype(np.intp)
        copies = rows if self._has_copies else None
        is_uneven = self.items["cell"].any()
        strata = count_strata(
            stratum,
            human[rows],
            self.taken[rows],
            sizes=np.array(self.draw.sizes),
            copies=copies,
            groups=None if self.groups is None else self.groups[rows],
            weights=beyond_copies(self._row_weights[rows], stratum, copies) if is_uneven else None,
            no_verdict=NO_VERDICT,
            unseen_group=for_gate,
        )
        if not is_uneven:
            return strata
        # No label stands for a cell that has no drawn item.
        unseen = self._is_graded & ~np.isin(self.weighting_cells, self.weighting_cells[self.taken])
        missed = np.bincount(
            self.items["stratum"][unseen], self.items["copies"][unseen], len(self.draw.sizes)
        )
        seen = np.where(strata.labels > 0, 1 - missed / np.maximum(self.draw.sizes, 1), 1)
        return replace(strata, unknown=1 - (1 - strata.unknown) * seen)

    def weights(self) -> "pd.Series[float]":
        """The number of rows that each drawn item stands for, by its key."""
        each_item = self._row_weights * self.items["copies"]
        return pd.Series(each_item[self.taken], index=self.items["key"][self.taken])

    def counted(
        self, verdicts: Verdicts, quantities: Sequence[Quantity], graded_since: Mask | bool = False
    ) -> CountedSample:
        """`graded_since` marks the items that a larger run could add to the draw."""
        unlisted = sum(self.draw.sizes) - self.items["copies"].sum(where=self._is_graded)
        labels = Sample.whole(replace(verdicts, frame=self.labels))
        counts = {}
        for quantity in dict.fromkeys([RATE, *quantities]):
            counts[quantity.key] = as_counts(self.strata(quantity, labels, for_gate=False))
            if self.groups is not None:
                counts[FOR_GATE + quantity.key] = as_counts(self.strata(quantity, labels))
        return CountedSample(
            run=self.draw.run,
            origin=self.draw.origin,
            strata=self.draw.strata,
            counts=counts,
            labels=int((self.taken & self.known).sum()),
            unknown=int((self.taken & ~self.known).sum()),
            picking=self.rechecks.as_picking(self.rater_names()) if self.rechecks else None,
            room=int(unlisted + np.count_nonzero(~self.taken & (self._is_graded | graded_since))),
            changed=self.changed and min(self.changed / self._least_applicable(), 1.0),
            changed_in_score=min(self.changed_in_score / self._least_applicable(), 1.0),
            newly_failing=self.newly_failing,
            dropped=verdicts.dropped,
            priors=self.draw.priors if self.is_sequential else None,
            looks=self.draw.looks,
        )

    def _least_applicable(self) -> float:
        """The share of rows in the rate, at its low end. The changed rows may all be among them."""
        if not (self.taken & self.void).any():
            return 1.0
        low, _ = self._strata((~self.void).astype(float), for_gate=False).interval()
        return max(float(low), 1e-9)

    def _of_items(self, of_labels: Floats) -> Floats:
        return np.append(of_labels, np.nan)[self._label_rows]

    @cached_property
    def _row_weights(self) -> Floats:
        """For each drawn item, the rows that each of its copies stands for."""
        rows = np.repeat(np.flatnonzero(self.taken), self.items["copies"][self.taken])
        cells = self.weighting_cells
        sizes = np.append(self.draw.sizes, 0)
        if self.items["cell"].any():
            sizes = np.bincount(cells, self.items["copies"])
        weights = np.full(len(self.items), np.nan)
        weights[rows] = draw_weights(
            cells[rows].astype(np.intp), np.ones(len(rows), dtype=bool), sizes=sizes, copies=rows
        )
        return weights

    @cached_property
    def _label_rows(self) -> Codes:
        return self.labels.index.get_indexer(pd.Index(self.items["key"]))

    @property
    def _is_graded(self) -> Mask:
        return np.asarray(self.items["stratum"] != NOT_GRADED)

    @cached_property
    def _has_copies(self) -> bool:
        return bool((self.items["copies"] > 1).any())

    @cached_property
    def _rows(self) -> Codes:
        """The item of each row to count. Rows outside the sample matter only if they are alike."""
        are_alike = self.groups is not None or self._has_copies
        items = np.flatnonzero(self._is_graded if are_alike else self.taken)
        return np.repeat(items, self.items["copies"][items])


def joint_codes(first: Codes, second: Codes | Mask) -> Codes:
    """One code, from 0, for each pair of codes that occurs."""
    pairs = first.astype(np.int64) * (int(second.max()) + 1) + second
    return np.asarray(pd.factorize(pairs)[0])


def _past_last(marks: Mask) -> int:
    return int(np.flatnonzero(marks).max(initial=-1)) + 1
