"""Finds the items that a sheet was exported with, when its run has taken others since."""

from collections.abc import Iterator
from contextlib import suppress

from harness.errors import InputError
from harness.inputs.tables import Row
from harness.labels.sheet_lines import CheckCell, was_swapped
from harness.labels.task import Task
from harness.runs.earlier import EarlierRun, earlier_numbers

Part = tuple[Task, list[Row]]


def by_home(lines: list[Row], current: Task) -> list[Part]:
    """A sheet stays whole where it can, since its rows are one sample.

    Lines that fit nowhere go with the largest part, whose import names their faults.
    """
    exported = {line.number for line in lines if CheckCell.of(line).mark}
    homes = []
    for task in _versions(current):
        fitting, drawn = _fitting(task, lines)
        if len(fitting) == len(lines) and exported <= drawn:
            return [(task, lines)]
        homes.append((task, fitting, drawn & exported))

    left = {line.number for line in lines}
    parts: list[tuple[Task, set[int]]] = []
    while left:
        task, fitting, _ = max(homes, key=lambda home: (len(home[1] & left), len(home[2] & left)))
        if not fitting & left:
            break
        parts.append((task, fitting & left))
        left -= fitting
    parts = parts or [(current, set())]
    parts[0][1].update(left)
    return [(task, [line for line in lines if line.number in own]) for task, own in parts]


def _versions(current: Task) -> Iterator[Task]:
    yield current
    for number in earlier_numbers(current.run):
        with suppress(InputError):  # a damaged one must not keep out the sheets of the others
            yield Task(EarlierRun(current.run, number), current.rater)


def _fitting(task: Task, lines: list[Row]) -> tuple[set[int], set[int]]:
    """The lines that may be of the task's items, and those of them that its set handed out."""
    index, labelled = task.run.index, task.labelled
    rounds = (each for each in labelled.rounds if each.population == labelled.population)
    handed_out = {content for each in rounds for content in each.items}
    fitting, drawn = set(), set()
    for line in lines:
        try:
            row = index.rows[line.values.get("id") or ""]
            was_swapped(task, row, line)
        except (KeyError, ValueError):
            continue
        fitting.add(line.number)
        if index.contents[row] in handed_out:
            drawn.add(line.number)
    return fitting, drawn
