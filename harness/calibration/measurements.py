"""Agreement and rates for one verdict column: the overall one, or a question's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations
from typing import TypeVar

import numpy as np

from harness import stats
from harness.calibration.correction import Correction, why_nothing_compares
from harness.calibration.evidence import Evidence
from harness.calibration.means import corrected_mean, observed_mean
from harness.calibration.quantities import Quantity
from harness.calibration.rater_agreement import first_answers
from harness.calibration.sample import Sample
from harness.inputs.rubric import Question
from harness.stats import Estimate, NoEstimate
from harness.stats.arrays import Floats
from harness.stats.confusion import LabelledTable
from harness.verdicts.rules import PAIR_WORDS

KAPPA_TARGET = 0.7
PASS_NAMES = {1.0: "pass", 0.0: "fail"}
MOST_LEVELS_SHOWN = 11

Value = TypeVar("Value")


@dataclass
class Unmeasured:
    """The figures that have no honest value, by the reason."""

    reasons: dict[str, list[str]] = field(default_factory=dict)

    def attempt(self, figure: str, compute: Callable[[], Value]) -> Value | None:
        try:
            return compute()
        except NoEstimate as reason:
            self.add(figure, str(reason))
            return None

    def add(self, figure: str, reason: str) -> None:
        self.reasons.setdefault(reason, []).append(figure)

    def reason_for(self, figure: str) -> str | None:
        return next((why for why, figures in self.reasons.items() if figure in figures), None)

    def sentences(self) -> list[str]:
        return [
            f"There is no {' or '.join(filter(None, [', '.join(figures[:-1]), figures[-1]]))}: "
            f"{reason}."
            for reason, figures in self.reasons.items()
        ]


@dataclass(frozen=True)
class Confusion:
    """Plain counts of labelled items: a row for each human label, a column for each verdict."""

    levels: list[str]
    counts: list[list[int]]


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """For pairs the rates are answer a's win rates. For scores, `agreement` is exact agreement."""

    observed_rate: Estimate | None = None
    corrected_rate: Estimate | None = None
    observed_mean_score: Estimate | None = None
    mean_score: Estimate | None = None
    """The mean that people would give: on a scale, or a rubric's score from 0 to 1."""
    agreement: Estimate | None = None
    kappa: Estimate | None = None
    kappa_band: str | None = None
    tpr: Estimate | None = None
    tnr: Estimate | None = None
    false_passes: int | None = None
    false_fails: int | None = None
    false_pass_rate: Estimate | None = None
    """The share of what people failed that the judge passed: 1 - TNR."""
    false_fail_rate: Estimate | None = None
    confusion: Confusion | None = None
    scale: tuple[int, int] | None = None
    pass_at: float | None = None
    pass_agreement: Estimate | None = None
    """For scores, agreement on pass or fail."""
    score_confusion: Confusion | None = None
    weighted_kappa: Estimate | None = None
    weighted_kappa_band: str | None = None
    generosity: Estimate | None = None
    """The judge's score minus the human one, on average."""
    human_agreement: Estimate | None = None
    human_kappa: Estimate | None = None
    """Between raters, before any correction. For scores it is the weighted kappa."""


def measure(
    evidence: Evidence, unmeasured: Unmeasured, question: Question | None = None
) -> Measurements:
    """Every figure that the evidence allows. `unmeasured` collects why the others are None."""
    observed_score, score = _mean_scores(evidence, Quantity(question, is_mean=True), unmeasured)
    evidence = evidence.about(question) if question else evidence
    target, labels, attempt = evidence.target, evidence.labels, unmeasured.attempt
    rate = "win rate" if target.pairs else "pass rate"
    observed = corrected = tpr = tnr = pass_agreement = kappa = None
    if target.has_outcomes:
        observed = attempt(f"observed {rate}", lambda: observed_rate(target))
        corrected = attempt(f"corrected {rate}", lambda: Correction.of(evidence).estimate)
    else:
        unmeasured.add("pass rate, TPR or TNR", "the scale has no pass mark")

    passes = target.has_outcomes and not target.pairs
    agreement = weighted_kappa = generosity = None
    if not labels.compared.any():
        for figure in ("agreement", "kappa", *(("TPR", "TNR") if passes else ())):
            unmeasured.add(figure, why_nothing_compares(labels))
    else:
        if passes and (table := attempt("agreement, kappa, TPR or TNR", lambda: _table(evidence))):
            agreement, kappa = table.agreement(), attempt("kappa", table.kappa)
            tpr = attempt("TPR", lambda: table.recall(1))
            tnr = attempt("TNR", lambda: table.recall(0))
        if target.pairs or target.scale:
            pass_agreement, agreement = agreement, _agreement(labels, labels.judge, labels.human)
        if not passes:
            kappa = attempt("kappa", lambda: _kappa(labels, labels.judge, labels.human))
        if target.scale:
            weighted_kappa = attempt(
                "weighted kappa",
                lambda: _kappa(labels, labels.judge, labels.human_score, ordinal=True),
            )
            generosity = attempt("generosity", lambda: _generosity(labels))
    if target.pairs and target.question is None:
        unmeasured.add("TPR or TNR", "a pair has a winner, and neither passes nor fails")

    confusion = _confusion(labels) if target.has_outcomes else None
    raters = _two_raters(labels)
    return Measurements(
        observed_rate=observed,
        corrected_rate=corrected,
        observed_mean_score=observed_score,
        mean_score=score,
        agreement=agreement,
        kappa=kappa,
        kappa_band=stats.kappa_band(kappa.value) if kappa else None,
        tpr=tpr,
        tnr=tnr,
        false_passes=confusion.counts[1][0] if confusion and passes else None,
        false_fails=confusion.counts[0][1] if confusion and passes else None,
        false_pass_rate=_complement(tnr),
        false_fail_rate=_complement(tpr),
        confusion=confusion,
        scale=target.scale,
        pass_at=target.pass_at,
        pass_agreement=pass_agreement,
        score_confusion=_score_confusion(labels),
        weighted_kappa=weighted_kappa,
        weighted_kappa_band=stats.kappa_band(weighted_kappa.value) if weighted_kappa else None,
        generosity=generosity,
        human_agreement=_agreement(labels, *raters) if raters else None,
        human_kappa=attempt(
            "kappa between raters", lambda: _kappa(labels, *raters, ordinal=bool(labels.scale))
        )
        if raters
        else None,
    )


def _mean_scores(
    evidence: Evidence, mean: Quantity, unmeasured: Unmeasured
) -> tuple[Estimate | None, Estimate | None]:
    """The observed mean score, and the corrected one."""
    rows = evidence.target
    if not mean.exists_in(rows):
        return None, None
    observed = unmeasured.attempt("observed mean score", lambda: observed_mean(mean, rows))
    corrected = unmeasured.attempt(
        "corrected mean score", lambda: corrected_mean(mean, rows, evidence.sample_of(mean))
    )
    return observed, corrected


def agreement_of(labels: Sample) -> Estimate:
    """How often the judge gives the verdict that people give or, with no pass mark, the score."""
    return _agreement(labels, labels.outcomes(labels.judge), labels.outcomes(labels.human))


def observed_rate(sample: Sample) -> Estimate:
    if np.isnan(sample.judge).all():
        raise NoEstimate("no item has a verdict")
    return stats.proportion(sample.outcomes(sample.judge), groups=sample.groups)


def pass_table(labels: Sample, *, by_verdict: bool) -> LabelledTable:
    return LabelledTable.of(
        labels.outcomes(labels.judge),
        labels.outcomes(labels.human),
        groups=labels.groups,
        weights=labels.weights,
        by_verdict=by_verdict,
    )


def _table(evidence: Evidence) -> LabelledTable:
    is_sample = evidence.origin == "own" and evidence.sampled in ("random", "by-verdict")
    return pass_table(evidence.labels, by_verdict=is_sample)


def _agreement(labels: Sample, first: Floats, second: Floats) -> Estimate:
    agrees = np.where(np.isnan(first + second), np.nan, first == second)
    return stats.proportion(agrees, groups=labels.groups, weights=labels.weights)


def _kappa(labels: Sample, judge: Floats, human: Floats, *, ordinal: bool = False) -> Estimate:
    return stats.kappa(
        human,
        judge,
        "quadratic" if ordinal else None,
        scale=labels.scale,
        groups=labels.groups,
        label_weights=labels.weights,
    )


def _generosity(labels: Sample) -> Estimate:
    excess = labels.judge - labels.human_score
    return stats.mean(excess, groups=labels.groups, weights=labels.weights, step=1)


def _complement(rate: Estimate | None) -> Estimate | None:
    return rate and Estimate(1 - rate.value, 1 - rate.high, 1 - rate.low, rate.n, rate.method)


def _confusion(labels: Sample) -> Confusion | None:
    names = PAIR_WORDS if labels.pairs else PASS_NAMES
    return _count(labels.outcomes(labels.human), labels.outcomes(labels.judge), names)


def _score_confusion(labels: Sample) -> Confusion | None:
    if labels.scale is None or labels.scale[1] - labels.scale[0] >= MOST_LEVELS_SHOWN:
        return None
    names = {float(score): str(score) for score in range(labels.scale[0], labels.scale[1] + 1)}
    return _count(np.floor(labels.human + 0.5), np.floor(labels.judge + 0.5), names)


def _count(human: Floats, judge: Floats, names: dict[float, str]) -> Confusion | None:
    judged = [judge[human == label] for label in names]
    counts = [[int((row == verdict).sum()) for verdict in names] for row in judged]
    return Confusion(list(names.values()), counts) if np.any(counts) else None


def _two_raters(labels: Sample) -> tuple[Floats, Floats] | None:
    """The two who share the most items. A third is often asked only when those two differ."""
    raters = first_answers(labels).values()

    def shared(pair: tuple[Floats, Floats]) -> int:
        return int(np.count_nonzero(~np.isnan(pair[0] + pair[1])))

    return max(filter(shared, combinations(raters, 2)), key=shared, default=None)
