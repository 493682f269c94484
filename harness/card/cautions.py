"""What changes the meaning of the card's first sentence. Even the shortest form shows these."""

from collections.abc import Iterator

from harness.calibration import Evidence, Sample
from harness.calibration.seen_labels import seen_warnings
from harness.card.cascade_warnings import cascade_warnings
from harness.card.layout_bias import is_unsteady, named_findings
from harness.card.limitations import raters_barely_agree
from harness.card.model import Card
from harness.card.summary import named_slices, sorted_file
from harness.card.winner_warnings import pair_warnings
from harness.render.text import count, number

MOST = 0.5
MOST_ON_A_WINNER = 2
"""Any others name more probes, which the sentence on the biases found lists too."""


def cautions(card: Card, evidence: Evidence) -> Iterator[str]:
    if card.validation.status == "drifted":
        yield f"{card.validation.what_happened.capitalize()}."
    elif card.validation.status == "stale":
        yield "The judge's validation record is stale, and is not used."
    yield from block_warnings(card, evidence)
    if card.items.failed:
        unreached = f"; the run stopped before {card.pending:,} of them" * bool(card.pending)
        yield f"{card.items.failed:,} of {card.items.total:,} items have no verdict{unreached}."
    yield from cascade_warnings(card)
    if lagging := [each for each in card.slices if each.lags]:
        advice = f" To gate each slice, give a bar and --by {lagging[0].column}."
        is_gated = all(each.decision for each in lagging)
        yield f"Worse than the other rows: {named_slices(lagging)}.{advice * (not is_gated)}"
    yield from seen_warnings(evidence.labels.verdicts)
    if evidence.labels.uses_dev and card.calibration_set:
        yield "The labels are all from the dev split, which flatters a judge tuned on them."
    yield from picking_warnings(evidence)
    if raters_barely_agree(card):
        yield "The raters barely agree with each other, so their labels are a weak standard."
    yield from _blind_spots(card, evidence.labels)
    yield from _biases(card)
    yield from pair_warnings(card, evidence.target.verdicts)[:MOST_ON_A_WINNER]


def block_warnings(card: Card, evidence: Evidence) -> Iterator[str]:
    if evidence.is_sorted:
        if (reason := sorted_file(evidence)) not in card.summary:
            yield f"Set aside: {reason}"
    elif evidence.block:
        yield (
            f"The labels are on one block of {evidence.block.rows:,} rows, so the "
            f"{'decision' if card.decision else 'rate'} holds only if the file is in no order."
        )


def picking_warnings(evidence: Evidence) -> Iterator[str]:
    if picking := evidence.sample and evidence.sample.picking:
        yield (
            f"{picking.finding}. So the rate takes the first answer on "
            f"{count(picking.disputed, 'item')}, and the interval allows for either."
        )


def _blind_spots(card: Card, labels: Sample) -> Iterator[str]:
    """A judge that is wrong on most answers of one kind. A split shows no mistake of its."""
    if card.kind == "pair":
        return
    excess = labels.outcomes(labels.judge) - labels.outcomes(labels.human)
    for rate, mistake, does, kind in (
        (card.tnr, 1, "catches", "bad"),
        (card.tpr, -1, "passes", "good"),
    ):
        if rate and rate.value < MOST and (excess == mistake).any():
            share = f"only {number(rate.value)} of" if rate.value else "none of the"
            yield f"The judge {does} {share} {kind} answers."


def _biases(card: Card) -> Iterator[str]:
    probed = {each.title: each.finding for each in card.experiments}
    findings = {
        title: finding
        for title, finding in named_findings(card).items()
        if finding and finding not in probed.values()
    }
    if found := [title.lower() for title, each in (findings | probed).items() if each.biased]:
        yield f"The judge has a bias: {', '.join(name.removesuffix(' bias') for name in found)}."
    position = card.position_bias
    if position and position.score and is_unsteady(position):
        yield f"The winner changes with the order in {number(position.score.value)} of the pairs."
