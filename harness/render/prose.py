"""Users' Markdown as HTML in which nothing runs, nothing is loaded and no meaning is lost.

People check figures and code on these pages. So the only characters that formatting hides are
doubled marks around whole words, the marks of code, dividers and the lines of a table. A text
that would lose any other, or an indent, is shown as it was written.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from harness.render.text import clip, visible_on_page

LONGEST_MARKDOWN = 100_000
"""A longer text is shown as it is, since parsing it would hold up the page."""
# SVG is left out: it is a document of its own, with scripts and addresses.
_EMBEDDED_IMAGE = re.compile(r"data:image/(png|jpe?g|gif|webp);base64,[A-Za-z0-9+/=\s]+")
_UNFORMATTED = {"paragraph_open", "paragraph_close", "inline", "text"}
_MARKS = re.compile(r"[\s*~`|:-]+")
_BORDERS = re.compile(r"[\s|]+")
_LINE_END = re.compile(r"\r\n?|\n")
_BEFORE_A_WORD = re.compile(r"[\s(\[\u201c\u2018\u2014]?")
_START_OF_A_WORD = re.compile(r"[\w$]|[^\x00-\x7f]|")
_AFTER_A_WORD = re.compile(r"[\s.,:;!?)\]\"'\u201d\u2019\u2014]?")


def prose(text: str) -> Markup:
    """The text as written stays within reach below a formatted one."""
    text = visible_on_page(text)
    plain = Markup('<div class="plain" dir="auto">{}</div>').format(text)
    blocks = _parser().parse(text) if len(text) <= LONGEST_MARKDOWN else []
    for block in blocks:
        _keep_doubtful_marks(block.children or [])
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    is_whole = _MARKS.sub("", "".join(map(_shown_of, tokens))) == _MARKS.sub("", text)
    is_whole = is_whole and _keeps_layout(blocks, _LINE_END.split(text))
    if not is_whole or {token.type for token in tokens} <= _UNFORMATTED:
        return plain
    formatted = Markup(_parser().renderer.render(list(_laid_out(blocks)), _parser().options, {}))
    return Markup(
        '<div class="prose">{}</div>'
        '<details class="source"><summary>As written</summary>{}</details>'
    ).format(formatted, plain)


def picture(address: str, description: str = "") -> Markup:
    if _EMBEDDED_IMAGE.fullmatch(address):
        return Markup('<img src="{}" alt="{}">').format(address, description or "An image")
    shown = clip(address, 200) if address.startswith("data:") else address
    words = " ".join(filter(None, [description, visible_on_page(shown)]))
    return Markup('<span class="unloaded">Image, not loaded: {}</span>').format(words)


def _keeps_layout(blocks: Sequence[Token], lines: Sequence[str]) -> bool:
    """Whether every indent, ruled line and cell means what Markdown takes it for."""
    for at, block in enumerate(blocks):
        start, end = block.map or (0, 0)
        match block.type:
            case "code_block":
                is_kept = False
            case "paragraph_open" | "heading_open" if block.level == 0:
                is_kept = not any(line[:1].isspace() for line in lines[start:end])
            case "fence":
                is_kept = "`" in block.markup
            case "hr":  # between two parts it divides them, but under a line it may total a sum
                is_between = 0 < at < len(blocks) - 1 and not lines[start - 1].strip()
                is_kept = is_between and "-" in block.markup
            case "tr_open":
                row = takewhile(lambda token: token.type != "tr_close", _from(blocks, at))
                cells = "".join(token.content for token in row)
                is_kept = _BORDERS.sub("", cells) == _BORDERS.sub("", lines[start])
            case _:
                is_kept = True
        if not is_kept:
            return False
    return True


def _from(blocks: Sequence[Token], at: int) -> Iterator[Token]:
    return map(blocks.__getitem__, range(at, len(blocks)))


def _keep_doubtful_marks(line: Sequence[Token]) -> None:
    """Marks become text again unless they are one pair of ** or ~~ around whole words.

    Any others may be a product, a pattern, a mask or a name: 2*3*4, "*a*", ****12****, __init__.
    """
    line = [token for token in line if token.type != "text" or token.content]
    texts = ["", *map(_beside_a_mark, line), ""]
    opened = []
    for at, token in enumerate(line):
        if token.nesting == 1:
            opened.append(at)
        elif token.nesting == -1:
            start = opened.pop()
            is_around_words = (
                _BEFORE_A_WORD.fullmatch(texts[start][-1:])
                and _START_OF_A_WORD.fullmatch(texts[start + 2][:1])
                and _AFTER_A_WORD.fullmatch(texts[at + 2][:1])
            )
            if token.markup not in ("**", "~~") or not is_around_words:
                for mark in (line[start], token):
                    mark.type = "text"
                    mark.content = mark.markup


def _beside_a_mark(token: Token) -> str:
    """A piece of code is blank here, like the ends of the line."""
    return token.markup if token.nesting else token.content * (token.type == "text")


def _marker_of(token: Token) -> str:
    """What opens a heading, an entry of a list or a block of code. It is shown as it was typed."""
    if token.type in ("heading_open", "list_item_open"):
        return token.info + token.markup
    return token.info if token.type == "fence" else ""


def _shown_of(token: Token) -> str:
    if token.type == "image":
        return f"![{token.content}]({token.attrs['src']})"
    return "" if token.type == "inline" else _marker_of(token) + token.content


def _laid_out(blocks: Iterable[Token]) -> Iterator[Token]:
    for block in blocks:
        block.hidden = False  # only a paragraph keeps its line breaks and indents
        if block.nesting == 1 and block.level == 0:
            block.attrSet("dir", "auto")
        shown = [block]
        if marker := _marker_of(block):
            html = str(Markup('<span class="marker">{} </span>').format(marker))
            shown.insert(block.nesting, Token("html_inline", "", 0, content=html))
        yield from shown


def _image(_renderer: object, tokens: Sequence[Token], at: int, *_: object) -> str:
    # Markup would escape the HTML that the renderer joins it to.
    return str(picture(str(tokens[at].attrs["src"]), tokens[at].content))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False})
    parser.enable(["table", "strikethrough"])
    # Each of these would hide or change characters, such as a link's target or the > of `> 5`.
    parser.disable(["link", "autolink", "reference", "escape", "entity", "newline"])
    parser.disable(["blockquote", "lheading"])
    parser.add_render_rule("image", _image)
    return parser
