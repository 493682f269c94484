"""Cut a document down to a number of lines, giving up first what matters least."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from harness.render import parts
from harness.render.parts import Document, Part

LEFT_OUT = parts.Sentence("Some parts were left out for length. The HTML page has them.")


def shortened(document: Document, fits: Callable[[Document], bool]) -> Document:
    """Lists lose their last rows, and then whole parts go, until the document `fits`."""
    for rows in document.row_limits:
        kept = list(_with_rows(document.parts, rows))
        if fits(shorter := replace(document, parts=kept)):
            return shorter
    while kept and not fits(shorter):
        del kept[min(reversed(range(len(kept))), key=lambda place: _worth(kept[place]))]
        shorter = replace(document, parts=[*kept, LEFT_OUT])
    return shorter


def _worth(part: Part) -> int:
    """Bad news stays the longest."""
    match part:
        case parts.Headline(tone=tone):
            return 5 if tone == "bad" else 4
        case parts.Sentence(tone=tone) | parts.Bullets(tone=tone) if tone != "neutral":
            return 3
        case parts.Sentence():
            return 2
        case parts.Facts():
            return 1
    return 0


def _with_rows(content: Sequence[Part], most: int) -> Iterator[Part]:
    for part in content:
        match part:
            case parts.Section():
                yield replace(part, parts=list(_with_rows(part.parts, most)))
            case parts.Detail():
                yield from _with_rows(part.brief, most)
            case parts.Table(columns, rows) if len(rows) > most + 1:
                last = [_more(rows, most), *[""] * (len(columns) - 1)]
                yield replace(part, rows=[*rows[:most], last])
            case parts.Bullets(items, "neutral") if len(items) > most + 1:
                yield replace(part, items=[*items[:most], _more(items, most)])
            case parts.Diff(lines=lines) if len(lines) > most + 1:
                yield replace(part, lines=[*lines[:most], _more(lines, most)])
            case _:
                yield part


def _more(rows: Sequence[object], shown: int) -> str:
    return f"... and {len(rows) - shown:,} more"
