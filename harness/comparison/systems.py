"""Same judge and questions, different answers: which version passes more often?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from harness.calibration import Evidence, Unmeasured, choose_evidence, measure
from harness.card import Card, make_card
from harness.card.winner_warnings import Contestant, bias_warnings, unprobed_warning
from harness.comparison import differences
from harness.comparison.contrasts import Contrast, QuestionChange
from harness.comparison.deciding import Study, lead_hidden_by_failures, verdict_of
from harness.comparison.matching import Matched, Side
from harness.errors import InputError
from harness.inputs.rubric import Question
from harness.stats import Estimate, NoEstimate
from harness.stats.arrays import Floats, Mask
from harness.stats.estimate import ALPHA
from harness.stats.paired import (
    Labelled,
    Paired,
    corrected_difference,
    holm,
    paired_difference,
    transferred_difference,
)
from harness.verdicts.table import Sampled

FEWEST_LABELS = 30
MOST_UNKNOWN = 0.05
"""With more of a sample left blank, its labels may describe only the easy items."""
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
        if source.scale and source.pass_at is None:
            raise InputError(
                f"{source.name} holds scores. To compare pass rates, give the lowest score that "
                f"passes, such as --pass-at {source.scale[1] - 1}."
            )
        weights = pd.Series(side.numbers("label_weight"))
        if side.rows["human"].notna().all() and weights.max() > weights.min():
            raise InputError(
                f"{source.name} holds only labelled items, which were drawn by verdict and would "
                "favour the other version. To compare systems, grade all the items or a --sample."
            )
        return cls(side, choose_evidence(source, None, sampled), make_card(source, sampled=sampled))

    def evidence_for(self, question: Question | None) -> Evidence:
        return self.evidence.about(question) if question else self.evidence

    def labelled(self, question: Question | None, keys: pd.Index) -> Labelled | None:
        """None unless enough of these very items have labels from a random draw."""
        evidence = self.evidence_for(question)
        if not evidence.sample or not evidence.sample.is_own:
            return None
        if evidence.sample.unknown > MOST_UNKNOWN * evidence.sample.labels:
            return None
        sample = evidence.labels
        columns = {"human": sample.outcomes(sample.human), "weight": sample.weights}
        known = pd.DataFrame(columns, index=self.side.rows.index[sample.rows]).reindex(keys)
        if known["human"].count() < min(FEWEST_LABELS, len(keys)):
            return None
        return Labelled(self.side.on(keys).judged(question), known["human"], known["weight"])

    def error_rates(self, question: Question | None) -> tuple[Estimate, Estimate] | None:
        evidence = self.evidence_for(question)
        if not evidence.labels.compared.any() or evidence.sampled == "undrawn":
            return None
        figures = measure(evidence, Unmeasured())
        return (figures.tpr, figures.tnr) if figures.tpr and figures.tnr else None


@dataclass(frozen=True)
class Change:
    """The difference in one verdict column, as observed and as far as labels correct it."""

    gain: Floats
    observed: Paired
    best: Paired
    correction: Literal["own labels", "shared error rates"] | None = None
    labels: int | None = None
    useless_judge: bool = False


def study(pair: Matched, old: System, new: System, comparisons: int) -> Study:
    before = pair.old.judged()
    after = pair.new.judged()
    graded = ~np.isnan(before + after)
    dev = pair.in_split("dev")
    # Where only labelled items have a split, it was made to tune the judge and not the system.
    has_both = (dev | pair.in_split("test")).all() and 0 < (dev & graded).sum() < graded.sum()
    rows = ~dev if has_both else np.ones_like(dev)
    change = _change(pair, old, new, None, rows)
    gain = after - before
    contrast = Contrast(
        name=pair.new.name,
        fixed=int((change.gain > 0).sum()),
        broken=int((change.gain < 0).sum()),
        items=differences.counts(pair, len(change.gain)),
        split="test" if has_both else None,
        dev_difference=paired_difference(before, after, groups=pair.groups, weights=dev).difference
        if has_both
        else None,
        observed_difference=change.observed.difference,
        correction=change.correction,
        questions=_by_question(pair, old, new, rows, comparisons),
        changed_count=int(np.count_nonzero(gain[graded])),
        changed_items=differences.changed_items(pair, {"broken": gain < 0, "fixed": gain > 0}),
        warnings=list(_warnings(pair, old, new, change)),
        notes=[*_assumption(change, old, new), *differences.left_out(pair)],
    )
    withheld = _distrust(change, old, new) or lead_hidden_by_failures(
        before, after, rows.astype(float)
    )
    sample = "labelled items of each version" if change.labels else "items"
    return Study(contrast, change.best, withheld, sample, change.labels, change.observed.variance)


def _change(
    pair: Matched, old: System, new: System, question: Question | None, rows: Mask
) -> Change:
    gain = pair.new.judged(question) - pair.old.judged(question)
    rows = rows & ~np.isnan(gain)
    keys = pair.old.rows.index[rows]
    groups = None if pair.groups is None else pair.groups[rows]
    before, after = (side.judged(question)[rows] for side in (pair.old, pair.new))
    observed = paired_difference(before, after, groups=groups)
    change = Change(gain[rows], observed, observed)

    first, second = (system.labelled(question, keys) for system in (old, new))
    if first and second:
        with suppress(NoEstimate):
            best = corrected_difference(first, second, groups=groups)
            labels = min(first.human.count(), second.human.count())
            return replace(change, best=best, correction="own labels", labels=int(labels))
    known = filter(None, (system.error_rates(question) for system in (old, new)))
    if rates := max(known, key=lambda rates: rates[0].n + rates[1].n, default=None):
        with suppress(NoEstimate):
            best = transferred_difference(observed, *rates)
            return replace(change, best=best, correction="shared error rates")
        tpr, tnr = rates
        if tpr.n + tnr.n >= FEWEST_LABELS and tpr.value + tnr.value - 1 < LEAST_SKILL:
            return replace(change, useless_judge=True)
    return change


def _by_question(
    pair: Matched, old: System, new: System, rows: Mask, comparisons: int
) -> dict[str, QuestionChange]:
    shared = {question.id for question in pair.new.verdicts.questions}
    found = {}
    for question in pair.old.verdicts.questions:
        if question.id in shared and old.evidence_for(question).target.has_outcomes:
            with suppress(NoEstimate):
                found[question.id] = _change(pair, old, new, question, rows)
    adjusted = holm([min(1.0, change.best.p_value * comparisons) for change in found.values()])
    return {
        name: QuestionChange(
            observed_difference=change.observed.difference,
            difference=change.best.difference,
            fixed=int((change.gain > 0).sum()),
            broken=int((change.gain < 0).sum()),
            p_value=p_value,
            verdict="undecided"
            if _distrust(change, old, new)
            else verdict_of(change.best, p_value),
        )
        for (name, change), p_value in zip(found.items(), adjusted, strict=True)
    }


def _distrust(change: Change, old: System, new: System) -> str | None:
    has_drifted = any(system.card.validation.status == "drifted" for system in (old, new))
    if has_drifted and change.correction != "own labels":
        return "The judge has drifted, so its verdicts decide nothing until it is validated again."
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
    yield f"{lead} To check that, label at least {FEWEST_LABELS} random items of each version."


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
