"""Two sources side by side: which items were fixed, which broke, and how their answers differ."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.api.browsing import OpenSource
from harness.api.comparing import compare
from harness.api.item_changes import ItemChanges, item_changes
from harness.api.marks import NO_VERDICT, Mark, judges_mark, mark
from harness.comparison.contrasts import Comparison
from harness.comparison.matching import keyed
from harness.errors import InputError
from harness.inputs.values import as_plain, as_text
from harness.render.word_changes import Stretches
from harness.stats.arrays import Codes
from harness.verdicts.by_item import as_stored


@dataclass(frozen=True)
class ItemVersion:
    id: str
    judge: Mark
    people: Mark | None
    texts: dict[str, Stretches]
    """The answers, and whatever else differs, by caption."""
    reasons: list[tuple[str, Mark | None, str]]
    """For each question whose verdict changed: its id, the verdict and the reason."""


@dataclass(frozen=True)
class ItemVersions:
    question: str
    """The user's words, if they are the same on both sides."""
    versions: tuple[ItemVersion, ItemVersion]


class SideBySide:
    def __init__(self, old: OpenSource, new: OpenSource) -> None:
        if old.verdicts.kind != new.verdicts.kind:
            raise InputError("One source holds pairs and the other single answers.")
        self._sources = old, new
        (before, after), _ = keyed([old.verdicts, new.verdicts])
        old_rows = before.rows.index.get_indexer(after.rows.index)
        self._rows = old_rows[old_rows >= 0], np.flatnonzero(old_rows >= 0)

    @cached_property
    def comparison(self) -> Comparison | str:
        """What `judge compare` concludes, or why it cannot."""
        try:
            return compare(*(source.verdicts for source in self._sources))
        except InputError as refusal:
            return str(refusal)

    @cached_property
    def changes(self) -> dict[str, Codes]:
        """The places among the shared items, by what became of the judge's verdict."""
        old, new = self._sources
        gain = new.outcomes("judge")[self._rows[1]] - old.outcomes("judge")[self._rows[0]]
        down, up = self._directions()
        masks = {down: gain < 0, up: gain > 0, "same": gain == 0}
        masks["no verdict"] = np.isnan(gain)
        return {name: np.flatnonzero(mask) for name, mask in masks.items()}

    def _directions(self) -> tuple[str, str]:
        """What to call a verdict that fell, and one that rose."""
        old, _ = self._sources
        if old.is_pair:
            return "toward b", "toward a"
        if not old.has_outcomes():
            return "fell", "rose"
        if isinstance(self.comparison, Comparison) and self.comparison.kind == "judges":
            return "now failed", "now passed"  # the answers are the same, so none broke
        return "broke", "fixed"

    def items(self, places: Codes) -> list[ItemVersions]:
        sides = []
        for source, rows in zip(self._sources, self._rows, strict=True):
            cells = as_stored(source.frame.iloc[rows[places]]).to_dict("records")
            texts = source.verdicts.texts(each["id"] for each in cells)
            sides.append([each | texts[each["id"]] for each in cells])
        return [self._item(old, new) for old, new in zip(*sides, strict=True)]

    def _item(self, old: dict[Any, Any], new: dict[Any, Any]) -> ItemVersions:
        changes = item_changes(old, new, self._other_columns)
        return ItemVersions(
            changes.asked,
            (self._version(0, old, new, changes), self._version(1, new, old, changes)),
        )

    @cached_property
    def _other_columns(self) -> list[str]:
        """Those that either rubric reads, through the judge, a check or a condition."""
        rubrics = [source.run.rubric for source in self._sources if source.run]
        return [name for rubric in rubrics for name in rubric.item_columns]

    def _version(
        self,
        side: int,
        own: dict[Any, Any],
        other: dict[Any, Any],
        changes: ItemChanges,
    ) -> ItemVersion:
        source = self._sources[side]
        reasons = [("", None, _text(own, "reason"))] if _text(own, "reason") else []
        changed = [
            (question.id, said, _text(own, f"reason.{question.id}"))
            for question in source.questions_of(source.row_of(own["id"]))
            if (said := judges_mark(source, own, question))
            if said != judges_mark(source, other, question)
        ]
        return ItemVersion(
            own["id"],
            judges_mark(source, own) or NO_VERDICT,
            mark(source, own["human"]),
            {caption: both[side] for caption, both in changes.marked.items()},
            [*reasons, *changed],
        )


def _text(cells: dict[Any, Any], name: str) -> str:
    return as_text(as_plain(cells.get(name)))
