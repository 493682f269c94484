"""`judge validate`: file the record of a run's judge."""

import logging
import shlex
import time
from pathlib import Path

from harness.api.assembly import load_run
from harness.api.judge import Judge
from harness.api.recording import ValidationResult, file_record, regrade
from harness.errors import InputError
from harness.grading.budget import Budget
from harness.runs.folder import Run, as_run, locked
from harness.runs.grader import Grader
from harness.validation import labelled_set
from harness.validation.labelled_set import LabelledItem
from harness.validation.records import Check, Record, clearly_differ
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
    api_base: str | None = None,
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
        api_base: The judge's address, if it has moved or the run does not store all of it.
        progress: Whether to show progress on standard error.
    """
    run = as_run(run)
    labelled = load_run(run, with_record=False, sampled=sampled)
    if picking := next((each.picking for each in labelled.samples if each.is_own), None):
        raise InputError(
            f"{picking.finding}, which distorts the judge's error rates. Have "
            f"{'the rest labelled' if picking.second else 'another rater check them'} first, "
            "with: judge label "
            f"{shlex.join([run.folder.as_posix(), '--rater', picking.second or 'NAME'])}"
        )
    own = labelled_set.from_run(run, labelled)
    status = JudgeStatus.of_run(run)
    drift = status.drift
    is_fresh = not status.predates_drift(run.index.oldest_verdict)
    if status.refutation:
        earlier = status.refuted
        items, are_own = _after_refutation(run, own, status.refutation, earlier)
    else:
        earlier = status.record or status.earlier
        is_outdated = labelled_set.sampled_at(own) < status.trusted_from
        has_enough = not earlier or len(own) >= min(ENOUGH_LABELS, earlier.labels)
        are_own = has_enough and not is_outdated
        if status.record and status.is_current and not (are_own and is_fresh):
            log.info("This judge's record stands: %s has no better labelled set.", run.folder)
            return ValidationResult.of(run.workspace, status.record, None)
        items = labelled_set.load(run.workspace, earlier) if earlier and not are_own else own
    if are_own and (is_fresh or not own):
        return file_record(run, earlier, sampled, labelled_set.sampled_at(items))

    log.info("Grading the %d labelled items again.", len(items))
    judge = Judge.from_run(run, settings, api_base=api_base)
    definition = judge.definition(run.manifest.judge.kind)
    # A drift may itself have passed, so after one no cached reply is known to be today's judge's.
    since = time.time() if drift else 0.0
    grader = Grader(
        run.workspace, definition, lambda *_: since, budget=Budget(max_cost), progress=progress
    )
    with grader, locked(run.folder):
        try:
            return regrade(grader, items, run.folder, earlier, drift)
        finally:
            run.record_spend()


def _after_refutation(
    run: Run, own: list[LabelledItem], failed: Check, refuted: Record | None
) -> tuple[list[LabelledItem], bool]:
    """The items to validate on, and whether they are just the run's own.

    The old set alone would pass a judge that misses a new kind of mistake. It makes up the
    numbers only if the two sets do not clearly differ.
    """
    newer = labelled_set.load(run.workspace, failed) if failed.labelled_set else []
    holds_them = bool(newer) and {item.content for item in newer} <= {item.content for item in own}
    are_own = holds_them or not newer or labelled_set.sampled_at(own) >= failed.sampled_at
    items = own if are_own else newer
    if holds_them or not are_own:
        items = labelled_set.no_older_than(failed.sampled_at, items)
    if not refuted or len(items) >= ENOUGH_LABELS or clearly_differ(failed.tests):
        return items, are_own
    return labelled_set.pooled(
        labelled_set.load(run.workspace, refuted), items, run.folder.name
    ), False
