"""`judge validate`: file the record of a run's judge."""

import logging
import time
from pathlib import Path

from harness.api.assembly import load_run
from harness.api.judge import Judge
from harness.api.recording import ValidationResult, file_record, regrade
from harness.grading.budget import Budget
from harness.grading.session import Session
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

    Args:
        run: A labelled run, or its folder.
        sampled: How labels that came with the items were chosen, as for `judge report --sampled`.
        max_cost: The most to spend on grading again, in US dollars.
        settings: The file that says how to reach the judge. By default, judge.yaml.
        progress: Whether to show progress on standard error.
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
    # A drift may itself have passed, so after one no cached reply is known to be today's judge's.
    since = time.time() if drift else 0.0
    session = Session(
        run.workspace, definition, lambda *_: since, budget=Budget(max_cost), progress=progress
    )
    with session, locked(run.folder):
        try:
            return regrade(session, items, run.folder, earlier, drift)
        finally:
            run.record_spend()
