"""The card's sections for a cascade, and for a judge that gives probabilities."""

from collections.abc import Iterator
from itertools import groupby

from harness.card.model import Card
from harness.render import BarChart, Facts, Part, Section, Sentence, Table
from harness.render.text import Cell, count, dollars, measured, number, with_interval
from harness.verdicts.findings import CascadeSummary


def cheaper_sections(card: Card) -> Iterator[Section]:
    if card.cascade:
        yield Section("Cascade", list(_cascade(card.cascade, card.judge_model)))
    if card.by_probability:
        yield Section("Probabilities", list(_probabilities(card)))


def _cascade(cascade: CascadeSummary, dear: str | None) -> Iterator[Part]:
    facts = {
        "First judge": cascade.first,
        "Sent on": f"{number(cascade.escalated)} of the items, to {dear}",
        "Match": f"{with_interval(cascade.match)}; target {number(cascade.target)}",
    }
    if cascade.added_passes:
        facts["Added false passes"] = f"{with_interval(cascade.added_passes)} of the items"
    if cascade.saved is None:
        facts["Saved"] = "unknown, since a price is missing"
    elif cascade.saved < 0:
        facts["Saved"] = f"nothing; it cost {dollars(-cascade.saved)} more"
    else:
        facts["Saved"] = f"about {dollars(cascade.saved)}"
    yield Facts(facts)
    yield Sentence(
        f"Both judges graded {count(cascade.calibration_items, 'random item')}, to set the cut. "
        f"These figures compare the cascade with {dear} alone, and not with people. "
        "A single slice or question may match less well."
    )


def _probabilities(card: Card) -> Iterator[Part]:
    if card.cascade:
        yield Sentence("An item has the probabilities of the judge whose verdict stands, if any.")
    for question, grouped in groupby(card.by_probability, lambda band: band.question):
        bands = {f"{band.low:g} to {band.high:g}": band for band in grouped}
        series = {
            "Judge's probability": [band.probability for band in bands.values()],
            "People": [band.human.value for band in bands.values()],
        }
        yield BarChart(f"Probabilities against labels: {question}", list(bands), series)
        rows: list[list[Cell]] = [
            [name, f"{band.human.n:,}", number(band.probability), measured(band.human)]
            for name, band in bands.items()
        ]
        yield Table([question, "Labels", *series], rows)
