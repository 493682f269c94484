"""The difference between two systems on one measure, as observed and as labels correct it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from harness.calibration.cascade_leeway import NO_LEEWAY, Leeway
from harness.comparison.contrasts import Correction
from harness.comparison.deciding import lead_hidden_by_failures, unpaired_lead_hidden, verdict_of
from harness.comparison.matching import Matched, Rows
from harness.comparison.readings import Reading
from harness.stats import Estimate, NoEstimate
from harness.stats.estimate import ALPHA
from harness.stats.paired import Paired, paired_difference
from harness.stats.tally import Tally, on_other_items, on_same_items

MISMATCH_LEVEL = 0.1
"""Twice the usual level, since a missed fall costs more than grading again."""
FIRST_JUDGES_LEAD = (
    "A cascade's first judge may account for the difference. Label a random sample of each "
    "version, or grade both with the second judge alone."
)


@dataclass(frozen=True)
class Change:
    """Differences of scores are in the units of their scale."""

    observed: Paired
    best: Paired
    fixed: int | None = None
    broken: int | None = None
    """How many items rose and fell. None where the sides have other items."""
    is_score: bool = False
    correction: Correction | None = None
    labels: int | None = None
    useless_judge: bool = False
    lost_lead: str | None = None
    """Set when the version ahead could lose its lead on its own failed calls."""
    span: float = 1.0
    """The length of the scale."""
    leeway: Leeway = NO_LEEWAY
    """How much lower and higher the observed difference may be without a cascade's first judge."""
    mismatch_p: float = 1.0
    """For a slice: the p-value that a first judge favours the new version more than elsewhere."""
    favour: float = 0.0
    """For a slice: how much of the observed difference is that favour, by the checked items."""
    contradiction: str | None = None
    """Set when the new version's labels say otherwise than the judge."""

    @classmethod
    def of(cls, pair: Matched, old: Reading, new: Reading, rows: Rows) -> Self:
        """Corrected where both sides have labels of their own. Raises NoEstimate with no rows.

        Args:
            pair: The two sides.
            old: The values of each row of the pair's old side.
            new: Those of its new side.
            rows: The rows to compare.
        """
        chosen = (old.judge[rows.old], new.judge[rows.new])
        rows = pair.common(rows & Rows(~np.isnan(old.judge), ~np.isnan(new.judge)))
        if not rows.old.any() or not rows.new.any():
            raise NoEstimate("no item has a verdict from both versions")
        leeways = (old.leeway.within(rows.old.mean()), new.leeway.within(rows.new.mean()))
        old = old.on(rows.old)
        new = new.on(rows.new)
        old_groups, new_groups = pair.groups_of(rows)

        def tested(before: Tally, after: Tally) -> Paired:
            if pair.paired:
                return new.difference_in_units(on_same_items(before, after, new_groups))
            return new.difference_in_units(on_other_items(before, after, old_groups, new_groups))

        if pair.paired and not new.scale:
            observed = paired_difference(old.judge, new.judge, groups=new_groups)
        else:
            observed = tested(old.observed(), new.observed())
        fixed = int((new.judge > old.judge).sum()) if pair.paired else None
        broken = int((new.judge < old.judge).sum()) if pair.paired else None
        if pair.paired:
            lost_lead = lead_hidden_by_failures(*chosen, np.ones(len(chosen[0])))
        else:
            lost_lead = unpaired_lead_hidden(*chosen)
        is_score = new.scale is not None
        low, high = new.scale or (0, 1)
        change = cls(observed, observed, fixed, broken, is_score, lost_lead=lost_lead)
        change = replace(change, span=high - low).with_leeway(*leeways)
        if (before := old.corrected()) and (after := new.corrected()):
            labels = min(before.labels, after.labels)
            best = tested(before, after)
            return replace(change, best=best, correction="own labels", labels=labels)
        return change

    def with_leeway(self, old: Leeway, new: Leeway) -> Self:
        fall, rise = new.fall + old.rise, old.fall + new.rise
        return replace(self, leeway=Leeway(fall * self.span, rise * self.span))

    @property
    def is_within_leeway(self) -> bool:
        """A lead's whole interval must outlast the leader's fall and the other's rise."""
        seen = self.observed.difference
        fall, rise = self.leeway
        lead, room = (seen.low, fall) if seen.value > 0 else (-seen.high, rise)
        return room > 0 and lead <= room

    @property
    def widened(self) -> Estimate:
        """The difference, with room for what a first judge may hide."""
        found = self.best.difference
        if self.leeway == NO_LEEWAY or self.correction == "own labels":
            return found
        return replace(
            found,
            low=max(found.low - self.leeway.fall, -self.span),
            high=min(found.high + self.leeway.rise, self.span),
            method=f"{found.method}, widened for a first judge",
        )

    @property
    def hollow_lead(self) -> str | None:
        """Why the lead may be no version's own. Labels of each side correct a first judge too."""
        is_first_judges = self.is_within_leeway and self.correction != "own labels"
        return self.lost_lead or (FIRST_JUDGES_LEAD if is_first_judges else None)

    def first_judge_differs(self, slices: int) -> bool:
        """Whether the checked items show a favour that may hide a fall in this one of `slices`.

        They are few, so a favour that would turn the slice's sign is not corrected for `slices`.
        """
        is_turned = self.mismatch_p <= ALPHA and self.observed.difference.value < self.favour
        is_shown = is_turned or self.mismatch_p * slices <= MISMATCH_LEVEL
        return is_shown and self.widened.low < 0

    def leaves_a_fall_open(self, level: float = ALPHA) -> bool:
        """The judge sees a fall, which the labels neither confirm at this level nor rule out."""
        seen = self.observed
        is_open = self.best.p_value >= level and self.best.difference.low <= seen.difference.value
        return verdict_of(seen, seen.p_value) == "worse" and is_open

    def uncorrected(self) -> Self:
        return replace(self, best=self.observed, correction=None, labels=None)
