"""One rater's work on one run: what is left to label, and saving it."""

import getpass
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.grading.calls import BACKGROUND
from harness.labels import sampling, store
from harness.labels.draws import Draw
from harness.labels.labelled_run import LabelledRun
from harness.labels.store import OVERALL, Label, LabelBook, Split
from harness.runs.folder import Run, as_run
from harness.storage.digest import digest
from harness.verdicts.rules import Choice
from harness.verdicts.table import Verdicts

OVERLAP_SHARE = 0.2
LEAST_OVERLAP = 20
_OTHER_SIDE: dict[Choice | None, Choice] = {"a": "b", "b": "a"}


@dataclass(frozen=True)
class Shown:
    """An item as a rater sees it: no verdict, no model's name, and a pair's sides shuffled."""

    row: int
    id: str
    texts: dict[str, Any]
    answers: dict[str, Choice | None]
    """Those that still stand from before a question was reworded."""


class Task:
    def __init__(self, run: Run | str | Path, rater: str | None = None) -> None:
        self.run = as_run(run)
        self.rater = (rater or getpass.getuser()).strip()
        self.joined = LabelledRun(self.run)
        self.book = self.joined.book
        self.queue: list[int] = []
        """The rows to label, in order. `draw` and `draw_review` fill it."""
        self._shared: set[int] = set()
        self._splits: dict[str, Split] = {}
        for draw in self.joined.draws:
            self._splits |= dict.fromkeys(draw.offered, draw.split)

    def draw(self, count: int | None = None, split: Split = "test") -> str:
        """Take up an unfinished sample, or else add to it. Returns what the labels can prove."""
        joined = self.joined
        if joined.is_labelled_set:
            self._line_up(range(len(joined.frame)), shared=[])
            return "This run holds the labelled items only, so no sample is drawn."
        own = joined.own_draw(split)
        draw = own if own and self._unlabelled(own) else joined.best_draw(split)
        unfinished = len(self._unlabelled(draw)) if draw else 0
        if draw:
            self._line_up_draw(draw)
        if draw and count and count != draw.asked and count <= unfinished:
            self.queue = self.queue[:count]
        elif not draw or not (unfinished and count == draw.asked if count else self.queue):
            draw = sampling.extend(joined, split, count, unfinished)
            if not joined.labelled.all():
                self._file(draw)
            self._line_up_draw(draw)
        if draw.fingerprint != joined.plain.fingerprint:
            return f"The sample was drawn from {draw.run}, and its labels carry over."
        return sampling.outlook(self.joined, draw)

    def draw_review(self, second: Verdicts | None = None, count: int | None = None) -> str:
        """Line up the review. Disagreements with a `second` judge come first."""
        draw = self.joined.own_draw("test")
        if not draw or not draw.review or second or count:
            self._file(draw := sampling.review(self.joined, second, count))
        review = draw.review
        assert review
        rows = self.joined.rows
        self._line_up(rows.of([*review.random, *review.failures]).tolist(), shared=[])
        front = [row for row in rows.of(review.disputed).tolist() if self.is_open(row)]
        self.queue = list(dict.fromkeys([*front, *self.queue]))
        return (
            f"The review has {len(review.random)} random items, {len(review.failures)} failures "
            f"and {len(review.disputed)} that a second judge disputes, some of them the same."
        )

    def refresh(self) -> None:
        """See what other raters have saved since."""
        self.book = LabelBook(self.run.workspace, self.run.rubric, self.book.kind)

    def is_open(self, row: int) -> bool:
        content = self.run.index.contents[row]
        if content in self.book.items and self.rater in self.book.items[content].skipped_by:
            return False
        if row in self._shared and (raters := self.book.answers(content)):
            return self._needs_label(row) or (self.rater not in raters and len(raters) == 1)
        return self._needs_label(row)

    def shown(self, rows: Iterable[int]) -> Iterable[Shown]:
        rows = list(rows)
        for row, (values, _) in zip(rows, self.run.index.entries(rows), strict=True):
            texts = {name: values[name] for name in BACKGROUND if values.get(name) is not None}
            sides = ["answer"] if self.book.kind == "single" else ["answer_a", "answer_b"]
            answers = [values[side] for side in sides][:: -1 if self.is_swapped(row) else 1]
            standing = (
                self.book.final(self.run.index.contents[row]) if self._needs_label(row) else {}
            )
            standing.pop(OVERALL, None)
            yield Shown(
                row,
                values["id"],
                texts | dict(zip(sides, answers, strict=True)),
                turned(standing, self.is_swapped(row)),
            )

    def is_swapped(self, row: int) -> bool:
        return self.book.kind == "pair" and self.run.index.contents[row][-1] in "02468ace"

    def is_drawn(self, row: int) -> bool:
        return self.run.index.contents[row] in self._splits

    def label(
        self,
        row: int,
        answers: Mapping[str, Choice | None],
        *,
        note: str | None = None,
        skipped: bool = False,
        split: Split = "test",
    ) -> Label:
        """The record to store. `answers` name a pair's original sides."""
        content = self.run.index.contents[row]
        is_dev = "split" in self.joined.frame and self.joined.frame["split"].iat[row] == "dev"
        return Label(
            item=content,
            id=self.run.index.ids[row],
            rater=self.rater,
            split=self._splits.get(content, "dev" if is_dev else split),
            answers=dict(answers),
            wordings={name: self.book.wordings[name] for name in answers},
            note=note or None,
            skipped=skipped,
            imported_into=None if self.is_drawn(row) else self.joined.population,
        )

    def save(self, labels: list[Label]) -> None:
        store.append(self.run.workspace, self.rater, labels)
        self.refresh()

    def _needs_label(self, row: int) -> bool:
        content = self.run.index.contents[row]
        in_file = not math.isnan(self.joined.plain.frame["human"].iat[row])
        return self.book.was_reworded(content) or not (
            in_file or OVERALL in self.book.final(content)
        )

    def _unlabelled(self, draw: Draw) -> list[int]:
        rows = self.joined.rows.of(draw.items).tolist()
        return [row for row in rows if self._needs_label(row) and self.is_open(row)]

    def _file(self, draw: Draw) -> None:
        draw.file(self.run.workspace)
        self.joined = LabelledRun(self.run)
        self._splits |= dict.fromkeys(draw.offered, draw.split)

    def _line_up_draw(self, draw: Draw) -> None:
        contents = sorted(draw.items)  # hashes, so this order is random
        overlap = max(LEAST_OVERLAP, math.ceil(OVERLAP_SHARE * len(contents)))
        rows = self.joined.rows
        self._line_up(rows.of(contents).tolist(), rows.of(contents[:overlap]).tolist())

    def _line_up(self, rows: Iterable[int], shared: list[int]) -> None:
        """Shuffled for each rater: the order gives no verdict away, and two raters seldom meet."""
        self._shared, contents = set(shared), self.run.index.contents
        distinct = {contents[row]: row for row in rows if self.is_open(row)}
        self.queue = [distinct[c] for c in sorted(distinct, key=lambda c: digest([self.rater, c]))]


def turned(answers: Mapping[str, Choice | None], swapped: bool) -> dict[str, Choice | None]:
    """Between the sides as shown and the original ones."""
    return {name: _OTHER_SIDE.get(v, v) if swapped else v for name, v in answers.items()}
