"""Which labels correct which verdicts, and how those labels were drawn."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from harness import stats
from harness.calibration.sample import Sample, is_dev
from harness.errors import InputError
from harness.inputs.rubric import Question
from harness.stats.arrays import Floats, Mask
from harness.stats.significance import BEYOND_CHANCE
from harness.verdicts.table import Sampled, Verdicts

Origin = Literal["own", "given", "record"]
"""The table's own labels, a calibration set that the user gave, or the validation record's."""


class AmbiguousSampling(InputError):
    """The labelled rows are no random sample, and nothing says how they were chosen."""


@dataclass(frozen=True)
class Design:
    target: Sample
    """The items whose rate is wanted."""
    labels: Sample
    origin: Origin
    sampled: Sampled
    unusable: str | None = None
    """Why these labels cannot correct this rate."""

    @property
    def same_run(self) -> bool:
        """Whether the labels are a sample of the target itself. If not, TPR and TNR carry over."""
        return self.origin == "own" and self.sampled not in ("by-label", "carried-over")

    def about(self, question: Question) -> "Design":
        """A question's labels are set aside if they were given selectively, say only to fails."""
        labels = self.labels.about(question)
        if (labels.labelled != self.labels.labelled).any() and (
            differ(self.labels.human, labels.labelled)
            or (self.sampled == "random" and differ(labels.judge, labels.labelled))
        ):
            labels = labels.without_labels(labels.labelled)
        return replace(self, target=self.target.about(question), labels=labels)


def choose_design(
    verdicts: Verdicts, calibration: Verdicts | None = None, sampled: Sampled | None = None
) -> Design:
    """A given calibration set wins, then the table's own labels, then a current record."""
    if sampled is not None and sampled not in get_args(Sampled):
        raise InputError(f"sampled must be {', '.join(get_args(Sampled))}, not {sampled!r}.")
    if calibration is not None:
        return _from_another_set(verdicts, calibration, sampled, "given")
    labels, drawn = _labels_of(verdicts, sampled)
    held_out = labels.labelled & ~is_dev(verdicts)[labels.rows]
    if verdicts.calibration and verdicts.validation.status == "current" and not held_out.any():
        return _from_another_set(verdicts, verdicts.calibration, None, "record")
    if not labels.labelled.any():
        return Design(labels, labels, "own", drawn)
    if drawn == "carried-over":
        return Design(Sample.whole(verdicts), labels, "own", drawn)
    if drawn != "by-label":
        return Design(labels, labels, "own", drawn)
    whole = Sample.whole(verdicts)
    if np.isnan(whole.human).any():
        return Design(whole.only(~whole.labelled), labels, "own", drawn)
    reason = "these rows were chosen for their labels, so no others are left to estimate"
    return Design(whole, labels, "own", drawn, reason)


def differ(values: Floats, chosen: Mask) -> bool:
    """Whether the chosen rows' values differ from the other rows' beyond chance."""
    known = ~np.isnan(values)
    inside, outside = values[known & chosen], values[known & ~chosen]
    if not len(inside) or not len(outside):
        return False
    cuts = np.unique(values[known])[1:]
    cuts = cuts[:: len(cuts) // 10 + 1]
    return any(
        stats.fisher_test((inside >= cut).sum(), len(inside), (outside >= cut).sum(), len(outside))
        < BEYOND_CHANCE / len(cuts)
        for cut in cuts
    )


def _labels_of(verdicts: Verdicts, sampled: Sampled | None) -> tuple[Sample, Sampled]:
    sampled = sampled or verdicts.sampled
    labels = Sample.held_out(replace(verdicts, sampled=sampled))
    if sampled is None and not labels.drawn_by_verdict and differ(labels.judge, labels.labelled):
        raise AmbiguousSampling(_ambiguity(labels))
    return labels, sampled or ("by-verdict" if labels.drawn_by_verdict else "random")


def _ambiguity(labels: Sample) -> str:
    outcomes = labels.outcomes(labels.judge)
    inside, outside = (np.nanmean(outcomes[rows]) for rows in (labels.labelled, ~labels.labelled))
    rate = "win rate" if labels.pairs else "pass rate" if labels.has_outcomes else "mean score"
    return (
        f"{labels.verdicts.name}: the labelled rows do not look like a random sample. Their "
        f"verdicts differ from the other rows' beyond chance (the judge's {rate} is {inside:.0%} "
        f"against {outside:.0%}), and the right correction depends on why. Say how they were "
        "chosen: --sampled by-verdict (by the judge's verdict, such as every failure), "
        "--sampled by-label (by the human label, such as a balanced set, or from other data) "
        "or --sampled random."
    )


def _from_another_set(
    verdicts: Verdicts, calibration: Verdicts, sampled: Sampled | None, origin: Origin
) -> Design:
    if (calibration.kind, calibration.scale) != (verdicts.kind, verdicts.scale):
        raise InputError(
            f"{calibration.name} holds {_contents(calibration)}, but {verdicts.name} holds "
            f"{_contents(verdicts)}. Calibrate with labels of the same kind."
        )
    labels, drawn = _labels_of(replace(calibration, pass_at=verdicts.pass_at), sampled)
    target = Sample.whole(verdicts)
    unusable = _other_judge(verdicts, calibration) if origin == "given" else None
    if drawn == "by-verdict" and not labels.has("label_weight") and labels.labelled.all():
        if _is_part_of(calibration, verdicts):
            labels = _weighted_as_part_of(labels, target)
        else:
            unusable = (
                f"{calibration.name} was drawn by verdict, and weighting it needs the unlabelled "
                "rows that it was drawn from: add them to that table"
            )
    return Design(target, labels, origin, drawn, unusable)


def _contents(verdicts: Verdicts) -> str:
    if verdicts.kind == "pair":
        return "pairs"
    return "scores from {} to {}".format(*verdicts.scale) if verdicts.scale else "passes and fails"


def _other_judge(verdicts: Verdicts, calibration: Verdicts) -> str | None:
    """Why the calibration set describes another judge than the one that gave the verdicts."""
    if calibration.validation.status == "drifted":
        return f"the judge of {calibration.name} has drifted"
    for what, ours, theirs in (
        ("model", verdicts.judge_model, calibration.judge_model),
        ("prompt", verdicts.prompt_version, calibration.prompt_version),
        ("fingerprint", verdicts.fingerprint, calibration.fingerprint),
    ):
        if what == "model":  # a provider's prefix makes no other judge, but a date does
            ours, theirs = (name and name.split("/")[-1].casefold() for name in (ours, theirs))
        if ours and theirs and ours != theirs:
            return (
                f"the calibration is stale: {calibration.name} was graded by another judge "
                f"({what} {theirs}, not {ours}), whose TPR and TNR say nothing of this one"
            )
    return None


def _is_part_of(part: Verdicts, whole: Verdicts) -> bool:
    keys = ["id", "judge"]
    return len(part.frame[keys].merge(whole.frame[keys])) == len(part.frame)


def _weighted_as_part_of(labels: Sample, whole: Sample) -> Sample:
    weights = labels.weights.copy()
    for verdict in np.unique(labels.judge[labels.compared]):
        rows = labels.compared & (labels.judge == verdict)
        weights[rows] = (whole.judge == verdict).sum() / rows.sum()
    return replace(labels, weights=weights)
