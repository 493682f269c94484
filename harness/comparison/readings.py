"""What a system's rows say on one measure: the judge's values, and labels that may correct them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness.calibration import Evidence, Sample
from harness.calibration.cascade_leeway import NO_LEEWAY, Leeway, leeway_of
from harness.calibration.sample import copy_codes
from harness.calibration.scores import score_range, scores_of
from harness.calibration.table_sample import as_first_rated
from harness.stats import Estimate
from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.paired import Paired
from harness.stats.tally import Tally, count_items
from harness.verdicts.by_item import is_unasked
from harness.verdicts.counted_sample import Picking
from harness.verdicts.table import Verdicts

FEWEST_LABELS = 10


@dataclass(frozen=True)
class Reading:
    """Values from 0 to 1, one for each row."""

    judge: Floats
    human: Floats
    """Only the labels of a random sample of these very items."""
    any_label: Floats
    """Every label, however its row was chosen."""
    weights: Floats
    skipped: float
    """The share of that sample whose label is not known."""
    fewest_labels: int = FEWEST_LABELS
    """How many a correction needs. A sample that the tool drew counts however early it stopped."""
    scale: tuple[float, float] | None = None
    """For scores: what 0 and 1 stand for."""
    copies: Codes | None = None
    """One code for each set of identical rows, which count as one item."""
    leeway: Leeway = NO_LEEWAY
    """How far a cascade's first judge may have moved the mean of `judge`."""
    picking: Picking | None = None
    """The labels that it changed are here as first given, and among those that are not known."""

    @classmethod
    def of_verdicts(cls, evidence: Evidence) -> "Reading":
        """Passes or wins. Scores with no pass mark are read as scores."""
        if not evidence.target.has_outcomes and (scores := cls.of_scores(evidence)):
            return scores
        evidence = without_picking(evidence)
        target = evidence.target
        whole = Sample.whole(target.verdicts).about(target.question)
        labels = evidence.labels
        reading = cls._of(
            evidence,
            whole.outcomes(whole.judge),
            whole.outcomes(whole.human),
            labels.outcomes(labels.human),
        )
        return replace(reading, leeway=_leeway(target, is_score=False))

    @classmethod
    def of_scores(cls, evidence: Evidence) -> "Reading | None":
        """None where there are only verdicts."""
        evidence = without_picking(evidence)
        target = evidence.target
        scores = scores_of(Sample.whole(target.verdicts).about(target.question))
        if scores is None or np.isnan(scores[0]).all():
            return None
        low, high = score_range(target)
        labels = scores_of(evidence.labels) or scores
        shares = ((values - low) / (high - low) for values in (*scores, labels[1]))
        leeway = _leeway(target, is_score=True)
        return replace(cls._of(evidence, *shares), scale=(low, high), leeway=leeway)

    @classmethod
    def _of(cls, evidence: Evidence, judge: Floats, any_label: Floats, labels: Floats) -> "Reading":
        human = np.full(len(judge), np.nan)
        weights = np.full(len(judge), np.nan)
        question = evidence.target.question
        copies = copy_codes(evidence.target.verdicts.frame)
        if not _has_own_sample(evidence) or (question and question.check):
            return cls(judge, human, any_label, weights, 0.0, copies=copies)
        human[evidence.labels.rows] = labels
        weights[evidence.labels.rows] = evidence.labels.weights
        # A label may give an overall verdict and no score.
        drawn = evidence.labels.labelled
        unscored = np.isnan(labels[drawn]).mean() if drawn.any() else 0.0
        sample = evidence.sample
        skipped = sample.unknown_share if sample else 0.0
        is_drawn = sample and sample.origin == "drawn"
        fewest = min(evidence.labels.distinct(drawn), FEWEST_LABELS) if is_drawn else FEWEST_LABELS
        unknown = min(skipped + unscored, 1.0)
        reading = cls(judge, human, any_label, weights, unknown, fewest, copies=copies)
        reading = replace(reading, picking=sample.picking if sample else None)
        return reading._with_certain(is_unasked(evidence.target.verdicts.frame))

    def _with_certain(self, rows: Mask) -> "Reading":
        """Code decides these rows, so they are their own labels, which no other corrects."""
        labelled = ~np.isnan(self.human) & ~rows
        if not rows.any() or not labelled.any():
            return self
        weights = self.weights * np.count_nonzero(~rows) / self.weights[labelled].sum()
        return replace(
            self,
            human=np.where(rows, self.judge, self.human),
            weights=np.where(rows, 1.0, weights),
            fewest_labels=self.fewest_labels + self.items(rows & ~np.isnan(self.judge)),
        )

    def on(self, rows: Codes | Mask) -> "Reading":
        return replace(
            self,
            judge=self.judge[rows],
            human=self.human[rows],
            any_label=self.any_label[rows],
            weights=self.weights[rows],
            copies=None if self.copies is None else self.copies[rows],
        )

    def items(self, rows: Mask) -> int:
        return count_items(rows, self.copies)

    @property
    def labels(self) -> int:
        return self.items(~np.isnan(self.human))

    def observed(self) -> Tally:
        return Tally.observed(self.judge, scores=self.scale is not None, copies=self.copies)

    def corrected(self) -> Tally | None:
        """None with too few labels, unless every item has one."""
        is_whole = not np.isnan(self.human).any()
        if not self.labels or (self.labels < self.fewest_labels and not is_whole):
            return None
        return Tally.corrected(
            self.judge,
            self.human,
            self.weights,
            scores=self.scale is not None,
            skipped=self.skipped,
            copies=self.copies,
        )

    def difference_in_units(self, paired: Paired) -> Paired:
        low, high = self.scale or (0, 1)
        difference = _stretched(paired.difference, high - low)
        return Paired(difference, paired.p_value, paired.variance * (high - low) ** 2)

    def estimate(self, tally: Tally, groups: Codes | None) -> Estimate:
        """One of this reading's tallies, with its interval, on the scale of the scores."""
        low, high = self.scale or (0, 1)
        return _stretched(tally.estimate(groups), high - low, low)


def picking_warnings(sources: Sequence[Verdicts], readings: Sequence[Reading]) -> list[str]:
    named = zip(sources, readings, strict=True)
    return [each.picking.warning_on(source.name) for source, each in named if each.picking]


def without_picking(evidence: Evidence) -> Evidence:
    """With each label that picking changed as it was first given."""
    if not (evidence.sample and evidence.sample.picking):
        return evidence
    target, labels = map(as_first_rated, (evidence.target, evidence.labels))
    return replace(evidence, target=target, labels=labels)


def _leeway(target: Sample, *, is_score: bool) -> Leeway:
    if target.question and target.question.check:
        return NO_LEEWAY
    is_overall = not target.question or len(target.verdicts.questions) == 1
    return leeway_of(target.verdicts.cascade, is_matched=is_overall and not is_score)


def _has_own_sample(evidence: Evidence) -> bool:
    if evidence.sample or evidence.target.has_outcomes:
        return evidence.sample is not None and evidence.sample.is_own
    is_drawn = evidence.origin == "own" and evidence.sampled in ("random", "by-verdict")
    return is_drawn and not evidence.labels.uses_dev


def _stretched(estimate: Estimate, factor: float, start: float = 0) -> Estimate:
    ends = {end: getattr(estimate, end) for end in ("value", "low", "high")}
    return replace(estimate, **{end: start + factor * at for end, at in ends.items()})
