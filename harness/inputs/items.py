"""Items: the rows to be graded, checked and given ids."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from harness.errors import InputError
from harness.inputs.columns import is_label, is_verdict
from harness.inputs.content import DefaultIds, content_hash
from harness.inputs.problems import Problems, listed, quoted, suggestion
from harness.inputs.tables import Row, Source, read_rows, source_name
from harness.inputs.values import as_text, half_label, parse_label

if TYPE_CHECKING:
    from harness.inputs.rubric import Question

__all__ = ["Item", "check_labels", "content_hash", "read_items"]

_SHARED = ("question", "context", "reference")
_BY_SIDE = ("answer", "model", "length")
_ABOUT_ONE_ANSWER = (*_BY_SIDE, "messages", "status", "reason", "content", "label_weight")


@dataclass(slots=True)
class Item:
    id: str
    content: str
    """The hash of what is graded."""
    values: dict[str, Any]
    place: str

    @property
    def kind(self) -> Literal["single", "pair"]:
        return "single" if self.values.get("answer_a") is None else "pair"


def read_items(
    source: Source, mapping: Mapping[str, str] | None = None, against: Source | None = None
) -> Iterator[Item]:
    """Stream the items. With `against`, pair each with the answer of the same id there.

    After a faulty row nothing more is yielded, and the error names all such rows.
    """
    problems, default_ids = Problems(), DefaultIds()
    rows = _answered(source, mapping, problems)
    if against is not None:
        rows = _paired(rows, _answered(against, mapping, problems), problems)
    numbers: dict[str, int] = {}
    for row in rows:
        content = content_hash(row.values)
        key = row.values["id"] = row.values.get("id") or default_ids.next(content, numbers)
        if key in numbers:
            problems.add(row.place, repeated_id(key, numbers[key]))
        numbers.setdefault(key, row.number)
        if not problems:
            yield Item(key, content, row.values, row.place)
    problems.raise_any()


def repeated_id(key: str, first_row: int) -> str:
    return f"the id {quoted(key)} is a duplicate of row {first_row}. Give each row its own id."


def check_labels(item: Item, rubric_questions: Iterable["Question"]) -> None:
    """Refuse a human label that could not be used, before anything is paid for."""
    labels = [(k, v) for k, v in item.values.items() if v is not None and is_label(k)]
    questions = {q.id.casefold(): q for q in rubric_questions} if labels else {}
    for name, value in labels:
        rater, _, question = name.casefold().partition(".")
        question = question or (rater[6:] if names_question(rater[6:], questions) else "")
        if question and question not in questions:
            raise InputError(f"{item.place}: {unknown_question(name, questions)}")
        asked = questions.get(question)
        half = half_label(asked.pass_at if asked else None) if rater == "human" else None
        try:
            parse_label(value, item.kind, asked.scale if asked else None, half)
        except ValueError as error:
            raise InputError(f"{item.place}, column {name}: {error}") from None


def names_question(rater: str, questions: Iterable[str]) -> bool:
    """human_grounded is a slip for human.grounded, not a rater of that name."""
    return not rater.isdigit() and rater.casefold() in questions


def unknown_question(column: str, questions: Iterable[str]) -> str:
    return (
        f"the column {quoted(column)} names no question of the rubric."
        f"{suggestion(column.partition('.')[2], questions)} The questions are {listed(questions)}."
    )


def _answered(
    source: Source, mapping: Mapping[str, str] | None, problems: Problems
) -> Iterator[Row]:
    """The rows that have their answers, as text, and are of the same kind as the first."""
    first: Row | None = None
    needed: tuple[str, ...] = ("answer",)
    columns: dict[str, Any] = {}
    for row in read_rows(source, mapping):
        values = row.values
        is_pair = values.get("answer_a") is not None or values.get("answer_b") is not None
        if is_pair or values.get("answer") is not None:
            own = ("answer_a", "answer_b") if is_pair else ("answer",)
            if first is None:
                first, needed = row, own
            elif own != needed:
                problems.add(
                    row.place,
                    f"single answers and pairs are mixed, as row {first.number} has "
                    f"{' and '.join(needed)}. Keep them in separate files.",
                )
                continue
        if values.get("question") is not None:
            values["question"] = as_text(values["question"])
        for name in needed:
            if values.get(name) is None:
                columns |= values
                problems.add(
                    row.place,
                    f"{name} is missing. Fill it in or remove the row. "
                    f'To grade an empty answer, write "{name}": "" in JSON.',
                )
                break
            values[name] = as_text(values[name])
        else:
            yield row
    if first is None and not columns:
        raise InputError(f"{source_name(source)} has no rows to grade.")
    if first is None and "answer" not in columns:
        hint = " A transcript must end with the assistant's turn." if "messages" in columns else ""
        raise InputError(
            f"{source_name(source)} has no answer column (or answer_a and answer_b).{hint} "
            f"Its columns are {listed(columns)}. Name the right one with --map answer=COLUMN."
        )


def _keyed(rows: Iterator[Row]) -> Iterator[tuple[str, Row]]:
    """Each row under its id, or else under what was asked. Repeats of that pair off in order."""
    default_ids = DefaultIds()
    numbers: dict[str, int] = {}
    for row in rows:
        if row.values.get("answer_a") is not None:
            raise InputError(f"{row.place}: --against needs single answers, but this is a pair.")
        key = row.values.get("id")
        if key is None:
            asked = {name: row.values.get(name) for name in ("question", "context")}
            if not any(asked.values()):
                raise InputError(f"{row.place}: --against needs an id or a question to join by.")
            key = default_ids.next(content_hash(asked), numbers)
        if key in numbers:
            raise InputError(f"{row.place}: {repeated_id(key, numbers[key])}")
        numbers[key] = row.number
        yield key, row


def _paired(firsts: Iterator[Row], seconds: Iterator[Row], problems: Problems) -> Iterator[Row]:
    # Only rows that are out of step wait in memory, so files in the same order stream.
    waiting: dict[str, Row] = {}
    others = _keyed(seconds)
    paired = alone = 0
    for key, first in _keyed(firsts):
        while key not in waiting and (other := next(others, None)):
            waiting[other[0]] = other[1]
        if (second := waiting.pop(key, None)) is None:
            alone += 1
            continue
        paired += 1
        if _differs("question", first, second):
            problems.add(
                first.place,
                f"the id {quoted(key)} has another question in {second.place}. "
                "Both answers must reply to the same question.",
            )
        elif not problems:
            yield Row(first.table, first.number, _pair_values(first, second))
    unmatched = len(waiting) + sum(1 for _ in others)
    problems.raise_any()
    if not paired:
        raise InputError(
            "--against found no pairs, because the two tables share no id. "
            "Give both the same ids, or give neither any, to join them by question and context."
        )
    if alone or unmatched:
        logging.getLogger("harness").warning(
            "Paired %d items. Left out %d that only the first table has, "
            "and %d that only the --against table has.",
            *(paired, alone, unmatched),
        )


def _differs(name: str, first: Row, second: Row) -> bool:
    a, b = first.values.get(name), second.values.get(name)
    return None not in (a, b) and a != b and content_hash({name: a}) != content_hash({name: b})


def _pair_values(first: Row, second: Row) -> dict[str, Any]:
    values = {
        name: value
        for name, value in first.values.items()
        if not (is_verdict(name) or name.partition(".")[0] in _ABOUT_ONE_ANSWER)
    }
    for name in _SHARED:
        if values.get(name) is None and second.values.get(name) is not None:
            values[name] = second.values[name]
    if _differs("context", first, second):
        # Two systems may retrieve different records, and each answer rests on its own.
        values["context"] = [first.values["context"], second.values["context"]]
    for side, row in (("a", first), ("b", second)):
        values |= {f"{name}_{side}": row.values[name] for name in _BY_SIDE if name in row.values}
    return values
