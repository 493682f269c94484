"""labels/<rater>.jsonl: what people said, only ever appended to."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, Field

from harness.inputs.columns import is_label
from harness.inputs.items import Item
from harness.inputs.rubric import Rubric
from harness.inputs.unseen_checks import seen_part
from harness.labels.question_keys import OVERALL, stored_wordings, wordings
from harness.runs.index import Index
from harness.storage import journal
from harness.storage.digest import digest
from harness.storage.stored import Stored
from harness.storage.workspace import Workspace
from harness.verdicts.item_questions import ItemQuestions
from harness.verdicts.rules import Choice, Kind, deciding

Split = Literal["dev", "test"]
Answers = dict[str, Choice]
"""By question: 1, 0 or a score, and for a pair `a`, `b` or `tie`."""


class ByCode(BaseModel):
    """What code knew of an item, so that its label can be read once the item has left its file."""

    rubric: str
    """A hash of the questions that this follows from."""
    decided: dict[str, Choice]
    weights: list[float]

    @classmethod
    def of(cls, item: ItemQuestions) -> "ByCode":
        weights = [criterion.weight for criterion in item.criteria]
        return cls(rubric=_questions_hash(item.rubric), decided=item.decided, weights=weights)


class Label(Stored):
    """One rater's work on one item. A later line overrides an earlier one."""

    format: int = 2
    item: str
    """The hash of the item's content."""
    id: str
    rater: str
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    split: Split
    answers: dict[str, Choice | None]
    """None withdraws an earlier answer."""
    wordings: dict[str, str]
    """The hash of each question as it was worded."""
    note: str | None = None
    """None leaves an earlier note as it is, and an empty one withdraws it."""
    skipped: bool = False
    drawn_in: str | None = None
    """The draw that asked for it, whose sample it extends."""
    imported_into: str | None = None
    """For an item that the tool did not draw: the hash of the run's items."""
    by_code: ByCode | None = None
    given_at: datetime | None = None
    """For a label from the offline page: when the rater gave it, by their own clock."""
    stands_by: bool | None = None
    """The rater was asked to settle the item, and kept their answers."""


@dataclass
class ItemLabels:
    by_rater: dict[str, dict[str, Choice]] = field(default_factory=dict)
    """Answers by their wording, in the order in which they were given."""
    first_by_rater: dict[str, dict[str, Choice]] = field(default_factory=dict)
    """The same, before any correction. Only an undo, which leaves no answer, takes one back."""
    first_at: dict[str, datetime] = field(default_factory=dict)
    """When each rater first worked on the item."""
    last_at: dict[str, datetime] = field(default_factory=dict)
    named: set[tuple[str, str]] = field(default_factory=set)
    """The id and the wording of each question that was ever answered."""
    skipped_by: set[str] = field(default_factory=set)
    skipped_on: set[str] = field(default_factory=set)
    """The wordings of the questions that were then asked."""
    stood_by: set[str] = field(default_factory=set)
    """The raters who kept their answers when asked to settle it."""
    drawn_in: set[str] = field(default_factory=set)
    imported_into: set[str] = field(default_factory=set)
    is_dev: bool = False
    notes: dict[str, str] = field(default_factory=dict)
    """Each rater's latest."""
    by_code: ByCode | None = None

    @property
    def may_be_corrected(self) -> bool:
        """A label for the whole item and answers to its questions can also overrule each other."""
        is_mixed = len(self.named) > 1 and any(name == OVERALL for name, _ in self.named)
        return is_mixed or self.first_by_rater != self.by_rater

    @property
    def questions(self) -> set[str]:
        """The ids of those with an answer that still stands, under any wording."""
        standing = {wording for said in self.by_rater.values() for wording in said}
        return {name for name, wording in self.named if wording in standing}


def append(workspace: Workspace, rater: str, labels: Sequence[Label]) -> None:
    """On disk before this returns.

    Labels are read in the order of their times, so git may merge a file by keeping every line.
    """
    name = re.sub(r"[^\w.@-]+", "-", rater).strip(".-")[:80] or "rater"
    with closing(journal.Appender(workspace.labels / f"{name}.jsonl", sync=True)) as file:
        file.append(*(label.model_dump(mode="json", exclude_none=True) for label in labels))
    if not (attributes := workspace.labels / ".gitattributes").exists():
        journal.replace(attributes, b"/*.jsonl merge=union\n")


class LabelBook:
    """The stored labels as they stand now, read through one rubric."""

    def __init__(
        self, workspace: Workspace, rubric: Rubric, kind: Kind, index: Index | None = None
    ) -> None:
        """`index` is that of a run, which knows what applies to each of its items."""
        self._index = index
        self.rubric = rubric
        self.kind = kind
        self.raters: set[str] = set()
        self.items: dict[str, ItemLabels] = {}
        labels = (
            Label.parse(fields, path)
            for path in sorted(workspace.labels.glob("*.jsonl"))
            for _, fields in journal.read(path)
        )
        for label in _with_twins(sorted(labels, key=lambda label: label.at), rubric, index):
            self._add(label)

    @cached_property
    def wordings(self) -> dict[str, str]:
        """As a label stores them."""
        return stored_wordings(self.rubric)

    @cached_property
    def _keys(self) -> dict[str, str]:
        return wordings(self.rubric)

    def answers(self, content: str, *, first: bool = False) -> dict[str, Answers]:
        """Each rater's latest answers, or their `first`, to the questions as now worded."""
        names = {wording_hash: name for name, wording_hash in self._keys.items()}
        item = self.items.get(content) or ItemLabels()
        raters = item.first_by_rater if first else item.by_rater
        given = {
            r: {names[w]: v for w, v in said.items() if w in names} for r, said in raters.items()
        }
        return {
            rater: self._completed(content, said, first) for rater, said in given.items() if said
        }

    def notes(self, content: str) -> dict[str, str]:
        """Each rater's note. "The first" in a pair's note needs the order that its rater saw."""
        notes = self.items[content].notes if content in self.items else {}
        first = "b" if is_shown_swapped(content) else "a"
        order = f" (answer {first} was shown first)" if self.kind == "pair" else ""
        return {rater: note + order for rater, note in notes.items()}

    def notes_cell(self, content: str) -> str:
        """The notes as an export holds them."""
        return "\n".join(f"{rater}: {note}" for rater, note in self.notes(content).items())

    def questions_of(self, content: str) -> ItemQuestions | None:
        """None for an item that the run lacks, if its label was given under other questions."""
        if not self.rubric.differs_by_item:
            return ItemQuestions(self.rubric, self.kind)
        if self._index and (row := self._rows.get(content)) is not None:
            return self._index.unworded(row)
        stored = self.items[content].by_code if content in self.items else None
        if not stored or stored.rubric != _questions_hash(self.rubric):
            return None
        return ItemQuestions.unworded(self.rubric, self.kind, stored.decided, stored.weights)

    @cached_property
    def _rows(self) -> dict[str, int]:
        contents = self._index.contents if self._index else ()
        return {content: row for row, content in enumerate(contents)}

    def answered_in(self, draws: set[str]) -> list[str]:
        """The items that someone has answered or skipped in one of these draws, on this rubric."""
        asked = set(self._keys.values())
        return [
            content
            for content, item in self.items.items()
            if item.drawn_in & draws
            if any(asked.intersection(said) for said in item.by_rater.values())
            or (item.skipped_by and asked & item.skipped_on)
        ]

    def imported_into(self, population: str) -> list[str]:
        """The items of a set whose labels the tool did not ask for."""
        return [content for content, item in self.items.items() if population in item.imported_into]

    def has_label(self, item: Item) -> bool:
        """In the store, or in the item's own file."""
        in_file = any(is_label(name) and cell is not None for name, cell in item.values.items())
        return in_file or bool(self.answers(item.content))

    def _completed(self, content: str, answers: Answers, first: bool) -> Answers:
        """An overall label gives way to later answers that settle it, or to the `first` ones."""
        if OVERALL not in answers or list(answers)[0 if first else -1] == OVERALL:
            return answers
        item = self.questions_of(content)
        follows = item.outcome(answers) if item else None
        return answers if follows is None else answers | {OVERALL: follows}

    def _wordings_in(self, label: Label) -> dict[str, str]:
        """The keys of the label's questions. Their ids tell those of one text apart."""
        ours = {n: w for n, w in label.wordings.items() if self.wordings.get(n) == w}
        # A question that has left the rubric does not answer for its twin.
        others = {n: w for n, w in label.wordings.items() if w not in ours.values()}
        return others | {name: self._keys[name] for name in ours}

    def _add(self, label: Label) -> None:
        worded = self._wordings_in(label)
        item = self.items.setdefault(label.item, ItemLabels())
        rater = rater_key(label.rater)
        self.raters.add(rater)
        answers = item.by_rater.setdefault(rater, {})
        for name, value in label.answers.items():
            if name not in worded:
                continue
            answers.pop(worded[name], None)
            if value is not None:
                answers[worded[name]] = value
                item.named.add((name, worded[name]))
        first = item.first_by_rater.get(rater, {})
        item.first_by_rater[rater] = first | answers | first if answers else {}
        item.first_at.setdefault(rater, label.at)
        given_at = label.given_at or label.at
        item.last_at[rater] = max(given_at, item.last_at.get(rater, given_at))
        (item.skipped_by.add if label.skipped else item.skipped_by.discard)(rater)
        item.skipped_on.update(worded.values() if label.skipped else ())
        (item.stood_by.add if label.stands_by else item.stood_by.discard)(rater)
        item.drawn_in.update(filter(None, [label.drawn_in]))
        item.imported_into.update(filter(None, [label.imported_into]))
        item.by_code = label.by_code or item.by_code
        if label.note:
            item.notes[rater] = label.note
        elif label.note is not None:
            item.notes.pop(rater, None)
        item.is_dev |= label.split == "dev"


def _with_twins(labels: list[Label], rubric: Rubric, index: Index | None) -> Iterator[Label]:
    """What was said on questions holds for the run's rows that differ only in unseen checks.

    So does a label of the whole item, if they are optional checks. On a twin it is a label from
    before, which no draw has asked for.
    """
    twins: dict[str, dict[str, int]] = {seen_part(label.item): {} for label in labels}
    has_checks = rubric.differs_by_item or any(label.by_code for label in labels)
    for row, content in enumerate(index.contents if index and labels and has_checks else ()):
        if (seen := seen_part(content)) in twins:
            twins[seen][content] = row
    checks = [each.id for each in deciding(rubric.questions, rubric.pass_at) if each.check]
    about = dict.fromkeys(["drawn_in", "imported_into", "by_code"]) | {"skipped": False}
    for label in labels:
        yield label
        then = label.by_code.decided if label.by_code else {}
        for twin, row in twins[seen_part(label.item)].items():
            if index and twin != label.item:
                now = index.unworded(row).decided
                is_alike = all(then.get(name) == now[name] for name in checks)
                answers = {n: said for n, said in label.answers.items() if is_alike or n != OVERALL}
                yield label.model_copy(update=about | {"item": twin, "answers": answers})


def _questions_hash(rubric: Rubric) -> str:
    keys = {"questions", "criteria"}
    return digest(rubric.model_dump(mode="json", include=keys, exclude_defaults=True))[:12]


def is_shown_swapped(content: str) -> bool:
    """Whether raters see a pair's answer b first."""
    return content[-1] in "02468ace"


def rater_key(name: str) -> str:
    """`Ann` and `ann` are one rater."""
    return name.casefold()
