"""The card for a terminal or a pull request: the answer, and no more than it takes to act on it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from harness.calibration.slices import slice_name
from harness.card import layout_lead
from harness.card.model import BarResult, Card, SliceCard
from harness.card.summary import DECISION_ORDER, bar_text, leading, rate_name, short_name, subject
from harness.render import Bullets, Document, Facts, Part, Section, Sentence, Table
from harness.render.text import Cell, clip, count, number, one_line, opening

ROW_LIMITS = (5, 3, 2, 1)
LONGEST_SENTENCE = 240
LONGEST_STEP = 320
TERMINAL_ROW = 98
COMMENT_ROW = 240
SHORTEST_QUESTION = 20
LONGEST_REASON = 150
LONGEST_CRITERION = 80


def document(card: Card, row_width: int = TERMINAL_ROW) -> Document:
    parts = [
        layout_lead.headline(card),
        Bullets([clip(text, LONGEST_SENTENCE) for text in card._cautions], "warning"),
        Facts(layout_lead.grounds(card)),
        Bullets([clip(text, LONGEST_SENTENCE) for text in card._notes]),
        *_bars(card),
        *_slices(card),
        Section(layout_lead.failures_title(card), list(_failures(card, row_width))),
        layout_lead.next_step(card, LONGEST_STEP),
        _way_to_the_rest(card),
    ]
    return Document(clip(layout_lead.title(card), 79), parts, row_limits=ROW_LIMITS)


def _bars(card: Card) -> Iterator[Part]:
    if len(card.bars) > 1:
        worst_first = sorted(card.bars, key=lambda bar: DECISION_ORDER.index(bar.decision))
        rows = [[short_name(subject(card, bar)), *_against(bar)] for bar in worst_first]
        table = Table(["On all rows", "Corrected", "Bar", "Decision"], rows)
        yield Section(_tally("Bars", [bar.decision for bar in worst_first]), [table])


def _slices(card: Card) -> Iterator[Part]:
    """The worst come first. A slice that is listed only because it lags is among the cautions."""
    if gated := [each for each in card.slices if each.decision]:
        gated.sort(key=lambda each: (DECISION_ORDER.index(each.decision), _figure(each)[0]))
        rows: list[list[Cell]] = []
        for each in gated:
            bar = leading(each.bars)
            rows.append([_name(each), f"{each.items:,}", *_against(bar, is_named=True)])
        table = Table(["Slice", "Items", "Corrected", "Bar", "Decision"], rows)
        yield Section(_tally("Slices", [each.decision for each in gated]), [table])
    elif "--by" in card.options:
        rows = [
            [_name(each), f"{each.items:,}", _figure(each)[1]]
            for each in sorted(card.slices, key=_figure)
        ]
        figure = rate_name(card) if card.observed_rate else "mean score"
        table = Table(["Slice", "Items", figure.capitalize()], rows)
        yield Section("Slices, lowest first", [table])


def _tally(title: str, decisions: list[str | None]) -> str:
    counts = Counter(filter(None, decisions))
    said = ", ".join(f"{size:,} {decision}" for decision, size in counts.items())
    return f"{title}: {said}" if said else title


def _against(bar: BarResult, *, is_named: bool = False) -> list[Cell]:
    value = number(bar.estimate.value, bar.unit) if bar.estimate else None
    name = f"{clip(bar.name, 16)} " if is_named and bar.name else ""
    return [value, name + bar_text(bar), bar.decision]


def _name(each: SliceCard) -> str:
    return clip(slice_name(each.column, each.value), 28)


def _figure(each: SliceCard) -> tuple[float, Cell]:
    """A slice's rate or else its mean, to sort by and to show."""
    corrected = each.corrected_rate if each.observed_rate else each.mean_score
    estimate = corrected or each.observed_rate or each.observed_mean_score
    if not estimate:
        return 0, None
    shown = number(estimate.value, "rate" if each.observed_rate else "number")
    return estimate.value, f"{shown}, {'corrected' if corrected else 'by the judge alone'}"


def _failures(card: Card, row_width: int) -> Iterator[Part]:
    if not card.items.graded:
        return
    yield layout_lead.failures_tally(card)
    yield _fitted(layout_lead.failures_by_question(card), row_width)
    yield from islice(_examples(card), 1)


def _fitted(table: Table, row_width: int) -> Table:
    """The last column gets the room that the others leave."""
    rows = [[clip(name, 24), *cells] for name, *cells in table.texts]
    columns = list(zip(table.columns, *rows, strict=True))
    taken = sum(max(map(len, column)) + 2 for column in columns[:-1])
    room = max(row_width - taken, SHORTEST_QUESTION)
    rows = [[*cells, opening(last, room)] for *cells, last in rows]
    return replace(table, rows=rows, cuts_last=table.columns[-1] == layout_lead.ASKS)


def _examples(card: Card) -> Iterator[Sentence]:
    """The judge's reasons, for the commonest cause of failure first."""
    causes = (each for each in card._failures.by_question if each.is_cause)
    for name in [*(name for each in causes for name in each.explained_by), ""]:
        if item := next((each for each in card._failed_items if name in each.reasons), None):
            reason = opening(one_line(item.reasons[name]), LONGEST_REASON)
            about = f", on {short_name(name)}" if name else ""
            if name in item.criteria:
                about = f', on "{opening(item.criteria[name], LONGEST_CRITERION)}"'
            yield Sentence(reason, lead=f"Such as {short_name(item.id)}{about}:")


def _way_to_the_rest(card: Card) -> Sentence:
    viewing = f" Read the answers with: {card._view_command}" * (0 < len(card._view_command) < 100)
    limitations = count(len(card.limitations), "limitation")
    return Sentence(f"Add --full or --html FILE for every figure and {limitations}.{viewing}")
