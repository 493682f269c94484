"""What each kind of chart shows. Only the HTML page draws them, so a table says the same."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from harness.stats.estimate import Estimate

Unit = Literal["rate", "points", "number"]


@dataclass(frozen=True)
class IntervalChart:
    """One estimate a row, against an optional line such as the bar."""

    title: str
    rows: Sequence[tuple[str, Estimate]]
    line: float | None = None
    line_label: str = ""
    unit: Unit = "rate"


@dataclass(frozen=True)
class ConfusionChart:
    """`counts[i][j]` items have the label `levels[i]` and the verdict `levels[j]`."""

    title: str
    levels: Sequence[str]
    counts: Sequence[Sequence[int]]


@dataclass(frozen=True)
class BarChart:
    """Rates side by side. Each series has one rate, or None, for each group."""

    title: str
    groups: Sequence[str]
    series: Mapping[str, Sequence[float | None]]


@dataclass(frozen=True)
class LineChart:
    """Estimates in time order. Each series has one estimate, or None, for each step."""

    title: str
    steps: Sequence[str]
    series: Mapping[str, Sequence[Estimate | None]]
    line: float | None = None
    line_label: str = ""
    unit: Unit = "rate"
    marks: Mapping[int, str] = field(default_factory=dict)
    """Events to point out, by their step."""
    breaks: Sequence[int] = ()
    """The steps that no line leads to, as they cannot be compared with the one before."""


Chart = IntervalChart | ConfusionChart | BarChart | LineChart
