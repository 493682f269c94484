"""Users' Markdown as HTML in which nothing runs and no address is loaded or followed."""

import re
from collections.abc import Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from harness.render.text import clip, visible_on_page

LONGEST_MARKDOWN = 100_000
"""A longer text is shown as it is, since parsing it would hold up the page."""
# SVG is left out: it is a document of its own, with scripts and addresses.
_EMBEDDED_IMAGE = re.compile(r"data:image/(png|jpe?g|gif|webp);base64,[A-Za-z0-9+/=\s]+")


def prose(text: str) -> Markup:
    """Markdown hides some characters, so the text as written stays within reach below it."""
    text = visible_on_page(text)
    plain = Markup('<div class="plain" dir="auto">{}</div>').format(text)
    tokens = _parser().parse(text) if len(text) <= LONGEST_MARKDOWN else []
    if _words_of(tokens) == text.split() or not tokens:
        return plain
    for token in tokens:
        if token.nesting == 1 and token.level == 0:
            token.attrSet("dir", "auto")
    formatted = Markup(_parser().renderer.render(tokens, _parser().options, {}))
    return Markup(
        '<div class="prose">{}</div>'
        '<details class="source"><summary>As written</summary>{}</details>'
    ).format(formatted, plain)


def picture(address: str, description: str = "") -> Markup:
    if _EMBEDDED_IMAGE.fullmatch(address):
        return Markup('<img src="{}" alt="{}">').format(address, description or "An image")
    words = " ".join(filter(None, [description, visible_on_page(clip(address, 200))]))
    return Markup('<span class="unloaded">Image, not loaded: {}</span>').format(words)


def _words_of(tokens: Sequence[Token]) -> list[str]:
    """The words that are left as plain text. They are all there are when nothing is marked up."""
    leaves = (leaf for token in tokens for leaf in token.children or ())
    return " ".join(leaf.content for leaf in leaves if leaf.type == "text").split()


def _image(_renderer: object, tokens: Sequence[Token], at: int, *_: object) -> str:
    # Markup would escape the HTML that the renderer joins it to.
    return str(picture(str(tokens[at].attrs["src"]), tokens[at].content))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    parser.enable(["table", "strikethrough"])
    # Links stay as they were typed, so that a reader sees where each would lead.
    parser.disable(["link", "autolink", "reference"])
    parser.add_render_rule("image", _image)
    return parser
