"""One document of plain parts, shown in a terminal, as Markdown or as an HTML page."""

from harness.render.charts import (
    BarChart,
    Chart,
    ConfusionChart,
    IntervalChart,
    LineChart,
)
from harness.render.parts import (
    Bullets,
    Case,
    Cases,
    Detail,
    Diff,
    Document,
    Facts,
    Figure,
    Figures,
    Headline,
    Part,
    Section,
    Sentence,
    Table,
    Tone,
)
from harness.render.printable import Printable

__all__ = [
    "BarChart",
    "Bullets",
    "Case",
    "Cases",
    "Chart",
    "ConfusionChart",
    "Detail",
    "Diff",
    "Document",
    "Facts",
    "Figure",
    "Figures",
    "Headline",
    "IntervalChart",
    "LineChart",
    "Part",
    "Printable",
    "Section",
    "Sentence",
    "Table",
    "Tone",
]
