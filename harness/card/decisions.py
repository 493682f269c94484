"""The card's results for each bar and each slice."""

from collections.abc import Sequence
from dataclasses import replace

from harness.calibration import Correction, Evidence, Unmeasured
from harness.calibration.bars import Bar
from harness.calibration.clearing import Hurdle, all_cleared, labels_for_all
from harness.calibration.gate import NO_FIGURE, Gate, Needed, decision_on, gate_of, needed_for
from harness.calibration.means import corrected_mean, observed_mean
from harness.calibration.measurements import agreement_of
from harness.calibration.quantities import MEAN, RATE, Quantity
from harness.calibration.slices import Slice
from harness.card.model import BarResult, SliceCard
from harness.stats import Estimate
from harness.verdicts.counted_sample import CountedSample


def bar_result(bar: Bar, evidence: Evidence) -> BarResult:
    """The bar on the whole set."""
    unmeasured = Unmeasured()
    attempt = unmeasured.attempt
    question = bar.quantity.question
    asked = evidence.about(question) if question else evidence
    asked = replace(asked, sample=evidence.sample_of(bar.quantity))
    correction = None
    if asked.sample or bar.quantity.is_mean:
        estimate = attempt("", lambda: corrected_mean(bar.quantity, asked.target, asked.sample))
    else:
        correction = attempt("", lambda: Correction.of(asked))
        estimate = correction.estimate if correction else None
    gate = gate_of(asked, correction)
    why = None
    if not gate and bar.quantity != RATE and _decides_by_error_rates(evidence):
        gate = NO_FIGURE
        why = asked.unusable or unmeasured.reason_for("")
    decision = decision_on(bar.share, gate, asked) if gate else None
    needed = needed_for(bar.share, asked, correction) if decision == "undecided" else None
    return BarResult(
        bar.name,
        bar.value,
        bar.quantity.is_mean,
        estimate,
        _in_units(gate, bar),
        decision,
        needed,
        why,
    )


def _decides_by_error_rates(evidence: Evidence) -> bool:
    has_drifted = evidence.target.verdicts.validation.status == "drifted"
    return evidence.is_transferred and not (evidence.unusable or has_drifted)


def unasked_gate(evidence: Evidence, correction: Correction | None) -> Gate | None:
    """The interval that would decide on the card's main figure, were a bar given."""
    if RATE.exists_in(evidence.target):
        return gate_of(evidence, correction)
    if not (sample := evidence.sample_of(MEAN)):
        return None
    ends = MEAN.ends(evidence.target)
    return _in_units(Gate.of(sample), Bar(None, ends[0], MEAN, ends))


def slice_cards(
    evidence: Evidence, slices: Sequence[Slice], bars: Sequence[Bar]
) -> tuple[list[SliceCard], list[Hurdle]]:
    """Each slice's figures, and its hurdle for each bar."""
    if not slices:
        return [], []
    figures = [quantity for quantity in (RATE, MEAN) if quantity.exists_in(evidence.target)]
    quantities = dict.fromkeys([*figures, *(bar.quantity for bar in bars)])
    samples = {quantity: evidence.slice_samples(quantity, slices) for quantity in quantities}
    cards = []
    hurdles = []
    for place, each in enumerate(slices):
        own = {quantity: samples[quantity][place] for quantity in quantities}
        its = [Hurdle.of(bar, each, own[bar.quantity]) for bar in bars]
        cards.append(_slice_card(evidence, each, own, its))
        hurdles += its
    return cards, hurdles


def with_lagging(
    evidence: Evidence, cards: list[SliceCard], lagging: Sequence[Slice]
) -> list[SliceCard]:
    """Mark the slices that lag, and add those that nobody asked for."""
    lags = {(each.column, each.value) for each in lagging}
    asked = {each.column for each in cards}
    unasked, _ = slice_cards(evidence, [each for each in lagging if each.column not in asked], [])
    return [replace(each, lags=(each.column, each.value) in lags) for each in cards + unasked]


def needed_by_all(results: Sequence[BarResult], hurdles: Sequence[Hurdle]) -> Needed | None:
    """For a release that is undecided. None where only a slice's own sample could tell."""
    whole = [result.needed for result in results if result.decision != "ship"]
    open_slices = [hurdle for hurdle in hurdles if hurdle.decision != "ship"]
    if len(whole) == 1 and not open_slices:
        return whole[0]
    needs: list[tuple[Slice | None, int | None]] = [
        (None, needed.labels if needed and not needed.both else None) for needed in whole
    ]
    needs += [(hurdle.slice, hurdle.labels_needed()) for hurdle in open_slices]
    labels = labels_for_all(needs)
    return Needed(labels, None) if labels else None


def _slice_card(
    evidence: Evidence,
    part: Slice,
    samples: dict[Quantity, CountedSample | None],
    hurdles: list[Hurdle],
) -> SliceCard:
    attempt = Unmeasured().attempt
    rows = evidence.target.only(part.rows[evidence.target.rows])

    def observed(quantity: Quantity) -> Estimate | None:
        return attempt("", lambda: observed_mean(quantity, rows)) if quantity in samples else None

    def corrected(quantity: Quantity) -> Estimate | None:
        return attempt("", lambda: corrected_mean(quantity, rows, samples.get(quantity)))

    def result(hurdle: Hurdle) -> BarResult:
        bar = hurdle.bar
        gate = _in_units(Gate.of(hurdle.sample), bar) if hurdle.sample else None
        estimate = corrected(bar.quantity)
        return BarResult(
            bar.name, bar.value, bar.quantity.is_mean, estimate, gate, hurdle.decision, None
        )

    agreement = None
    labels = 0
    if evidence.origin == "own":
        labelled = evidence.labels.only(part.rows[evidence.labels.rows])
        agreement = attempt("", lambda: agreement_of(labelled))
        labels = labelled.distinct(labelled.labelled)
    return SliceCard(
        column=part.column,
        value=part.value,
        items=int(part.rows.sum()),
        labels=labels,
        observed_rate=observed(RATE),
        corrected_rate=corrected(RATE),
        observed_mean_score=observed(MEAN),
        mean_score=corrected(MEAN),
        agreement=agreement,
        decision=all_cleared(hurdle.decision for hurdle in hurdles),
        bars=list(map(result, hurdles)),
    )


def _in_units(gate: Gate | None, bar: Bar) -> Gate | None:
    return gate and replace(gate, low=bar.value_of(gate.low), high=bar.value_of(gate.high))
