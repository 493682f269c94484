"""The plain sentences that lead the card."""

import math
from collections.abc import Iterator, Sequence

from harness.calibration import Evidence, Unmeasured
from harness.calibration.gate import Gate
from harness.calibration.quantities import MEAN
from harness.calibration.slices import Slice, slice_name
from harness.card.model import BarResult, Card, SliceCard
from harness.render.charts import Unit
from harness.render.text import clip, count, interval, number, with_interval
from harness.stats import Estimate
from harness.verdicts.by_item import is_unasked
from harness.verdicts.counted_sample import CountedSample

MOST_NAMED = 3
LONGEST_NAME = 40
DECISION_ORDER = ("hold", "undecided", None, "ship")


def summary(card: Card, evidence: Evidence, unmeasured: Unmeasured, unasked: Gate | None) -> str:
    """`unasked` is the interval that would decide on a card that has no bar."""
    rate = rate_name(card)
    if card.validation.status == "drifted" and not evidence.sample:
        return (
            f"No decision: {card.validation.what_happened}, and its verdicts decide "
            "nothing until it is validated again. Labels on these items still can."
        )
    if card.decision:
        return " ".join([*_decision(card, evidence), *_basis(card, evidence)])
    lead = "No decision. " if card.bars else ""
    if corrected := card.corrected_rate:
        highest = _highest_bar(corrected, unasked, "rate", evidence)
        sentence = (
            f"The {'corrected' if evidence.may_ship else 'provisional'} {rate} is "
            f"{corrected.value:.1%} ({'plain ' * bool(highest)}95% interval {interval(corrected)})"
        )
        if card.observed_rate:
            sentence += f", where the judge alone says {card.observed_rate.value:.1%}"
        return f"{lead}{sentence}.{highest}{_trust(card)}"
    observed = card.observed_mean_score and number(card.observed_mean_score.value, "number")
    if card.mean_score and not card.observed_rate:
        alone = f", where the judge alone says {observed}" if observed else ""
        mean = with_interval(card.mean_score, "number")
        highest = _highest_bar(card.mean_score, unasked, "number", evidence)
        return f"{lead}The corrected mean score is {mean}{alone}.{highest}{_trust(card)}"
    if card.validation.status == "stale" and not card.calibration_set:
        lead += "The judge's validation record is stale. "
    if not card.items.graded:
        return f"{lead}No item has a verdict."
    if card.observed_rate:
        return (
            f"{lead}The judge alone gives a {rate} of {card.observed_rate.value:.1%}, which cannot "
            f"be corrected for its errors: {unmeasured.reason_for(f'corrected {rate}')}."
        )
    return (
        f"{lead}The judge alone gives a mean score of {observed}, which cannot be corrected for "
        f"its errors: {unmeasured.reason_for('corrected mean score')}.{_trust(card)}"
    )


def _highest_bar(plain: Estimate, gate: Gate | None, unit: Unit, evidence: Evidence) -> str:
    """Without this, the plain interval's low end would be read as a bar that is cleared."""
    if not gate or all(
        number(own, unit) == number(deciding, unit)
        for own, deciding in [(plain.low, gate.low), (plain.high, gate.high)]
    ):
        return ""
    steps = 1000 if unit == "rate" else 100
    bar = number(math.floor(gate.low * steps) / steps, unit)
    if not evidence.may_ship:
        return f" A decision uses a wider interval, which would clear no bar above {bar}."
    return f" A decision uses a wider interval, and the highest bar that it would clear is {bar}."


def leading(results: Sequence[BarResult]) -> BarResult:
    """The bar that is furthest from a ship."""
    return min(results, key=lambda each: DECISION_ORDER.index(each.decision))


def short_name(name: str) -> str:
    return clip(name, LONGEST_NAME)


def named_slices(slices: Sequence[SliceCard]) -> str:
    names = [short_name(slice_name(each.column, each.value)) for each in slices[:MOST_NAMED]]
    more = f" and {len(slices) - MOST_NAMED} more" if slices[MOST_NAMED:] else ""
    return ", ".join(names) + more


def subject(card: Card, bar: BarResult) -> str:
    """What a bar is on, such as "pass rate of grounded"."""
    figure = "mean score" if bar.is_mean else rate_name(card)
    is_overall = bar.name is None or (bar.name.casefold() == "score" and card.observed_mean_score)
    return figure if is_overall else f"{figure} of {bar.name}"


def bar_text(bar: BarResult) -> str:
    return f"{bar.value:.6g}" if bar.is_mean else f"{bar.value * 100:.6g}%"


def lag_warnings(card: Card, lagging: Sequence[tuple[Slice, str, float]]) -> Iterator[str]:
    figure = rate_name(card) if card.observed_rate else "mean score"
    for each, who, gap in lagging[:MOST_NAMED]:
        size = f"{gap * 100:.0f} points" if card.observed_rate else f"{gap:.0%} of the scale"
        source = "by the labels" if who == "people" else "by the judge alone, uncorrected"
        is_gated = any(other.column == each.column and other.decision for other in card.slices)
        advice = "" if is_gated else f" To gate each slice, give a bar and --by {each.column}."
        yield (
            f"The slice {slice_name(each.column, each.value)} lags beyond chance: its {figure} is "
            f"{size} below that of the other rows, {source}.{advice}"
        )


def _decision(card: Card, evidence: Evidence) -> Iterator[str]:
    """The result that settles the matter, or leaves it open, and then how the others stand."""
    word = str(card.decision).capitalize()
    bar = leading(card.bars)
    gated = [each for each in card.slices if each.decision]
    alike = [each for each in gated if each.decision == card.decision]
    is_led_by_slice = bool(alike) and bar.decision != card.decision
    if card.decision == "undecided" and evidence.is_sorted and not evidence.sample:
        yield f"Undecided: {sorted_file(evidence)}"
    elif is_led_by_slice and not alike[0].items:
        yield f"{word}: no item of {named_slices(alike[:1])} has been graded."
    elif is_led_by_slice:
        where = named_slices(alike[:1])
        yield f"{word}: for {where}, {_against_bar(card, leading(alike[0].bars))}."
    elif card.decision == "undecided" and bar._unmeasured:
        yield (
            f"Undecided: error rates from other items give no "
            f"{clip(subject(card, bar), 2 * LONGEST_NAME)} to hold against the bar of "
            f"{bar_text(bar)}: {bar._unmeasured}."
        )
    elif card.decision == "undecided" and not evidence.may_ship:
        what = clip(subject(card, bar), 2 * LONGEST_NAME)
        value = bar.estimate and number(bar.estimate.value, bar.unit)
        advice = f"The provisional {what} is {value}" if value else f"The record gives no {what}"
        yield (
            f"Undecided: these items have no labels of their own. {advice}, against a bar of "
            f"{bar_text(bar)}."
        )
    else:
        yield f"{word}: {_against_bar(card, bar)}."
    if len(card.bars) > 1:
        cleared = sum(each.decision == "ship" for each in card.bars)
        yield f"All rows together clear {cleared} of the {len(card.bars)} bars."
    if gated and card.decision == "ship":
        columns = " and ".join(dict.fromkeys(each.column for each in gated))
        yield f"Every slice by {clip(columns, 2 * LONGEST_NAME)} clears too."
    elif alike[is_led_by_slice:]:
        state = "Below the bar" if card.decision == "hold" else "Not yet decided"
        yield f"{state}: {named_slices(alike)}."


def sorted_file(evidence: Evidence) -> str:
    """Why the file's labels were set aside."""
    assert evidence.block
    return (
        f"the labels are on one block of {evidence.block.rows:,} rows, which differ from the rest "
        f"in {short_name(str(evidence.block.sorted_by))}. So the file is sorted, and they are no "
        "random sample."
    )


def _against_bar(card: Card, bar: BarResult) -> str:
    what = clip(subject(card, bar), 2 * LONGEST_NAME)
    if not bar.gate:
        return f"the {what} has no sample of its own, and an uncorrected figure never ships"
    value = number(bar.estimate.value, bar.unit) if bar.estimate else "not known"
    place = {"ship": "at or above", "hold": "below", "undecided": "on both sides of"}
    return (
        f"the corrected {what} is {value}, and its {bar.gate.confidence * 100:.4g}% interval, "
        f"{_beside(bar.gate.low, bar)} to {_beside(bar.gate.high, bar)}, lies "
        f"{place[str(bar.decision)]} the bar of {bar_text(bar)}"
    )


def carried_from(sample: CountedSample, evidence: Evidence) -> str:
    """A run whose folder was used again has the name of the one that it replaced."""
    is_namesake = sample.run == evidence.target.verdicts.name
    return "an earlier version of these answers" if is_namesake else short_name(sample.run)


def _carried(card: Card, evidence: Evidence, sample: CountedSample) -> Iterator[str]:
    checks = {question.id for question in evidence.target.verdicts.questions if question.check}
    if all(bar.name in checks for bar in card.bars):
        return  # a check is counted on every row
    labels = f"It rests on the {count(sample.labels, 'label')} of {carried_from(sample, evidence)}"
    lead = leading(card.bars)
    is_on_score = lead.is_mean and lead.name in (None, "score")
    changed = ((is_on_score and evidence.sample_of(MEAN)) or sample).changed
    if sample.newly_failing or (is_on_score and sample.changed_in_score):
        yield f"{labels}, with the checks' new results."
        if sample.newly_failing:
            yield f"Of the rows, {sample.newly_failing:.1%} have begun to fail a check."
        if changed:
            yield f"It is widened by {changed:.1%} for changes that the sample does not reflect."
    elif changed:
        yield f"{labels}, widened for the {changed:.1%} of rows that have changed."
    else:
        yield f"{labels}, and nothing that bears on it has changed."


def _basis(card: Card, evidence: Evidence) -> Iterator[str]:
    """What the decision rests on, unless that is a whole sample that the tool drew."""
    sample = evidence.sample
    has_figure = not all(bar._unmeasured for bar in card.bars)
    if sample and sample.changed is not None:
        yield from _carried(card, evidence, sample)
    elif is_unasked(evidence.target.verdicts.frame).all():
        yield "Checks decide every item, so no label is needed."
    elif sample and sample.origin != "drawn":
        how = "came with the items" if sample.origin == "file" else "were imported"
        is_by_verdict = evidence.sampled == "by-verdict"
        taken = "weighted by verdict" if is_by_verdict else "taken as a random sample"
        yield f"The labels {how}, and are {taken}."
    elif evidence.is_transferred and has_figure and (evidence.may_ship or card.decision == "hold"):
        whose = "the validation record" if evidence.basis == "record" else "other items"
        yield f"It rests on the judge's error rates in {whose}, and allows for them shifting."
        if ungraded := card.items.failed - card.pending:
            yield f"It counts {count(ungraded, 'item')} without a verdict both ways."
    if sample and sample.unknown:
        yield f"It counts {count(sample.unknown, 'drawn item')} without a label both ways."
    if dropped := evidence.target.verdicts.dropped:
        yield (
            f"The new file lacks {dropped / (1 + dropped):.1%} of the items, which count both "
            "ways. Answer those, or take them out of the --against file."
        )
    if card.needed and card.needed.labels and not (card.needed.both or (sample and sample.picking)):
        labels = "more label" if sample and sample.is_own else "label"
        yield f"About {count(card.needed.labels, labels)} would probably settle it."


def rate_name(card: Card) -> str:
    return "win rate" if card.kind == "pair" else "pass rate"


def _beside(end: float, bar: BarResult) -> str:
    """An interval's end, with enough decimals to tell it from the bar."""
    places = next((n for n in (3, 4, 5) if round(end, n) != round(bar.value, n)), 3)
    return f"{end:.{places}f}" if bar.is_mean else f"{end:.{places - 2}%}"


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
    whose = f"For {card._measured_judge}," if card._measured_judge else "The judge's"
    return f" {whose} agreement with people is {band} ({name} {kappa_text(card, kappa.value)})."


def kappa_text(card: Card, value: float) -> str:
    """Two decimals, or three where two would make a miss look like the target."""
    return f"{value:.3f}" if round(value, 2) == card.kappa_target else f"{value:.2f}"
