"""Gathers the faults of a table, so that one message names several rows."""

from collections.abc import Iterable
from difflib import get_close_matches

from harness.errors import InputError

SHOWN = 10


class Problems:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._count = 0

    def __bool__(self) -> bool:
        return self._count > 0

    def add(self, place: str, problem: object, rows: int = 1) -> None:
        """`rows` counts the rows with this problem, of which `place` is the first."""
        self._count += 1
        if self._count <= SHOWN:
            others = f" (and {rows - 1:,} more like it)" if rows > 1 else ""
            self._lines.append(f"{place}{others}: {problem}")

    def error(self) -> InputError:
        rest = [f"... and {self._count - SHOWN:,} more."] if self._count > SHOWN else []
        return InputError("\n".join(self._lines + rest))

    def raise_any(self) -> None:
        if self:
            raise self.error()


def unopened(path: object, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}. Check its name and permissions.")


def quoted(value: object) -> str:
    """A user's value for a message: short, and with control characters escaped."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(names: Iterable[object]) -> str:
    shown = [name if str(name).isidentifier() else quoted(name) for name in names]
    return ", ".join(map(str, shown[:20])) + (", ..." if len(shown) > 20 else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name.casefold()[:100], list(known), n=1)
    return f" Did you mean {quoted(close[0])}?" if close else ""
