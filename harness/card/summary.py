"""The plain sentences that lead the card."""

from collections.abc import Iterator

from harness.calibration import Evidence, Unmeasured
from harness.calibration.gate import Gate
from harness.card.model import Card
from harness.render.text import count


def summary(card: Card, evidence: Evidence, unmeasured: Unmeasured) -> str:
    rate = rate_name(card)
    if card.validation.status == "drifted" and not evidence.sample:
        return (
            "No decision: the judge has drifted since it was validated, and its verdicts decide "
            "nothing until it is validated again. Labels on these items still can."
        )
    if card.decision and card.gate and card.bar is not None:
        return " ".join([_decision(card, evidence, card.gate, card.bar), *_basis(card, evidence)])
    if corrected := card.corrected_rate:
        sentence = (
            f"The {'corrected' if evidence.may_ship else 'provisional'} {rate} is "
            f"{corrected.value:.1%} (95% interval {corrected.low:.1%} to {corrected.high:.1%})"
        )
        if card.observed_rate:
            sentence += f", where the judge alone says {card.observed_rate.value:.1%}"
        return f"{sentence}.{_trust(card)}"
    lead = "" if card.bar is None else "No decision. "
    if card.validation.status == "stale" and not card.calibration_set:
        lead += "The judge's validation record is stale. "
    if not card.items.graded:
        return f"{lead}No item has a verdict."
    if card.observed_rate:
        return (
            f"{lead}The judge alone gives a {rate} of {card.observed_rate.value:.1%}, which cannot "
            f"be corrected for its errors: {unmeasured.reason_for(f'corrected {rate}')}."
        )
    return f"The scores have no pass mark, so there is no pass rate.{_trust(card)}"


def _decision(card: Card, evidence: Evidence, gate: Gate, bar: float) -> str:
    rate = rate_name(card)
    value = card.corrected_rate and f"{card.corrected_rate.value:.1%}"
    if card.decision == "undecided" and not evidence.may_ship:
        advice = f"The provisional {rate} is {value}" if value else f"The record gives no {rate}"
        return (
            f"Undecided: these items have no labels of their own. {advice}, against a bar of "
            f"{bar * 100:.6g}%."
        )
    place = {"ship": "at or above", "hold": "below", "undecided": "on both sides of"}
    return (
        f"{str(card.decision).capitalize()}: the corrected {rate} is {value or 'not known'}, and "
        f"its {gate.confidence * 100:.4g}% interval, {_beside(gate.low, bar)} to "
        f"{_beside(gate.high, bar)}, lies {place[str(card.decision)]} the bar of {bar * 100:.6g}%."
    )


def _basis(card: Card, evidence: Evidence) -> Iterator[str]:
    """What the decision rests on, unless that is a whole sample that the tool drew."""
    sample = evidence.sample
    if sample and sample.changed is not None:
        yield (
            f"It rests on the {count(sample.labels, 'label')} of {sample.run}, widened for the "
            f"{sample.changed:.1%} of rows that have changed."
        )
    elif sample and sample.origin != "drawn":
        how = "came with the items" if sample.origin == "file" else "were imported"
        yield f"The labels {how}, and are taken as a random sample."
    elif not sample and (evidence.may_ship or card.decision == "hold"):
        whose = "the validation record" if evidence.basis == "record" else "other items"
        yield f"It rests on the judge's error rates in {whose}, and allows for them shifting."
    if sample and sample.unknown:
        yield f"It counts {count(sample.unknown, 'drawn item')} without a label both ways."
    if card.needed and card.needed.labels and not card.needed.both:
        more = " more" if sample and sample.is_own else ""
        yield f"About {card.needed.labels:,}{more} labels would probably settle it."


def rate_name(card: Card) -> str:
    return "win rate" if card.kind == "pair" else "pass rate"


def _beside(rate: float, bar: float) -> str:
    """A percentage with enough decimals to tell it from the bar."""
    decimals = next((n for n in (1, 2, 3) if round(rate, n + 2) != round(bar, n + 2)), 1)
    return f"{rate:.{decimals}%}"


def _trust(card: Card) -> str:
    if card.weighted_kappa:
        name = "weighted kappa"
        kappa = card.weighted_kappa
        band = card.weighted_kappa_band
    elif card.kappa:
        name = "kappa"
        kappa = card.kappa
        band = card.kappa_band
    else:
        return ""
    return f" The judge's agreement with people is {band} ({name} {kappa_text(card, kappa.value)})."


def kappa_text(card: Card, value: float) -> str:
    """Two decimals, or three where two would make a miss look like the target."""
    return f"{value:.3f}" if round(value, 2) == card.kappa_target else f"{value:.2f}"
