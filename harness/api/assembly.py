"""Joins a run with all that is known about it: labels, probes and the judge's validation."""

from dataclasses import replace

from harness.labels.labelled_run import LabelledRun
from harness.labels.weighting import weighted
from harness.probes.saved_results import load_experiments
from harness.runs.folder import Run
from harness.validation import labelled_set, repeat
from harness.validation.review import review_passed
from harness.validation.status import JudgeStatus
from harness.verdicts.findings import Validation
from harness.verdicts.table import Sampled, Verdicts


def load_run(run: Run, *, with_record: bool = True, sampled: Sampled | None = None) -> Verdicts:
    """Without the record, the run stands on its own labels alone."""
    judge_status = JudgeStatus.of(run.workspace, run.manifest.judge, run.rubric)
    validation = judge_status.validation(run.folder.as_posix(), run.index.oldest_verdict)
    if validation.status == "current" and repeat.is_unconfirmed(run.folder):
        validation = Validation("stale", repeat.UNCONFIRMED)
    record = judge_status.record if with_record and validation.status == "current" else None
    verdicts = weighted(LabelledRun(run), record.labels if record else 0, review_passed(run))
    verdicts = replace(
        verdicts,
        sampled=sampled or verdicts.sampled,
        experiments=load_experiments(run, since=judge_status.changed_at),
    )
    if not with_record:
        return verdicts
    verdicts = replace(verdicts, validation=validation)
    if record is None:
        return verdicts
    # Position and self-preference are measured on the run's own verdicts.
    known = {"position", "self_preference", *(each.name for each in verdicts.experiments)}
    inherited = (
        replace(each, title=f"{each.title}, when validated")
        for each in record.experiments
        if each.name not in known
    )
    return replace(
        verdicts,
        calibration=labelled_set.as_verdicts(run.workspace, record, run.rubric),
        experiments=(*verdicts.experiments, *inherited),
    )
