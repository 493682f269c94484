"""What each run does first, to keep its judge's record true."""

import logging
from pathlib import Path

from harness.api.recording import regrade
from harness.errors import InputError
from harness.grading.calls import Call
from harness.grading.grader import Grader
from harness.grading.replies import GRADED, REPLIES, ReplyLog
from harness.runs.manifest import JudgeRecord
from harness.runs.plan import Plan
from harness.storage.workspace import Workspace
from harness.validation import labelled_set, repeat
from harness.validation.records import Record, changed_at, last_drift
from harness.validation.status import JudgeStatus

log = logging.getLogger("harness")


def before_run(grader: Grader, folder: Path, plan: Plan) -> None:
    """Check a validated judge for drift, and validate a changed one on the earlier labels."""
    definition, workspace = grader.definition, grader.workspace
    status = JudgeStatus.of(workspace, JudgeRecord.of(definition), definition.rubric)
    grader.cache.since = changed_at(workspace, definition.fingerprint)
    if status.record and status.is_current:
        check = repeat.check_judge(grader, status.record, folder, _is_resumed(folder, plan))
        log.warning("%s", check.conclusion)
        grader.cache.since = changed_at(workspace, definition.fingerprint)
    elif earlier := _outdated(status, plan):
        _validate_again(grader, folder, earlier, status.judge)
    _refuse_two_judges(workspace, folder, plan)


def calls_before_run(workspace: Workspace, plan: Plan) -> list[list[Call]]:
    """What `before_run` would ask, for an estimate."""
    definition = plan.maker.definition
    status = JudgeStatus.of(workspace, JudgeRecord.of(definition), definition.rubric)
    if status.record and status.is_current:
        return repeat.sample(workspace, plan.maker, status.record)[0]
    earlier = _outdated(status, plan)
    items = labelled_set.load(workspace, earlier) if earlier else []
    return [plan.maker.all_orders(item.values) for item in items]


def _outdated(status: JudgeStatus, plan: Plan) -> Record | None:
    """The record that a changed judge must replace. Trying a prompt is no reason to."""
    is_trial = plan.selection == "labelled"
    return None if status.record or status.drift or is_trial else status.earlier


def _validate_again(grader: Grader, folder: Path, earlier: Record, judge: JudgeRecord) -> None:
    items = labelled_set.load(grader.workspace, earlier)
    log.warning(
        "Changed since the judge was validated: %s. Grading its %d labelled items again.",
        *(", ".join(earlier.judge.changes_to(judge)), len(items)),
    )
    try:
        log.warning("%s", regrade(grader, items, folder, earlier, None))
    except InputError as error:
        log.warning("%s", error)


def _is_resumed(folder: Path, plan: Plan) -> bool:
    return len(plan.lacking(ReplyLog(folder / REPLIES))) > 0


def _refuse_two_judges(workspace: Workspace, folder: Path, plan: Plan) -> None:
    if not (drift := last_drift(workspace, plan.maker.definition.fingerprint)):
        return
    replies = ReplyLog(folder / REPLIES)
    if any(r.status == GRADED and r.at < drift.since for r in replies) and _is_resumed(
        folder, plan
    ):
        raise InputError(
            f"{folder} holds verdicts from before the judge drifted, which cannot be mixed with "
            "new ones. Grade the items into a new folder, with another --out or with none."
        )
