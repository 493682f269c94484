"""One source, opened for reading: its card, and the items that match a filter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.api.reporting import report
from harness.api.sources import load_source
from harness.api.text_search import TextSearch
from harness.calibration.slices import slices_unasked
from harness.card import Card
from harness.errors import InputError
from harness.inputs.criteria import unworded_criterion
from harness.inputs.rubric import Question
from harness.runs.folder import Run
from harness.stats.arrays import Codes, Floats, Mask
from harness.verdicts.by_item import WEIGHT_OF
from harness.verdicts.rules import A_WINS, B_WINS, TIE, passes

FLIP = "flip"
"""A pair whose verdict changed with the order of its answers."""
ANY_CRITERION = "any criterion"


@dataclass(frozen=True)
class ItemFilter:
    """A blank field keeps every item."""

    verdict: str = ""
    """A key of `OpenSource.by_verdict`."""
    question: str = ""
    """A key of `OpenSource.by_question`."""
    people: str = ""
    """A key of `OpenSource.by_label`."""
    slice: str = ""
    """Such as `market=de`."""
    text: str = ""


class OpenSource:
    """A run or a table of verdicts as it was when opened, held in memory for quick filters."""

    def __init__(self, path: Path, **reading: Any) -> None:
        """`reading` says how to read a table, as for `load_source`."""
        self.run = Run(path) if path.is_dir() else None
        self.verdicts = load_source(self.run or path, keeps_every_text=True, **reading)
        self.frame = self.verdicts.frame
        self.card = lru_cache(maxsize=8)(self._card)

    def _card(self, bars: str, by: str) -> Card:
        """`bars` are as typed, such as `0.8 grounded=0.95`. Either may be blank."""
        return report(self.verdicts, bar=bars.split() or None, by=by or None)

    def matching(self, wanted: ItemFilter) -> Codes:
        """The rows of the items that pass every part of the filter, in the source's order."""
        kept = np.ones(len(self.frame), dtype=bool)
        for key, masks in (
            (wanted.verdict, self.by_verdict),
            (wanted.question, self.by_question),
            (wanted.people, self.by_label),
        ):
            if key and key not in masks:
                raise InputError(f"{self.verdicts.name} has no filter named {key}.")
            kept &= masks[key] if key else True
        if wanted.slice:
            column, _, value = wanted.slice.partition("=")
            if value not in self.slices.get(column, ()):
                raise InputError(f"{self.verdicts.name} has no slice {wanted.slice}.")
            kept &= self.slices[column][value]
        rows = np.flatnonzero(kept)
        return self.search.among(rows, wanted.text) if wanted.text.strip() else rows

    @cached_property
    def search(self) -> TextSearch:
        return TextSearch(self.verdicts, self.run)

    def questions_of(self, row: int) -> Sequence[Question]:
        """With the item's own criteria, whose words only a run knows."""
        if self.run:
            return self.run.index.questions_of(
                self.run.index.rows[self.frame["id"].iat[row]]
            ).questions
        weights = {
            each.id: self.numbers(WEIGHT_OF + each.id)[row] for each in self.verdicts.criteria
        }
        own = (unworded_criterion(*each) for each in weights.items() if not np.isnan(each[1]))
        return (*self.verdicts.questions, *own)

    def row_of(self, item_id: str) -> int:
        (row,) = self._ids.get_indexer(pd.Index([item_id], dtype=object))
        if row < 0:
            raise InputError(f"{self.verdicts.name} has no item with the id {item_id}.")
        return int(row)

    def numbers(self, column: str) -> Floats:
        if column not in self.frame:
            return np.full(len(self.frame), np.nan)
        return self.frame[column].to_numpy(dtype=float)

    def outcomes(self, base: str, question: Question | None = None) -> Floats:
        """A verdict or label column, with scores as passes and fails where they have a mark."""
        numbers = self.numbers(f"{base}.{question.id}" if question else base)
        pass_at = None if self.is_pair else (question or self.verdicts).pass_at
        return np.asarray(passes(numbers, pass_at))

    def has_outcomes(self, question: Question | None = None) -> bool:
        scored = question or self.verdicts
        return self.is_pair or not scored.scale or scored.pass_at is not None

    @property
    def is_pair(self) -> bool:
        return self.verdicts.kind == "pair"

    @cached_property
    def by_verdict(self) -> dict[str, Mask]:
        judge = self.outcomes("judge")
        if self.is_pair:
            flips = _differ(self.numbers("judge_ab"), self.numbers("judge_ba"))
            masks = {"a wins": judge == A_WINS, "b wins": judge == B_WINS}
            masks |= {"tie": (judge == TIE) & ~flips, FLIP: flips}
        elif self.has_outcomes():
            masks = {"fail": judge == 0, "pass": judge == 1}
        else:
            masks = {f"{score:g}": judge == score for score in np.unique(judge[~np.isnan(judge)])}
        return masks | {"no verdict": np.isnan(judge)}

    @cached_property
    def failures(self) -> dict[str, Mask]:
        """The items that fail each question, or where answer a loses it. A fault fails on yes."""
        questions = filter(self.has_outcomes, self.verdicts.questions)
        masks = {q.id: self.outcomes("judge", q) == q.is_fault for q in questions}
        for criterion in self.verdicts.criteria:
            is_fault = self.numbers(WEIGHT_OF + criterion.id) < 0
            masks[criterion.id] = self.outcomes("judge", criterion) == is_fault
        return masks

    @cached_property
    def by_question(self) -> dict[str, Mask]:
        """As `failures`, with the criteria as one, since their numbers differ from item to item."""
        masks = dict(self.failures)
        if own := [masks.pop(criterion.id) for criterion in self.verdicts.criteria]:
            masks[ANY_CRITERION] = np.logical_or.reduce(own)
        return masks

    @cached_property
    def by_label(self) -> dict[str, Mask]:
        judge = self.outcomes("judge")
        human = self.outcomes("human")
        masks = {"disagree": _differ(judge, human)}
        if self.has_outcomes() and not self.is_pair:
            masks = {"false pass": judge - human == 1, "false fail": judge - human == -1}
            # Raters who split count as half, and side with neither.
            masks = {"disagree": np.abs(judge - human) == 1} | masks
        return masks | {"labelled": ~np.isnan(human), "unlabelled": np.isnan(human)}

    @cached_property
    def slices(self) -> dict[str, dict[str, Mask]]:
        """The rows of each value, for the items' own columns that have few values."""
        found: dict[str, dict[str, Mask]] = {}
        for each in slices_unasked(self.verdicts):
            found.setdefault(each.column, {})[each.value or ""] = each.rows
        return found

    @cached_property
    def _ids(self) -> "pd.Index[str]":
        ids: pd.Index[str] = pd.Index(self.frame["id"], dtype=object)
        return ids


def _differ(first: Floats, second: Floats) -> Mask:
    return np.abs(first - second) > 0
