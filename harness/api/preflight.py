"""What each run does first, to keep its judge's record true.

What works on a record loads pandas, so it is imported only where it is needed.
"""

import logging
from pathlib import Path

from harness.errors import InputError
from harness.grading.calls import Call, CallMaker
from harness.grading.replies import ReplyLog
from harness.runs.grader import Grader
from harness.runs.manifest import JudgeRecord
from harness.runs.plan import Plan
from harness.storage.workspace import Workspace
from harness.validation.records import Record
from harness.validation.status import JudgeStatus

log = logging.getLogger("harness")


def before_run(
    grader: Grader, status: JudgeStatus, plan: Plan, replies: ReplyLog, cut: float
) -> None:
    """Check a validated judge for drift, and validate a changed one on the earlier labels."""
    from harness.validation import repeat

    folder = replies.path.parent
    drift = status.drift
    if status.record and status.is_current:
        is_unfinished = any(replies.lacking(plan))
        check = repeat.check_judge(grader, status.record, folder, is_unfinished, cut)
        log.warning("%s", check.conclusion)
        drift = check if check.drifted else drift
    elif earlier := _outdated(status, plan):
        _validate_again(grader, folder, earlier, status.judge)
    if status.judge.first:  # a cascade grades again what it graded before a drift
        return
    if drift and replies.oldest_verdict < drift.since and any(replies.lacking(plan)):
        raise InputError(
            f"{folder} holds verdicts from before the judge drifted, which cannot be mixed with "
            "new ones. Grade the items into a new folder, with another --out or with none."
        )


def calls_before_run(
    workspace: Workspace, status: JudgeStatus, plan: Plan, maker: CallMaker
) -> list[list[Call]]:
    """What `before_run` would ask the judge of `maker`, for an estimate."""
    if not status.record and not status.earlier:
        return []
    from harness.validation import labelled_set, repeat

    if status.record and status.is_current:
        return repeat.sample(workspace, maker, status.record)[0]
    earlier = _outdated(status, plan)
    items = labelled_set.load(workspace, earlier) if earlier else []
    return [maker.all_orders(item.values) for item in items]


def _outdated(status: JudgeStatus, plan: Plan) -> Record | None:
    """The record that a changed judge must replace. Trying a prompt is no reason to."""
    is_trial = plan.selection == "labelled"
    is_in_doubt = status.drift or status.refutation
    return None if status.record or is_in_doubt or is_trial else status.earlier


def _validate_again(grader: Grader, folder: Path, earlier: Record, judge: JudgeRecord) -> None:
    from harness.api.recording import regrade
    from harness.validation import labelled_set

    items = labelled_set.load(grader.workspace, earlier)
    log.warning(
        "Changed since the judge was validated: %s. Grading its %d labelled items again.",
        *(", ".join(earlier.judge.changes_to(judge)), len(items)),
    )
    try:
        log.warning("%s", regrade(grader, items, folder, earlier, None))
    except InputError as error:
        log.warning("%s", error)
