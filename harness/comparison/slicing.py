"""Where a comparison differs from its total: the items that share a value of some column."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness.calibration.slices import coded_cells
from harness.comparison.contrasts import SliceChange, UncomparedSlice
from harness.comparison.cuts import FEWEST_ITEMS, Cut, cuts_of
from harness.comparison.deciding import verdicts_of
from harness.comparison.matching import Matched, Rows, Side
from harness.comparison.measuring import Change
from harness.comparison.missing import REMEDY, lost_slices, renamed_fall, share_left_out
from harness.inputs.problems import listed
from harness.render.text import clip
from harness.stats import NoEstimate
from harness.stats.arrays import Mask
from harness.stats.estimate import ALPHA
from harness.stats.paired import Paired

ChangeOn = Callable[[Rows], Change]
SHARE_FOR_FALLS = 0.8
"""Of the 5% chance of a false finding. A missed fall costs more than a missed rise."""


@dataclass(frozen=True)
class Slicer:
    by: Sequence[str]
    """The columns that were asked for. Those with few values are looked through as well."""
    comparisons: int

    def on(self, pair: Matched) -> "PairSlices":
        return PairSlices(pair, cuts_of(pair, self.by), self.comparisons)


@dataclass(frozen=True)
class PairSlices:
    pair: Matched
    cuts: list[Cut]
    comparisons: int

    def changes(self, change_on: ChangeOn, *, trusted: bool) -> list[SliceChange]:
        """Every slice's change, tested with Holm's correction for all of them."""
        found: dict[tuple[Cut, str], Change] = {}
        for cut, value, rows in self._slices():
            is_large = min(rows.old.sum(), rows.new.sum()) >= FEWEST_ITEMS
            if cut.asked or is_large:
                with suppress(NoEstimate):
                    found[cut, value] = change_on(rows)
        # Labels are few in a slice. Unless they settle it, a fall that the judge sees stands.
        level = ALPHA / max(len(found) * self.comparisons, 1)
        for key, change in found.items():
            if change.leaves_a_fall_open(level):
                found[key] = change.uncorrected()
        tests = verdicts_of(
            [_watching_falls(each.best) for each in found.values()], self.comparisons
        )
        return [
            SliceChange(
                column=cut.column,
                value=value,
                asked=cut.asked,
                items=change.best.difference.n,
                difference=change.widened,
                observed_difference=change.observed.difference,
                correction=change.correction,
                p_value=p_value,
                verdict=verdict if trusted and not is_hollow else "undecided",
                first_judge_differs=change.first_judge_differs(len(found)),
            )
            for ((cut, value), change), (verdict, p_value) in zip(found.items(), tests, strict=True)
            for is_hollow in [verdict == "better" and change.hollow_lead]
        ]

    def uncompared(self, changes: Sequence[SliceChange]) -> list[UncomparedSlice]:
        """The slices that are missing from `changes` for another reason than their size."""
        found = list(self._dropped)
        settled = {(each.column, each.value) for each in changes}
        settled |= {(each.column, each.value) for each in found}
        for cut, value, rows in self._slices():
            if (cut.column, value) in settled:
                continue
            if cut.asked:
                reason = self._ungraded(rows) or self._absent(rows) or "nothing to compare"
            elif min(rows.old.sum(), rows.new.sum()) >= FEWEST_ITEMS:
                reason = self._ungraded(rows)
            else:
                is_one_sided = max(rows.old.sum(), rows.new.sum()) >= FEWEST_ITEMS
                reason = self._absent(rows) if is_one_sided and cut.has_common_value else ""
            if reason:
                found.append(UncomparedSlice(cut.column, value, reason))
        return found

    def hidden_fall(self, at_worst: Callable[[Matched], ChangeOn]) -> str | None:
        """Names a slice in which failed calls, missing items or a new name may hide a fall.

        Args:
            at_worst: For a pair, the change if the new version lost on every item that it has no
                verdict for.
        """
        if gone := next(iter(self._dropped), None):
            return (
                f"{self.pair.new.name} lacks every item where {gone.column} is "
                f"{clip(gone.value, 40)}. {REMEDY} If it has another name now, name it alike."
            )
        change_on = at_worst(self.pair)
        for cut in self.cuts:
            if renamed := renamed_fall(cut, self.pair, change_on):
                return renamed
        if where := self._fallen_at_worst(change_on):
            return (
                f"{where}, enough items have no verdict to hide a fall. Grade those again, and "
                "compare once more."
            )
        widened = self._widened
        if share_left_out(self.pair) == 1 and (
            where := widened._fallen_at_worst(at_worst(widened.pair))
        ):
            return f"{where}, {self.pair.new.name} lacks enough items to hide a fall. {REMEDY}"
        return None

    def _fallen_at_worst(self, change_on: ChangeOn) -> str | None:
        ungraded = np.isnan(self.pair.new.numbers("judge"))
        if not ungraded.any() and not np.isnan(self.pair.old.numbers("judge")).any():
            return None
        worst = self.changes(change_on, trusted=True)
        fallen = {(each.column, each.value) for each in worst if each.verdict == "worse"}
        for cut, value, rows in self._slices():
            is_large = min(rows.old.sum(), rows.new.sum()) >= FEWEST_ITEMS
            may_have_fallen = (cut.column, value) in fallen and ungraded[rows.new].any()
            if may_have_fallen or (is_large and self._ungraded(rows)):
                return f"Where {cut.column} is {clip(value, 40)}"
        return None

    @cached_property
    def _widened(self) -> "PairSlices":
        pair = self.pair.widened
        if pair is self.pair:
            return self
        asked = [cut.column for cut in self.cuts if cut.asked]
        return Slicer(asked, self.comparisons).on(pair)

    @cached_property
    def _dropped(self) -> list[UncomparedSlice]:
        """The baseline's slices of which the new version holds nothing."""
        return [
            UncomparedSlice(cut.column, value, f"no items in {self.pair.new.name}")
            for cut in self._widened.cuts
            for value in lost_slices(cut, self.pair)
        ]

    def _slices(self) -> Iterator[tuple[Cut, str, Rows]]:
        for cut in self.cuts:
            for value, rows in cut.slices():
                if cut.asked or not (rows.old.all() and rows.new.all()):
                    yield cut, value, rows

    def _sides(self, rows: Rows) -> list[tuple[Side, Mask]]:
        return [(self.pair.old, rows.old), (self.pair.new, rows.new)]

    def _absent(self, rows: Rows) -> str:
        empty = (side for side, own in self._sides(rows) if not own.any())
        return next((f"no items in {side.name}" for side in empty), "")

    def _ungraded(self, rows: Rows) -> str:
        for side, own in self._sides(rows):
            if own.any() and np.isnan(side.numbers("judge")[own]).all():
                return f"no verdicts in {side.name}"
        return ""


def hidden_by_first_judge(changes: Sequence[SliceChange]) -> str | None:
    differing = (each for each in changes if each.first_judge_differs)
    if not (lowest := min(differing, key=lambda each: each.difference.low, default=None)):
        return None
    return (
        f"Where {lowest.column} is {clip(lowest.value, 40)}, the cascade's first judge does not "
        "match the second on the items that both graded, and may hide a fall. Grade both versions "
        "with the second judge alone (leave out `first`), and compare once more."
    )


def _watching_falls(test: Paired) -> Paired:
    """The same two-sided test, with unequal tails."""
    share = SHARE_FOR_FALLS if test.difference.value < 0 else 1 - SHARE_FOR_FALLS
    return replace(test, p_value=min(test.p_value / 2 / share, 1.0))


def pooled_models(sides: Sequence[Side]) -> Iterator[str]:
    for side in sides:
        models = list(filter(None, coded_cells(side.words("model"))[1]))
        if len(models) > 1:
            yield (
                f"Warning: {side.name} holds the answers of {len(models)} models "
                f"({listed(models)}), and the total pools them. `judge rank` sets them "
                "apart."
            )
