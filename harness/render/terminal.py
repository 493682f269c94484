"""A document in a terminal. Charts are left to the HTML page."""

import io
from collections.abc import Iterator, Sequence

from rich import table
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.text import Text

from harness.render import parts
from harness.render.charts import ConfusionChart
from harness.render.item_parts import Prose
from harness.render.shortening import shortened
from harness.render.text import clip, one_line, opening, visible

WIDEST = 100
USUAL = 80
NARROWEST = 60
MOST_LINES = 45
"""Of a short form, in a terminal that is no narrower than NARROWEST."""
SHORTEST_CUT = 12
DIFF_LINES = 40
CASE_TEXT = 140

COLOURS = {"good": "green", "bad": "red", "warning": "yellow", "neutral": ""}
DIFF_COLOURS = {"+": "green", "-": "red", "@": "dim"}


def screen_width() -> int:
    return min(Console(force_jupyter=False).width, WIDEST)


def show(document: parts.Document) -> None:
    _print(document, Console(width=screen_width(), force_jupyter=False))


def render(document: parts.Document, width: int = USUAL) -> str:
    output = io.StringIO()
    _print(document, Console(file=output, width=width, color_system=None, force_jupyter=False))
    return output.getvalue().rstrip()


def fitted(document: parts.Document, width: int) -> parts.Document:
    width = max(width, NARROWEST)
    return shortened(document, lambda each: render(each, width).count("\n") < MOST_LINES)


def _print(document: parts.Document, console: Console) -> None:
    blocks: list[RenderableType] = [_text(document.title, "bold")]
    if document.subtitle:
        blocks.append(_text(document.subtitle, "dim"))
    blocks.extend(_blocks(document.parts, console.width, depth=0))
    segments = []
    for block in blocks:
        for line in console.render_lines(block, pad=False):
            while line and not line[-1].text.strip():
                line.pop()
            for place, (text, style, _) in enumerate(line, 1):
                text = text.encode(console.encoding, "replace").decode(console.encoding)
                segments.append(Segment(text.rstrip() if place == len(line) else text, style))
            segments.append(Segment.line())
    console.print(Segments(segments), end="")


def _text(text: str, style: str = "") -> Text:
    return Text(one_line(text), style=style)


def _blocks(content: Sequence[parts.Part], width: int, depth: int) -> Iterator[RenderableType]:
    for part in content:
        if isinstance(part, parts.Section):
            if inner := list(_blocks(part.parts, width - 2, depth + 1)):
                if not depth:
                    yield Text()
                yield _text(part.title, "bold")
                yield from (Padding(block, (0, 0, 0, 2), expand=False) for block in inner)
        elif isinstance(part, parts.Detail):
            yield from _blocks(part.brief, width, depth)
        elif blocks := list(_part(part, width)):
            if not depth:
                yield Text()
            yield from blocks


def _part(part: parts.Part, width: int) -> Iterator[RenderableType]:
    match part:
        case parts.Headline(text, tone, detail):
            yield _text(text, f"bold {COLOURS[tone]}")
            if detail:
                yield _text(detail)
        case parts.Sentence(text, tone, ""):
            yield _text(text, COLOURS[tone])
        case parts.Sentence(text, tone, lead):
            yield Text(" ").join([_text(lead, f"bold {COLOURS[tone]}"), _text(text)])
        case parts.Facts(facts) if facts:
            yield _grid([(_text(caption, "dim"), _text(text)) for caption, text in facts.items()])
        case ConfusionChart():
            yield from _part(parts.confusion_table(part), width)
        case parts.Bullets(items, tone) if items:
            mark = Text("-" if tone == "neutral" else "!", style=COLOURS[tone])
            yield _grid([(mark, _text(item, COLOURS[tone])) for item in items], gap=1)
        case parts.Figures(items) if items:
            yield _grid([_figure(item) for item in items])
        case parts.Table(columns, rows) if rows:
            header = [_text(column, "dim") for column in columns]
            cells = [header, *([_text(cell) for cell in row] for row in part.texts)]
            yield from _table(_with_last_cut(cells, width) if part.cuts_last else cells, width)
        case parts.Diff(title, lines):
            yield _text(title, "dim")
            for line in lines[:DIFF_LINES]:
                yield Text(visible(line), style=DIFF_COLOURS.get(line[:1], ""))
            if len(lines) > DIFF_LINES:
                yield _more(len(lines) - DIFF_LINES)
        case parts.Cases():
            yield from _cases(part)


def _table(rows: Sequence[Sequence[Text]], width: int) -> Iterator[RenderableType]:
    """Columns that do not fit go on below, beside the rows' names again."""
    needs = [2 + max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    shown = [0]
    for column in range(1, len(needs)):
        if len(shown) > 1 and sum(needs[at] for at in [*shown, column]) > width + 2:
            yield from (_grid([[row[at] for at in shown] for row in rows]), Text(" "))
            shown = [0]
        shown.append(column)
    yield _grid([[row[at] for at in shown] for row in rows])


def _with_last_cut(rows: list[list[Text]], width: int) -> list[list[Text]]:
    """A last column that would say next to nothing is left out."""
    *others, last = (max(cell.cell_len for cell in column) for column in zip(*rows, strict=True))
    room = width - sum(others) - 2 * len(others)
    if room < min(last, SHORTEST_CUT):
        return [row[:-1] for row in rows]
    return [rows[0], *([*row[:-1], Text(opening(row[-1].plain, room))] for row in rows[1:])]


def _figure(figure: parts.Figure) -> list[Text]:
    aside = " ".join(filter(None, [figure.interval and f"({figure.interval})", figure.note]))
    return [_text(figure.label), Text(" ").join([_text(figure.value, "bold"), _text(aside)])]


def _cases(cases: parts.Cases) -> Iterator[RenderableType]:
    for case in cases.items[: cases.in_terminal]:
        yield _text(": ".join(filter(None, [case.tag, case.title])), COLOURS[case.tone])
        rows = [
            (_text(caption, "dim"), Text(clip(one_line(text), CASE_TEXT)))
            for caption, text in {**_prose_of(case), **case.texts}.items()
        ]
        if rows:
            yield Padding(_grid(rows), (0, 0, 0, 2), expand=False)
    if left_out := cases.left_out(cases.in_terminal):
        yield _more(left_out)


def _prose_of(case: parts.Case) -> dict[str, str]:
    """The last thing that was asked, and the answers."""
    passages = [*case.item.asked[-1:], *case.item.answers] if case.item else []
    return {
        passage.caption: block.text
        for passage in passages
        for block in passage.blocks
        if isinstance(block, Prose)
    }


def _more(left_out: int) -> Text:
    return Text(f"... and {left_out:,} more (see --html FILE)", style="dim")


def _grid(rows: Sequence[Sequence[Text]], gap: int = 2) -> table.Table:
    columns = (table.Column(overflow="fold") for _ in rows[0])
    grid = table.Table.grid(*columns, padding=(0, gap, 0, 0))
    for row in rows:
        grid.add_row(*row)
    return grid
