"""Checks every row and lines the items up, before anything is paid for."""

import logging
import uuid
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import orjson
from numpy.typing import NDArray

from harness.errors import InputError
from harness.grading.calls import ORDERS, Call, CallId, CallMaker, Order, draw, orders
from harness.inputs.conditions import AbsentColumns
from harness.inputs.content import Keys, set_digest
from harness.inputs.few_values import FewValues, Unreached
from harness.inputs.items import Item, check_labels
from harness.runs.index import describes_item
from harness.runs.manifest import left_out_note
from harness.storage import journal
from harness.verdicts.rules import Choice

Selection = Literal["all", "sample", "labelled"]
SeedFor = Callable[[str, Selection], int]
"""Gives the seed, once the hash of the source's items is known."""


@dataclass(slots=True)
class _QueuedCall:
    maker: CallMaker
    values: dict[str, Any]
    order: Order | None
    key: str
    decided: dict[str, Choice]

    @property
    def call_id(self) -> CallId:
        return self.values["id"], self.order, None, self.key

    def rendered(self) -> Call:
        return self.maker.make(self.values, self.order, decided=self.decided)


@dataclass(frozen=True)
class Plan:
    """The items wait in a file, so that a million of them need little memory."""

    maker: CallMaker
    seed: int
    path: Path
    queue: NDArray[np.int64]
    """Where each item's line starts, in the seeded random order of grading."""
    source_keys: Keys
    """Of every item in the source, also those that are not to be graded."""
    source_digest: str
    items_digest: str
    selection: Selection
    left_out: int = 0
    """Rows of the source that are no items of the set, since no deciding question applies."""
    unreached: Unreached = field(default_factory=dict)
    keys: NDArray[np.bytes_] | None = None
    """By place in the queue and order, where the keys in the file are another judge's."""

    def __len__(self) -> int:
        return len(self.queue)

    def __iter__(self) -> Iterator[list[_QueuedCall]]:
        """Each item's calls, in the order of grading."""
        kind = self.maker.definition.kind
        with self.path.open("rb") as file:
            for place, offset in enumerate(self.queue):
                line = journal.read_at(file, offset)
                values = line["values"]
                own = line["keys"] if self.keys is None else map(bytes.decode, self.keys[place])
                keys = dict(zip(ORDERS[kind], own, strict=True))
                yield [
                    _QueuedCall(self.maker, values, order, keys[order], line.get("decided", {}))
                    for order in orders(kind, self.seed, values["id"])
                ]

    def for_another_judge(self, maker: CallMaker) -> "Plan":
        """The same items in the same order, for a judge of the same rubric."""
        keys = np.empty((len(self), len(ORDERS[maker.definition.kind])), dtype="S48")
        for place, (queued, *_) in enumerate(self):
            calls = maker.all_orders(queued.values, decided=queued.decided)
            keys[place] = [call.key for call in calls]
        return replace(self, maker=maker, keys=keys)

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
) -> Iterator[Plan]:
    """`scratch` is a folder on the same disk as the run, so that the items move in one step."""
    draft = scratch / f".plan-{uuid.uuid4().hex}.jsonl"
    try:
        yield _plan(maker, items, draft, seed_for, sample, is_labelled)
    finally:
        draft.unlink(missing_ok=True)


def _plan(
    maker: CallMaker,
    items: Iterable[Item],
    path: Path,
    seed_for: SeedFor,
    sample: int | None,
    is_labelled: Callable[[Item], bool] | None,
) -> Plan:
    """Write the items to `path`. A sample is the head of the queue, so a larger one extends it."""
    definition = maker.definition
    offsets = array("q")
    ids = []
    source_keys = array("Q")
    source_sum = kept_sum = 0
    left_out = 0
    absent = AbsentColumns(definition.rubric)
    in_source = FewValues()
    with journal.naming(path), path.open("wb") as file:
        for item in items:
            absent.see(item.values)
            with _naming(item):
                questions = maker.questions_of(item.values)
            if sample or is_labelled or definition.rubric.differs_by_item:
                in_source.see(item.values)
            if not questions.deciding:
                left_out += 1
                continue
            source_keys.append(int(item.content[:16], 16))
            source_sum += int(item.content, 16)
            if is_labelled and not is_labelled(item):
                continue
            check_labels(item, questions.questions)
            with _naming(item):
                calls = maker.all_orders(item.values, decided=questions.decided)
            keys = [call.key for call in calls]
            kept_sum += int(item.content, 16)
            offsets.append(file.tell())
            ids.append(item.id)
            line = {"content": item.content, "keys": keys, "values": item.values}
            if questions.decided:
                line["decided"] = questions.decided
            file.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
    absent.refuse()
    if left_out and not source_keys:
        raise InputError(
            "No question that decides the outcome applies to any item. "
            "Check the rubric's applies_if and criteria against the items' columns."
        )
    if left_out:
        logging.getLogger("harness").warning("%s", left_out_note(left_out))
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
        np.array(source_keys),
        set_digest(source_sum),
        set_digest(kept_sum),
        selection,
        left_out,
        {} if selection == "all" and not left_out else _unreached(in_source, path),
    )


def _unreached(in_source: FewValues, path: Path) -> Unreached:
    taken = FewValues()
    for _, line in journal.read(path):
        taken.see(line["values"])
    lacking = in_source.lacking_in(taken)
    return {name: values for name, values in lacking.items() if describes_item(name)}


@contextmanager
def _naming(item: Item) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{item.place}: {error}") from None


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
