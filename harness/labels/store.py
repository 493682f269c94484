"""labels/<rater>.jsonl: what people said, only ever appended to."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from pydantic import Field

from harness.inputs.columns import is_label
from harness.inputs.items import Item
from harness.inputs.rubric import Rubric
from harness.storage import journal
from harness.storage.digest import digest
from harness.storage.stored import Stored
from harness.storage.workspace import Workspace
from harness.verdicts import rules
from harness.verdicts.rules import Choice, Kind

OVERALL = "*"
"""In place of a question's id: a label for the item as a whole."""

Split = Literal["dev", "test"]
Answers = dict[str, Choice]
"""By question: 1, 0 or a score, and for a pair `a`, `b` or `tie`."""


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
    skipped: bool = False
    drawn_in: str | None = None
    """The draw that asked for it, whose sample it extends."""
    imported_into: str | None = None
    """For an item that the tool did not draw: the hash of the run's items."""


@dataclass
class ItemLabels:
    by_rater: dict[str, dict[str, Choice]] = field(default_factory=dict)
    """Answers by their wording, in the order in which they were given."""
    questions: set[str] = field(default_factory=set)
    skipped_by: set[str] = field(default_factory=set)
    skipped_on: set[str] = field(default_factory=set)
    """The wordings of the questions that were then asked."""
    drawn_in: set[str] = field(default_factory=set)
    imported_into: set[str] = field(default_factory=set)
    is_dev: bool = False


def append(workspace: Workspace, rater: str, labels: Sequence[Label]) -> None:
    """On disk before this returns. A file for each rater keeps git merges free of conflicts."""
    name = re.sub(r"[^\w.@-]+", "-", rater).strip(".-")[:80] or "rater"
    with closing(journal.Appender(workspace.labels / f"{name}.jsonl", sync=True)) as file:
        file.append(*(label.model_dump(mode="json", exclude_none=True) for label in labels))


class LabelBook:
    """The stored labels as they stand now, read through one rubric."""

    def __init__(self, workspace: Workspace, rubric: Rubric, kind: Kind) -> None:
        self.rubric = rubric
        self.kind = kind
        self.raters: set[str] = set()
        self.items: dict[str, ItemLabels] = {}
        labels = (
            Label.parse(fields, path)
            for path in sorted(workspace.labels.glob("*.jsonl"))
            for _, fields in journal.read(path)
        )
        for label in sorted(labels, key=lambda label: label.at):
            self._add(label)

    @cached_property
    def wordings(self) -> dict[str, str]:
        return wordings(self.rubric)

    def answers(self, content: str) -> dict[str, Answers]:
        """Each rater's answers to the questions as they are worded now."""
        names = {wording_hash: name for name, wording_hash in self.wordings.items()}
        raters = self.items[content].by_rater if content in self.items else {}
        given = {
            r: {names[w]: v for w, v in said.items() if w in names} for r, said in raters.items()
        }
        return {rater: self.completed(answers) for rater, answers in given.items() if answers}

    def answered_in(self, draws: set[str]) -> list[str]:
        """The items that someone has answered or skipped in one of these draws, on this rubric."""
        asked = set(self.wordings.values())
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

    def completed(self, answers: Answers) -> Answers:
        """An overall label gives way to later answers that settle it."""
        if OVERALL not in answers or next(reversed(answers)) == OVERALL:
            return answers
        follows = rules.outcome(self.kind, self.rubric.questions, answers)
        return answers if follows is None else answers | {OVERALL: follows}

    def fails(self, answers: Mapping[str, Choice | None]) -> bool:
        """Whether a required question that is answered fails a single answer."""
        given = {name: said for name, said in answers.items() if said is not None}
        return rules.outcome(self.kind, self.rubric.questions, given) == 0

    def _add(self, label: Label) -> None:
        item = self.items.setdefault(label.item, ItemLabels())
        rater = rater_key(label.rater)
        self.raters.add(rater)
        answers = item.by_rater.setdefault(rater, {})
        for name, value in label.answers.items():
            answers.pop(label.wordings[name], None)
            if value is not None:
                answers[label.wordings[name]] = value
                item.questions.add(name)
        (item.skipped_by.add if label.skipped else item.skipped_by.discard)(rater)
        item.skipped_on.update(label.wordings.values() if label.skipped else ())
        item.drawn_in.update(filter(None, [label.drawn_in]))
        item.imported_into.update(filter(None, [label.imported_into]))
        item.is_dev |= label.split == "dev"


def wordings(rubric: Rubric) -> dict[str, str]:
    """An overall label belongs to the required questions together, with their pass marks."""
    required = sorted(f"{q.wording_hash}:{q.pass_at}" for q in rubric.questions if q.required)
    return {q.id: q.wording_hash for q in rubric.questions} | {OVERALL: digest(required)}


def rater_key(name: str) -> str:
    """`Ann` and `ann` are one rater."""
    return name.casefold()


def column(name: str, base: str = "human") -> str:
    return base if name == OVERALL else f"{base}.{name}"
