"""Same judge, different answers: which version passes more often, or scores higher?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from harness.calibration import Evidence, Unmeasured, choose_evidence, measure
from harness.card import Card, make_card
from harness.card.winner_warnings import Contestant, bias_warnings, unprobed_warning
from harness.comparison import differences
from harness.comparison.contradicting import checked_by_labels
from harness.comparison.contrasts import Contrast, QuestionChange, ScoreChange, Version
from harness.comparison.deciding import Study, verdict_of, verdicts_of
from harness.comparison.first_judges import WIDENED_NOTE, FirstJudges
from harness.comparison.matching import Matched, Rows, Side
from harness.comparison.measuring import Change
from harness.comparison.missing import lead_hidden_by_missing
from harness.comparison.mix import explained_by_mix
from harness.comparison.readings import Reading, picking_warnings, without_picking
from harness.comparison.slicing import (
    ChangeOn,
    PairSlices,
    Slicer,
    hidden_by_first_judge,
    pooled_models,
)
from harness.comparison.versions import version_of
from harness.errors import InputError
from harness.inputs.rubric import Question
from harness.stats import Estimate, NoEstimate
from harness.stats.estimate import ALPHA
from harness.stats.paired import transferred_difference
from harness.verdicts.table import Sampled

AMPLE_LABELS = 30
"""With fewer on a side, labels that leave a fall open do not overrule the judge on it."""
LEAST_SKILL = 0.1
"""A judge whose TPR + TNR - 1 is below this tells nothing about two versions."""


@dataclass(frozen=True)
class System:
    side: Side
    evidence: Evidence
    card: Card

    @classmethod
    def of(cls, side: Side, sampled: Sampled | None) -> "System":
        source = side.verdicts
        weights = pd.Series(side.numbers("label_weight"))
        if side.rows["human"].notna().all() and weights.max() > weights.min():
            raise InputError(
                f"{source.name} holds only labelled items, which were drawn by verdict and would "
                "favour the other version. To compare systems, grade all the items or a --sample."
            )
        return cls(side, choose_evidence(source, None, sampled), make_card(source, sampled=sampled))

    def evidence_for(self, question: Question | None) -> Evidence:
        return self.evidence.about(question) if question else self.evidence

    def reading(self, question: Question | None, side: Side) -> Reading:
        """The verdicts on the rows of `side`. One that this system lacks has none."""
        return self._on(side, Reading.of_verdicts(self.evidence_for(question)))

    def scores(self, question: Question | None, side: Side) -> Reading | None:
        """The scores behind those verdicts, where they are two things."""
        evidence = self.evidence_for(question)
        scores = Reading.of_scores(evidence) if evidence.target.has_outcomes else None
        return self._on(side, scores) if scores else None

    def _on(self, side: Side, reading: Reading) -> Reading:
        rows = self.side.rows.index.get_indexer(side.rows.index)
        found = reading.on(rows)
        if (rows >= 0).all():
            return found
        # A row that it lacks has no label either, so only the verdicts are left to compare.
        blank = np.full(len(rows), np.nan)
        judge = np.where(rows >= 0, found.judge, np.nan)
        return replace(found, judge=judge, human=blank, any_label=blank, weights=blank, copies=None)

    def version(self) -> Version:
        return replace(
            version_of(self.card),
            corrected_rate=self.card.corrected_rate,
            observed_mean_score=self.card.observed_mean_score,
            mean_score=self.card.mean_score,
        )

    def error_rates(self, question: Question | None) -> tuple[Estimate, Estimate] | None:
        evidence = self.evidence_for(question)
        if not evidence.labels.compared.any() or evidence.sampled == "undrawn":
            return None
        figures = measure(without_picking(evidence), Unmeasured())
        return (figures.tpr, figures.tnr) if figures.tpr and figures.tnr else None


def study_systems(pair: Matched, old: System, new: System, slicer: Slicer) -> Study:
    before = old.reading(None, pair.old)
    after = new.reading(None, pair.new)
    dev = _dev_rows(pair, before, after)
    rows = _deciding_rows(pair, dev)
    change = _change(pair, old, new, None, rows)
    distrust = _distrust(change, old, new)
    firsts = FirstJudges.of(pair, before, after)

    def change_on(some: Rows) -> Change:
        within = firsts.allowed_for(Change.of(pair, before, after, some & rows), some & rows)
        return replace(within, lost_lead=within.lost_lead or change.contradiction)

    def at_worst(whole: Matched) -> ChangeOn:
        baseline = old.reading(None, whole.old)
        lost = new.reading(None, whole.new)
        lost = replace(lost, judge=np.nan_to_num(lost.judge))
        deciding = _deciding_rows(whole, dev)
        return lambda some: Change.of(whole, baseline, lost, some & deciding)

    slices = slicer.on(pair)
    by_slice = slices.changes(change_on, trusted=not distrust)
    contrast = Contrast(
        name=pair.new.name,
        paired=pair.paired,
        fixed=change.fixed,
        broken=change.broken,
        items=differences.counts(pair, change.observed.difference.n),
        split="test" if dev else None,
        dev_difference=Change.of(pair, before, after, dev).observed.difference if dev else None,
        observed_difference=change.observed.difference,
        correction=change.correction,
        mean_score=_score_change(slices, old, new, None, rows, slicer.comparisons),
        slices=by_slice,
        uncompared_slices=slices.uncompared(by_slice),
        questions=_by_question(slices, old, new, rows),
        warnings=[
            *pooled_models([pair.old, pair.new]),
            *picking_warnings([pair.old.verdicts, pair.new.verdicts], [before, after]),
            *_warnings(pair, old, new, change),
        ],
        notes=[
            *_assumption(change, old, new),
            *differences.left_out(pair),
            *[WIDENED_NOTE] * bool(by_slice and firsts.decided),
        ],
    )
    if pair.paired:
        gain = after.judge - before.judge
        kinds = {"broken": gain < 0, "fixed": gain > 0}
        contrast = replace(
            contrast,
            changed_count=int((abs(gain) > 0).sum()),
            changed_items=differences.changed_items(pair, kinds),
        )
    sample = "labelled items of each version" if change.labels else "items"
    floor = change.observed.variance
    withheld = distrust or _doubt(slices, before, after, change)
    if change.best.difference.value > 0:
        withheld = (
            withheld
            or slices.hidden_fall(at_worst)
            or _lead_left_out(pair, old, new, dev)
            or hidden_by_first_judge(by_slice)
        )
    return Study(contrast, change.best, withheld, sample, change.labels, floor, change.is_score)


def _doubt(slices: PairSlices, before: Reading, after: Reading, change: Change) -> str | None:
    """Why the change may come from failed calls or from other items, and not from the versions."""
    change_on = partial(Change.of, slices.pair, before, after)
    return (
        change.contradiction
        or change.hollow_lead
        or explained_by_mix(slices.cuts, change, change_on)
    )


def _lead_left_out(pair: Matched, old: System, new: System, dev: Rows | None) -> str | None:
    if not pair.only_old:
        return None
    whole = pair.widened
    before = old.reading(None, whole.old).judge
    after = new.reading(None, whole.new).judge
    return lead_hidden_by_missing(pair, before, after, _deciding_rows(whole, dev).old.astype(float))


def _deciding_rows(pair: Matched, dev: Rows | None) -> Rows:
    if not dev:
        return pair.every_row
    held_out = ~pair.in_split("dev")
    return Rows(held_out, held_out)


def _dev_rows(pair: Matched, before: Reading, after: Reading) -> Rows | None:
    """Where only labelled items have a split, it was made to tune the judge and not the system."""
    if not pair.paired:
        return None
    dev = pair.in_split("dev")
    graded = ~np.isnan(before.judge + after.judge)
    has_both = (dev | pair.in_split("test")).all() and 0 < (dev & graded).sum() < graded.sum()
    return Rows(dev, dev) if has_both else None


def _own_change(pair: Matched, before: Reading, after: Reading, rows: Rows) -> Change:
    change = Change.of(pair, before, after, rows)
    are_few = (change.labels or 0) < AMPLE_LABELS
    return change.uncorrected() if are_few and change.leaves_a_fall_open() else change


def _change(
    pair: Matched, old: System, new: System, question: Question | None, rows: Rows
) -> Change:
    readings = old.reading(question, pair.old), new.reading(question, pair.new)
    change = _own_change(pair, *readings, rows)
    if change.correction:
        return change
    change = checked_by_labels(change, pair, readings, rows, old.error_rates(question))
    known = filter(None, (system.error_rates(question) for system in (old, new)))
    if rates := max(known, key=lambda rates: rates[0].n + rates[1].n, default=None):
        with suppress(NoEstimate):
            best = transferred_difference(change.observed, *rates)
            return replace(change, best=best, correction="shared error rates")
        tpr, tnr = rates
        if tpr.n + tnr.n >= AMPLE_LABELS and tpr.value + tnr.value - 1 < LEAST_SKILL:
            return replace(change, useless_judge=True)
    return change


def _score_change(
    slices: PairSlices, old: System, new: System, question: Question | None, rows: Rows, tests: int
) -> ScoreChange | None:
    pair = slices.pair
    before = old.scores(question, pair.old)
    after = new.scores(question, pair.new)
    if not before or not after or before.scale != after.scale:
        return None
    try:
        change = checked_by_labels(
            _own_change(pair, before, after, rows), pair, (before, after), rows
        )
    except NoEstimate:
        return None
    ((verdict, p_value),) = verdicts_of([change.best], tests)
    withheld = _distrust(change, old, new) or _doubt(slices, before, after, change)
    return ScoreChange(
        difference=change.best.difference,
        observed_difference=change.observed.difference,
        correction=change.correction,
        p_value=p_value,
        verdict="undecided" if withheld else verdict,
    )


def _by_question(
    slices: PairSlices, old: System, new: System, rows: Rows
) -> dict[str, QuestionChange]:
    pair = slices.pair
    comparisons = slices.comparisons

    def is_withheld(question: Question, change: Change) -> bool:
        before = old.reading(question, pair.old)
        after = new.reading(question, pair.new)
        return bool(_distrust(change, old, new) or _doubt(slices, before, after, change))

    shared = {question.id for question in pair.new.verdicts.questions}
    found = {}
    for question in pair.old.verdicts.questions:
        if question.id in shared:
            with suppress(NoEstimate):
                found[question.id] = question, _change(pair, old, new, question, rows)
    tests = verdicts_of([change.best for _, change in found.values()], comparisons)
    return {
        question.id: QuestionChange(
            observed_difference=change.observed.difference,
            difference=change.best.difference,
            correction=change.correction,
            fixed=change.fixed,
            broken=change.broken,
            is_score=change.is_score,
            mean_score=_score_change(slices, old, new, question, rows, comparisons * len(found)),
            p_value=p_value,
            verdict="undecided" if is_withheld(question, change) else verdict,
        )
        for (question, change), (verdict, p_value) in zip(found.values(), tests, strict=True)
    }


def _distrust(change: Change, old: System, new: System) -> str | None:
    for validation in (old.card.validation, new.card.validation):
        if validation.status == "drifted" and change.correction != "own labels":
            cause = validation.what_happened.capitalize()
            return f"{cause}, so its verdicts decide nothing until it is validated again."
    if change.useless_judge:
        return "On the labelled items the judge is no better than a coin, so it decides nothing."
    return None


def _assumption(change: Change, old: System, new: System) -> Iterator[str]:
    if change.correction == "own labels":
        yield (
            "Each version is corrected by its own labels, so the result holds even if the judge "
            "errs differently on the two."
        )
        return
    if change.correction:
        lead = "The correction assumes that the judge has the same TPR and TNR on both versions."
    elif old.card.calibration_set or new.card.calibration_set:
        lead = "The labels cannot correct this difference, so it is the judge's opinion alone."
    else:
        lead = "There are no labels, so this difference is the judge's opinion alone."
    yield f"{lead} To check that, label at least {AMPLE_LABELS} random items of each version."


def _warnings(pair: Matched, old: System, new: System, change: Change) -> Iterator[str]:
    seen = change.observed
    best = change.best
    confirmed = verdict_of(seen, seen.p_value) == verdict_of(best, best.p_value)
    if seen.p_value < ALPHA and not confirmed:
        yield (
            f"Warning: the judge alone finds {pair.new.name} {verdict_of(seen, seen.p_value)}, "
            "but the labels do not confirm that."
        )
    # Both versions had the same judge, so a probe of either serves.
    if not old.card.experiments:
        yield from unprobed_warning(new.card, new.side.verdicts)
    if lead := seen.difference.value:
        sides = [Contestant(side.name, side.rows) for side in (pair.old, pair.new)]
        loser, winner = sides if lead > 0 else sides[::-1]
        found = (text for each in (old, new) for text in bias_warnings(each.card, winner, loser))
        yield from dict.fromkeys(found)
