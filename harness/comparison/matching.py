"""Line up the rows of several sources by id."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.calibration import Sample
from harness.errors import InputError
from harness.inputs.rubric import Question
from harness.inputs.values import as_text
from harness.render.text import clip, one_line
from harness.stats.arrays import Codes, Floats, Mask, as_groups, rows_of
from harness.verdicts.rules import passes
from harness.verdicts.table import COPY_OF, Verdicts


@dataclass(frozen=True)
class Side:
    """A source's rows, indexed by the key that joins them."""

    verdicts: Verdicts
    rows: pd.DataFrame

    @property
    def name(self) -> str:
        return self.verdicts.name

    def numbers(self, column: str) -> Floats:
        if column not in self.rows:
            return np.full(len(self.rows), np.nan)
        return self.rows[column].to_numpy(dtype=float)

    def outcomes(self, values: Floats, question: Question | None = None) -> Floats:
        """Scores become passes and fails, where there is a pass mark."""
        if question and question.is_fault:
            return 1 - values
        scored = question or self.verdicts
        return np.asarray(passes(values, None if self.verdicts.kind == "pair" else scored.pass_at))

    def judged(self, question: Question | None = None) -> Floats:
        return self.outcomes(
            self.numbers(f"judge.{question.id}" if question else "judge"), question
        )

    def words(self, column: str) -> "pd.Series[Any]":
        if column not in self.rows:
            return pd.Series(None, index=self.rows.index, dtype=object)
        return self.rows[column]

    def on(self, keys: "pd.Index[Any]") -> "Side":
        return self if self.rows.index.equals(keys) else replace(self, rows=self.rows.loc[keys])


@dataclass(frozen=True)
class Rows:
    """Some of the rows of each side."""

    old: Mask
    new: Mask

    def __and__(self, other: "Rows") -> "Rows":
        return Rows(self.old & other.old, self.new & other.new)


@dataclass(frozen=True)
class Matched:
    """The baseline and another source, cut to the rows that both have, or else whole."""

    old: Side
    new: Side
    only_old: list[str]
    only_new: list[str]
    paired: bool = True
    whole_old: Side | None = None
    """The baseline with all its rows, where the other source lacks some."""

    @classmethod
    def apart(cls, old: Side, new: Side) -> "Matched":
        """Two independent samples."""
        return cls(old, new, [], [], paired=False)

    @classmethod
    def of(cls, old: Side, new: Side) -> "Matched":
        keys = old.rows.index.intersection(new.rows.index)
        if keys.empty:
            raise InputError(
                f"{old.name} and {new.name} have no id in common: one has "
                f"{some(list(old.rows['id']))}, the other {some(list(new.rows['id']))}. "
                "Judges are compared on the same items, so give each the same id in both, or name "
                "the column with --map id=COLUMN."
            )
        only_old, only_new = (
            list(side.rows["id"][~side.rows.index.isin(keys)]) for side in (old, new)
        )
        whole_old = old if only_old else None
        pair = cls(old.on(keys), new.on(keys), only_old, only_new, whole_old=whole_old)
        if np.isnan(pair.old.numbers("judge") + pair.new.numbers("judge")).all():
            raise InputError(f"No item has a verdict in both {old.name} and {new.name}.")
        return pair

    @cached_property
    def widened(self) -> "Matched":
        """On every row of the baseline. A row that the other source lacks is blank there."""
        if self.whole_old is None:
            return self
        new = replace(self.new, rows=self.new.rows.reindex(self.whole_old.rows.index))
        return Matched(self.whole_old, new, [], self.only_new)

    @cached_property
    def groups(self) -> "pd.Series[Any] | None":
        groups = self.old.words("group")
        groups = groups.where(groups.notna(), self.new.words("group"))
        if groups.isna().all():  # copies of an item say no more than one of them
            groups = self.old.words(COPY_OF)
        return groups if 1 < groups.nunique() < groups.count() else None

    @property
    def every_row(self) -> Rows:
        return Rows(*(np.ones(len(side.rows), dtype=bool) for side in (self.old, self.new)))

    def common(self, rows: Rows) -> Rows:
        """Where the items are the same, a row counts on both sides or on neither."""
        return Rows(rows.old & rows.new, rows.old & rows.new) if self.paired else rows

    def groups_of(self, rows: Rows) -> tuple[Codes | None, Codes | None]:
        old, new = self._group_codes
        return rows_of(old, rows.old), rows_of(new, rows.new)

    @cached_property
    def _group_codes(self) -> list[Codes | None]:
        if self.paired:
            return [as_groups(self.groups, len(self.old.rows))] * 2
        return [Sample.whole(side.verdicts).groups for side in (self.old, self.new)]

    def in_split(self, split: str) -> Mask:
        either = (self.old.words("split") == split) | (self.new.words("split") == split)
        return either.to_numpy(dtype=bool)

    def differing(self, column: str) -> Mask | None:
        """Where the two sides give different values. None if no row has the column on both."""
        old, new = self.old.words(column), self.new.words(column)
        known = (old.notna() & new.notna()).to_numpy()
        if not known.any():
            return None
        before, after = old.to_numpy(dtype=object), new.to_numpy(dtype=object)
        differs = np.zeros(len(known), dtype=bool)
        differs[known] = before[known] != after[known]
        if column.startswith(("answer", "question")):
            for row in np.flatnonzero(differs):
                differs[row] = spaced(before[row]) != spaced(after[row])
        return differs

    def ids(self, rows: Mask) -> list[str]:
        return list(self.new.rows["id"][rows])


def some(ids: Sequence[str]) -> str:
    shown = ", ".join(clip(one_line(key), 40) for key in ids[:3])
    return shown + (f" and {len(ids) - 3:,} more" if len(ids) > 3 else "")


def keyed(sources: Sequence[Verdicts]) -> tuple[list[Side], list[str]]:
    """Index each source by id, or by the best stand-in when ids were made up on loading.

    Rows that nothing can join get keys that no other source has.
    """
    keys = [pd.Index(source.frame["id"], dtype=object) for source in sources]
    notes = []
    can_join = True
    apart = any(not key.isin(keys[0]).all() and not keys[0].isin(key).all() for key in keys[1:])
    if apart and any(map(_has_hashed_ids, sources)):
        # Such an id changes with the answer, so it would join only the answers that stayed alike.
        questions = [_questions(source) for source in sources]
        can_join = all(asked.is_unique and "" not in asked for asked in questions)
        if can_join:
            keys = questions
            notes.append("The items have no ids, so they were joined by their questions.")
    elif all(key[0] == "row-1" and key[-1] == f"row-{len(key)}" for key in keys):
        can_join = len(set(map(len, keys))) == 1
        if can_join:
            notes.append("The tables have no ids, so their rows were joined in order.")
    if not can_join:
        keys = [f"{place}:" + key for place, key in enumerate(keys)]
        notes.append("The items have no ids. If they are the same items, give each an id.")
    frames = (
        source.frame.set_axis(key.rename(None)) for source, key in zip(sources, keys, strict=True)
    )
    return [Side(source, rows) for source, rows in zip(sources, frames, strict=True)], notes


def spaced(text: object) -> str:
    return " ".join(as_text(text).split())


def _has_hashed_ids(source: Verdicts) -> bool:
    frame = source.frame
    return "content" in frame and all(
        key[:16] == str(content)[:16]
        for key, content in zip(frame["id"], frame["content"], strict=True)
    )


def _questions(source: Verdicts) -> "pd.Index[Any]":
    if source.folder:
        asked = [row.get("question") for row in source.texts(source.frame["id"]).values()]
    else:
        asked = list(source.frame.get("question", pd.Series([""])).fillna(""))
    return pd.Index(list(map(spaced, asked)), dtype=object)
