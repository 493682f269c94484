"""Checks every row and lines the items up, before anything is paid for."""

import logging
import struct
import uuid
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
import orjson
from numpy.typing import NDArray

from harness.errors import InputError
from harness.grading.calls import ORDERS, Call, CallId, CallMaker, Size, draw, orders
from harness.inputs.conditions import AbsentColumns
from harness.inputs.content import Keys, set_digest
from harness.inputs.few_values import FewValues, Unreached
from harness.inputs.items import Item, check_labels
from harness.inputs.pairing import Dropped
from harness.runs.index import describes_item
from harness.runs.manifest import left_out_note
from harness.storage import journal

Selection = Literal["all", "sample", "labelled"]
SeedFor = Callable[[str, Selection], int]
"""Gives the seed, once the hash of the source's items is known."""
_PACKED_CALL = struct.Struct(f"48s{len(Size._fields)}I")


@dataclass(slots=True)
class _QueuedCall:
    """Its item is read only if it is rendered, which must be while the plan is gone through."""

    maker: CallMaker
    file: IO[bytes]
    offset: int
    call_id: CallId
    figures: list[int]
    fresh = False

    @property
    def size(self) -> Size:
        return Size._make(self.figures)

    def rendered(self) -> Call:
        line = journal.read_at(self.file, self.offset)
        return self.maker.make(line["values"], self.call_id[1], decided=line.get("decided", {}))


class _CallTable:
    """The key and the size of each call, packed, so that a million need little memory."""

    def __init__(self) -> None:
        self._packed = bytearray()

    def add(self, calls: list[Call]) -> None:
        for call in calls:
            self._packed += _PACKED_CALL.pack(call.key.encode(), *call.size)

    def by_item(self, kind: str) -> NDArray[np.uint8]:
        rows = np.frombuffer(self._packed, np.uint8)
        return rows.reshape(-1, len(ORDERS[kind]) * _PACKED_CALL.size)


@dataclass(frozen=True)
class Plan:
    """The items wait in a file, so that a million of them need little memory."""

    maker: CallMaker
    seed: int
    path: Path
    queue: NDArray[np.int64]
    """Where each item's line starts, in the seeded random order of grading."""
    ids: NDArray[Any]
    """By place in the queue."""
    calls: NDArray[np.uint8]
    """A `_CallTable`, by place in the queue. The keys in the file may be another judge's."""
    source_keys: Keys
    """Of every item in the source, also those that are not to be graded."""
    source_digest: str
    items_digest: str
    selection: Selection
    left_out: int = 0
    """Rows of the source that are no items of the set, since no deciding question applies."""
    unreached: Unreached = field(default_factory=dict)
    dropped: int = 0
    """Rows of the --against table that the source lacks."""

    def __len__(self) -> int:
        return len(self.queue)

    def __iter__(self) -> Iterator[list[_QueuedCall]]:
        """Each item's calls, in the order of grading."""
        kind = self.maker.definition.kind
        with self.path.open("rb") as file:
            unpacked = _PACKED_CALL.iter_unpack(self.calls.data.cast("B"))
            for item_id, offset in zip(self.ids, self.queue, strict=True):
                calls = {}
                for order in ORDERS[kind]:
                    key, *figures = next(unpacked)
                    call_id = item_id, order, None, key.rstrip(b"\0").decode()
                    calls[order] = _QueuedCall(self.maker, file, offset, call_id, figures)
                yield [calls[order] for order in orders(kind, self.seed, item_id)]

    def for_another_judge(self, maker: CallMaker) -> "Plan":
        """The same items in the same order, for a judge of the same rubric."""
        call_table = _CallTable()
        with self.path.open("rb") as file:
            for offset in self.queue:
                line = journal.read_at(file, offset)
                calls = maker.all_orders(line["values"], decided=line.get("decided", {}))
                call_table.add(calls)
        return replace(self, maker=maker, calls=call_table.by_item(maker.definition.kind))

    def with_dropped(self, dropped: Dropped) -> "Plan":
        """A slice that only the dropped rows are in is a slice that was not reached."""
        if not dropped.rows:
            return self
        taken = _values_in(self.path)
        columns = {name for name, values in taken.by_column().items() if values}
        unreached = dict(self.unreached)
        for name, values in _unreached(dropped.values, taken).items():
            known = unreached.get(name, [])
            # A blank may only mean that the other table has no such column.
            if name in columns and known is not None and values != [""]:
                unreached[name] = values and sorted({*known, *filter(None, values)})
        return replace(self, dropped=dropped.rows, unreached=unreached)

    def as_labelled_set(self) -> "Plan":
        return replace(self, selection="labelled")

    def first_call(self) -> Call:
        """The first that is sent, or the first item's if code decides them all."""
        order = ORDERS[self.maker.definition.kind][0]
        questions = self.maker.questions_of
        lines = (line for _, line in journal.read(self.path))
        first = next(lines)
        sent = (
            line
            for line in chain([first], lines)
            if questions(line["values"], line.get("decided", {})).asked
        )
        line = next(sent, first)
        return self.maker.make(line["values"], order, decided=line.get("decided", {}))


@contextmanager
def planned(
    maker: CallMaker,
    items: Iterable[Item],
    scratch: Path,
    *,
    seed_for: SeedFor,
    sample: int | None = None,
    is_labelled: Callable[[Item], bool] | None = None,
    only_counted: bool = False,
    recall: Callable[[CallMaker, SeedFor, Path], Plan | None] = lambda *_: None,
) -> Iterator[Plan]:
    """`scratch` is a folder on the same disk as the run, so that the items move in one step.

    A plan that is `only_counted` gives its calls' keys and sizes, and can render just `first_call`.
    `recall` gives the same plan from an earlier command, with its items in the given file.
    """
    draft = scratch / f".plan-{uuid.uuid4().hex}.jsonl"
    try:
        plan = recall(maker, seed_for, draft) or _plan(
            maker, items, draft, seed_for, sample, is_labelled, only_counted
        )
        if plan.left_out:
            logging.getLogger("harness").warning("%s", left_out_note(plan.left_out))
        yield plan
    finally:
        draft.unlink(missing_ok=True)


def _plan(
    maker: CallMaker,
    items: Iterable[Item],
    path: Path,
    seed_for: SeedFor,
    sample: int | None,
    is_labelled: Callable[[Item], bool] | None,
    only_counted: bool,
) -> Plan:
    """Write the items to `path`. A sample is the head of the queue, so a larger one extends it."""
    definition = maker.definition
    offsets = array("q")
    ids = []
    call_table = _CallTable()
    source_keys = array("Q")
    source_sum = kept_sum = 0
    left_out = size = 0
    absent = AbsentColumns(definition.rubric)
    in_source = FewValues()
    may_leave_out = sample or is_labelled or definition.rubric.differs_by_item
    with journal.naming(path), path.open("wb", journal.BUFFER_BYTES) as file:
        for item in items:
            absent.see(item.values)
            try:
                questions = maker.questions_of(item.values)
            except InputError as error:
                raise _naming(item, error) from None
            if may_leave_out:
                in_source.see(item.values)
            if not questions.deciding:
                left_out += 1
                continue
            content = int(item.content, 16)
            source_keys.append(content >> 64)
            source_sum += content
            if is_labelled and not is_labelled(item):
                continue
            check_labels(item, questions.questions)
            try:
                calls = maker.all_orders(item.values, decided=questions.decided)
            except InputError as error:
                raise _naming(item, error) from None
            call_table.add(calls)
            kept_sum += content
            offsets.append(size)
            ids.append(item.id)
            if only_counted and size and not may_leave_out:
                continue  # no line but the first will be read
            keys = [call.key for call in calls]
            line = {"content": item.content, "keys": keys, "values": item.values}
            if questions.decided:
                line["decided"] = questions.decided
            size += file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
    absent.refuse()
    if left_out and not source_keys:
        raise InputError(
            "No question that decides the outcome applies to any item. "
            "Check the rubric's applies_if and criteria against the items' columns."
        )
    if not offsets:
        raise InputError("None of these items has a label yet. Label some with `judge label RUN`.")
    starts = np.array(offsets)
    is_cut = sample is not None and sample < len(ids)
    selection: Selection = "sample" if is_cut else "all"
    if len(ids) < len(source_keys):
        selection = "labelled"
    seed = seed_for(set_digest(source_sum), selection)
    ranks = np.argsort(array("Q", (draw(seed, each) for each in ids)), kind="stable")[:sample]
    if is_cut:
        kept_sum = _keep_only(path, starts, np.sort(ranks))
    return Plan(
        maker,
        seed,
        path,
        starts[ranks],
        np.array(ids, dtype=np.dtypes.StringDType())[ranks],
        call_table.by_item(definition.kind)[ranks],
        np.array(source_keys),
        set_digest(source_sum),
        set_digest(kept_sum),
        selection,
        left_out,
        {} if selection == "all" and not left_out else _unreached(in_source, _values_in(path)),
    )


def _values_in(path: Path) -> FewValues:
    taken = FewValues()
    for _, line in journal.read(path):
        taken.see(line["values"])
    return taken


def _unreached(in_source: FewValues, taken: FewValues) -> Unreached:
    lacking = in_source.lacking_in(taken)
    return {name: values for name, values in lacking.items() if describes_item(name)}


def _naming(item: Item, error: InputError) -> InputError:
    return InputError(f"{item.place}: {error}")


def _keep_only(path: Path, starts: NDArray[np.int64], rows: NDArray[np.intp]) -> int:
    """Move the rows to the front of the file and cut the rest. Returns the sum of their hashes."""
    total = 0
    with path.open("rb") as source, path.open("r+b") as target:
        for row in rows:
            source.seek(starts[row])
            line = source.readline()
            starts[row] = target.tell()
            target.write(line)
            total += int(orjson.loads(line)["content"], 16)
        target.truncate()
    return total
