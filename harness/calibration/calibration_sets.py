"""The labels of another set, and whether their error rates can carry over to these verdicts."""

from dataclasses import replace

import numpy as np

from harness.calibration.randomness import known_draw
from harness.calibration.sample import Sample
from harness.calibration.table_sample import rechecks_in
from harness.errors import InputError
from harness.inputs.values import is_same_version
from harness.verdicts.by_item import is_unasked
from harness.verdicts.table import Sampled, Verdicts


def labels_of(
    calibration: Verdicts, verdicts: Verdicts, sampled: Sampled | None
) -> tuple[Sample, Sampled, str | None]:
    """The set's weighted labels, how they were drawn, and why they cannot serve, if they cannot."""
    if (calibration.kind, calibration.scale) != (verdicts.kind, verdicts.scale):
        raise InputError(
            f"{calibration.name} holds {_contents(calibration)}, but {verdicts.name} holds "
            f"{_contents(verdicts)}. Calibrate with labels of the same kind."
        )
    labels, drawn = known_draw(replace(calibration, pass_at=verdicts.pass_at), sampled)
    unusable = _other_judge(verdicts, calibration)
    if is_unasked(verdicts.frame).any():
        unusable = "code alone decides some items, and the judge's error rates do not fit those"
    if drawn == "undrawn":
        unusable = f"the labels of {calibration.name} were not drawn, and need --sampled"
    if drawn == "by-verdict" and not labels.has("label_weight") and labels.has_label.all():
        if _is_part_of(calibration, verdicts):
            labels = _weighted_as_part_of(labels, Sample.whole(verdicts))
        else:
            unusable = (
                f"{calibration.name} was drawn by verdict, and weighting it needs the unlabelled "
                "rows that it was drawn from: add them to that table"
            )
    if rechecks := rechecks_in(calibration):
        looks = "second opinions" if rechecks.second else "corrections"
        unusable = f"the {looks} in {calibration.name} follow what the first rater had said"
    return labels, drawn, unusable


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
        if ours and theirs and not is_same_version(ours, theirs):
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
