"""One rater on one run: which items lack their label, how they are shown, and saving them."""

import getpass
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from harness.grading.calls import BACKGROUND
from harness.inputs.content import content_keys
from harness.inputs.conversation import Conversation, conversation_of
from harness.inputs.images import images_of
from harness.inputs.pairing import records_by_side
from harness.inputs.shown import other_material, with_sides_swapped
from harness.labels import freezing, store
from harness.labels.draws import Round
from harness.labels.labelled_run import LabelledRun
from harness.labels.question_keys import OVERALL, column
from harness.labels.store import ByCode, Label, LabelBook, Split
from harness.runs.folder import Run
from harness.verdicts.rules import Choice

_OTHER_SIDE: dict[Choice | None, Choice] = {"a": "b", "b": "a"}


@dataclass(frozen=True)
class Shown:
    """An item as a rater sees it: no verdict, no model's name, and a pair's sides shuffled."""

    row: int
    id: str
    texts: dict[str, Any]
    answers: dict[str, Choice | None]
    """This rater's own."""
    images: Sequence[str] = ()
    """The URL of each, as the judge was sent it."""
    transcript: Conversation | None = None
    """A single answer's transcript. A pair's may end in one answer, and give the sides away."""
    has_records_by_side: bool = False
    """The context is the first answer's records, and then the second's."""


class RaterView:
    def __init__(self, run: Run, rater: str | None = None) -> None:
        """`rater` is by default the login name."""
        run.remember_workspace()
        self.run = run
        self.rater = (rater or getpass.getuser()).strip()
        self.labelled = LabelledRun(run)
        self.second_opinions: set[int] = set()
        self.to_settle: set[int] = set()
        """These are open, whatever their labels, until this rater has seen them."""
        self._settled: set[int] = set()
        self.must_answer: frozenset[str] = frozenset()
        """The questions that a bar asks of every item."""
        self._skipped: set[int] = set()
        self._draw_of: dict[str, str | None] = {}
        """For each item that was handed out, the draw whose sample its label extends."""
        self._splits: dict[str, Split] = {}
        for each in self.labelled.rounds:
            self._note(each)
        if not self.labelled.is_labelled_set:
            freezing.adopt_labels(self.labelled, None, None)

    @property
    def book(self) -> LabelBook:
        return self.labelled.book

    @property
    def is_settling(self) -> bool:
        return bool(self.to_settle)

    def is_open(self, row: int) -> bool:
        if row in self._skipped or not self._asked(row):
            return False
        if row in self.to_settle:
            item = self.book.items.get(self.run.index.contents[row])
            stands_by = item and store.rater_key(self.rater) in item.stood_by
            return row not in self._settled and not stands_by
        raters = self.book.answers(self.run.index.contents[row])
        is_wanted = row in self.second_opinions and store.rater_key(self.rater) not in raters
        return is_wanted or self._lacks(row)

    def is_handed_out(self, row: int) -> bool:
        return self.run.index.contents[row] in self._draw_of

    def awaits_its_turn(self, row: int) -> bool:
        """Whether a draw asked for the item, and has not had an answer of its own yet."""
        content = self.run.index.contents[row]
        draw = self._draw_of.get(content)
        return bool(draw) and (
            content not in self.book.items or draw not in self.book.items[content].drawn_in
        )

    def own_answers(self, row: int) -> dict[str, Choice]:
        return self.book.answers(self.run.index.contents[row]).get(store.rater_key(self.rater), {})

    def begun_answers(self, row: int) -> dict[str, Choice]:
        """This rater's answers to the questions that the item is asked."""
        asked = self._asked(row)
        return {name: said for name, said in self.own_answers(row).items() if name in asked}

    def has_worked_since(self, row: int, time: datetime) -> bool:
        item = self.book.items.get(self.run.index.contents[row])
        last = item and item.last_at.get(store.rater_key(self.rater))
        return bool(last and last >= time)

    def own_note(self, row: int) -> str:
        item = self.book.items.get(self.run.index.contents[row])
        return item.notes.get(store.rater_key(self.rater), "") if item else ""

    def has_skipped(self, row: int) -> bool:
        item = self.book.items.get(self.run.index.contents[row])
        return bool(item and store.rater_key(self.rater) in item.skipped_by)

    def own_work(self) -> dict[int, datetime]:
        """The rows that this rater has labelled or skipped on any day, in the order of that."""
        me = store.rater_key(self.rater)
        times = {c: item.first_at[me] for c, item in self.book.items.items() if me in item.first_at}
        contents = sorted(times, key=times.__getitem__)
        rows = self.labelled.rows_of(content_keys(contents)).tolist()
        return {
            row: times[content]
            for row, content in zip(rows, contents, strict=True)
            if row >= 0 and (self.own_answers(row) or self.has_skipped(row))
        }

    def shown(self, rows: Iterable[int]) -> Iterable[Shown]:
        rows = list(rows)
        for row, (values, _) in zip(rows, self.run.index.entries(rows), strict=True):
            texts = {name: values[name] for name in BACKGROUND if values.get(name) is not None}
            records = list(records_by_side(values).values())
            if records:
                texts["context"] = records[::-1] if self.is_swapped(row) else records
            sided = with_sides_swapped(values) if self.is_swapped(row) else values
            texts |= other_material(sided, self.run.rubric.needs)
            sides = ["answer"] if self.book.kind == "single" else ["answer_a", "answer_b"]
            answers = [sided[side] for side in sides]
            yield Shown(
                row,
                values["id"],
                texts | dict(zip(sides, answers, strict=True)),
                swap_sides(self.begun_answers(row), self.is_swapped(row)),
                [image.url for image in images_of(values)],
                conversation_of(values) if self.book.kind == "single" else None,
                has_records_by_side=bool(records),
            )

    def is_swapped(self, row: int) -> bool:
        return self.book.kind == "pair" and store.is_shown_swapped(self.run.index.contents[row])

    def label(
        self,
        row: int,
        answers: Mapping[str, Choice | None],
        *,
        note: str | None = None,
        skipped: bool = False,
        split: Split = "test",
        is_imported: bool = False,
    ) -> Label:
        """The record to store. `answers` name a pair's original sides."""
        content = self.run.index.contents[row]
        frame = self.labelled.plain.frame
        is_filed_as_dev = "split" in frame and frame["split"].iat[row] == "dev"
        wordings = self.book.wordings
        item = self.run.index.unworded(row)
        named = [OVERALL, *(each.id for each in item.questions)] if skipped else answers
        is_ours = self.is_handed_out(row) or self.labelled.is_labelled_set or not is_imported
        is_kept = bool(answers) and answers.items() <= self.own_answers(row).items()
        return Label(
            item=content,
            id=self.run.index.ids[row],
            rater=self.rater,
            split="dev" if is_filed_as_dev else self._splits.get(content, split),
            answers=dict(answers),
            wordings={name: wordings[name] for name in named},
            note=None if note == self.own_note(row) else note,
            skipped=skipped,
            drawn_in=self._draw_of.get(content),
            imported_into=None if is_ours else self.labelled.population,
            by_code=ByCode.of(item) if self.run.rubric.differs_by_item else None,
            stands_by=(row in self.to_settle and is_kept) or None,
        )

    def save(self, labels: list[Label]) -> None:
        store.append(self.run.workspace, self.rater, labels)
        for label in labels:
            row = self.run.index.rows[label.id]
            (self._skipped.add if label.skipped else self._skipped.discard)(row)
            self._settled.add(row)
        self.labelled.refresh()

    def take_back(self, label: Label) -> None:
        """Store the `label` that restores what an item had, and ask for the item again."""
        self.save([label.model_copy(update={"stands_by": None})])
        row = self.run.index.rows[label.id]
        self._skipped.discard(row)
        self._settled.discard(row)

    def _asked(self, row: int) -> set[str]:
        return {question.id for question in self.run.index.unworded(row).asked}

    def _lacks(self, row: int) -> bool:
        """Whether the item has no overall label, or none for a question that it must answer.

        Those are the ones that a bar names, and any that was reworded since it was answered.
        """
        labels = self.labelled.labels
        key = self.labelled.keys[row]
        if key not in labels.index:
            return True

        def lacks(name: str) -> bool:
            return column(name) not in labels or bool(pd.isna(labels.at[key, column(name)]))

        item = self.book.items.get(self.run.index.contents[row])
        asked = self._asked(row)
        if any(map(lacks, asked & (self.must_answer | (item.questions if item else set())))):
            return True
        # A rater who found that nothing applies has no more to say.
        return lacks(OVERALL) and any(map(lacks, asked))

    def _note(self, handed: Round) -> None:
        self._splits |= dict.fromkeys(handed.items, handed.split)
        if handed.population == self.labelled.population:
            for content in handed.review.disputed if handed.review else ():
                self._draw_of.setdefault(content, None)
            self._draw_of |= dict.fromkeys(handed.items, handed.draw)
        else:  # a sheet may come back after the file has changed
            for content in set(handed.items) - self.book.items.keys():
                self._draw_of.setdefault(content, handed.draw)


def swap_sides(answers: Mapping[str, Choice | None], swapped: bool) -> dict[str, Choice | None]:
    """Between the sides as shown and the original ones."""
    return {name: _OTHER_SIDE.get(v, v) if swapped else v for name, v in answers.items()}
