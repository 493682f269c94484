"""`judge validate`: file the record of a run's judge."""

import logging
from pathlib import Path

from harness.assembly import assemble
from harness.findings import ENOUGH_LABELS
from harness.grading.grader import Grader
from harness.judge import Judge
from harness.runs.run import Run, as_run, locked
from harness.validation import labelled_set
from harness.validation.filing import Filing, file_record, labelled_rows, regrade
from harness.validation.records import changed_at
from harness.validation.status import Standing
from harness.verdicts import Sampled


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
    judge = run.manifest.judge
    standing = Standing.of(judge, run.rubric)
    verdicts = assemble(run, with_record=False, sampled=sampled)
    rows, weights = labelled_rows(verdicts)
    earlier = standing.record or standing.earlier
    if earlier and len(rows) < min(ENOUGH_LABELS, earlier.labels) and not standing.is_current:
        items = labelled_set.load(earlier)
    elif rows and standing.predates_drift(run.index.oldest_verdict):
        items = labelled_set.from_run(run, verdicts, rows, weights)
    else:
        return file_record(run, earlier, sampled)
    logging.getLogger("harness").info("Grading the %d labelled items again.", len(items))
    definition = Judge.from_run(run, settings).definition(judge.kind)
    with Grader(definition, max_cost=max_cost, progress=progress) as grader, locked(run.folder):
        grader.cache.since = changed_at(judge.fingerprint)
        try:
            return regrade(grader, items, run.folder, earlier)
        finally:
            run.record_spend()
