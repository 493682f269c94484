"""A draw with its labels: how far its sample has come, and what it counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.calibration.table_sample import NO_VERDICT, is_sample
from harness.inputs.rubric import Question
from harness.labels.draws import NOT_GRADED, Draw, Items
from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.same_run import Strata, count_strata, draw_weights
from harness.verdicts.counted_sample import FOR_GATE, CountedSample, as_counts
from harness.verdicts.rules import Kind, passes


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
    changed: float | None = None
    """For another set's draw: the share of rows that were added, changed or removed since."""

    def column(self, name: str) -> Floats:
        if name not in self.labels:
            return np.full(len(self.items), np.nan)
        return np.append(self.labels[name].to_numpy(dtype=float), np.nan)[self._label_rows]

    @cached_property
    def known(self) -> Mask:
        return ~np.isnan(self.column("human"))

    @cached_property
    def taken(self) -> Mask:
        """The sample: each stratum's order as far as anyone has answered or skipped.

        A label from before waits its turn, since it may be there because of what it says. It does
        not have to when nothing is left to ask, or when the same order brought it in a clone.
        """
        taken: Mask = self.items["given"].copy()
        for stratum in range(len(self.draw.strata)):
            order = np.flatnonzero((self.items["stratum"] == stratum) & ~self.items["given"])
            reached = _past_last(self.answered[order])
            gaps = np.flatnonzero(~self.known[order[reached:]])
            if len(gaps):
                reached += _past_last(self.answered_elsewhere[order[reached : reached + gaps[0]]])
            taken[order[: reached if len(gaps) else None]] = True
        return taken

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
        is_extended = self.draw.origin == "drawn" or self.answered.any()
        return self.draw.priors is not None and bool(is_extended)

    def strata(
        self, column: str = "human", pass_at: float | None = None, *, for_gate: bool = True
    ) -> Strata:
        rows = self._rows
        human = np.where(self.taken, passes(self.column(column), pass_at), np.nan)
        return count_strata(
            self.items["stratum"][rows].astype(np.intp),
            human[rows],
            self.taken[rows],
            sizes=np.array(self.draw.sizes),
            copies=rows if self._has_copies else None,
            groups=None if self.groups is None else self.groups[rows],
            no_verdict=NO_VERDICT,
            unseen_group=for_gate,
        )

    def weights(self) -> "pd.Series[float]":
        """The number of rows that each drawn item stands for, by its key."""
        taken = np.flatnonzero(self.taken)
        rows = np.repeat(taken, self.items["copies"][taken])
        stratum = self.items["stratum"][rows].astype(np.intp)
        sizes = np.array(self.draw.sizes)
        weights = draw_weights(stratum, np.ones(len(rows), dtype=bool), sizes=sizes, copies=rows)
        return pd.Series(np.bincount(rows, weights)[taken], index=self.items["key"][taken])

    def counted(
        self, kind: Kind, questions: Sequence[Question], graded_since: Mask | bool = False
    ) -> CountedSample:
        """`graded_since` marks the items that a larger run could add to the draw."""
        unlisted = sum(self.draw.sizes) - self.items["copies"].sum(where=self._is_graded)
        counts = {"human": as_counts(self.strata(for_gate=False))}
        if self.groups is not None:
            counts[FOR_GATE] = as_counts(self.strata())
        # Labels that came ready-made may cover a question on other rows, as in any table.
        for question in questions if self.draw.origin == "drawn" else ():
            if kind == "pair" or not question.scale or question.pass_at is not None:
                name = f"human.{question.id}"
                pass_at = question.pass_at if kind == "single" else None
                counts[name] = as_counts(self.strata(name, pass_at, for_gate=False))
        return CountedSample(
            run=self.draw.run,
            origin=self.draw.origin,
            strata=self.draw.strata,
            counts=counts,
            labels=int((self.taken & self.known).sum()),
            unknown=int((self.taken & ~self.known).sum()),
            room=int(unlisted + np.count_nonzero(~self.taken & (self._is_graded | graded_since))),
            changed=self.changed,
            priors=self.draw.priors if self.is_sequential else None,
            looks=self.draw.looks,
        )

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


def _past_last(marks: Mask) -> int:
    return int(np.flatnonzero(marks).max(initial=-1)) + 1
