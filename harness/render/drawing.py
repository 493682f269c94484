"""Charts as inline SVG, drawn by matplotlib."""

import io
import math
import re
import textwrap
import threading
import warnings
from collections.abc import Sequence
from html import escape
from itertools import pairwise
from os.path import commonprefix
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator

from harness.render.charts import BarChart, Chart, ConfusionChart, IntervalChart, LineChart, Unit
from harness.render.text import clip, number, one_line, with_interval
from harness.storage.digest import digest

WIDTH = 4.6  # inches: two fit a page, and one stays legible on a phone
INK, QUIET, RULE, RED = "#1c2430", "#566171", "#dde2e9", "#a82a20"
SERIES = ("#2f6bb8", "#e0912f", "#4a9a7c", "#8a67b0", "#7d8794")
MARKERS = "osD^v"
LONGEST_LABEL = 200
STEP_WIDTH = 11  # characters, as is the next
AXIS_WIDTH = 52
TEXT_LINE = 0.17  # inches
STYLE = {
    "svg.fonttype": "none",  # the browser sets the text, so every script works
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": RULE,
    "axes.labelcolor": QUIET,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": RULE,
    "legend.frameon": False,
    "xtick.labelcolor": QUIET,
    "ytick.labelcolor": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
# The file's prologue, a style rule that would reach the whole page, and ids that would repeat.
_STANDALONE = re.compile(r'\A.*?(?=<svg)|<style.*?</style>|(?<=<g) id="[^"]*"', re.DOTALL)
_DRAWING = threading.Lock()
"""A style holds for the whole process, and the viewer draws in several threads."""


def svg(chart: Chart) -> str:
    output = io.StringIO()
    style = {**STYLE, "svg.hashsalt": digest(repr(chart))}
    with _DRAWING, matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(figsize=(WIDTH, 2.5), layout="constrained")
        description = _draw(chart, figure, figure.add_subplot())
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(output, format="svg", metadata=blank, transparent=True)
    label = escape(one_line(f"{chart.title}. {'; '.join(description)}"))
    inline = _STANDALONE.sub("", output.getvalue())
    return inline.replace("<svg", f'<svg role="img" aria-label="{label}"', 1)


def _draw(chart: Chart, figure: Figure, axes: Axes) -> list[str]:
    """Draw the chart, and return what it shows in words for a screen reader."""
    match chart:
        case IntervalChart():
            return _intervals(chart, figure, axes)
        case ConfusionChart():
            figure.set_figheight(min(4.2, 1.4 + 0.4 * len(chart.levels)))
            return _confusion(chart, axes)
        case BarChart():
            figure.set_figheight(0.7 + len(chart.groups) * (0.2 + 0.2 * len(chart.series)))
            return _bars(chart, figure, axes)
        case LineChart():
            return _lines(chart, figure, axes)


def _label(text: str, width: int = 18) -> str:
    return textwrap.fill(clip(one_line(text), 2 * width), width)


def _labels(texts: Sequence[str], width: int = 18) -> list[str]:
    """Cut short, but not so short as to lose the place where two of them part."""
    plain = [one_line(text) for text in texts]
    partings = [
        (text, len(commonprefix([first, second])))  # noqa: RUF071  (these are no paths)
        for first, second in pairwise(sorted(set(plain)))
        for text in (first, second)
    ]
    limit = 3 * width
    while limit < LONGEST_LABEL and not all(_shows(text, at, limit) for text, at in partings):
        limit += width
    return [textwrap.fill(clip(text, limit), width) for text in plain]


def _shows(text: str, place: int, limit: int) -> bool:
    """Whether the character at `place` is left when `text` is clipped to `limit`."""
    return "\0" in clip(f"{text[:place]}\0{text[place + 1 :]}", limit)


def _lines_in(labels: Sequence[str]) -> list[int]:
    return [label.count("\n") + 1 for label in labels]


def _ticks(axis: Axis, unit: Unit) -> None:
    pattern = "{:zg}%" if unit == "rate" else "{:zg}"
    factor = 1 if unit == "number" else 100
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda at, _: pattern.format(round(factor * at, 6))))
    axis.grid(True)


def _legend(figure: Figure, names: list[str], handles: list[Any]) -> None:
    """It goes below the plot, which keeps its height however many entries there are."""
    labels = _labels(names, 56)
    longest = max(map(len, labels), default=0)
    columns = 1 if longest > 24 else 2 if longest > 12 else 4
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    lines = math.ceil(sum(_lines_in(labels)) / columns)
    figure.set_figheight(figure.get_figheight() + 1.2 * TEXT_LINE * lines)


def _intervals(chart: IntervalChart, figure: Figure, axes: Axes) -> list[str]:
    for row, (_, estimate) in enumerate(chart.rows):
        axes.plot([estimate.low, estimate.high], [row, row], color=SERIES[0], linewidth=2.5)
        axes.plot(estimate.value, row, "o", color=SERIES[0], markeredgecolor="white", markersize=8)
        axes.annotate(
            number(estimate.value, chart.unit),
            (estimate.value, row),
            xytext=(0, 7),
            textcoords="offset points",
            ha="center",
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5},
        )
    if chart.line is not None:
        axes.axvline(chart.line, color=RED, linestyle="--", linewidth=1.2, zorder=1)
        above = axes.get_xaxis_transform()
        axes.text(chart.line, 1.03, _label(chart.line_label), transform=above, ha="center", c=RED)
    labels = _labels([name for name, _ in chart.rows])
    row_height = max(0.45, TEXT_LINE * max(_lines_in(labels), default=1))
    figure.set_figheight(0.85 + row_height * len(labels))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(chart.rows) - 0.6, -0.7)
    axes.margins(x=0.12)
    if chart.unit == "rate":
        low, high = axes.get_xlim()
        axes.set_xlim(max(low, -0.005), min(high, 1.005))
    _ticks(axes.xaxis, chart.unit)
    return [f"{name}: {with_interval(estimate, chart.unit)}" for name, estimate in chart.rows]


def _confusion(chart: ConfusionChart, axes: Axes) -> list[str]:
    counts = np.asarray(chart.counts)
    size = len(chart.levels)
    description = []
    for (row, column), items in np.ndenumerate(counts):
        colour = SERIES[0] if row == column else SERIES[1]
        shade = 0.06 + 0.55 * np.sqrt(items / max(1, counts.max()))
        corner = (column - 0.48, row - 0.47)
        axes.add_patch(Rectangle(corner, 0.96, 0.94, facecolor=colour, alpha=shade))
        axes.text(column, row, f"{items:,}", ha="center", va="center", size=12 if size < 6 else 8)
        description.append(f"people {chart.levels[row]}, judge {chart.levels[column]}: {items}")
    levels = [_label(level) for level in chart.levels]
    axes.set(
        xlim=(-0.5, size - 0.5),
        ylim=(size - 0.5, -0.5),
    )
    axes.set(xlabel="The judge's verdict", ylabel="The human label")
    axes.set_xticks(range(size), levels, color=INK)
    axes.set_yticks(range(size), levels)
    axes.spines["bottom"].set_visible(False)
    return description


def _bars(chart: BarChart, figure: Figure, axes: Axes) -> list[str]:
    height = 0.76 / len(chart.series)
    handles: list[Any] = []
    description = []
    for place, (name, rates) in enumerate(chart.series.items()):
        rows = np.arange(len(chart.groups)) - 0.38 + (place + 0.5) * height
        widths = [rate or 0 for rate in rates]
        bars = axes.barh(rows, widths, 0.9 * height, color=SERIES[place % len(SERIES)])
        axes.bar_label(bars, [number(rate) for rate in rates], padding=3)
        handles.append(bars)
        description += [
            f"{name}, {group}: {number(rate)}"
            for group, rate in zip(chart.groups, rates, strict=True)
        ]
    axes.set_yticks(range(len(chart.groups)), _labels(chart.groups))
    axes.set(xlim=(0, 1.17), ylim=(len(chart.groups) - 0.5, -0.5))
    _ticks(axes.xaxis, "rate")
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
    if len(handles) > 1:
        _legend(figure, list(chart.series), handles)
    return description


def _lines(chart: LineChart, figure: Figure, axes: Axes) -> list[str]:
    handles: dict[str, Any] = {}
    description = []
    for place, (name, estimates) in enumerate(chart.series.items()):
        known = {step: estimate for step, estimate in enumerate(estimates) if estimate}
        if not known:
            continue
        colour = SERIES[place % len(SERIES)]
        lows = [e.low for e in known.values()]
        highs = [e.high for e in known.values()]
        axes.vlines(list(known), lows, highs, color=colour, alpha=0.45, linewidth=2)
        marker = MARKERS[place // len(SERIES) % len(MARKERS)]
        # A line joins only neighbours, or it would pass by the steps of another series.
        values = [estimate.value if estimate else np.nan for estimate in estimates]
        size = 6 if len(chart.steps) < 40 else 3
        places = np.insert(np.arange(len(values), dtype=float), list(chart.breaks), np.nan)
        heights = np.insert(values, list(chart.breaks), np.nan)
        (handles[name],) = axes.plot(places, heights, marker=marker, markersize=size, color=colour)
        description += [
            f"{name}, {chart.steps[step]}: {with_interval(estimate, chart.unit)}"
            for step, estimate in known.items()
        ]
    if chart.line is not None:
        axes.axhline(chart.line, color=RED, linestyle="--", linewidth=1.2, zorder=1)
        beside = axes.get_yaxis_transform()
        axes.text(1.01, chart.line, _label(chart.line_label, 10), transform=beside, c=RED)
    for step, event in chart.marks.items():
        axes.axvline(step, color=RED, linestyle=":", linewidth=1.2, zorder=1)
        axes.text(step, 1.03, event, transform=axes.get_xaxis_transform(), ha="center", c=RED)
        description.append(f"{event}, {chart.steps[step]}")
    longest = min(max(map(len, chart.steps), default=0), STEP_WIDTH)
    room = AXIS_WIDTH // (longest + 2)
    shown = range(0, len(chart.steps), math.ceil(len(chart.steps) / room) or 1)
    labels = _labels([chart.steps[step] for step in shown], STEP_WIDTH)
    axes.set_xticks(shown, labels)
    figure.set_figheight(
        figure.get_figheight() + TEXT_LINE * (max(_lines_in(labels), default=1) - 1)
    )
    axes.set_xlim(-0.5, len(chart.steps) - 0.5)
    _ticks(axes.yaxis, chart.unit)
    _legend(figure, list(handles), list(handles.values()))
    return description
