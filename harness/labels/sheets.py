"""Labelling through a spreadsheet: a blind sheet out, and the filled one back in."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.inputs.columns import ANSWERS, TEXTS, is_label
from harness.inputs.fence import as_prompt_text
from harness.inputs.items import repeated_id, unknown_question
from harness.inputs.problems import Problems, quoted
from harness.inputs.tables import Row, Source, read_rows, source_name
from harness.inputs.values import parse_label
from harness.inputs.write_table import write_table
from harness.labels.labelled_run import LabelledRun
from harness.labels.store import OVERALL, Answers, Label, Split, column
from harness.labels.task import Task, turned
from harness.storage.digest import digest
from harness.verdicts.rules import PAIR_WORDS, Choice

Filled = tuple[Row, int, dict[str, Choice | None]]
"""A sheet's line, its row in the run, and its answers."""

_YES_NO: dict[Choice | None, str] = {1: "yes", 0: "no"}


def export_sheet(task: Task, path: Path) -> None:
    if path.exists() and _holds_new_labels(task, path):
        raise InputError(
            f"{path} may hold labels that are not stored yet. Import it with --import, "
            "or export to another name."
        )
    questions = task.run.rubric.questions
    scales = {question.id for question in questions if question.scale}
    guide, rows = _guide(task), []
    for item in task.shown(task.queue):
        standing = {
            column(name): value if name in scales else _YES_NO.get(value, value)
            for name, value in item.answers.items()
        }
        check = _check(task, item.row, task.is_swapped(item.row))
        rows.append({"id": item.id, **item.texts, **standing, "guide": guide, "check": check})
    texts = [name for name in TEXTS if any(name in row for row in rows)]
    labels = [column(question.id) for question in questions]
    write_table(path, rows, ["id", *texts, *labels, "human", "note", "guide", "check"])


def import_sheet(task: Task, source: Source, split: Split = "test") -> int:
    """Store every label of the sheet or, if any row is bad, none. Returns how many were new."""
    labels, filled = _read(task, source, split)
    if not filled:
        raise InputError(
            f"{source_name(source)} has no labels. Fill in human.<question>, or the human column."
        )
    task.save(labels)
    if any(label.imported_into for label in labels):
        # A sample keeps the labels that joined it, so that they carry over to the next judge.
        joined = task.joined = LabelledRun(task.run)
        if joined.own_draw(split):
            joined.as_draw(split, joined.members(split)).file(task.run.workspace)
    return len(labels)


def _read(task: Task, source: Source, split: Split) -> tuple[list[Label], int]:
    """The labels that the store lacks, and the number of filled rows."""
    places = task.run.index.rows
    problems, read = Problems(), []
    seen: dict[str, int] = {}
    for line in read_rows(source):
        try:
            if not (answers := _answers(task, line)):
                continue
            item_id = line.values.get("id")
            if item_id not in places:
                raise ValueError(
                    f"{task.run.folder} has no id {quoted(item_id)}. Correct or remove the row."
                    if item_id
                    else "a label needs the id of its item, in a column named id."
                )
            if seen.setdefault(item_id, line.number) != line.number:
                raise ValueError(repeated_id(item_id, seen[item_id]))
            row = places[item_id]
            given = turned(answers, _was_swapped(task, row, line.values))
            _check_overall(task, given)
        except ValueError as error:
            problems.add(line.place, error)
            continue
        read.append((line, row, given))
    labels = []
    for line, row, given in _with_early_fails(task, read, problems):
        stored = task.book.answers(task.run.index.contents[row]).get(task.rater, {})
        if not given.items() <= stored.items():
            own_split = "dev" if str(line.values.get("split")).strip().lower() == "dev" else split
            note = as_prompt_text(line.values.get("note") or "")
            labels.append(task.label(row, given, note=note, split=own_split))
    problems.raise_any()
    return labels, len(seen)


def _with_early_fails(task: Task, read: list[Filled], problems: Problems) -> Iterator[Filled]:
    """A rater may stop at an item's first failing question.

    Where only some questions are labelled throughout, such a row is no overall fail, because
    no row could be a pass. So a sheet with finished rows must finish or fail each one.
    """
    book, contents = task.book, task.run.index.contents

    def is_finished(row: int, given: dict[str, Choice | None]) -> bool:
        answers = {name: said for name, said in given.items() if said is not None}
        return OVERALL in book.completed(book.final(contents[row]) | answers)

    new = [each for each in read if not each[2].items() <= book.final(contents[each[1]]).items()]
    finishes_rows = any(is_finished(row, given) for _, row, given in new)
    unfinished = {row for _, row, given in new if finishes_rows and not is_finished(row, given)}
    for line, row, given in read:
        if row not in unfinished:
            yield line, row, given
        elif book.fails(given):
            yield line, row, given | {OVERALL: 0}
        else:
            problems.add(
                line.place, "some required questions are blank. Fill them, or clear the row."
            )


def _answers(task: Task, line: Row) -> Answers:
    questions = {question.id.casefold(): question for question in task.run.rubric.questions}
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
        try:
            number = parse_label(
                value, task.run.manifest.judge.kind, question.scale if question else None
            )
        except ValueError as error:
            raise ValueError(f"in {name}, {error}") from None
        if number is not None:
            said = PAIR_WORDS[number] if task.book.kind == "pair" else int(number)
            answers[question.id if question else OVERALL] = said
    return answers


def _check_overall(task: Task, answers: dict[str, Choice | None]) -> None:
    by_question = {name: v for name, v in answers.items() if name != OVERALL and v is not None}
    follows = task.book.completed(by_question).get(OVERALL)
    follows = 0 if task.book.fails(by_question) else follows
    if follows is not None and answers.get(OVERALL, follows) != follows:
        raise ValueError("`human` contradicts the labels of the questions. Correct or clear it.")


def _was_swapped(task: Task, row: int, cells: dict[str, Any]) -> bool:
    """Also makes sure that the rater read this run's text, and not an earlier one under its id."""
    if check := cells.get("check"):
        found = [swapped for swapped in (False, True) if check == _check(task, row, swapped)]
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
    elif task.book.kind == "pair" and task.is_drawn(row):
        raise ValueError(
            "sheets show a pair's sides shuffled, so a and b are unclear without the column "
            "`check`, or answer_a and answer_b. Keep those columns."
        )
    else:
        return False
    if not found:
        raise ValueError(
            "this row was made for another answer or other questions than the run has under "
            "that id. Import the sheet into the run that it was exported from."
        )
    return found[0]


def _check(task: Task, row: int, swapped: bool) -> str:
    """Ties a row to its item, its questions and its sides. The letter keeps it text in Excel."""
    return "k" + digest([task.run.index.contents[row], task.book.wordings, swapped])[:10]


def _guide(task: Task) -> str:
    def accepted(scale: tuple[int, int] | None) -> str:
        if task.book.kind == "pair":
            return "a, b or tie"
        return "{} to {}".format(*scale) if scale else "yes or no"

    rubric = task.run.rubric
    lines = [f"{q.id} ({accepted(q.scale)}): {q.text}" for q in rubric.questions]
    return "\n".join([*lines, "Or fill in only `human`, for the item as a whole.", *rubric.rules])


def _holds_new_labels(task: Task, path: Path) -> bool:
    try:
        rows = list(read_rows(path))
        is_sheet = all("check" in row.values for row in rows)
        return not is_sheet or bool(_read(task, path, "test")[0])
    except InputError:
        return True
