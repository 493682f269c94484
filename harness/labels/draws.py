"""labels/draws/: each set's frozen draw, and the rounds of it that were handed out to label.

No file is ever changed, so the labels/ of two clones merge without a conflict.
"""

import hashlib
import io
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PrivateAttr

from harness.labels.store import Split
from harness.storage import journal
from harness.storage.digest import digest
from harness.storage.stored import Stored, damaged
from harness.storage.workspace import Workspace
from harness.verdicts.counted_sample import SampleOrigin
from harness.verdicts.table import Sampled

Items = NDArray[Any]
"""A set's distinct items in their random order, with ITEM_FIELDS. Any other field holds the labels
that came in the items' file, under the hash of their question's wording."""
ITEM_FIELDS = [
    ("key", "<u8"),
    ("stratum", "i1"),
    ("copies", "<u4"),  # among the graded rows, which under --sample are already in proportion
    ("rows", "<u4"),  # in the whole file
    ("group", "<i4"),  # -1 if the set has no groups
    ("given", "?"),  # in the sample from the start, where the others wait their turn
    ("cell", "<u4"),  # a part of its stratum, such as a slice, that may be labelled deeper
    ("pool", "<u4"),  # the cells that count as one while none of them has been
]
NOT_GRADED = -1
"""The stratum of the items that `--sample` left out, or that a stopped run had not reached."""


class _Filed(Stored):
    format: int = 2
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    run: str
    population: str
    """The hash of the set: of every item in the file."""

    def file(self, workspace: Workspace) -> None:
        kind = type(self).__name__.lower()
        name = f"{self.at:%Y-%m-%d}-{kind}-{mark_of(self.model_dump(mode='json'))}.json"
        self.save(workspace.draws / name)


class Draw(_Filed):
    """A set's strata and their order, as they were when it was first drawn from."""

    kind: Literal["draw"] = "draw"
    fingerprint: str
    """The judge whose verdicts made the strata."""
    origin: SampleOrigin
    sampled: Sampled
    strata: list[str]
    sizes: list[float]
    priors: list[tuple[float, float]] | None
    """None for a draw of format 1, which was gated at planned looks."""
    looks: int = 1
    first_keys: list[str] = Field(default_factory=list)
    """The first few items, which tell a nearby set without reading them all."""
    items_file: str | None = None
    """In labels/draws/items/. Format 1 lists only the items that it drew, so it has none."""
    follows: str | None = None
    """The draw that this one extends."""
    by: list[str] = Field(default_factory=list)
    """The columns by which it subdivides that draw, if it does no more than that."""
    _items: Items | None = PrivateAttr(None)

    @cached_property
    def id(self) -> str:
        """The same in every clone that froze the same strata."""
        return digest([self.population, self.items_file, self.sizes, self.follows])[:12]

    def with_items(self, items: Items) -> Self:
        self._items = items
        return self

    def items(self, workspace: Workspace) -> Items:
        if self._items is None:
            name = str(self.items_file)
            self._items = read_drawn_items(workspace.draws / "items" / name, name)
        return self._items

    def file(self, workspace: Workspace) -> None:
        items = self.items(workspace)
        journal.replace(workspace.draws / "items" / items_file_name(items), as_bytes(items))
        super().file(workspace)


class Review(BaseModel):
    random: list[str]
    failures: list[str]
    disputed: list[str]
    """A second judge disagrees on these. They are no random sample, and stay out of every rate."""


class Round(_Filed):
    """Items that were handed out to label, by their content hashes, in the order to label them."""

    kind: Literal["round"] = "round"
    split: Split
    draw: str | None
    """Whose sample their labels extend. Dev labels extend none."""
    items: list[str]
    asked: int | None = None
    """The number of items that the user asked for."""
    shared_by: int | None = None
    """The number of raters who divide it among them."""
    review: Review | None = None


class Offer(_Filed):
    """The items that one rater was given and had not labelled, in the order to label them."""

    kind: Literal["offer"] = "offer"
    rater: str
    items: list[str]
    again: list[str]
    """Those of them that already had someone's label."""


def read_files(workspace: Workspace) -> list[tuple[dict[str, Any], Path]]:
    """The fields of every draw, round and offer, checked against the hash in the file's name."""
    found = []
    for path in sorted(workspace.draws.glob("*.json")):
        try:
            fields = orjson.loads(path.read_bytes())
            is_whole = fields["format"] > 2 or mark_of(fields) in path.name
        except (KeyError, TypeError, ValueError):
            is_whole = False
        if not is_whole:
            raise damaged(path)
        found.append((fields, path))
    return found


def mark_of(fields: dict[str, Any]) -> str:
    hashed = {name: value for name, value in fields.items() if name != "at" or fields["format"] > 1}
    return digest(hashed)[:8]


def read_drawn_items(path: Path, name: str) -> Items:
    """`name` is the one that `items_file_name` gave them."""
    data = path.read_bytes() if path.is_file() else b""
    if _name_of(data) != name:
        raise damaged(path)
    items: Items = np.load(io.BytesIO(data), allow_pickle=False)
    return items


def items_file_name(items: Items) -> str:
    return _name_of(as_bytes(items))


def as_bytes(items: Items) -> bytes:
    np.save(buffer := io.BytesIO(), items, allow_pickle=False)
    return buffer.getvalue()


def _name_of(data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()[:16]}.npy"
