"""`judge validate`: file the record of a run's judge."""

import logging
import time
from pathlib import Path

from harness.assembly import assemble
from harness.findings import ENOUGH_LABELS
from harness.grading.grader import Grader
from harness.judge import Judge
from harness.runs.run import Run, as_run, locked
from harness.validation import labelled_set
from harness.validation.filing import Filing, file_record, regrade
from harness.validation.status import Standing
from harness.verdicts import Sampled

log = logging.getLogger("harness")


def validate(
    run: Run | str | Path,
    *,
    sampled: Sampled | None = None,
    max_cost: float | None = None,
    settings: str | Path | None = None,
    progress: bool = True,
) -> Filing:
    """File a record from the run's own labels and verdicts, which calls no model.

    Only where those cannot serve, because the judge has drifted since or the run has too few
    labels for a changed judge, is a labelled set graded again.
    """
    run = as_run(run)
    standing = Standing.of(run.manifest.judge, run.rubric)
    own = labelled_set.from_run(run, assemble(run, with_record=False, sampled=sampled))
    earlier, drift = standing.record or standing.earlier, standing.drift
    has_enough = not earlier or len(own) >= min(ENOUGH_LABELS, earlier.labels)
    is_fresh = not standing.predates_drift(run.index.oldest_verdict)
    if standing.record and standing.is_current and not (has_enough and is_fresh):
        log.info("This judge's record stands: %s has no better labelled set.", run.folder)
        return Filing.of(standing.record, None)
    if has_enough and (is_fresh or not own):
        return file_record(run, earlier, sampled)

    items = labelled_set.load(earlier) if earlier and not has_enough else own
    if drift and drift.labelled_set:
        # The old set alone would pass a judge that is the same, but misses a new kind of mistake.
        items = labelled_set.pooled(items, labelled_set.load(drift), drift.run)
    log.info("Grading the %d labelled items again.", len(items))
    definition = Judge.from_run(run, settings).definition(run.manifest.judge.kind)
    with Grader(definition, max_cost=max_cost, progress=progress) as grader, locked(run.folder):
        grader.cache.since = time.time() if drift else 0
        try:
            return regrade(grader, items, run.folder, earlier, drift)
        finally:
            run.record_spend()
