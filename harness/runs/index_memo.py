"""An index's attributes as the parts of a memo, and back."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from sys import intern
from typing import Any

import numpy as np

from harness.storage.memo import PartReader, Parts


def as_parts(attributes: dict[str, Any]) -> Parts:
    """Each column is a part of its own, so that only one at a time is held twice."""
    yield "attributes", list(attributes)
    for name, value in attributes.items():
        if name == "dense":
            yield name, list(value)
            yield from ((f"dense.{place}", cells) for place, cells in enumerate(value.values()))
        elif name == "_weights":
            yield name, list(map(len, value))
            yield "weights", np.fromiter(chain.from_iterable(value), float)
        else:
            yield name, _CONVERSIONS[name][0](value) if name in _CONVERSIONS else value


def as_attributes(part: PartReader) -> dict[str, Any]:
    attributes = {}
    for name in part("attributes"):
        value = part(name)
        if name == "dense":
            value = {column: _shared(part(f"dense.{at}")) for at, column in enumerate(value)}
        elif name == "_weights":
            weights = iter(part("weights"))
            value = [array("d", islice(weights, size)) for size in value]
        attributes[name] = _CONVERSIONS[name][1](value) if name in _CONVERSIONS else value
    return attributes


def _shared(cells: Iterable[Any]) -> list[Any]:
    """Equal texts are held once."""
    return [intern(cell) if type(cell) is str else cell for cell in cells]


def _numbered(cells: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """The distinct objects, and which of them each cell is."""
    distinct = {id(cell): cell for cell in cells}
    numbers = {key: number for number, key in enumerate(distinct)}
    return list(distinct.values()), [numbers[id(cell)] for cell in cells]


def _unnumbered(numbered: Sequence[list[Any]]) -> list[Any]:
    distinct, numbers = numbered
    return [distinct[number] for number in numbers]


_CONVERSIONS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "status": (_numbered, _unnumbered),
    "judged_by": (_numbered, _unnumbered),
    "_decided": (_numbered, _unnumbered),
    "_item_offsets": (np.array, lambda offsets: array("q", offsets.tobytes())),
    "oldest_verdict": (str, float),  # JSON has no infinity
    "reported_models": (lambda counts: list(counts.items()), lambda pairs: Counter(dict(pairs))),
    "sparse": (
        lambda columns: {name: (list(each), [*each.values()]) for name, each in columns.items()},
        lambda columns: {name: dict(zip(*each, strict=True)) for name, each in columns.items()},
    ),
}
"""There and back, for what JSON would change or would make larger."""
