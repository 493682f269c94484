"""One line of a sheet: the cell that ties it to its item, and what its rater wrote."""

from dataclasses import dataclass
from datetime import UTC, datetime

from harness.inputs.columns import ANSWERS, is_label
from harness.inputs.fence import as_prompt_text
from harness.inputs.items import unknown_question
from harness.inputs.tables import Row
from harness.inputs.values import as_text, parse_label
from harness.labels.question_keys import OVERALL
from harness.labels.store import Answers
from harness.labels.task import Task
from harness.storage.digest import digest
from harness.verdicts.rules import verdict_choice

_FOR = "for"
_BEGUN_BY = "by"
_AFTER = "/"
LABELLED_AT = "labelled_at"
"""In what the offline page saves: when the rater last changed the row."""


@dataclass(frozen=True)
class CheckCell:
    """A sheet's `check` cell: the row's mark, and for whom it was exported."""

    mark: str
    rater: str | None
    is_begun: bool
    """The row came with answers that its rater had given before."""
    follows: str
    """In a sheet of splits, the mark of the blank row above. It outlasts sorting and deleting."""

    @classmethod
    def of(cls, line: Row) -> "CheckCell":
        words = as_text(line.values.get("check")).split(maxsplit=2)
        marks, relation, rater = [*words, "", "", ""][:3]
        mark, _, follows = marks.partition(_AFTER)
        return cls(mark, rater or None, relation == _BEGUN_BY, follows)

    def __str__(self) -> str:
        marks = _AFTER.join(filter(None, [self.mark, self.follows]))
        return f"{marks} {_BEGUN_BY if self.is_begun else _FOR} {self.rater}"


def check_cells(task: Task) -> dict[int, CheckCell]:
    """The cell of each row in the task's queue."""
    cells = {}
    follows = ""
    for row in task.queue:
        mark = shown_mark(task, row)
        is_begun = bool(task.begun_answers(row))
        cells[row] = CheckCell(mark, task.rater, is_begun, "" if is_begun else follows)
        if task.is_settling and not is_begun:
            follows = mark
    return cells


def shown_mark(task: Task, row: int) -> str:
    return row_mark(task, task.run.index.contents[row], task.is_swapped(row))


def row_mark(task: Task, content: str, swapped: bool) -> str:
    """Ties a row to its item, its questions and its sides. The letter keeps it text in Excel."""
    return "k" + digest([content, task.book.wordings, swapped])[:10]


def was_swapped(task: Task, row: int, line: Row) -> bool:
    """Also makes sure that the rater read this run's text, and not an earlier one under its id."""
    cells = line.values
    if check := CheckCell.of(line).mark:
        content = task.run.index.contents[row]
        found = [swapped for swapped in (False, True) if check == row_mark(task, content, swapped)]
    elif read := [
        " ".join(as_prompt_text(cells[n]).split()) for n in ANSWERS if cells.get(n) is not None
    ]:
        ((values, _),) = task.run.index.entries([row])
        own = [
            " ".join(as_prompt_text(values[n]).split())
            for n in ANSWERS
            if values.get(n) is not None
        ]
        found = [swapped for swapped in (False, True) if read == own[:: -1 if swapped else 1]]
    elif task.book.kind == "pair" and task.is_handed_out(row):
        raise ValueError(
            "sheets show a pair's sides shuffled, so a and b are unclear without the column "
            "`check`, or answer_a and answer_b. Keep those columns."
        )
    else:
        return False
    if not found:
        raise ValueError(
            "this row was made for another answer or other questions than the run has under "
            "that id. Import the sheet into the run that it was exported from. If that is gone, "
            "grade the file as it then was into another --out, and import it there."
        )
    return found[0]


def line_answers(task: Task, line: Row) -> Answers:
    """What the line says on the questions that its item is asked."""
    every = (*task.run.rubric.questions, *task.labelled.plain.criteria)
    questions = {question.id.casefold(): question for question in every}
    row = task.run.index.rows.get(line.values.get("id") or "")
    open_ids = {each.id for each in (every if row is None else task.run.index.unworded(row).asked)}
    answers: Answers = {}
    for name, value in line.values.items():
        if value is None or not is_label(name):
            continue
        asked = name[len("human.") :].casefold()
        if asked and asked not in questions:
            if name.startswith("human_"):
                raise ValueError(
                    f"{name} is one rater among several. Import each rater's labels as `human`, "
                    "with --rater."
                )
            raise ValueError(unknown_question(name, questions))
        question = questions.get(asked)
        if question and question.id not in open_ids:
            continue
        scale = question.scale if question else None
        may_not_apply = bool(question and (question.may_not_apply or row is None))
        try:
            number = parse_label(value, task.book.kind, scale, can_be_inapplicable=may_not_apply)
        except ValueError as error:
            raise ValueError(f"in {name}, {error}") from None
        if number is not None:
            answers[question.id if question else OVERALL] = verdict_choice(number, task.book.kind)
    return answers


def line_note(line: Row, without: str = "") -> str | None:
    return as_prompt_text(line.values.get("note") or "").replace(without, "").strip() or None


def line_time(line: Row) -> datetime | None:
    """When the offline page took the line's answers."""
    if not (CheckCell.of(line).mark and (cell := line.values.get(LABELLED_AT))):
        return None
    try:
        return datetime.fromisoformat(str(cell)).astimezone(UTC)
    except ValueError:
        raise ValueError(f"{LABELLED_AT} is not the time that the page wrote. Clear it.") from None


def is_skipped_line(line: Row) -> bool:
    """The offline page says so. No later label may follow a skipped item to show that it was."""
    return line.values.get("skipped") is True and bool(CheckCell.of(line).mark)
