"""A document as one HTML file that opens offline, or as a fragment for a notebook."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import jinja2
from markupsafe import Markup

from harness.render import drawing
from harness.render.charts import Chart
from harness.render.parts import Document, Part, with_details
from harness.render.text import clip, one_line, visible


def render(document: Document) -> str:
    return _templates().get_template("page.html").render(document=document)


def render_fragment(document: Document) -> str:
    return _templates().get_template("fragment.html").render(document=document)


def _rows(content: Sequence[Part]) -> list[tuple[bool, list[Part]]]:
    """Charts that follow one another share a row."""
    runs = groupby(with_details(content), key=lambda part: isinstance(part, Chart))
    return [(are_charts, list(run)) for are_charts, run in runs]


def _with_interval_apart(cell: str) -> tuple[str, str]:
    """A narrow column should break before an interval and not inside it."""
    found = re.fullmatch(r"(.*) (\([-+\d.%]+ to [-+\d.%]+\))", cell)
    return (found[1], found[2]) if found else (cell, "")


def _printable(value: object) -> object:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        clip=clip,
        one_line=one_line,
        rows=_rows,
        with_interval_apart=_with_interval_apart,
        kind=lambda part: type(part).__name__,
        svg=lambda chart: Markup(drawing.svg(chart)),
    )
    return templates
