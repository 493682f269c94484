"""Tests a judge's record against newer labels: those of a review, or of any other sample."""

import logging
import math
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from harness import stats
from harness.calibration import Sample
from harness.inputs.content import content_keys
from harness.labels.draws import Review
from harness.labels.labelled_run import LabelledRun
from harness.labels.question_keys import rated_wordings
from harness.stats.arrays import Floats
from harness.stats.drift import review_stops
from harness.stats.effective_size import kish_size
from harness.stats.significance import fisher_fall
from harness.storage.digest import digest
from harness.validation import labelled_set
from harness.validation.records import Check, Test, checks, clearly_differ
from harness.validation.status import JudgeStatus
from harness.verdicts.table import Verdicts

log = logging.getLogger("harness")

LEAST_LABELLED = 0.9
"""A test after every few labels would raise many false alarms, so it waits for the review."""
FEWEST_TESTED = 20
"""A smaller sample that bears the record out has not had its one test yet."""
REVIEW = "review.json"


def settle_review(labelled: LabelledRun, verdicts: Verdicts, status: JudgeStatus) -> Check | None:
    """Store the result of the set's review, if it has one. None until that is labelled."""
    if not (review := _review_of(labelled)):
        return None
    judge = verdicts.frame["judge"].to_numpy()
    human = verdicts.frame["human"].to_numpy()
    random = labelled.rows_of(content_keys(review.random))
    failures = labelled.rows_of(content_keys(review.failures))
    skipped = labelled.has(c for c, item in labelled.book.items.items() if item.skipped_by)
    is_done = (~np.isnan(human) | skipped)[random[random >= 0]]
    if (left := math.ceil(LEAST_LABELLED * len(random)) - is_done.sum()) > 0:
        log.warning("The review is not tested until %d more of its items are labelled.", left)
        return None
    compared = np.append(~np.isnan(judge + human), False)
    random = random[compared[random]]
    failures = failures[compared[failures]]
    if not len(random):
        return None
    basis = [
        digest([labelled.population, review.random]),
        digest(human[[*random, *failures]].tolist()),
    ]
    if settled := _filed(labelled, basis[0], basis[1]):
        return settled

    agrees = judge == human
    words = f"People agree with the judge on {agrees[random].sum()} of {len(random)} random items"
    if len(failures):
        words += f" and on {agrees[failures].sum()} of its {len(failures)} failures"
    tests = _tests(labelled, status, judge[random], human[random], np.ones(len(random)))
    tnr = tests.get("tnr")
    failed = bool(tests) and review_stops(tests["agreement"].p_value, tnr.p_value if tnr else None)
    if tests:
        hits, size = tests["agreement"].validated
        words += ". That is " + ("below" if failed else "in line with")
        words += f" its record ({hits / size:.0%} agreement)."
    else:
        words += ". There is no current record to test that against."
    check = _check(labelled, verdicts, status, "review", tests, failed, words, basis)
    check.agreement = stats.proportion(agrees[random])
    check.file(labelled.run.workspace.checks)
    check.save(labelled.run.folder / REVIEW)
    return check


def test_record(labelled: LabelledRun, verdicts: Verdicts, status: JudgeStatus) -> Check | None:
    """Test the record against the set's own or carried sample, once. Returns a new check."""
    record = status.record
    if not (record and verdicts.samples):
        return None
    own = labelled.own if verdicts.samples[0].is_own else labelled.nearby()[0]
    assert own
    review = _review_of(labelled)
    reviewed = content_keys([*review.random, *review.failures] if review else [])
    is_review = np.isin(own.items["key"][own.taken & ~own.items["given"]], reviewed).all()
    if own.draw.at <= record.sampled_at or (review and is_review):
        return None
    sample = Sample.held_out(verdicts).one_for_each_item()
    rows = sample.compared & (not sample.uses_dev)
    name = digest([own.draw.population, record.at.isoformat()])
    labels = dict(zip(sample.texts("content")[rows], sample.human[rows].tolist(), strict=True))
    earlier = _filed(labelled, name)
    # Only a correction of the labels that were tested calls for the test again.
    if not rows.any() or (
        earlier and all(labels.get(item, said) == said for item, said in earlier.labels.items())
    ):
        return None

    judge = sample.judge[rows]
    human = sample.human[rows]
    tests = _tests(labelled, status, judge, human, sample.weights[rows])
    failed = clearly_differ(tests)
    if not tests or not (failed or earlier or rows.sum() >= FEWEST_TESTED):
        return None
    outcome = "errs more than" if failed else "does as well as"
    words = f"On {rows.sum()} newer labels, the judge {outcome} its record says."
    check = _check(labelled, verdicts, status, "sample", tests, failed, words, [name])
    check.agreement = stats.proportion(1.0 * (judge == human), weights=sample.weights[rows])
    check.labels = labels
    check.sampled_at = own.draw.at
    with suppress(OSError):  # a card can be made from a folder that cannot be written to
        check.file(labelled.run.workspace.checks)
    return check


def _review_of(labelled: LabelledRun) -> Review | None:
    rounds = (each for each in reversed(labelled.rounds) if each.population == labelled.population)
    return next((each.review for each in rounds if each.review), None)


def _filed(labelled: LabelledRun, *basis: str) -> Check | None:
    fingerprint = labelled.plain.fingerprint
    own = (c for c in checks(labelled.run.workspace) if c.judge.fingerprint == fingerprint)
    return next((c for c in own if c.basis and tuple(c.basis[: len(basis)]) == basis), None)


def _check(
    labelled: LabelledRun,
    verdicts: Verdicts,
    status: JudgeStatus,
    kind: Literal["review", "sample"],
    tests: dict[str, Test],
    failed: bool,
    conclusion: str,
    basis: list[str],
) -> Check:
    run = labelled.run
    oldest = run.index.oldest_verdict
    is_after_record = status.record and oldest > status.record.at.timestamp()
    saved = None
    if failed and (items := labelled_set.from_run(run, verdicts)):
        with suppress(OSError):
            saved = labelled_set.save(run.workspace, items)
    return Check(
        judge=run.manifest.judge,
        run=run.folder.name,
        kind=kind,
        agreement=None,
        drifted=failed,
        conclusion=conclusion,
        since=oldest if is_after_record else time.time(),
        tests=tests,
        basis=basis,
        labelled_set=saved,
        wordings=rated_wordings(run.rubric, deciding=True),
        sampled_at=verdicts.sampled_at or datetime.now(UTC),
    )


def _tests(
    labelled: LabelledRun, status: JudgeStatus, judge: Floats, human: Floats, weights: Floats
) -> dict[str, Test]:
    """Agreement also falls when the graded system gets worse, so each class is tested too."""
    run = labelled.run
    if (
        not status.record
        or not status.is_current
        or status.predates_drift(run.index.oldest_verdict)
    ):
        return {}
    validated = Sample.held_out(labelled_set.as_verdicts(run.workspace, status.record, run.rubric))
    validated = validated.one_for_each_item()
    classes = {"agreement": (0, 0.5, 1)} | ({} if validated.pairs else {"tpr": (1,), "tnr": (0,)})
    tests = {}
    for name, labels in classes.items():
        rows = np.isin(human, labels)
        then = validated.compared & np.isin(validated.human, labels)
        if rows.any() and then.any():
            now = _tally((judge == human)[rows], weights[rows])
            before = _tally((validated.judge == validated.human)[then], validated.weights[then])
            tests[name] = Test(now=now, validated=before, p_value=fisher_fall(*now, *before))
    return tests


def _tally(hits: Floats, weights: Floats) -> tuple[int, int]:
    """Weighted labels count as the plain random sample that would be as precise."""
    size = round(kish_size(weights))
    return round(float(np.average(hits, weights=weights)) * size), size
