"""The parts of a document. Every string is plain text, and each renderer keeps it so."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.render.charts import Chart, ConfusionChart
from harness.render.item_parts import ShownItem
from harness.render.text import Cell, cell_text

Tone = Literal["good", "bad", "warning", "neutral"]


@dataclass(frozen=True)
class Headline:
    text: str
    tone: Tone = "neutral"
    detail: str = ""


@dataclass(frozen=True)
class Sentence:
    """`lead` opens it in bold."""

    text: str
    tone: Tone = "neutral"
    lead: str = ""


@dataclass(frozen=True)
class Bullets:
    """With a `tone`, the list is never shortened."""

    items: Sequence[str]
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Facts:
    """Short texts by their captions."""

    items: Mapping[str, str]


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    interval: str = ""
    note: str = ""


@dataclass(frozen=True)
class Figures:
    """Key figures: tiles on a page, aligned lines elsewhere."""

    items: Sequence[Figure]


@dataclass(frozen=True)
class Table:
    """The first cell of a row names the row."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    cuts_last: bool = False
    """In a terminal, the last column gets only the room that the others leave."""

    @property
    def texts(self) -> list[list[str]]:
        """The rows, for the forms that show a cell as one text."""
        return [[cell_text(cell) for cell in row] for row in self.rows]

    @classmethod
    def of(cls, rows: Mapping[str, Mapping[str, Cell]], corner: str = "") -> "Table":
        """From each row's cells by column, which may differ. A column with no value is left out."""
        columns = [
            column
            for column in dict.fromkeys(column for cells in rows.values() for column in cells)
            if any(cells.get(column) is not None for cells in rows.values())
        ]
        filled = [[name, *map(cells.get, columns)] for name, cells in rows.items()]
        return cls([corner, *columns], filled)


@dataclass(frozen=True)
class Diff:
    """Lines that start with `+`, `-`, `@` or a space, as in a unified diff."""

    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Case:
    """An item that opens to show long texts, by their captions."""

    title: str
    texts: Mapping[str, str]
    tag: str = ""
    tone: Tone = "neutral"
    item: ShownItem | None = None
    """The whole item, which only a page has room for."""


@dataclass(frozen=True)
class Cases:
    """`total` counts those left out too. A terminal shows only the first `in_terminal`."""

    items: Sequence[Case]
    total: int = 0
    in_terminal: int = 2
    unfolded: int | None = None
    """On a page, any beyond this many wait behind one line."""

    def left_out(self, shown: int) -> int:
        return max(self.total, len(self.items)) - min(shown, len(self.items))


@dataclass(frozen=True)
class Section:
    """A section with no parts is left out."""

    title: str
    parts: Sequence["Part"]


@dataclass(frozen=True)
class Detail:
    """Parts that a terminal and a comment leave out. They show `brief` in their place."""

    parts: Sequence["Part"]
    brief: Sequence["Part"] = ()


Part = (
    Headline
    | Sentence
    | Bullets
    | Facts
    | Figures
    | Table
    | Diff
    | Cases
    | Section
    | Detail
    | Chart
)


def with_details(content: Sequence[Part]) -> Iterator[Part]:
    for part in content:
        if isinstance(part, Detail):
            yield from with_details(part.parts)
        elif isinstance(part, Section):
            yield Section(part.title, list(with_details(part.parts)))
        else:
            yield part


def confusion_table(chart: ConfusionChart) -> Table:
    """The chart's counts, for the forms that draw nothing."""
    rows = zip(chart.levels, chart.counts, strict=True)
    return Table(
        ["", *(f"Judge: {level}" for level in chart.levels)],
        [[f"People: {level}", *(f"{items:,}" for items in row)] for level, row in rows],
    )


@dataclass(frozen=True)
class Document:
    title: str
    parts: Sequence[Part]
    subtitle: str = ""
    row_limits: Sequence[int] = (50, 20, 12, 5, 3)
    """The lengths to which lists and tables are cut in turn, where the document is shortened."""
