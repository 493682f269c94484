"""What a cascade's first judge may hide in one slice of a comparison of systems.

Its cut matches the second judge over the whole run, so every verdict that differs may lie in one
slice. The random items that both judges graded are the only direct evidence on a slice.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from harness import stats
from harness.calibration.cascade_leeway import NO_LEEWAY, Leeway
from harness.comparison.matching import Matched, Rows, Side
from harness.comparison.measuring import Change
from harness.comparison.readings import Reading
from harness.inputs.columns import FIRST_GAP, JUDGED_BY
from harness.stats.arrays import Floats, Mask
from harness.stats.significance import fisher_rise

WIDENED_NOTE = (
    "A cascade's first judge is matched to the second over a whole run, and not slice by slice. "
    "So a slice's interval is widened by what the first judge may hide there, unless each version "
    "has labels of its own in that slice."
)


@dataclass(frozen=True)
class FirstJudge:
    """Its part in one side's verdicts, row by row."""

    reading: Reading
    kept: Mask
    gaps: Floats

    @classmethod
    def of(cls, side: Side, reading: Reading) -> Self:
        kept = (side.words(JUDGED_BY) != side.verdicts.judge_model).to_numpy()
        gaps = pd.to_numeric(side.words(FIRST_GAP), errors="coerce").to_numpy(dtype=float)
        return cls(reading, kept & (reading.leeway != NO_LEEWAY), gaps)

    def added(self, rows: Mask, least: float = -np.inf, most: float = np.inf) -> float:
        """What it added to these rows' mean, if the checked ones among them are typical.

        Each gap counts only as far as `least` and `most`.
        """
        gaps = self._checked(rows).clip(least, most)
        return float(gaps.mean() * self.kept[rows].mean()) if len(gaps) else 0.0

    def leeway(self, rows: Mask) -> Leeway:
        """The least that the whole run, the rows' checked items and their verdicts allow."""
        kept = self.kept[rows]
        values = self.reading.judge[rows]
        gaps = self._checked(rows)
        is_checked = len(gaps) and not self.reading.scale

        def most(of_run: float, room: Floats, differs: Mask) -> float:
            rate = stats.proportion(differs).high if is_checked else 1.0
            return float(min(of_run, rate * kept.mean(), (room * kept).mean()))

        fall, rise = self.reading.leeway.within(rows.mean())
        return Leeway(most(fall, values, gaps > 0), most(rise, 1 - values, gaps < 0))

    def _checked(self, rows: Mask) -> Floats:
        return self.gaps[rows & ~np.isnan(self.gaps)]


@dataclass(frozen=True)
class FirstJudges:
    pair: Matched
    old: FirstJudge
    new: FirstJudge

    @classmethod
    def of(cls, pair: Matched, before: Reading, after: Reading) -> Self:
        return cls(pair, FirstJudge.of(pair.old, before), FirstJudge.of(pair.new, after))

    @property
    def decided(self) -> bool:
        return bool(self.old.kept.any() or self.new.kept.any())

    def allowed_for(self, change: Change, rows: Rows) -> Change:
        """`change` is that of these rows."""
        if not self.decided:
            return change
        graded = Rows(~np.isnan(self.old.reading.judge), ~np.isnan(self.new.reading.judge))
        rows = self.pair.common(rows & graded)
        change = change.with_leeway(self.old.leeway(rows.old), self.new.leeway(rows.new))
        favour = self.new.added(rows.new) - self.old.added(rows.old)
        gross = self.new.added(rows.new, least=0) - self.old.added(rows.old, most=0)
        offset = min(1 - favour / gross, 1) if gross else 0
        return replace(change, mismatch_p=self._mismatch_p(rows, offset), favour=favour)

    def _mismatch_p(self, rows: Rows, offset: float) -> float:
        """Fisher's one-sided test that the gaps which favour the new version gather in `rows`.

        The share `offset` of those in `rows` is cancelled by gaps that favour the old version.
        """
        favour = np.concatenate([-self.old.gaps, self.new.gaps])
        checked = ~np.isnan(favour)
        inside = np.concatenate([rows.old, rows.new])[checked]
        favours = favour[checked] > 0
        # Part of a gap counts as one, so that chance in a few checked items cancels no warning.
        net = int(np.ceil(round((favours & inside).sum() * (1 - offset), 1)))
        elsewhere = favours[~inside]
        return fisher_rise(net, int(inside.sum()), int(elsewhere.sum()), len(elsewhere))
