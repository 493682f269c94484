"""The rows of a table that count, as arrays, with the weight of each human label."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from harness.inputs.columns import IN_PROMPT, MEDIAN_OF
from harness.inputs.rubric import Question
from harness.stats.arrays import Codes, Floats, Mask
from harness.verdicts.by_item import is_unasked, says_inapplicable
from harness.verdicts.rules import passes
from harness.verdicts.table import COPY_OF, Verdicts


@dataclass(frozen=True)
class Sample:
    """A view of one verdict column, the overall one or a question's, on some of the rows."""

    verdicts: Verdicts
    rows: Mask
    weights: Floats
    """For each of those rows, what a label on it would stand for. NaN keeps a label out."""
    groups: Codes | None
    question: Question | None = None

    @classmethod
    def whole(cls, verdicts: Verdicts) -> "Sample":
        """Every row and every label, unweighted."""
        size = len(verdicts.frame)
        return cls(verdicts, np.ones(size, dtype=bool), np.ones(size), _group_codes(verdicts.frame))

    @classmethod
    def held_out(cls, verdicts: Verdicts) -> "Sample":
        """The labels that test the judge: those outside the dev split, if there are any.

        An item that is in the judge's prompt never does.
        """
        whole = cls.whole(verdicts).without_labels(is_in_prompt(verdicts))
        # Code agrees with itself, which says nothing of the judge.
        if (unasked := is_unasked(verdicts.frame)).any():
            whole = whole.without_labels(unasked) if unasked.all() else whole.only(~unasked)
        tuned = is_dev(verdicts)[whole.rows] & whole.has_label
        if tuned.any() and (test := whole.only(~tuned).weighted()).labelled.any():
            return test
        return whole.weighted()

    def weighted(self) -> "Sample":
        """Weight the labels as they were drawn."""
        weights = self.weights
        if self.has("label_weight"):
            weights = weights * self.column("label_weight")
        elif self.verdicts.sampled == "by-verdict":
            level = pd.factorize(self.judge, use_na_sentinel=False)[0]
            questions = (None, *self.verdicts.questions)
            drawn = np.any([self.about(question).labelled for question in questions], axis=0)
            stands_for = np.bincount(level) / np.maximum(np.bincount(level, drawn), 1)
            weights = weights * stands_for[level]
        return replace(self, weights=weights)

    def one_for_each_item(self) -> "Sample":
        """Copies of an item have one label between them, with the weight of them all."""
        if not self.has(COPY_OF):
            return self
        rows = np.flatnonzero(self.labelled)
        _, first, item = np.unique(
            self.column(COPY_OF)[rows], return_index=True, return_inverse=True
        )
        weights = np.full(len(self.weights), np.nan)
        weights[rows[first]] = np.bincount(item, self.weights[rows])
        return replace(self, weights=weights)

    def distinct(self, rows: Mask) -> int:
        """How many items these rows are, counting copies once."""
        return len(np.unique(self.column(COPY_OF)[rows])) if self.has(COPY_OF) else int(rows.sum())

    def only(self, keep: Mask) -> "Sample":
        rows = self.rows.copy()
        rows[self.rows] = keep
        groups = None if self.groups is None else self.groups[keep]
        return replace(self, rows=rows, weights=self.weights[keep], groups=groups)

    def without_labels(self, rows: Mask) -> "Sample":
        return replace(self, weights=np.where(rows, np.nan, self.weights))

    def about(self, question: Question | None) -> "Sample":
        """The same rows, seen through one question's columns. None is the overall verdict."""
        return replace(self, question=question)

    def has(self, name: str) -> bool:
        return name in self.verdicts.frame

    def column(self, name: str) -> Floats:
        """A numeric column, all NaN if the table lacks it."""
        if not self.has(name):
            return np.full(len(self.weights), np.nan)
        return self.verdicts.frame[name].to_numpy(dtype=float, na_value=np.nan)[self.rows]

    def texts(self, name: str) -> "pd.Series[str]":
        return self.verdicts.frame[name][self.rows]

    @cached_property
    def judge(self) -> Floats:
        return self.column(f"judge{self.suffix}")

    @cached_property
    def human(self) -> Floats:
        return np.where(self.weights > 0, self.column(f"human{self.suffix}"), np.nan)

    @cached_property
    def human_score(self) -> Floats:
        """On a scale, the raters' exact median. `human` is rounded, or marks a split."""
        median = self.column(f"{MEDIAN_OF}human{self.suffix}")
        return np.where(np.isnan(median + self.human), self.human, median)

    @property
    def has_label(self) -> Mask:
        """The rows with a label, whether or not it counts."""
        return ~np.isnan(self.column(f"human{self.suffix}"))

    def says_inapplicable(self, side: str) -> Mask:
        """The rows on which the `judge` or `human` column says that the question does not apply."""
        return says_inapplicable(self.verdicts.frame, side + self.suffix)[self.rows]

    @property
    def uses_dev(self) -> bool:
        return bool((is_dev(self.verdicts)[self.rows] & self.labelled).any())

    @property
    def labelled(self) -> Mask:
        return ~np.isnan(self.human)

    @property
    def compared(self) -> Mask:
        """The rows with both a verdict and a label."""
        return self.labelled & ~np.isnan(self.judge)

    @property
    def suffix(self) -> str:
        return f".{self.question.id}" if self.question else ""

    @property
    def pairs(self) -> bool:
        return self.verdicts.kind == "pair"

    @property
    def drawn_by_verdict(self) -> bool:
        return self.has("label_weight") or self.verdicts.sampled == "by-verdict"

    @property
    def scale(self) -> tuple[int, int] | None:
        return None if self.pairs else (self.question or self.verdicts).scale

    @property
    def pass_at(self) -> float | None:
        return (self.question or self.verdicts).pass_at if self.scale else None

    @property
    def has_outcomes(self) -> bool:
        """False for a scale with no pass mark."""
        return self.scale is None or self.pass_at is not None

    def outcomes(self, values: Floats) -> Floats:
        """Values from 0 to 1: a pass, a win or, with no pass mark, a share of the scale."""
        if self.scale is None:
            return 1 - values if self.question and self.question.is_fault else values
        if self.pass_at is None:
            low, high = self.scale
            return (values - low) / (high - low)
        return np.asarray(passes(values, self.pass_at))


def is_dev(verdicts: Verdicts) -> Mask:
    if "split" not in verdicts.frame:
        return np.zeros(len(verdicts.frame), dtype=bool)
    return verdicts.frame["split"].isin(["dev"]).to_numpy(dtype=bool)


def stands_alone(verdicts: Verdicts) -> Mask:
    """The rows whose label stands only for itself: the dev split, and what code decides alone."""
    return is_dev(verdicts) | is_unasked(verdicts.frame)


def is_in_prompt(verdicts: Verdicts) -> Mask:
    if IN_PROMPT not in verdicts.frame:
        return np.zeros(len(verdicts.frame), dtype=bool)
    return verdicts.frame[IN_PROMPT].to_numpy(dtype=float, na_value=np.nan) > 0


def copy_codes(frame: pd.DataFrame) -> Codes | None:
    return frame[COPY_OF].to_numpy(dtype=np.intp) if COPY_OF in frame else None


def _group_codes(frame: pd.DataFrame) -> Codes | None:
    """The rows that are alike: those of one group, and the copies of one item."""
    copies = copy_codes(frame)
    groups = stated_groups(frame)
    if copies is None or groups is None:
        return groups if copies is None else copies
    _, first, item = np.unique(copies, return_index=True, return_inverse=True)
    return np.asarray(groups[first][item])


def stated_groups(frame: pd.DataFrame) -> Codes | None:
    """None when the column groups nothing: no two rows share a group, or all of them do."""
    if "group" not in frame:
        return None
    codes, names = pd.factorize(frame["group"])
    alone = (codes < 0) | frame["group"].isin([""]).to_numpy(dtype=bool)
    codes[alone] = len(names) + np.arange(alone.sum())
    return codes if 1 < np.bincount(codes, minlength=1).max() < len(codes) else None
