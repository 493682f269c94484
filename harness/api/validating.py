"""`judge validate`: file the record of a run's judge."""

import logging
import time
from pathlib import Path

from harness.api.assembly import load_run
from harness.api.judge import Judge
from harness.api.recording import ValidationResult, file_record, regrade
from harness.grading.grader import Grader
from harness.runs.folder import Run, as_run, locked
from harness.validation import labelled_set
from harness.validation.status import JudgeStatus
from harness.verdicts.findings import ENOUGH_LABELS
from harness.verdicts.table import Sampled

log = logging.getLogger("harness")


def validate(
    run: Run | str | Path,
    *,
    sampled: Sampled | None = None,
    max_cost: float | None = None,
    settings: str | Path | None = None,
    progress: bool = True,
) -> ValidationResult:
    """File a record from the run's own labels and verdicts, which calls no model.

    Only where those cannot serve, because the judge has drifted since or the run has too few
    labels for a changed judge, is a labelled set graded again.
    """
    run = as_run(run)
    status = JudgeStatus.of(run.workspace, run.manifest.judge, run.rubric)
    own = labelled_set.from_run(run, load_run(run, with_record=False, sampled=sampled))
    earlier, drift = status.record or status.earlier, status.drift
    has_enough = not earlier or len(own) >= min(ENOUGH_LABELS, earlier.labels)
    is_fresh = not status.predates_drift(run.index.oldest_verdict)
    if status.record and status.is_current and not (has_enough and is_fresh):
        log.info("This judge's record stands: %s has no better labelled set.", run.folder)
        return ValidationResult.of(run.workspace, status.record, None)
    if has_enough and (is_fresh or not own):
        return file_record(run, earlier, sampled)

    items = labelled_set.load(run.workspace, earlier) if earlier and not has_enough else own
    if drift and drift.labelled_set:
        # The old set alone would pass a judge that is the same, but misses a new kind of mistake.
        items = labelled_set.pooled(items, labelled_set.load(run.workspace, drift), drift.run)
    log.info("Grading the %d labelled items again.", len(items))
    definition = Judge.from_run(run, settings).definition(run.manifest.judge.kind)
    with (
        Grader(run.workspace, definition, max_cost=max_cost, progress=progress) as grader,
        locked(run.folder),
    ):
        grader.cache.since = time.time() if drift else 0
        try:
            return regrade(grader, items, run.folder, earlier, drift)
        finally:
            run.record_spend()
