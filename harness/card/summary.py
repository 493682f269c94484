"""The plain sentences that lead the card."""

from harness.calibration import Unmeasured
from harness.card.model import Card


def summary(card: Card, unmeasured: Unmeasured) -> str:
    rate = rate_name(card)
    if card.validation.status == "drifted":
        return (
            "No decision: the judge has drifted since it was validated, and its verdicts decide "
            "nothing until it is validated again."
        )
    if card.decision and card.gate and card.corrected_rate and card.bar is not None:
        place = {"ship": "at or above", "hold": "below", "undecided": "on both sides of"}
        low, high = (_beside(end, card.bar) for end in (card.gate.low, card.gate.high))
        return (
            f"{card.decision.capitalize()}: the corrected {rate} is "
            f"{card.corrected_rate.value:.1%}, and its {card.gate.confidence * 100:.4g}% interval, "
            f"{low} to {high}, lies {place[card.decision]} the bar of {card.bar * 100:.6g}%."
        )
    if corrected := card.corrected_rate:
        sentence = (
            f"The corrected {rate} is {corrected.value:.1%} "
            f"(95% interval {corrected.low:.1%} to {corrected.high:.1%})"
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
