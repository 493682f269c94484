"""Joins a run with all that is known about it: labels, probes and the judge's validation."""

import logging
from dataclasses import replace

from harness.inputs.columns import IN_PROMPT
from harness.labels.counting import with_samples
from harness.labels.labelled_run import LabelledRun
from harness.probes.saved_results import load_experiments
from harness.runs.folder import Run
from harness.validation import labelled_set, repeat
from harness.validation.review import test_record
from harness.validation.status import JudgeStatus
from harness.verdicts.findings import Validation, deciding_first, same_first_judge
from harness.verdicts.seen import with_seen_marked
from harness.verdicts.table import Sampled, Verdicts


def load_run(run: Run, *, with_record: bool = True, sampled: Sampled | None = None) -> Verdicts:
    """A run as the table that statistics read. Labels that are new to it test the record first.

    Args:
        run: The run.
        with_record: Without the record, the run stands on its own labels alone.
        sampled: How the labels that the tool did not draw were chosen.
    """
    labelled = LabelledRun(run)
    verdicts = _with_seen_labels(with_samples(labelled, sampled))
    status = JudgeStatus.of_run(run)
    if (check := test_record(labelled, verdicts, status)) and check.drifted:
        logging.getLogger("harness").warning("%s", check.conclusion)
        status = JudgeStatus.of_run(run)
    experiments = load_experiments(run, since=status.changed_at)
    verdicts = replace(verdicts, experiments=experiments, read_notes=labelled.book.notes)
    if not run.own_workspace:
        note = "The run's working folder is not known, so the current one's labels are used."
        verdicts = replace(verdicts, notes=(*verdicts.notes, note))
    if not with_record:
        return verdicts

    validation = status.validation(run.folder.as_posix(), run.index.oldest_verdict)
    if validation.status == "current" and repeat.is_unconfirmed(run):
        validation = Validation("stale", repeat.UNCONFIRMED)
    verdicts = replace(verdicts, validation=validation)
    if not status.record or validation.status != "current":
        return verdicts
    # Position and self-preference are measured on the run's own verdicts.
    known = {"position", "self_preference", *(each.name for each in verdicts.experiments)}
    firsts = map(deciding_first, (status.record.cascade, verdicts.cascade))
    probed = status.record.experiments if same_first_judge(*firsts) else []
    inherited = (
        replace(each, title=f"{each.title}, when validated")
        for each in probed
        if each.name not in known
    )
    validated = labelled_set.as_verdicts(run.workspace, status.record, run.rubric)
    if IN_PROMPT not in status.record.verdicts:  # the first release did not look for them
        validated = _with_seen_labels(replace(validated, instructions=verdicts.instructions))
    return replace(
        verdicts,
        calibration=validated,
        experiments=(*verdicts.experiments, *inherited),
    )


def _with_seen_labels(verdicts: Verdicts) -> Verdicts:
    has_label = verdicts.frame.filter(regex="^human").notna().any(axis=1).to_numpy()
    return with_seen_marked(verdicts, has_label)
