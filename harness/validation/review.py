"""Tests the random part of a review against the judge's record."""

import logging
import math
import time

import numpy as np

from harness import stats
from harness.calibration import Sample
from harness.labels.labelled_run import LabelledRun
from harness.labels.weighting import weighted
from harness.runs.folder import Run
from harness.stats.arrays import Floats
from harness.stats.drift import review_stops
from harness.stats.effective_size import kish_size
from harness.stats.significance import fisher_fall
from harness.storage.digest import digest
from harness.validation import labelled_set
from harness.validation.records import Check, Test, checks
from harness.validation.status import JudgeStatus

log = logging.getLogger("harness")

LEAST_LABELLED = 0.9
"""A test after every few labels would raise many false alarms, so it waits for the review."""
REVIEW = "review.json"


def settle_review(run: Run) -> Check | None:
    """Store the review's result with the run and in the history. None until it is labelled."""
    joined = LabelledRun(run)
    draw = joined.own_draw("test")
    if not draw or not draw.review:
        return None
    judge, human = (joined.frame[name].to_numpy() for name in ("judge", "human"))
    random, failures = (joined.rows.of(part) for part in (draw.review.random, draw.review.failures))
    skipped = [c for c, item in joined.book.items.items() if item.skipped_by]
    is_done = joined.labelled | joined.mask(skipped)
    if (left := math.ceil(LEAST_LABELLED * len(random)) - is_done[random].sum()) > 0:
        log.warning(
            "The review is not tested until %d more of its random items are labelled.", left
        )
    if left > 0 or not joined.labelled[random].any():
        return None
    random, failures = random[joined.labelled[random]], failures[joined.labelled[failures]]
    basis = [
        digest([str(run.manifest.created), draw.review.random]),
        digest(human[[*random, *failures]].tolist()),
    ]
    if settled := next((check for check in checks(run.workspace) if check.basis == basis), None):
        return settled

    agrees = judge == human
    words = f"People agree with the judge on {agrees[random].sum()} of {len(random)} random items"
    if len(failures):
        words += f" and on {agrees[failures].sum()} of its {len(failures)} failures"
    status = JudgeStatus.of(run.workspace, run.manifest.judge, run.rubric)
    record, oldest = status.record, run.index.oldest_verdict
    tests: dict[str, Test] = {}
    drifted, since = False, time.time()
    if record and status.is_current and not status.predates_drift(oldest):
        validated = Sample.held_out(labelled_set.as_verdicts(run.workspace, record, run.rubric))
        tests = _tests(judge[random], human[random], validated)
        tnr = tests.get("tnr")
        drifted = review_stops(tests["agreement"].p_value, tnr.p_value if tnr else None)
        hits, size = tests["agreement"].validated
        words += ". That is " + ("below" if drifted else "in line with")
        words += f" its record ({hits / size:.0%} agreement)."
        since = oldest if oldest > record.at.timestamp() else since
    else:
        words += ". There is no current record to test that against."
    check = Check(
        judge=run.manifest.judge,
        run=run.folder.name,
        kind="review",
        agreement=stats.proportion(agrees[random]),
        drifted=drifted,
        conclusion=words,
        since=since,
        tests=tests,
        basis=basis,
        labelled_set=labelled_set.save(run.workspace, labelled_set.from_run(run, weighted(joined)))
        if drifted
        else None,
    )
    check.file(run.workspace.checks)
    check.save(run.folder / REVIEW)
    return check


def review_passed(run: Run) -> bool:
    path = run.folder / REVIEW
    return path.exists() and bool((check := Check.load(path)).tests) and not check.drifted


def _tests(judge: Floats, human: Floats, validated: Sample) -> dict[str, Test]:
    """Agreement also falls when the graded system gets worse, so each class is tested too."""
    classes = {"agreement": (0, 0.5, 1)} | ({} if validated.pairs else {"tpr": (1,), "tnr": (0,)})
    tests = {}
    for name, labels in classes.items():
        rows, then = np.isin(human, labels), validated.compared & np.isin(validated.human, labels)
        if rows.any() and then.any():
            now = _tally((judge == human)[rows], np.ones(rows.sum()))
            before = _tally((validated.judge == validated.human)[then], validated.weights[then])
            tests[name] = Test(now=now, validated=before, p_value=fisher_fall(*now, *before))
    return tests


def _tally(hits: Floats, weights: Floats) -> tuple[int, int]:
    """Weighted labels count as the plain random sample that would be as precise."""
    size = round(kish_size(weights))
    return round(float(np.average(hits, weights=weights)) * size), size
