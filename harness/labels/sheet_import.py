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
from harness.labels.question_keys import OVERALL
from harness.labels.rater_view import swap_sides
from harness.labels.settling import split_rows
from harness.labels.sheet_homes import Part
from harness.labels.sheet_lines import (
    CheckCell,
    is_skipped_line,
    line_answers,
    line_note,
    line_time,
    shown_mark,
    was_swapped,
)
from harness.labels.store import Answers, Label, Split, rater_key
from harness.labels.task import Task
from harness.runs.earlier import EarlierRun
from harness.verdicts.item_questions import ItemQuestions
from harness.verdicts.rules import Choice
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
    outdated: int
    """Rows from an offline page that were left, since their rater has worked on the item since."""
    made_for: list[str]
    """The other raters for whom rows were exported."""
    earlier: int
    """Rows that were exported before the run's items changed, and count for those items."""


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
    parts: list[Part], split: Split = "test", sampled: Sampled | None = None
) -> Imported:
    """Store every label of the sheet or, if any row is bad, none."""
    problems = Problems()
    checked = [_Checked(task, lines, split, problems) for task, lines in parts]
    problems.raise_any()
    replaced = sum(part.replaced() for part in checked)
    for part in checked:
        part.task.save(part.labels)
    return Imported(
        rater=checked[0].task.rater,
        new=sum(bool(label.answers) for part in checked for label in part.labels),
        replaced=replaced,
        undrawn=sum(part.adopt(sampled) for part in checked),
        outdated=sum(part.outdated for part in checked),
        made_for=sorted({other for part in checked for other in part.made_for}),
        earlier=sum(len(part.read) for part in checked if isinstance(part.task.run, EarlierRun)),
    )


class _Checked:
    """The labels that some lines add to the items of one task."""

    def __init__(self, task: Task, lines: list[Row], split: Split, problems: Problems) -> None:
        self.task = task
        self.read = _read(task, lines, problems)
        _check_settled_in_order(task, self.read, problems)
        self.made_for = _rows_of_others(task, self.read)
        for other, rows in self.made_for.items():
            _refuse_copy(task, other, rows)
        self.labels: list[Label] = []
        self.outdated = 0
        for line, row, given in _with_early_fails(task, self.read, problems):
            if not (label := _new_label(task, line, row, given, split)):
                continue
            given_at = line_time(line)
            if given_at and task.has_worked_since(row, given_at):
                self.outdated += 1
            else:
                self.labels.append(label.model_copy(update={"given_at": given_at}))

    def replaced(self) -> int:
        """Ask before the labels are saved."""
        total = 0
        for label in self.labels:
            before = self.task.own_answers(self.task.run.index.rows[label.id])
            total += any(before.get(name, said) != said for name, said in label.answers.items())
        return total

    def adopt(self, sampled: Sampled | None) -> int:
        """Take the saved labels for a sample, if they were `sampled`. Returns those in none."""
        task, labelled = self.task, self.task.labelled
        if labelled.is_labelled_set:
            return 0
        chosen = np.zeros(len(labelled.keys), dtype=bool)
        chosen[[row for _, row, given in self.read if given and not task.is_handed_out(row)]] = True
        if sampled:
            adopt_labels(labelled, sampled, chosen)
        chosen &= ~stands_alone(labelled.verdicts)
        if own := labelled.own:
            chosen &= ~np.isin(labelled.keys, own.items["key"][own.taken])
        return int(chosen.sum())


def _read(task: Task, lines: list[Row], problems: Problems) -> list[Filled]:
    """The lines that say something."""
    places = task.run.index.rows
    read = []
    seen: dict[str, int] = {}
    for line in lines:
        try:
            answers = line_answers(task, line)
            if not (
                answers or is_skipped_line(line) or (line_note(line) and CheckCell.of(line).mark)
            ):
                continue
            item_id = line.values.get("id") or ""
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
            line_time(line)
        except ValueError as error:
            problems.add(line.place, error)
            continue
        read.append((line, row, given))
    return read


def _new_label(
    task: Task, line: Row, row: int, given: dict[str, Choice | None], split: Split
) -> Label | None:
    """None if the store has all that the line says."""
    stored = task.own_answers(row)
    # An export's notes are stored already, and are not all this rater's.
    note = line_note(line, without=task.book.notes_cell(task.run.index.contents[row]))
    has_new_note = note not in (None, task.own_note(row).strip())
    if not given:
        skipped = is_skipped_line(line) or task.has_skipped(row)
        is_new = has_new_note or skipped != task.has_skipped(row)
        return task.label(row, {}, note=note, skipped=skipped) if is_new else None
    if not has_new_note and given.items() <= stored.items() and not task.awaits_its_turn(row):
        return None
    given = _without_contradictions(task.run.index.unworded(row), stored, given)
    own_split = "dev" if str(line.values.get("split")).strip().lower() == "dev" else split
    return task.label(row, given, note=note, split=own_split, is_imported=True)


def _rows_of_others(task: Task, read: list[Filled]) -> dict[str, list[Filled]]:
    """The rows that were exported for another rater, by that rater."""
    rows: dict[str, list[Filled]] = {}
    for each in read:
        rater = CheckCell.of(each[0]).rater
        if rater and rater_key(rater) != rater_key(task.rater):
            rows.setdefault(rater, []).append(each)
    return rows


def _refuse_copy(task: Task, other: str, rows: list[Filled]) -> None:
    """One person's labels under two names would pass for two raters who always agree."""
    alike = [
        given.items() <= held.items()
        for _, row, given in rows
        if given and (held := task.book.answers(task.run.index.contents[row]).get(rater_key(other)))
    ]
    if alike and all(alike):
        raise InputError(
            f"{rows[0][0].table} was made for {other}, who already has these labels, so they would "
            f"count twice. Leave out --rater or, for a second opinion, export a sheet with "
            f"--rater {task.rater}."
        )


def _check_settled_in_order(task: Task, read: list[Filled], problems: Problems) -> None:
    """A split counts as half, so settling only the clear passes would raise the rate."""
    answered = {row: line for line, row, given in read if given}
    next_after = {CheckCell.of(line).follows: line for line in answered.values()}
    if not any(next_after):
        return
    for row in split_rows(task.labelled):
        line = next_after.get(shown_mark(task, row))
        if line and row not in answered and not task.own_answers(row):
            problems.add(
                line.place,
                f"splits are settled from the top, and {quoted(task.run.index.ids[row])} came "
                "before this one. Fill in its row too or, if that is gone, export them again.",
            )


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
