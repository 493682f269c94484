"""Where a card's figures are not those of the cascade as it graded these items."""

from collections.abc import Iterator

from harness.calibration import Evidence
from harness.card.model import Card
from harness.card.summary import short_name
from harness.render.text import count
from harness.verdicts.findings import deciding_first


def measured_judge(evidence: Evidence) -> str | None:
    """What the labels measured, if that is not what graded these items."""
    if not evidence.is_of_other_judge:
        return None
    if first := deciding_first(evidence.labels.verdicts.cascade):
        return f"a cascade in which {', '.join(map(short_name, first))} decided"
    return "the second judge alone"


def cascade_warnings(card: Card) -> Iterator[str]:
    cascade = card.cascade
    if card._measured_judge:
        here = "no first judge decided"
        if cascade and cascade.decided_by:
            first = ", ".join(map(short_name, cascade.decided_by))
            here = f"{first} decided {1 - cascade.escalated:.0%} of the items"
        yield (
            f"The labels measured {card._measured_judge}, and here {here}. "
            "Label and probe this run to measure it as it graded."
        )
    if cascade and cascade.first_failed:
        yield (
            f"The first judge, {short_name(cascade.first)}, failed on "
            f"{count(cascade.first_failed, 'item')}, which the second judge has to grade."
        )
