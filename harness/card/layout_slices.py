"""The card's tables of bars and of slices."""

from collections.abc import Iterator

from harness.calibration.slices import slice_name
from harness.card.model import Card, SliceCard
from harness.card.summary import bar_text, subject
from harness.render import Part, Section, Sentence, Table
from harness.render.text import Cell, measured, number


def slice_sections(card: Card) -> Iterator[Part]:
    if len(card.bars) > 1:
        yield Section("Bars", [_bars(card)])
    if card.slices:
        yield Section("Slices", list(_slices(card)))


def _bars(card: Card) -> Table:
    rows: dict[str, dict[str, Cell]] = {}
    for bar in card.bars:
        ends = (bar.gate.low, bar.gate.high) if bar.gate else ()
        rows[subject(card, bar)] = {
            "Bar": bar_text(bar),
            "Corrected": number(bar.estimate.value, bar.unit) if bar.estimate else None,
            "As gated": " to ".join(number(end, bar.unit) for end in ends) or None,
            "Decision": bar.decision,
        }
    return Table.of(rows, "All rows")


def _slices(card: Card) -> Iterator[Part]:
    rows = {slice_name(each.column, each.value): _cells(each) for each in card.slices}
    yield Table.of(rows, "Slice")
    if not all(each.corrected_rate or each.mean_score for each in card.slices):
        yield Sentence(
            "A slice is corrected only by a sample of labels inside it. An observed figure is the "
            "judge's alone, is uncorrected, and never ships."
        )


def _cells(each: SliceCard) -> dict[str, Cell]:
    """Means stand beside rates only where a bar is on one, to keep the table narrow."""
    cells: dict[str, Cell] = {"Items": f"{each.items:,}", "Labels": f"{each.labels:,}"}
    if each.observed_rate:
        cells["Observed"] = number(each.observed_rate.value)
    cells["Corrected"] = measured(each.corrected_rate)
    if each.observed_mean_score and not each.observed_rate:
        cells["Observed mean"] = number(each.observed_mean_score.value, "number")
        cells["Corrected mean"] = measured(each.mean_score, "number")
    else:
        cells |= {bar.name: measured(bar.estimate, bar.unit) for bar in each.bars if bar.name}
    cells["Agreement"] = number(each.agreement.value) if each.agreement else None
    return cells | {"Decision": each.decision}
