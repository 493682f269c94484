"""One pass over a run's files, keeping only numbers and offsets, so that any size fits."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from math import nan
from pathlib import Path
from sys import intern
from typing import Any, cast

import numpy as np

from harness.errors import InputError
from harness.grading.calls import ORDERS, draw
from harness.grading.costs import is_unpriced
from harness.grading.replies import GRADED, REPLIES, REPLY_FORMAT, Reply
from harness.inputs.columns import LENGTHS, STRUCTURED, TEXTS, is_about_grading, is_label
from harness.inputs.content import Keys, content_keys, set_digest
from harness.inputs.criteria import criterion_id, read_criteria
from harness.inputs.fence import as_prompt_text
from harness.inputs.few_values import LONGEST_CELL
from harness.inputs.rubric import Rubric
from harness.inputs.word_counts import count_words
from harness.runs.index_memo import as_attributes, as_parts
from harness.runs.manifest import Manifest
from harness.stats.arrays import Floats
from harness.storage import journal
from harness.storage.memo import Memo
from harness.storage.stored import check_format
from harness.verdicts.item_questions import NOTHING_APPLIES, ItemQuestions
from harness.verdicts.rules import NOT_APPLICABLE, Choice, verdict_number
from harness.verdicts.table import PENDING

ITEMS = "items.jsonl"
INTERRUPTED = "interrupted"


class Index:
    def __init__(self, items: Path, manifest: Manifest, rubric: Rubric) -> None:
        self._items = items
        self._folder = folder = items.parent
        self._rubric = rubric
        self._kind = manifest.judge.kind
        self._orders = ORDERS[self._kind]
        given = set(vars(self))
        memo = Memo(items.stem.replace("items", "index"), [items, folder / REPLIES])
        settings = manifest.model_dump_json(exclude={"spent"}), rubric.model_dump_json()
        if recalled := memo.recall(folder, settings, as_attributes):
            vars(self).update(recalled)
        else:
            self._read(manifest)
            found = {name: value for name, value in vars(self).items() if name not in given}
            memo.keep(folder, settings, as_parts(found))

    def _read(self, manifest: Manifest) -> None:
        self.ids: list[str] = []
        self.contents: list[str] = []
        self.sparse: dict[str, dict[int, Any]] = {}
        """Labels by column and row."""
        self.dense: dict[str, list[Any]] = {}
        """The items' other columns, and lengths."""
        self.columns: dict[str, None] = {}
        """The items' own columns, in order."""
        self._decided: list[dict[str, Choice]] = []
        self._distinct_decided: dict[object, dict[str, Choice]] = {}
        self._weights: list[Sequence[float]] = []
        self._item_offsets, self._call_keys = array("q"), array("q")
        self._read_items()
        if set_digest(sum(int(content, 16) for content in self.contents)) != manifest.items_digest:
            raise _damaged_items(self._items)
        shape = len(self.ids), len(self._orders)
        self._reply_offsets = np.full(shape, -1)
        self.criteria = [
            criterion_id(n + 1) for n in range(max(map(len, self._weights), default=0))
        ]
        """The ids of the items' own questions, as many as any item has."""
        self.question_ids = [*(question.id for question in self._rubric.questions), *self.criteria]
        self.verdicts = np.full((*shape, 1 + len(self.question_ids)), nan, dtype=np.float32)
        """By item and order: the outcome, then each question's verdict."""
        self.probabilities: Floats | None = None
        """By item, order and question, from a judge that gives them."""
        judge = manifest.judge
        if judge.mode or judge.first:
            self.probabilities = np.full((*shape, len(self.question_ids)), nan)
        self.judged_by: list[str | None] = [None] * len(self.ids) if judge.first else []
        self._failures: dict[tuple[int, int], str] = {}
        self.details: dict[str, str] = {}
        """One example of each kind of failure."""
        self.reported_models: Counter[str] = Counter()
        """What the provider calls `model`. A cascade's first judge is held to that one."""
        self._model = judge.model
        self.spent = self.cost = 0.0
        self.unpriced = False
        self.oldest_verdict = np.inf
        self._read_replies()
        self.status = self._statuses(manifest.seed)
        del self._call_keys, self._distinct_decided, self._failures  # they served the reading

    def _read_items(self) -> None:
        for row, (offset, line) in enumerate(journal.read(self._items)):
            values = line["values"]
            self.ids.append(values["id"])
            self.contents.append(line["content"])
            self._item_offsets.append(offset)
            self._call_keys.extend(map(hash, line["keys"]))
            decided = line.get("decided", {})
            self._decided.append(self._distinct_decided.setdefault(tuple(decided.items()), decided))
            if column := self._rubric.criteria:
                criteria = read_criteria(column, values.get(column))
                self._weights.append(array("d", (each.weight for each in criteria)))
            if not values.keys() <= self.columns.keys():
                self._add_columns(values, row)
            for answer, length in LENGTHS.items():
                if values.get(length) is None and values.get(answer) is not None:
                    values[length] = count_words(as_prompt_text(values[answer]))
            for name, cells in self.dense.items():
                cells.append(_short(values.get(name)))
            for name, labels in self.sparse.items():
                if values.get(name) is not None:
                    labels[row] = values[name]

    def _add_columns(self, values: dict[str, Any], rows: int) -> None:
        for name in values:
            self.columns[name] = None
            if is_label(name):
                self.sparse.setdefault(name, {})
            elif describes_item(name) or (name in LENGTHS and values[name] is not None):
                self.dense.setdefault(LENGTHS.get(name, name), [None] * rows)

    def _read_replies(self) -> None:
        rows = {item_id: row for row, item_id in enumerate(self.ids)}
        path = self._folder / REPLIES
        for offset, reply in journal.read(path):
            check_format(reply.get("format", 1), REPLY_FORMAT, path)
            cost = reply["cost"]
            self.unpriced |= is_unpriced(reply["status"], cost)
            self.spent += 0 if reply["cached"] else cost or 0
            row, place = rows.get(reply["id"]), self._orders.index(reply["order"])
            if row is None or self._call_keys[row * len(self._orders) + place] != hash(
                reply["key"]
            ):
                continue  # the item has changed or gone since
            self.cost += cost or 0
            self._reply_offsets[row, place] = offset
            if reply["status"] == GRADED:
                self._keep_verdicts(row, place, reply)
            else:
                self.verdicts[row, place] = nan
                self._failures[row, place] = intern(reply["status"])
                self.details[reply["status"]] = reply["detail"]

    def _keep_verdicts(self, row: int, place: int, reply: dict[str, Any]) -> None:
        outcome = nan if reply["outcome"] is None else reply["outcome"]
        said = (reply["verdicts"].get(name, NOT_APPLICABLE) for name in self.question_ids)
        self.verdicts[row, place] = list(map(verdict_number, [outcome, *said]))
        self._failures.pop((row, place), None)
        if self.probabilities is not None and (given := reply.get("probabilities")):
            self.probabilities[row, place] = [given.get(name) for name in self.question_ids]
        if self.judged_by and (model := reply.get("judged_by")):
            self.judged_by[row] = intern(model)
        if reply["outcome"] is None:
            self._failures[row, place] = NOTHING_APPLIES
            self.details[NOTHING_APPLIES] = "the judge answered n/a to every deciding question"
        if reply["said"]:  # otherwise code decided it all, and no model was asked
            if reply.get("judged_by") in (None, self._model):
                self.reported_models[reply["model"]] += 1
            self.oldest_verdict = min(self.oldest_verdict, reply["at"])

    def _statuses(self, seed: int) -> list[str]:
        status = [GRADED] * len(self.ids)
        answered = self._reply_offsets >= 0
        if not answered.all():
            priorities = np.array([draw(seed, item_id) for item_id in self.ids], dtype=np.uint64)
            reached = priorities[answered.all(axis=1)]
            last_priority = reached.max(initial=0)
            for row in np.flatnonzero(~answered.all(axis=1)).tolist():
                status[row] = PENDING if priorities[row] > last_priority else INTERRUPTED
        for (row, _), cause in self._failures.items():
            status[row] = cause
        return status

    @cached_property
    def keys(self) -> Keys:
        return content_keys(self.contents)

    @cached_property
    def rows(self) -> Mapping[str, int]:
        """Each item's row, by its id."""
        return _Rows(self.ids)

    def unworded(self, row: int) -> ItemQuestions:
        """The row's questions as the pass rule needs them, with nothing read from disk."""
        weights = self._weights[row] if self._weights else ()
        return ItemQuestions.unworded(self._rubric, self._kind, self._decided[row], weights)

    def questions_of(self, row: int) -> ItemQuestions:
        """With the criteria's texts, which are read from disk."""
        values: dict[str, Any] = {}
        if self._rubric.criteria:
            ((values, _),) = self.entries([row])
        return ItemQuestions.of(self._rubric, self._kind, values, self._decided[row])

    def values(self, ids: Iterable[str]) -> Iterator[dict[str, Any]]:
        with self._items.open("rb") as items:
            for row in map(self.rows.__getitem__, ids):
                yield journal.read_at(items, self._item_offsets[row])["values"]

    def entries(self, rows: Iterable[int]) -> Iterator[tuple[dict[str, Any], list[Reply | None]]]:
        """Each row's values, and its latest reply in each order."""
        with self._items.open("rb") as items, (self._folder / REPLIES).open("rb") as log:
            for row in rows:
                offsets = self._reply_offsets[row].tolist()
                yield (
                    journal.read_at(items, self._item_offsets[row])["values"],
                    [
                        Reply.parse(journal.read_at(log, at), log.name) if at >= 0 else None
                        for at in offsets
                    ],
                )


class _Rows(Mapping[str, int]):
    """In pandas' hash table, which takes half the memory of a dict and its numbers."""

    def __init__(self, ids: list[str]) -> None:
        import pandas as pd  # slow to load, and a dry run needs none of it

        self._ids = pd.Index(ids, dtype=object)

    def __getitem__(self, item_id: str) -> int:
        return cast(int, self._ids.get_loc(item_id))

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)


def _damaged_items(path: Path) -> InputError:
    return InputError(
        f"{path} was cut short or edited, so it is not what the run graded. Restore it, "
        "or repeat the `judge run` command, which asks for no verdict twice."
    )


def describes_item(column: str) -> bool:
    return column not in ("id", *TEXTS, *STRUCTURED) and not is_about_grading(column)


def _short(cell: Any) -> Any:
    if type(cell) is str:
        return intern(cell) if len(cell) <= LONGEST_CELL else None
    return None if isinstance(cell, list | dict) else cell
