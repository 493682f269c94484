"""Labelling through a spreadsheet: a blind sheet out, and the filled one back in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.calibration.sample import stands_alone
from harness.errors import InputError
from harness.inputs.columns import ANSWERS, TEXTS, is_label
from harness.inputs.fence import as_prompt_text
from harness.inputs.images import saved_image
from harness.inputs.items import repeated_id, unknown_question
from harness.inputs.problems import Problems, listed, quoted
from harness.inputs.rubric import Question
from harness.inputs.tables import Row, Source, read_rows, source_name
from harness.inputs.values import as_text, parse_label
from harness.inputs.write_table import write_table
from harness.labels.freezing import adopt_labels
from harness.labels.rater_view import swap_sides
from harness.labels.store import OVERALL, Answers, Label, Split, column, rater_key
from harness.labels.task import Task
from harness.storage.digest import digest
from harness.verdicts.item_questions import ItemQuestions
from harness.verdicts.rules import NOT_APPLICABLE, Choice, verdict_choice
from harness.verdicts.table import Sampled

Filled = tuple[Row, int, dict[str, Choice | None]]
"""A sheet's line, its row in the run, and its answers."""

_FOR = "for"
_BEGUN_BY = "by"
_SPLIT_FOR = "split-for"
_YES_NO: dict[Choice | None, str] = {1: "yes", 0: "no"}


@dataclass(frozen=True)
class _Check:
    """A sheet's `check` cell: the row's mark, and for whom it was exported."""

    mark: str
    rater: str | None
    is_begun: bool
    """The row came with answers that its rater had given before."""
    is_split: bool
    """The row came blank, for its rater to settle."""

    @classmethod
    def of(cls, line: Row) -> "_Check":
        mark, relation, rater, *_ = *as_text(line.values.get("check")).split(maxsplit=2), "", "", ""
        return cls(mark, rater or None, relation == _BEGUN_BY, relation == _SPLIT_FOR)


@dataclass(frozen=True)
class Imported:
    rater: str
    new: int
    """Items whose labels the store lacked."""
    replaced: int
    """Those of them on which this rater had said otherwise."""
    undrawn: int
    """Items whose labels count in no rate, since the tool did not draw them."""


def sheet_rows(task: Task) -> list[dict[str, Any]]:
    """The task's queue, blind, with a blank cell for each answer."""
    questions = _questions(task)
    scales = {question.id for question in questions if question.scale}
    blanks = dict.fromkeys([*(column(question.id) for question in questions), "human", "note"])
    rows = []
    for item in task.shown(task.queue):
        standing = {
            column(name): value if name in scales else _YES_NO.get(value, value)
            for name, value in item.answers.items()
        }
        asked = task.run.index.questions_of(item.row).asked
        unasked = {column(q.id) for q in questions} - {column(q.id) for q in asked}
        closed = dict.fromkeys(unasked, NOT_APPLICABLE)
        about = {"guide": _guide(task, asked), "check": check_cell(task, item.row, bool(standing))}
        taken = blanks.keys() | about.keys()
        texts = {f"item_{name}" if name in taken else name: v for name, v in item.texts.items()}
        texts |= {"images": list(item.images)} if item.images else {}
        rows.append({"id": item.id, **texts, **blanks, **closed, **standing, **about})
    return rows


def check_cell(task: Task, row: int, is_begun: bool) -> str:
    """What `_Check` reads back."""
    mark = _mark(task, task.run.index.contents[row], task.is_swapped(row))
    blank = _SPLIT_FOR if task.is_settling else _FOR
    return f"{mark} {_BEGUN_BY if is_begun else blank} {task.rater}"


def _questions(task: Task) -> list[Question]:
    """Those that a sheet has a column for. Nobody is asked a check."""
    rated = [question for question in task.run.rubric.questions if not question.check]
    return [*rated, *task.labelled.plain.criteria]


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


def read_sheet(source: Source) -> list[Row]:
    lines = list(read_rows(source))
    cells = (cell for line in lines for name, cell in line.values.items() if is_label(name))
    if all(cell is None for cell in cells) and not any(map(_is_skipped, lines)):
        raise InputError(
            f"{source_name(source)} has no labels. Fill in human.<question>, or the human column."
        )
    return lines


def rater_of(lines: list[Row]) -> str | None:
    """For whom the sheet was exported, if it was."""
    raters = {_Check.of(line).rater for line in lines} - {None}
    if len(raters) > 1:
        raise InputError(
            f"{lines[0].table} has rows for several raters: {listed(sorted(map(str, raters)))}. "
            "Import each rater's rows on their own or, if one person filled them all, add --rater."
        )
    return raters.pop() if raters else None


def import_sheet(
    task: Task, lines: list[Row], split: Split = "test", sampled: Sampled | None = None
) -> Imported:
    """Store every label of the sheet or, if any row is bad, none."""
    labels, rows = _read(task, lines, split)
    replaced = 0
    for label in labels:
        before = task.own_answers(task.run.index.rows[label.id])
        replaced += any(before.get(name, said) != said for name, said in label.answers.items())
    task.save(labels)
    labelled = task.labelled
    chosen = np.zeros(len(labelled.keys), dtype=bool)
    chosen[[row for row in rows if not task.is_handed_out(row)]] = True
    if sampled and not labelled.is_labelled_set:
        adopt_labels(labelled, sampled, chosen)
    chosen &= ~stands_alone(labelled.verdicts)
    if own := labelled.own:
        chosen &= ~np.isin(labelled.keys, own.items["key"][own.taken])
    undrawn = 0 if labelled.is_labelled_set else int(chosen.sum())
    return Imported(task.rater, sum(bool(label.answers) for label in labels), replaced, undrawn)


def _read(task: Task, lines: list[Row], split: Split) -> tuple[list[Label], list[int]]:
    """The labels that the store lacks, and the run's row of each filled line."""
    places = task.run.index.rows
    problems, read = Problems(), []
    seen: dict[str, int] = {}
    for line in lines:
        try:
            answers = _answers(task, line)
            if not (answers or _is_skipped(line) or (_note(line) and _Check.of(line).mark)):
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
            given = swap_sides(answers, _was_swapped(task, row, line))
            _check_overall(task.run.index.unworded(row), given)
            _check_rater(task, line)
        except ValueError as error:
            problems.add(line.place, error)
            continue
        read.append((line, row, given))
    labels = []
    for line, row, given in _with_early_fails(task, read, problems):
        stored = task.own_answers(row)
        # An export's notes are stored already, and are not all this rater's.
        note = _note(line, without=task.book.notes_cell(task.run.index.contents[row]))
        has_new_note = note not in (None, task.own_note(row).strip())
        if not given:
            skipped = _is_skipped(line) or task.has_skipped(row)
            if has_new_note or skipped != task.has_skipped(row):
                labels.append(task.label(row, {}, note=note, skipped=skipped))
        elif has_new_note or not given.items() <= stored.items() or task.awaits_its_turn(row):
            given = _without_contradictions(task.run.index.unworded(row), stored, given)
            own_split = "dev" if str(line.values.get("split")).strip().lower() == "dev" else split
            labels.append(task.label(row, given, note=note, split=own_split, is_imported=True))
    _check_settled_in_order(lines, problems)
    problems.raise_any()
    return labels, [row for _, row, given in read if given]


def _check_settled_in_order(lines: list[Row], problems: Problems) -> None:
    """A split counts as half, so settling only the clear passes would raise the rate."""
    splits = [line for line in lines if _Check.of(line).is_split]
    last = max((line.number for line in splits if _has_label(line)), default=0)
    for line in splits:
        if line.number < last and not _has_label(line):
            problems.add(line.place, "splits are settled from the top. Fill in this row too.")


def _has_label(line: Row) -> bool:
    cells = (cell for name, cell in line.values.items() if is_label(name))
    return any(cell not in (None, NOT_APPLICABLE) for cell in cells)


def _note(line: Row, without: str = "") -> str | None:
    return as_prompt_text(line.values.get("note") or "").replace(without, "").strip() or None


def _is_skipped(line: Row) -> bool:
    """The offline page says so. No later label may follow a skipped item to show that it was."""
    return line.values.get("skipped") is True and bool(_Check.of(line).mark)


def _with_early_fails(task: Task, read: list[Filled], problems: Problems) -> Iterator[Filled]:
    """A rater may stop at an item's first failing question.

    Where only some questions are labelled throughout, such a row is no overall fail, because
    no row could be a pass. So a sheet with finished rows must finish or fail each one.
    """
    questions_of = task.run.index.unworded

    def is_finished(row: int, given: dict[str, Choice | None]) -> bool:
        answered = (task.own_answers(row) | given).keys()
        item = questions_of(row)
        return OVERALL in answered or all(
            each.id in answered or each.id in item.decided for each in item.deciding
        )

    new = [each for each in read if not each[2].items() <= task.own_answers(each[1]).items()]
    finishes_rows = any(is_finished(row, given) for _, row, given in new)
    unfinished = {row for _, row, given in new if finishes_rows and not is_finished(row, given)}
    for line, row, given in read:
        if row not in unfinished:
            yield line, row, given
        elif questions_of(row).outcome(_by_question(given)) == 0:
            yield line, row, given | {OVERALL: 0}
        else:
            problems.add(
                line.place, "some required questions are blank. Fill them, or clear the row."
            )


def _answers(task: Task, line: Row) -> Answers:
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


def _by_question(answers: dict[str, Choice | None]) -> Answers:
    return {name: said for name, said in answers.items() if name != OVERALL and said is not None}


def _implied(item: ItemQuestions, answers: Answers) -> Choice | None:
    """The overall label that a rater's answers imply. A check that settles it is not theirs."""
    return item.outcome(answers) if item.outcome({}) is None else None


def _check_overall(item: ItemQuestions, answers: dict[str, Choice | None]) -> None:
    follows = _implied(item, _by_question(answers))
    if follows is not None and answers.get(OVERALL, follows) != follows:
        raise ValueError("`human` contradicts the labels of the questions. Correct or clear it.")


def _without_contradictions(
    item: ItemQuestions, stored: Answers, given: dict[str, Choice | None]
) -> dict[str, Choice | None]:
    """A new overall label withdraws this rater's earlier answers if they say otherwise."""
    earlier = {name: said for name, said in stored.items() if name not in (OVERALL, *given)}
    follows = _implied(item, earlier)
    if follows is None or given.get(OVERALL, follows) == follows:
        return given
    return dict.fromkeys(earlier) | given


def _check_rater(task: Task, line: Row) -> None:
    check = _Check.of(line)
    if check.is_begun and rater_key(check.rater or "") != rater_key(task.rater):
        raise ValueError(
            f"some of these answers are {check.rater}'s. Export a sheet with --rater {task.rater}."
        )


def _was_swapped(task: Task, row: int, line: Row) -> bool:
    """Also makes sure that the rater read this run's text, and not an earlier one under its id."""
    cells = line.values
    if check := _Check.of(line).mark:
        content = task.run.index.contents[row]
        found = [swapped for swapped in (False, True) if check == _mark(task, content, swapped)]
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
            "that id. Import the sheet into the run that it was exported from."
        )
    return found[0]


def _mark(task: Task, content: str, swapped: bool) -> str:
    """Ties a row to its item, its questions and its sides. The letter keeps it text in Excel."""
    return "k" + digest([content, task.book.wordings, swapped])[:10]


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
        _mark(task, content, swapped): [swap_sides(each, swapped) for each in raters.values()]
        for content in task.book.items
        for raters in [task.book.answers(content)]
        for swapped in (False, True)
    }
    notes = {note.strip() for item in task.book.items.values() for note in item.notes.values()}
    try:
        for line in read_rows(path):
            if _note(line) not in (None, *notes):
                return True
            answers = _answers(task, line).items()
            is_stored = any(
                answers <= each.items() for each in stored.get(_Check.of(line).mark, ())
            )
            if "check" not in line.values or (answers and not is_stored):
                return True
    except ValueError:
        return True
    return False
