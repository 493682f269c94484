"""A task's queue as a blind sheet."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.inputs.columns import TEXTS
from harness.inputs.images import saved_image
from harness.inputs.rubric import Question
from harness.inputs.tables import read_rows
from harness.inputs.write_table import write_table
from harness.labels.question_keys import column
from harness.labels.rater_view import swap_sides
from harness.labels.sheet_lines import CheckCell, check_cells, line_answers, line_note, row_mark
from harness.labels.task import Task
from harness.verdicts.rules import NOT_APPLICABLE, Choice

_YES_NO: dict[Choice | None, str] = {1: "yes", 0: "no"}


def sheet_rows(task: Task) -> list[dict[str, Any]]:
    """The task's queue, blind, with a blank cell for each answer."""
    questions = _questions(task)
    scales = {question.id for question in questions if question.scale}
    blanks = dict.fromkeys([*(column(question.id) for question in questions), "human", "note"])
    checks = check_cells(task)
    rows = []
    for item in task.shown(task.queue):
        standing = {
            column(name): value if name in scales else _YES_NO.get(value, value)
            for name, value in item.answers.items()
        }
        asked = task.run.index.questions_of(item.row).asked
        unasked = {column(q.id) for q in questions} - {column(q.id) for q in asked}
        closed = dict.fromkeys(unasked, NOT_APPLICABLE)
        about = {"guide": _guide(task, asked), "check": str(checks[item.row])}
        taken = blanks.keys() | about.keys()
        texts = {f"item_{name}" if name in taken else name: v for name, v in item.texts.items()}
        texts |= {"images": list(item.images)} if item.images else {}
        rows.append({"id": item.id, **texts, **blanks, **closed, **standing, **about})
    return rows


def export_sheet(task: Task, path: Path) -> None:
    if path.exists() and _holds_new_labels(task, path):
        raise InputError(
            f"{path} may hold labels that are not stored yet. Import it with --import, "
            "or export to another name."
        )
    rows = sheet_rows(task)
    for row in rows:
        if "images" in row:  # a cell cannot show one, so each becomes a file beside the sheet
            folder = path.with_name(f"{path.stem}-images")
            row["images"] = "\n".join(saved_image(url, folder) for url in row["images"])
    names = dict.fromkeys(name for row in rows for name in row)
    texts = [name for name in (*TEXTS, "images") if name in names]
    write_table(path, rows, list(dict.fromkeys(["id", *texts, *names])))


def _questions(task: Task) -> list[Question]:
    """Those that a sheet has a column for. Nobody is asked a check."""
    rated = [question for question in task.run.rubric.questions if not question.check]
    return [*rated, *task.labelled.plain.criteria]


def _guide(task: Task, asked: Sequence[Question]) -> str:
    def accepted(question: Question) -> str:
        words = "{} to {}".format(*question.scale) if question.scale else "yes or no"
        if task.book.kind == "pair":
            words = "a, b or tie"
        return f"{words}, or {NOT_APPLICABLE}" if question.may_not_apply else words

    rubric = task.run.rubric
    lines = [f"{question.id} ({accepted(question)}): {question.text}" for question in asked]
    return "\n".join([*lines, "Or fill in only `human`, for the item as a whole.", *rubric.rules])


def _holds_new_labels(task: Task, path: Path) -> bool:
    """The sheet may have been filled for another run, and imported under any rater's name."""
    stored = {
        row_mark(task, content, swapped): [swap_sides(each, swapped) for each in raters.values()]
        for content in task.book.items
        for raters in [task.book.answers(content)]
        for swapped in (False, True)
    }
    notes = {note.strip() for item in task.book.items.values() for note in item.notes.values()}
    try:
        for line in read_rows(path):
            if line_note(line) not in (None, *notes):
                return True
            answers = line_answers(task, line).items()
            is_stored = any(
                answers <= each.items() for each in stored.get(CheckCell.of(line).mark, ())
            )
            if "check" not in line.values or (answers and not is_stored):
                return True
    except ValueError:
        return True
    return False
