"""A document as one HTML file that opens offline, or as a fragment for a notebook."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import jinja2
from markupsafe import Markup

from harness.render.charts import Chart
from harness.render.parts import Document, Part, with_details
from harness.render.prose import picture, prose
from harness.render.text import cell_text, clip, visible_on_page


def render(document: Document) -> str:
    return templates().get_template("page.html").render(document=document)


def render_fragment(document: Document) -> str:
    return templates().get_template("fragment.html").render(document=document)


def _rows(content: Sequence[Part]) -> list[tuple[bool, list[Part]]]:
    """Charts that follow one another share a row."""
    runs = groupby(with_details(content), key=lambda part: isinstance(part, Chart))
    return [(are_charts, list(run)) for are_charts, run in runs]


def _printable(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return visible_on_page(str(value)) if is_text else value


def _literal(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _svg(chart: Chart) -> Markup:
    from harness.render import drawing  # matplotlib is slow to load

    return Markup(drawing.svg(chart))


@cache
def templates(*packages: str) -> jinja2.Environment:
    """The templates of documents and items, with those of other `packages` that build on them."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, "harness.render")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        clip=clip,
        prose=prose,
        picture=picture,
        literal=_literal,
        rows=_rows,
        cell_text=cell_text,
        kind=lambda part: type(part).__name__,
        svg=_svg,
    )
    return environment
