"""Chooses among changes to a judge on the dev labels, and tests the one that it chose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np
import pandas as pd

from harness.api.comparing import compare
from harness.calibration import Sample
from harness.comparison.contrasts import Comparison, Contrast
from harness.comparison.labels import Labels
from harness.comparison.matching import Side, keyed
from harness.grading.calls import draw
from harness.inputs.columns import IN_PROMPT
from harness.stats.estimate import ALPHA
from harness.verdicts.table import Verdicts

Candidate = TypeVar("Candidate")


@dataclass(frozen=True)
class Proposal(Generic[Candidate]):
    """One way to make another judge."""

    name: str
    learn: Callable[[list[str]], Candidate | None]
    """Makes the judge from the dev items with these ids. None if they suggest no change."""


@dataclass(frozen=True)
class Tried:
    name: str
    dev_difference: float
    """In agreement with people. Where the new judge gives no verdict, it is wrong."""
    fixed: int
    broken: int


@dataclass(frozen=True)
class Baseline:
    """The judge to beat, on those of its graded items whose labels count."""

    side: Side
    labels: pd.DataFrame
    """`human`, `weight` and `dev`, by id."""
    unusable: str | None
    """Why the test labels can name no winner."""
    whole_test: "pd.Series[float]"
    """The weight of each test label, with those of the items that the judge's prompt holds."""

    @classmethod
    def of(cls, verdicts: Verdicts) -> Self:
        (side,), _ = keyed([verdicts])
        pooled = Labels.pooled([side], None)

        def counting(table: pd.DataFrame) -> pd.DataFrame:
            return table[
                table["human"].notna() & (table["weight"] > 0) & side.rows["judge"].notna()
            ]

        whole = counting((pooled.with_held or pooled).table)
        return cls(side, counting(pooled.table), pooled.unusable, whole["weight"][~whole["dev"]])

    @cached_property
    def dev(self) -> list[str]:
        return list(self.labels.index[self.labels["dev"]])

    @cached_property
    def test(self) -> list[str]:
        return list(self.labels.index[~self.labels["dev"]])

    @cached_property
    def truth(self) -> "pd.Series[float]":
        return pd.Series(self.side.outcomes(self.labels["human"].to_numpy()), self.labels.index)

    @cached_property
    def mistakes(self) -> list[str]:
        """The dev items on which the judge differs from people."""
        is_right = self.is_right(self.side.rows["judge"][self.dev])
        return list(is_right.index[~is_right])

    @cached_property
    def halves(self) -> list[tuple[list[str], list[str]]]:
        """The dev items to learn from and those to score on, both ways. A group stays together."""
        members: dict[str, list[str]] = {}
        for item_id in self.dev:
            members.setdefault(self._groups[item_id], []).append(item_id)
        mistakes = set(self.mistakes)
        # Dealt in this order, each half gets its share of the mistakes to learn from.
        names = sorted(
            members, key=lambda name: (mistakes.isdisjoint(members[name]), draw(0, name))
        )
        first, second = ([i for name in names[at::2] for i in members[name]] for at in (0, 1))
        return [(first, second), (second, first)]

    @property
    def splits_share_groups(self) -> bool:
        return bool(self._groups[self.test].isin(self._groups[self.dev]).any())

    @cached_property
    def _groups(self) -> "pd.Series[str]":
        """By id. An item that is in no group is one of its own, with its copies."""
        rows = self.side.rows
        codes = Sample.whole(self.side.verdicts).groups
        return pd.Series(rows.index if codes is None else codes, rows.index).map(str)

    def is_right(self, verdicts: "pd.Series[float]") -> "pd.Series[bool]":
        """`verdicts` are by id."""
        outcomes = self.side.outcomes(np.asarray(verdicts, dtype=np.float64))
        return self.truth[verdicts.index] == outcomes


def try_on_dev(
    baseline: Baseline,
    change: Proposal[Candidate],
    grade: Callable[[Candidate, list[str]], "pd.Series[float]"],
) -> Tried | None:
    """Each half of dev is scored by what was learnt from the other. None if nothing was learnt.

    `grade` gives verdicts by id. An item that it leaves out keeps the baseline's verdict.
    """
    graded = [
        grade(candidate, scored)
        for taught, scored in baseline.halves
        if scored and (candidate := change.learn(taught)) is not None
    ]
    if not graded:
        return None
    verdicts = pd.concat(graded)
    was_right = baseline.is_right(baseline.side.rows["judge"][verdicts.index])
    gain = baseline.is_right(verdicts).astype(float) - was_right.astype(float)
    weights = baseline.labels["weight"][baseline.dev]
    difference = float(np.average(gain.reindex(baseline.dev, fill_value=0.0), weights=weights))
    return Tried(change.name, round(difference, 9), int((gain > 0).sum()), int((gain < 0).sum()))


def best_of(tried: Sequence[Tried]) -> Tried | None:
    """The first of those that gain most, if any gains."""
    gaining = (each for each in tried if each.dev_difference > 0)
    return max(gaining, key=lambda each: each.dev_difference, default=None)


def confirm(baseline: Baseline, chosen: Verdicts, tried: int, turn: int = 1) -> Comparison:
    """Old against new on the test labels, with no test item's text for anyone to tune on.

    Args:
        baseline: The old judge.
        chosen: The new judge's verdicts on the test items, less those that its prompt holds.
        tried: How many changes it was chosen from. Where dev and test share groups, luck on dev
            carries over to test, so the p-value is multiplied by this.
        turn: How many judges these labels have now tested. The p-value is multiplied by its
            square, which keeps the chance of any false gain under 5% however many follow.
    """
    whole = baseline.side.verdicts
    weights = baseline.whole_test
    rows = baseline.side.rows.loc[weights.index].assign(label_weight=weights)
    old = replace(
        whole,
        frame=rows.reset_index(drop=True),
        sampled="by-label",
        samples=(),
        experiments=(),
        notes=(),
        instructions=(),  # the rows are marked already
        cost=whole.cost and whole.cost * len(rows) / len(whole.frame),
    )
    comparison = compare(old, _with_held(chosen, old), kind="judges")
    (found,) = comparison.comparisons
    found = replace(found, split="test", chosen_on_dev=True, changed_items=[], changed_count=0)
    if turn > 1:
        found = _allowing_for(found, turn**2, f"these labels have now tested {turn} judges")
    if tried > 1 and baseline.splits_share_groups:
        found = _allowing_for(found, tried, "some groups have both dev and test labels")
    return replace(comparison, comparisons=[found])


def _with_held(chosen: Verdicts, old: Verdicts) -> Verdicts:
    """The new judge is not asked about items that it was shown, and they count against it."""
    held = old.frame[~old.frame["id"].isin(chosen.frame["id"])]
    if held.empty:
        return chosen
    stand_ins = held.filter(list(chosen.frame.columns)).assign(**{IN_PROMPT: 1.0})
    frame = pd.concat([chosen.frame, stand_ins], ignore_index=True)
    return replace(chosen, frame=frame, instructions=())


def _allowing_for(found: Contrast, chances: int, cause: str) -> Contrast:
    if found.p_value is None:
        return found
    p_value = min(1.0, found.p_value * chances)
    note = f"The p-value is multiplied by {chances}, since {cause}."
    verdict = found.verdict if p_value < ALPHA else "undecided"
    return replace(found, p_value=p_value, verdict=verdict, notes=[*found.notes, note])
