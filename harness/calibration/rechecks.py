"""Finds second looks that were taken because of what the first rater had said.

A team that rechecks only its fails can only raise its rate. The tests read the votes, and what
explains them, so the order and the time in which they came do not matter.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from harness.calibration.quantities import Quantity
from harness.calibration.randomness import clearest_cut
from harness.inputs.columns import FIRST_LABEL, HUMAN_SCORE, MEDIAN_OF
from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.significance import BEYOND_CHANCE, sign_test
from harness.verdicts.by_item import WEIGHT_OF, as_stored, marked
from harness.verdicts.counted_sample import Picking
from harness.verdicts.derived import derive
from harness.verdicts.rules import INAPPLICABLE
from harness.verdicts.table import Verdicts

OVERALL = ""
"""In place of `.<question>` after a rater's column."""


@dataclass(frozen=True)
class Excuses:
    """What else may explain which rows got a second opinion. Each is read only if needed."""

    kinds: Callable[[], Iterable[Codes]]
    """The values in each column that describes the items."""
    handed_out: Callable[[str], Mask] | None = None
    """For a rater's column: the rows on which the tool brought their vote together with others."""


@dataclass(frozen=True)
class Rechecks:
    """Every array has an entry for each row of the labels."""

    picked: list[tuple[str, str]]
    """Each rater's column and question whose labels were picked among, the clearest first."""
    corrected: list[str]
    """The columns of the raters whose corrections of their own labels go one way."""
    second: str | None
    """That of the rater who overturned most. None where there are only corrections."""
    as_first: dict[str, Floats]
    """By what follows `human` in its name: the first answer, where the label is no longer that."""
    disputed: Mask
    """Where the answers differ on anything, and so perhaps on the item's score."""
    waiting: Mask
    """What was passed over, or is not confirmed. Second opinions on these mend the sample."""

    @classmethod
    def find(
        cls, labels: pd.DataFrame, in_sample: Mask, excuses: Excuses, once: Mask | bool = True
    ) -> Self | None:
        """None unless a rater's labels were picked among, and that changed any.

        Args:
            labels: The raters' columns, their first answers, and the final labels.
            in_sample: The rows of the random sample.
            excuses: What clears a rater whose labels look picked among.
            once: One row for each item, where some are copies.
        """
        votes = _Votes(labels, in_sample, once)
        return cls._of(votes, votes.picked_among(excuses), votes.corrected_one_way())

    @classmethod
    def as_found(cls, picking: Picking, labels: pd.DataFrame, in_sample: Mask) -> Self | None:
        """The rows of a finding that was made where the draw's records were at hand."""
        votes = _Votes(labels, in_sample)
        picked = [(r, suffix) for r, suffix in picking.picked if suffix in votes.of.get(r, ())]
        return cls._of(votes, picked, [r for r in picking.corrected if r in votes.of])

    @classmethod
    def _of(
        cls, votes: "_Votes", picked: list[tuple[str, str]], corrected: list[str]
    ) -> Self | None:
        if not picked and not corrected:
            return None
        as_first = {suffix: np.full(votes.size, np.nan) for suffix in votes.voters}
        disputed = np.zeros(votes.size, dtype=bool)
        waiting = disputed.copy()

        def keep(suffix: str, rows: Mask, said: Floats) -> None:
            is_changed = rows & np.isnan(as_first[suffix]) & (said != votes.final(suffix))
            as_first[suffix][is_changed] = said[is_changed]

        for rater, suffix in picked:
            waiting |= ~np.isnan(votes.of[rater][suffix]) & ~votes.has_other(rater, suffix)
        for rater in dict(picked):
            for each, own in votes.of[rater].items():
                is_shared = ~np.isnan(own) & votes.has_other(rater, each)
                keep(each, is_shared, own)
                disputed |= ~np.isnan(as_first[each]) | (is_shared & votes.differ(each))
        second = votes.most_at_odds_with(*picked[0]) if disputed.any() else None
        if second:  # whoever picked among one rater's labels is not believed on another's few
            for rater in sorted(votes.of.keys() - {second, *dict(picked)}):
                for each, own in votes.of[rater].items():
                    keep(each, ~np.isnan(own) & votes.has_only(second, rater, each), own)
                    disputed |= ~np.isnan(as_first[each])
        for rater in corrected:
            for each in votes.of[rater]:
                raised = votes.raised_alone(rater, each)
                keep(each, raised, votes.before_correction(rater, each))
                disputed |= raised
                waiting |= raised
        if not disputed.any():
            return None
        firsts = {suffix: votes.by_row(said, np.nan) for suffix, said in as_first.items()}
        disputed, waiting = (votes.by_row(marks, 0) > 0 for marks in (disputed, waiting))
        return cls(picked, corrected, second, firsts, disputed, waiting)

    def unknown(self, quantity: Quantity) -> Mask:
        """The rows whose label for it is owed to the picking, and so counts as not known."""
        if quantity.is_mean and not quantity.question:
            return self.disputed
        suffix = f".{quantity.question.id}" if quantity.question else OVERALL
        return ~np.isnan(self.as_first.get(suffix, np.full(len(self.disputed), np.nan)))

    def undone(self, verdicts: Verdicts) -> Verdicts:
        """With each changed label as it was first given, which is what an estimate takes."""
        frame = as_stored(verdicts.frame)
        firsts = {
            name: frame[name].where(np.isnan(said), said)
            for suffix, said in self.as_first.items()
            for name in (f"human{suffix}", f"{MEDIAN_OF}human{suffix}")
            if name in frame
        }
        frame = frame.assign(**firsts)
        if HUMAN_SCORE in frame:
            names = (name for name in map(str, frame) if name.startswith(("human.", WEIGHT_OF)))
            columns = {name: frame[name].to_numpy(dtype=float, na_value=np.nan) for name in names}
            derive(columns, verdicts.kind, verdicts.questions, pass_score=verdicts.pass_score)
            scores = columns.get(HUMAN_SCORE, np.nan)
            frame[HUMAN_SCORE] = np.where(self.disputed, scores, frame[HUMAN_SCORE])
        return replace(verdicts, frame=frame.assign(**marked(frame, verdicts.criteria)))

    def as_picking(self, names: Mapping[str, str], once: Mask | bool = True) -> Picking:
        """`names` are the raters', by their columns."""
        first = self.picked[0][0] if self.second else self.corrected[0]
        return Picking(
            first=names.get(first, first),
            second=self.second and names.get(self.second, self.second),
            disputed=int((self.disputed & once).sum()),
            waiting=int((self.waiting & once).sum()),
            picked=self.picked,
            corrected=self.corrected,
        )


class _Votes:
    """Those on the rows of the sample."""

    def __init__(self, labels: pd.DataFrame, in_sample: Mask, once: Mask | bool = True) -> None:
        self._labels = labels
        self._in_sample = in_sample
        self._counted = np.broadcast_to(once, len(labels))[in_sample]
        self.size = len(self._counted)
        self.of: dict[str, dict[str, Floats]] = defaultdict(dict)
        """By the rater's column, and then by what follows it."""
        for name in map(str, labels.columns):
            rater, dot, question = name.partition(".")
            if rater.startswith("human_"):
                self.of[rater][dot + question] = self._column(name)
        self.voters: dict[str, Floats] = {}
        """How many raters spoke to each question. A label for the whole item speaks to all."""
        for suffix in {OVERALL, *(suffix for own in self.of.values() for suffix in own)}:
            self.voters[suffix] = np.sum([self._spoke(rater, suffix) for rater in self.of], axis=0)

    def picked_among(self, excuses: Excuses) -> list[tuple[str, str]]:
        """Each rater and question whose answers tell which got a second opinion, clearest first.

        The test is not within the judge's strata: a good judge's fails are the rater's fails.
        """
        tested: dict[bool, dict[tuple[str, str], float]] = {True: {}, False: {}}
        for rater, own in self.of.items():
            for suffix in own:
                if (chance := self._chance_of_picking(rater, suffix, excuses)) is not None:
                    tested[suffix == OVERALL][rater, suffix] = chance
        # The overall labels have half of the level, however many questions there are.
        chances = {key: p * 2 * len(each) for each in tested.values() for key, p in each.items()}
        found = (key for key, chance in chances.items() if chance < BEYOND_CHANCE)
        return sorted(found, key=lambda key: (chances[key], key))

    def corrected_one_way(self) -> list[str]:
        """The raters who went over their low answers to some question, and raised them."""
        return sorted(
            {
                rater
                for rater, own in self.of.items()
                for suffix in own
                if self._chance_of_raising(rater, suffix) * (len(own) if suffix else 1)
                < BEYOND_CHANCE
            }
        )

    def raised_alone(self, rater: str, suffix: str) -> Mask:
        """Where a correction lifts the label, and no other rater is above the first answer."""
        first = self.before_correction(rater, suffix)
        others = self._highest_other(rater, suffix)
        agree_overall = self._highest_other(rater, OVERALL) > self.before_correction(rater, OVERALL)
        is_confirmed = np.where(np.isnan(others), agree_overall, others > first)
        is_lifted = (self.of[rater][suffix] > first) & (self.final(suffix) > first)
        return np.asarray(is_lifted & ~is_confirmed)

    def before_correction(self, rater: str, suffix: str) -> Floats:
        first = self._column(FIRST_LABEL + rater + suffix)
        return np.where(np.isnan(first), self._column(rater + suffix), first)

    def most_at_odds_with(self, first: str, suffix: str) -> str:
        """The rater who differs from `first` most often, or else shares most items with them."""
        theirs = self._rated(first) & self._counted

        def at_odds(rater: str) -> tuple[int, int]:
            gaps = np.abs(self._column(rater + suffix) - self.of[first][suffix])
            return int(((gaps > 0) & theirs).sum()), int((self._rated(rater) & theirs).sum())

        return max(sorted(self.of.keys() - {first}), key=at_odds)

    def has_only(self, other: str, beside: str, suffix: str) -> Mask:
        """Where `other` is the one rater who spoke beside this one."""
        both = self._spoke(other, suffix) & self._spoke(beside, suffix)
        return np.asarray(both & (self.voters[suffix] == 2))

    def by_row(self, values: Floats | Mask, elsewhere: float) -> Floats:
        whole = np.full(len(self._labels), elsewhere, dtype=float)
        whole[self._in_sample] = values
        return whole

    def has_other(self, rater: str, suffix: str) -> Mask:
        return np.asarray(self.voters[suffix] > self._spoke(rater, suffix))

    def differ(self, suffix: str) -> Mask:
        said = [own[suffix] for own in self.of.values() if suffix in own]
        return np.asarray(np.fmax.reduce(said) > np.fmin.reduce(said))

    def final(self, suffix: str) -> Floats:
        median = self._column(f"{MEDIAN_OF}human{suffix}")
        return np.where(np.isnan(median), self._column(f"human{suffix}"), median)

    def _chance_of_picking(self, rater: str, suffix: str, excuses: Excuses) -> float | None:
        """A tie-break is no picking, nor is what the tool handed out, nor a whole kind of item."""
        said = self.of[rater][suffix]
        used = self._counted & ~np.isnan(said)
        is_rechecked = self.has_other(rater, suffix)
        if not (test := clearest_cut(said[used], is_rechecked[used])):
            return None
        if (chance := test[0]) >= BEYOND_CHANCE:
            return chance
        used &= ~self._breaks_tie(rater, suffix) & ~self._breaks_tie(rater, OVERALL)
        if excuses.handed_out:
            used &= ~(is_rechecked & excuses.handed_out(rater)[self._in_sample])
        if not (test := clearest_cut(said[used], is_rechecked[used])):
            return 1.0
        kinds = (codes[self._in_sample][used] for codes in excuses.kinds())
        if any(_explains(kind, is_rechecked[used], said[used] >= test[1]) for kind in kinds):
            return 1.0
        return max(chance, test[0])

    def _chance_of_raising(self, rater: str, suffix: str) -> float:
        """A sheet that was wrong throughout has its high answers corrected as often as its low."""
        first = self.before_correction(rater, suffix)
        moves = self.of[rater][suffix] - first
        used = self._counted & ~np.isnan(moves)
        up, down = int((moves[used] > 0).sum()), int((moves[used] < 0).sum())
        if up <= down or not (test := clearest_cut(first[used], moves[used] != 0)):
            return 1.0
        return max(sign_test(up, down), test[0])

    def _highest_other(self, rater: str, suffix: str) -> Floats:
        return np.asarray(np.fmax.reduce(self._of_others(rater, suffix)))

    def _of_others(self, rater: str, suffix: str) -> Floats:
        """A row for each other rater, after a blank one, since there may be none."""
        others = [own[suffix] for each, own in self.of.items() if each != rater and suffix in own]
        return np.array([np.full(self.size, np.nan), *others])

    def _rated(self, rater: str) -> Mask:
        return np.asarray(~np.isnan(list(self.of[rater].values())).all(axis=0))

    def _breaks_tie(self, rater: str, suffix: str) -> Mask:
        """Where an even number of other raters differ, and none of their answers has a majority."""
        said = self._of_others(rater, suffix)
        voters = np.count_nonzero(~np.isnan(said), axis=0)
        alike = np.max([np.count_nonzero(said == each, axis=0) for each in said], axis=0)
        return np.asarray((voters > 0) & (voters % 2 == 0) & (2 * alike <= voters))

    def _spoke(self, rater: str, suffix: str) -> Mask:
        spoke = np.zeros(self.size, dtype=bool)
        for each in self.of[rater].keys() & {suffix, OVERALL}:
            spoke |= ~np.isnan(self.of[rater][each])
        return spoke

    def _column(self, name: str) -> Floats:
        if name not in self._labels:
            return np.full(self.size, np.nan)
        cells = self._labels[name].to_numpy(dtype=float, na_value=np.nan)[self._in_sample]
        return np.where(cells == INAPPLICABLE, np.nan, cells)


def _explains(kind: Codes, is_rechecked: Mask, is_high: Mask) -> bool:
    """Whether whole kinds of item were rechecked, each with its low labels and its high ones.

    A kind without both may be only another word for the label, as a column of faults is.
    """
    rechecked = set(kind[is_rechecked])
    is_mixed = rechecked <= set(kind[is_high]) & set(kind[~is_high])
    return is_mixed and rechecked.isdisjoint(kind[~is_rechecked])
