"""Storing a filled sheet: every label of it or, if any row is bad, none."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.calibration.sample import stands_alone
from harness.errors import InputError
from harness.inputs.columns import is_label
from harness.inputs.items import repeated_id
from harness.inputs.problems import Problems, listed, quoted
from harness.inputs.tables import Row, Source, read_rows, source_name
from harness.labels.freezing import adopt_labels
from harness.labels.rater_view import swap_sides
from harness.labels.sheet_lines import (
    CheckCell,
    is_skipped_line,
    line_answers,
    line_note,
    was_swapped,
)
from harness.labels.store import OVERALL, Answers, Label, Split, rater_key
from harness.labels.task import Task
from harness.verdicts.item_questions import ItemQuestions
from harness.verdicts.rules import NOT_APPLICABLE, Choice
from harness.verdicts.table import Sampled

Filled = tuple[Row, int, dict[str, Choice | None]]
"""A sheet's line, its row in the run, and its answers."""


@dataclass(frozen=True)
class Imported:
    rater: str
    new: int
    """Items whose labels the store lacked."""
    replaced: int
    """Those of them on which this rater had said otherwise."""
    undrawn: int
    """Items whose labels count in no rate, since the tool did not draw them."""


def read_sheet(source: Source) -> list[Row]:
    lines = list(read_rows(source))
    cells = (cell for line in lines for name, cell in line.values.items() if is_label(name))
    if all(cell is None for cell in cells) and not any(map(is_skipped_line, lines)):
        raise InputError(
            f"{source_name(source)} has no labels. Fill in human.<question>, or the human column."
        )
    return lines


def rater_of(lines: list[Row]) -> str | None:
    """For whom the sheet was exported, if it was."""
    raters = {CheckCell.of(line).rater for line in lines} - {None}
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
            answers = line_answers(task, line)
            if not (
                answers or is_skipped_line(line) or (line_note(line) and CheckCell.of(line).mark)
            ):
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
            given = swap_sides(answers, was_swapped(task, row, line))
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
        note = line_note(line, without=task.book.notes_cell(task.run.index.contents[row]))
        has_new_note = note not in (None, task.own_note(row).strip())
        if not given:
            skipped = is_skipped_line(line) or task.has_skipped(row)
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
    splits = [line for line in lines if CheckCell.of(line).is_split]
    last = max((line.number for line in splits if _has_label(line)), default=0)
    for line in splits:
        if line.number < last and not _has_label(line):
            problems.add(line.place, "splits are settled from the top. Fill in this row too.")


def _has_label(line: Row) -> bool:
    cells = (cell for name, cell in line.values.items() if is_label(name))
    return any(cell not in (None, NOT_APPLICABLE) for cell in cells)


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
    check = CheckCell.of(line)
    if check.is_begun and rater_key(check.rater or "") != rater_key(task.rater):
        raise ValueError(
            f"some of these answers are {check.rater}'s. Export a sheet with --rater {task.rater}."
        )
