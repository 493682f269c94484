"""Make a card from a table of verdicts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from harness.calibration import (
    Correction,
    Evidence,
    Measurements,
    Sample,
    Unmeasured,
    choose_evidence,
    length_controlled_win_rate,
    measure,
    position_bias,
    self_preference,
    verbosity_bias,
)
from harness.calibration.bars import read_bars
from harness.calibration.clearing import all_cleared
from harness.calibration.correction import Sensitivity, bootstrapped, sensitivity
from harness.calibration.lagging import lagging_slices
from harness.calibration.length import rates_by_length
from harness.calibration.position import position_outcomes, rates_by_position
from harness.calibration.probability_bands import probability_bands
from harness.calibration.rater_agreement import rater_agreement
from harness.calibration.sample import is_dev
from harness.calibration.seen_labels import seen_warnings
from harness.calibration.slices import By, slices_by, stated_columns
from harness.calibration.splits import split_gaps
from harness.card.actions import recommended_actions
from harness.card.cascade_warnings import cascade_warnings, measured_judge
from harness.card.cautions import block_warnings, cautions, picking_warnings
from harness.card.decisions import (
    bar_result,
    needed_by_all,
    slice_cards,
    unasked_gate,
    with_lagging,
)
from harness.card.disagreements import disagreements
from harness.card.failures import failures
from harness.card.limitations import limitations
from harness.card.model import CalibrationSet, Card, Items, PairOutcomes, QuestionCard
from harness.card.summary import lag_warnings, leading, summary
from harness.card.uncertainty import variance_of
from harness.card.winner_warnings import pair_warnings
from harness.inputs.rubric import Question
from harness.inputs.stated_bars import StatedBars, bar_words
from harness.verdicts.by_item import is_unasked
from harness.verdicts.findings import Experiment, Finding
from harness.verdicts.item_questions import NOTHING_APPLIES
from harness.verdicts.rules import A_WINS, B_WINS, TIE
from harness.verdicts.table import Sampled, Verdicts

BIAS_PROBES = {
    "position": "position_bias",
    "verbosity": "verbosity_bias",
    "self_preference": "self_preference",
    "confidence": "confidence_bias",
}
"""The card's field that each of these probes takes over."""
ORDER_EXPERIMENTS = ("question_order", "record_order")


def make_card(
    verdicts: Verdicts,
    *,
    calibration: Verdicts | None = None,
    sampled: Sampled | None = None,
    bar: StatedBars = None,
    by: By = None,
    bootstrap: bool = False,
    trust_record: bool = False,
) -> Card:
    """Measure the judge against its labels and, given a `bar`, decide on the release.

    `harness.report` explains the arguments. Raises AmbiguousSampling when the labels are plainly
    no random sample.
    """
    bars = read_bars(bar, verdicts)
    slices = slices_by(verdicts, by, is_gated=bool(bars))
    choose = partial(choose_evidence, verdicts, calibration, sampled, trust_record=trust_record)
    evidence_by_bar = [choose(bar=each) for each in bars]
    results = list(map(bar_result, bars, evidence_by_bar))
    # The card describes the evidence of the bar that it leads with.
    evidence = evidence_by_bar[results.index(leading(results))] if bars else choose()
    labelled = evidence.labels.verdicts
    studied = verdicts if evidence.is_of_other_judge else labelled
    unmeasured = Unmeasured()
    figures = measure(evidence, unmeasured)
    correction = Correction.of(evidence) if figures.corrected_rate else None

    plain = next((result for result in results if result.name is None), None)
    sliced, hurdles = slice_cards(evidence, slices, bars)
    decision = all_cleared(result.decision for result in results)
    if decision is None:  # nothing can decide, so no slice is waiting to
        sliced = [replace(each, decision=None) for each in sliced]
    else:
        decision = all_cleared([decision, *(hurdle.decision for hurdle in hurdles)])
    lagging = lagging_slices(verdicts)

    pairs = verdicts.kind == "pair"
    judged = verdicts.frame["judge"].to_numpy(dtype=float)
    graded = int(np.count_nonzero(~np.isnan(judged)))
    total = len(judged) + verdicts.pending
    probes = {BIAS_PROBES[e.name]: e for e in verdicts.experiments if e.name in BIAS_PROBES}
    probed = {field: experiment.finding for field, experiment in probes.items()}
    position = probed.get("position_bias") or position_bias(verdicts if pairs else studied)
    if position is None and (worst := _worst_order_experiment(verdicts)):
        probes["position_bias"] = worst
        position = replace(worst.finding, conclusion=f"{worst.title}: {worst.finding.conclusion}")
    # The record's mistakes were made on another release's answers.
    disagreement_count, listed = disagreements(labelled if evidence.origin == "given" else verdicts)
    raters, judge_beside_raters = rater_agreement(evidence.labels)
    card = Card(
        **vars(figures),
        name=verdicts.name,
        kind=verdicts.kind,
        summary="",
        decision=decision,
        bar=plain.value if plain else None,
        gate=plain.gate if plain else None,
        bars=results,
        slices=with_lagging(evidence, sliced, [each for each, _, _ in lagging]),
        rests_on=evidence.basis if correction or evidence.sample else "none",
        judge_model=verdicts.judge_model or labelled.judge_model,
        prompt_version=verdicts.prompt_version or labelled.prompt_version,
        fingerprint=verdicts.fingerprint,
        cost=verdicts.cost,
        cascade=verdicts.cascade,
        items=Items(total, graded, total - graded),
        pending=verdicts.pending,
        population=verdicts.population,
        calibration_set=_calibration_set(evidence),
        validation=verdicts.validation,
        raters=raters,
        judge_beside_raters=judge_beside_raters,
        bootstrap_rate=unmeasured.attempt("bootstrap rate", lambda: bootstrapped(evidence))
        if bootstrap
        else None,
        variance=variance_of(correction) if correction else None,
        sensitivity=_sensitivity(figures),
        needed=needed_by_all(results, hurdles) if decision == "undecided" else None,
        split_gaps=split_gaps(evidence, figures, plain.value if plain else None),
        win_rate=(figures.corrected_rate or figures.observed_rate) if pairs else None,
        length_controlled_win_rate=unmeasured.attempt(
            "length-controlled win rate", lambda: length_controlled_win_rate(verdicts)
        )
        if pairs
        else None,
        pair_outcomes=PairOutcomes(*(int((judged == side).sum()) for side in (A_WINS, TIE, B_WINS)))
        if pairs
        else None,
        position_bias=position,
        verbosity_bias=probed.get("verbosity_bias")
        or verbosity_bias(_under_rules(studied, verdicts)),
        self_preference=probed.get("self_preference") or _self_preference(evidence),
        confidence_bias=probed.get("confidence_bias"),
        position_outcomes=position_outcomes(verdicts) if pairs else None,
        by_length=rates_by_length(evidence.labels),
        by_position=rates_by_position(evidence.labels),
        by_probability=probability_bands(evidence.labels),
        experiments=list(verdicts.experiments),
        questions={
            question.id: _question_card(evidence, question) for question in verdicts.questions
        },
        disagreement_count=disagreement_count,
        disagreements=listed,
        recommended_actions=[],
        limitations=[],
        _probes_behind=probes,
        _measured_judge=measured_judge(evidence),
        _failures=failures(verdicts),
        _to_retry=total - graded - list(verdicts.frame.get("status", ())).count(NOTHING_APPLIES),
        _may_ship=evidence.may_ship,
        _notes=verdicts.notes,
        _options=tuple(bar_words(bar, stated_columns(by))),
    )
    unasked = None if bars else unasked_gate(evidence, correction)
    card = replace(card, summary=summary(card, evidence, unmeasured, unasked))
    warnings = [
        *seen_warnings(labelled),
        *cascade_warnings(card),
        *lag_warnings(card, lagging),
        *pair_warnings(card, verdicts),
    ]
    return replace(
        card,
        recommended_actions=recommended_actions(card, evidence),
        limitations=[
            *warnings,
            *block_warnings(card, evidence),
            *picking_warnings(evidence),
            *limitations(card, evidence, unmeasured),
        ],
        _warnings=tuple(warnings),
        _cautions=tuple(cautions(card, evidence)),
    )


def _calibration_set(evidence: Evidence) -> CalibrationSet | None:
    source = evidence.labels.verdicts
    whole = Sample.whole(source)
    unasked = is_unasked(source.frame)
    labelled = whole.has_label & ~unasked
    sample = evidence.sample
    if unasked.all() or (not labelled.any() and not (sample and sample.labels)):
        return None
    dev = is_dev(source)
    splits = {"dev": whole.distinct(labelled & dev), "test": whole.distinct(labelled & ~dev)}
    used = evidence.labels.distinct(evidence.labels.labelled)
    if sample and not sample.is_own:
        used = sample.labels
    return CalibrationSet(
        name=source.name,
        size=whole.distinct(labelled),
        splits={name: size for name, size in splits.items() if size},
        used=used,
        unknown=sample.unknown if sample else 0,
        origin=evidence.origin,
        sampled=evidence.sampled,
        transferred=evidence.is_transferred,
    )


def _sensitivity(figures: Measurements) -> Sensitivity | None:
    if figures.corrected_rate and figures.observed_rate and figures.tpr and figures.tnr:
        return sensitivity(figures.observed_rate.value, figures.tpr.value, figures.tnr.value)
    return None


def _under_rules(labelled: Verdicts, verdicts: Verdicts) -> Verdicts:
    """A calibration set need not know the rubric's rules, but its remedies must."""
    return replace(labelled, rules=verdicts.rules or labelled.rules)


def _self_preference(evidence: Evidence) -> Finding | None:
    """The risk lies in the graded answers, but a calibration set may be able to measure it."""
    risk = self_preference(evidence.target.verdicts)
    if risk and risk.score is None and evidence.origin != "own" and not evidence.is_of_other_judge:
        measured = self_preference(evidence.labels.verdicts)
        return measured if measured and measured.score else risk
    return risk


def _worst_order_experiment(verdicts: Verdicts) -> Experiment | None:
    """The most worrying result of reordering what a single answer's judge reads."""
    tried = [each for each in verdicts.experiments if each.name in ORDER_EXPERIMENTS]
    most_worrying_first = [True, None, False]
    return min(tried, key=lambda each: most_worrying_first.index(each.finding.biased), default=None)


def _question_card(evidence: Evidence, question: Question) -> QuestionCard:
    unmeasured = Unmeasured()
    figures = measure(evidence, unmeasured, question)
    return QuestionCard(
        **vars(figures),
        text=question.text,
        required=question.required,
        limitations=[*_how_counted(question), *([] if question.check else unmeasured.sentences())],
        is_check=question.check is not None,
    )


def _how_counted(question: Question) -> Iterator[str]:
    if question.check:
        yield "Code decides this question, so its rate needs no label."
    if question.can_be_inapplicable:
        yield "Its figures are of the items to which it applies."
    if question.is_fault:
        yield "This is a fault, so an answer passes it with a no."
