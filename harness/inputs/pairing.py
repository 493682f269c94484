"""--against: two tables of single answers as one table of pairs."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from typing import Any

from harness.errors import InputError
from harness.inputs.columns import TOOLS_CALLED, canonical, is_verdict
from harness.inputs.content import DefaultIds, repeated_id, texts_hash
from harness.inputs.conversation import conversation_of
from harness.inputs.few_values import FewValues
from harness.inputs.first_reading import first_texts
from harness.inputs.images import images_of
from harness.inputs.listed_answers import steps_text
from harness.inputs.problems import Problems, quoted
from harness.inputs.tables import Row
from harness.inputs.turns import Image, Turn, transcript_text
from harness.inputs.values import as_structure

CONTEXT_BY_SIDE = "context_by_side"
"""Marks a pair whose context is the records of answer a, and then those of answer b."""
_SHARED = ("question", "context", "reference")
_BY_SIDE = ("answer", "model", "length")
_ABOUT_ONE_ANSWER = (*_BY_SIDE, "messages", "status", "reason", "content", "label_weight")


@dataclass
class Dropped:
    """The rows that only the --against table has. It is complete once every pair has been read."""

    rows: int = 0
    values: FewValues = field(default_factory=FewValues)

    def add(self, row: Row) -> None:
        self.rows += 1
        self.values.see({name: cell for name, cell in row.values.items() if _is_carried(name)})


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
            if conversation := conversation_of(row.values):
                said = [turn for turn in conversation.turns if turn.role == "user"]
                asked["question"] = transcript_text(said)
            if not any(asked.values()):
                raise InputError(f"{row.place}: --against needs an id or a question to join by.")
            key = default_ids.next(texts_hash(asked), numbers)
        if key in numbers:
            raise InputError(f"{row.place}: {repeated_id(key, numbers[key])}")
        numbers[key] = row.number
        yield key, row


def paired(
    firsts: Iterator[Row], seconds: Iterator[Row], problems: Problems, dropped: Dropped
) -> Iterator[Row]:
    # Only rows that are out of step wait in memory, so files in the same order stream.
    waiting: dict[str, Row] = {}
    others = _keyed(seconds)
    pairs = alone = 0
    for key, first in _keyed(firsts):
        while key not in waiting and (other := next(others, None)):
            waiting[other[0]] = other[1]
        if (second := waiting.pop(key, None)) is None:
            alone += 1
            continue
        pairs += 1
        images = images_of(first.values)
        has_same_images = images == images_of(second.values)
        if _differs("question", first, second):
            first, second = _from_where_they_part(first, second)
        if not has_same_images:
            problems.add(
                first.place,
                f"the id {quoted(key)} has other images in {second.place}. "
                "Both answers must rest on the same images.",
            )
        elif _differs("question", first, second):
            problems.add(
                first.place,
                f"the id {quoted(key)} has another question in {second.place}. "
                "Both answers must reply to the same question.",
            )
        elif not problems:
            yield _pair(first, second, images)
    for _, row in chain(waiting.items(), others):
        dropped.add(row)
    problems.raise_any()
    if not pairs:
        raise InputError(
            "--against found no pairs, because the two tables share no id. "
            "Give both the same ids, or give neither any, to join them by question and context."
        )
    if alone or dropped.rows:
        logging.getLogger("harness").warning(
            "Paired %d items. Left out %d that only the first table has, "
            "and %d that only the --against table has.",
            *(pairs, alone, dropped.rows),
        )


def records_by_side(values: Mapping[str, Any]) -> dict[str, Any]:
    """`context_a` and `context_b`, for a pair whose answers each have records of their own."""
    context = as_structure(values.get("context")) if values.get(CONTEXT_BY_SIDE) else None
    is_by_side = isinstance(context, list) and len(context) == 2
    return {"context_a": context[0], "context_b": context[1]} if context and is_by_side else {}


def _differs(name: str, first: Row, second: Row) -> bool:
    a, b = first.values.get(name), second.values.get(name)
    return None not in (a, b) and a != b and texts_hash({name: a}) != texts_hash({name: b})


def _from_where_they_part(first: Row, second: Row) -> tuple[Row, Row]:
    """Two agents take their own steps, so each one's answer is all after the shared turns."""
    one = conversation_of(first.values)
    other = conversation_of(second.values)
    if not one or not other:
        return first, second
    both = set(map(repr, one.turns)) & set(map(repr, other.turns))
    # A system prompt that only one of them had is what is being compared, and no part of the task.
    sides = [[t for t in c.turns if t.role != "system" or repr(t) in both] for c in (one, other)]
    alike = takewhile(
        lambda turns: turns[0] == turns[1], zip(*(s[:-1] for s in sides), strict=False)
    )
    shared = [turn for turn, _ in alike]
    asked = [[turn for turn in turns if turn.role == "user"] for turns in sides]
    if not asked[0] or asked[0] != asked[1]:
        return first, second

    def parted(row: Row, own: list[Turn]) -> Row:
        texts = {"question": transcript_text(shared), "answer": steps_text(own)}
        return replace(row, values=row.values | texts)

    return parted(first, sides[0][len(shared) :]), parted(second, sides[1][len(shared) :])


def _pair(first: Row, second: Row, images: list[Image]) -> Row:
    values = _pair_values(*_with_tools_called(first, second))
    if images:
        values["images"] = [image.url for image in images]
    as_written = None
    if first.as_written or second.as_written:
        one, other = (first_texts(row.as_written or row.values) for row in (first, second))
        as_written = {"question": one["question"] or other["question"]}
        as_written |= {"answer_a": one["answer"], "answer_b": other["answer"]}
    return Row(first.table, first.number, values, as_written, first.is_transcript)


def _pair_values(first: Row, second: Row) -> dict[str, Any]:
    values = {name: value for name, value in first.values.items() if _is_carried(name)}
    for name in _SHARED:
        if values.get(name) is None and second.values.get(name) is not None:
            values[name] = second.values[name]
    if _differs("context", first, second):
        # Two systems may retrieve different records, and each answer rests on its own.
        values["context"] = [first.values["context"], second.values["context"]]
        values[CONTEXT_BY_SIDE] = True
    for side, row in (("a", first), ("b", second)):
        values |= {f"{name}_{side}": row.values[name] for name in _BY_SIDE if name in row.values}
    # A check reads each side's own value of a column such as `seconds`.
    for name in {**first.values, **second.values}:
        cells = first.values.get(name), second.values.get(name)
        if _is_carried(name) and canonical(name) is None and cells[0] != cells[1]:
            values.setdefault(f"{name}_a", cells[0])
            values.setdefault(f"{name}_b", cells[1])
    return values


def _is_carried(name: str) -> bool:
    return not (is_verdict(name) or name.partition(".")[0] in _ABOUT_ONE_ANSWER)


def _with_tools_called(*rows: Row) -> list[Row]:
    """A pair holds neither transcript, so what each one called becomes a column like any other."""
    called = list(map(_tools_of, rows))
    if all(own is None for own in called):
        return list(rows)
    return [
        replace(row, values=row.values | {TOOLS_CALLED: own or []})
        for row, own in zip(rows, called, strict=True)
    ]


def _tools_of(row: Row) -> Any:
    if row.values.get(TOOLS_CALLED) is not None:
        return row.values[TOOLS_CALLED]
    conversation = conversation_of(row.values)
    return conversation.tools_called if conversation else None
