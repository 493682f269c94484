"""The difference between two systems on one measure, as observed and as labels correct it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from harness.calibration.cascade_leeway import Leeway
from harness.comparison.contrasts import Correction
from harness.comparison.deciding import lead_hidden_by_failures, unpaired_lead_hidden, verdict_of
from harness.comparison.matching import Matched, Rows
from harness.comparison.readings import Reading
from harness.stats import NoEstimate
from harness.stats.estimate import ALPHA
from harness.stats.paired import Paired, paired_difference
from harness.stats.tally import Tally, on_other_items, on_same_items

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
    is_within_leeway: bool = False
    """Whether a cascade's first judge may have made the observed difference."""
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
        change = cls(observed, observed, fixed, broken, is_score, lost_lead=lost_lead)
        change = replace(change, is_within_leeway=_is_within(observed, *leeways, new.scale))
        if (before := old.corrected()) and (after := new.corrected()):
            labels = min(before.labels, after.labels)
            best = tested(before, after)
            return replace(change, best=best, correction="own labels", labels=labels)
        return change

    @property
    def hollow_lead(self) -> str | None:
        """Why the lead may be no version's own. Labels of each side correct a first judge too."""
        is_first_judges = self.is_within_leeway and self.correction != "own labels"
        return self.lost_lead or (FIRST_JUDGES_LEAD if is_first_judges else None)

    def leaves_a_fall_open(self, level: float = ALPHA) -> bool:
        """The judge sees a fall, which the labels neither confirm at this level nor rule out."""
        seen = self.observed
        is_open = self.best.p_value >= level and self.best.difference.low <= seen.difference.value
        return verdict_of(seen, seen.p_value) == "worse" and is_open

    def uncorrected(self) -> Self:
        return replace(self, best=self.observed, correction=None, labels=None)


def _is_within(
    observed: Paired, old: Leeway, new: Leeway, scale: tuple[float, float] | None
) -> bool:
    """A lead's whole interval must outlast the leader's fall and the other's rise."""
    low, high = scale or (0, 1)
    difference = observed.difference
    if difference.value > 0:
        lead = difference.low
        room = new.fall + old.rise
    else:
        lead = -difference.high
        room = old.fall + new.rise
    return room > 0 and lead <= room * (high - low)
