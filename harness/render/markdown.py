"""A document as GitHub Markdown, sized for one pull request comment."""

import re
from collections.abc import Iterator, Sequence

from harness.render import parts
from harness.render.charts import ConfusionChart
from harness.render.shortening import shortened
from harness.render.text import clip, one_line, visible

MOST_LINES = 70
MOST_BYTES = 50_000  # GitHub refuses a comment over 65,536 characters
CASES = 3
CASE_TEXT = 200
DIFF_TEXT = 6_000

_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_LIST_MARK = re.compile(r"^(\d*)([-+=](?=[-+= ]|$)|(?<=\d)[.)](?= |$))")
# GitHub finds mentions, issue numbers and emoji after it has undone escapes.
_REFERENCE = re.compile(r"@|#(?=\d)|\b[Gg][Hh](?=-\d)|:(?=[a-z0-9_+-]+:)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def render(document: parts.Document) -> str:
    return _whole(shortened(document, _fits))


def _fits(document: parts.Document) -> bool:
    text = _whole(document)
    return text.count("\n") <= MOST_LINES and len(text.encode()) <= MOST_BYTES


def _whole(document: parts.Document) -> str:
    heading = [f"## {_escape(document.title)}", _escape(document.subtitle)]
    return "\n\n".join(filter(None, [*heading, *_blocks(document.parts, level=3)])) + "\n"


def _escape(text: str) -> str:
    inert = _REFERENCE.sub("\\g<0>\u200b", one_line(text)).translate(_ENTITIES)
    return _LIST_MARK.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", inert))


def _fenced(text: str, language: str) -> str:
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{visible(text)}\n{fence}"


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    header, *body = (f"| {' | '.join(map(_escape, row))} |" for row in [columns, *rows])
    return "\n".join([header, "|" + "---|" * len(columns), *body])


def _case(case: parts.Case) -> str:
    title = ": ".join(filter(None, [case.tag, case.title]))
    texts = (
        f"*{_escape(caption)}:* {_escape(clip(text, CASE_TEXT))}"
        for caption, text in case.texts.items()
    )
    return " ".join([f"- **{_escape(title)}**", *texts])


def _blocks(content: Sequence[parts.Part], level: int) -> Iterator[str]:
    for part in content:
        match part:
            case parts.Section(title, inner):
                if blocks := list(_blocks(inner, level + 1)):
                    yield f"{'#' * level} {_escape(title)}"
                    yield from blocks
            case parts.Headline(text, _, detail):
                yield f"**{_escape(text)}** {_escape(detail)}".rstrip()
            case parts.Sentence(text, tone, lead):
                quote = "> " if tone in ("bad", "warning") else ""
                yield quote + (lead and f"**{_escape(lead)}** ") + _escape(text)
            case parts.Facts(facts) if facts:
                yield "\n".join(f"- **{_escape(k)}**: {_escape(v)}" for k, v in facts.items())
            case ConfusionChart():
                yield from _blocks([parts.confusion_table(part)], level)
            case parts.Bullets(items, tone) if items:
                quote = "> " if tone in ("bad", "warning") else ""
                yield "\n".join(f"{quote}- {_escape(item)}" for item in items)
            case parts.Figures(items) if items:
                cells = [(item.label, item.value, item.interval, item.note) for item in items]
                yield _table(["Figure", "Value", "95% interval", "Note"], cells)
            case parts.Table(columns, rows) if rows:
                yield _table(columns, part.texts)
            case parts.Diff(title, lines):
                changes = _fenced(clip("\n".join(lines), DIFF_TEXT), "diff")
                yield f"**{_escape(title)}**\n\n{changes}"
            case parts.Cases(items) if items:
                yield "\n".join(map(_case, items[:CASES]))
                if left_out := part.left_out(CASES):
                    yield f"*... and {left_out:,} more.*"
