"""A document as one HTML file that opens offline, or as a fragment for a notebook."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby

import jinja2
from markupsafe import Markup

from harness.render import drawing
from harness.render.charts import Chart
from harness.render.parts import Document, Part, with_details
from harness.render.text import cell_text, clip, one_line, visible


def render(document: Document) -> str:
    return _templates().get_template("page.html").render(document=document)


def render_fragment(document: Document) -> str:
    return _templates().get_template("fragment.html").render(document=document)


def _rows(content: Sequence[Part]) -> list[tuple[bool, list[Part]]]:
    """Charts that follow one another share a row."""
    runs = groupby(with_details(content), key=lambda part: isinstance(part, Chart))
    return [(are_charts, list(run)) for are_charts, run in runs]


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
        cell_text=cell_text,
        kind=lambda part: type(part).__name__,
        svg=lambda chart: Markup(drawing.svg(chart)),
    )
    return templates
