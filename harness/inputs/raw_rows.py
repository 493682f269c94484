"""What every format's reader yields, and the reader for rows that are already objects."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from harness.errors import InputError
from harness.inputs import limits
from harness.inputs.problems import quoted
from harness.inputs.values import as_plain

RawRow = tuple[int, tuple[str, ...], Sequence[Any]]
"""A row's number, its column names as written, and its cells."""


def read_objects(name: str, rows: Iterable[Any]) -> Iterator[RawRow]:
    for number, row in enumerate(rows, 1):
        try:
            plain = as_plain(row)
        except RecursionError:
            raise limits.too_deep(f"{name}, row {number}") from None
        if not isinstance(plain, dict):
            raise not_an_object(f"{name}, row {number}", plain)
        cells = list(plain.values())
        limits.check_row(name, number, cells)
        yield number, tuple(plain), cells


def not_an_object(place: str, value: object) -> InputError:
    return InputError(
        f'{place}: a row must be an object, such as {{"answer": "..."}}, not {quoted(value)}.'
    )
