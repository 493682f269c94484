"""Text and numbers as every form shows them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness.render.charts import Unit

if TYPE_CHECKING:
    from harness.stats.estimate import Estimate

MISSING = "n/a"

# Escape codes, marks that reverse the letters after them, and halves of a character.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")
_DIRECTION_MARKS = re.compile(r"[\u202a-\u202c\u2066-\u2069]")


def visible(text: str) -> str:
    """Spell out the characters that would act on a screen instead of appearing on it."""
    return _DIRECTION_MARKS.sub(_spelled_out, visible_on_page(text))


def visible_on_page(text: str) -> str:
    """Right-to-left text keeps its direction marks, since a page confines them to their block."""
    return _UNPRINTABLE.sub(_spelled_out, text.replace("\r\n", "\n"))


def _spelled_out(found: re.Match[str]) -> str:
    return ascii(found[0])[1:-1]


def one_line(text: str) -> str:
    """A direction mark would reach past its text into the rest of the line, so it is dropped."""
    return " ".join(visible(_DIRECTION_MARKS.sub("", text)).split())


def clip(text: str, limit: int) -> str:
    """Cut from the middle: the end of a text often matters as much as its start."""
    if len(text) <= limit:
        return text
    gap = " [...] "
    tail = (limit - len(gap)) // 3
    return text[: limit - len(gap) - tail] + gap + text[-tail:]


def opening(text: str, limit: int) -> str:
    """The start of a text that is read from the front, such as a question."""
    if len(text) <= limit:
        return text
    # Some scripts have no spaces, so a word's end is looked for only in the second half.
    space = text.rfind(" ", limit // 2, limit - 2)
    return f"{text[: space if space > 0 else limit - 3].rstrip()}..."


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def number(value: float | None, unit: Unit = "rate") -> str:
    """A rate as `84.0%`, a difference of rates as `+4.2`, anything else as `0.70`."""
    if value is None or value != value:
        return MISSING
    if unit == "rate":
        return f"{value:z.1%}"
    return f"{100 * value:+z.1f}" if unit == "points" else f"{value:z.2f}"


def interval(estimate: Estimate, unit: Unit = "rate") -> str:
    return f"{number(estimate.low, unit)} to {number(estimate.high, unit)}"


@dataclass(frozen=True)
class Measured:
    """An estimate as a table's cell. A page can set its value and its interval apart."""

    estimate: Estimate
    unit: Unit = "rate"

    @property
    def value(self) -> str:
        suffix = " points" if self.unit == "points" else ""
        return number(self.estimate.value, self.unit) + suffix

    @property
    def interval(self) -> str:
        return f"({interval(self.estimate, self.unit)})"


Cell = str | Measured | None
"""None is a value that is missing."""


def measured(estimate: Estimate | None, unit: Unit = "rate") -> Measured | None:
    return Measured(estimate, unit) if estimate else None


def cell_text(cell: Cell) -> str:
    if isinstance(cell, Measured):
        return f"{cell.value} {cell.interval}"
    return MISSING if cell is None else cell


def with_interval(estimate: Estimate | None, unit: Unit = "rate") -> str:
    """Such as `84.0% (78.1% to 89.1%)`."""
    return cell_text(measured(estimate, unit))


def dollars(cost: float) -> str:
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"
