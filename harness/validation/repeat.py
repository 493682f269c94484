"""The unattended check: ask the judge again about a few labelled items, past the cache."""

import math
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harness import stats
from harness.grading.calls import Call, CallMaker, random_fraction
from harness.grading.definition import LOCAL_PREFIX, Definition
from harness.grading.replies import Reply, ReplyLog
from harness.labels.question_keys import OVERALL, wordings
from harness.runs.folder import Run
from harness.runs.manifest import JudgeRecord
from harness.stats.drift import repeat_change, repeat_sample
from harness.storage.workspace import Workspace
from harness.validation import labelled_set
from harness.validation.records import Check, Record
from harness.verdicts import rules
from harness.verdicts.rules import verdict_number
from harness.verdicts.table import Verdicts

if TYPE_CHECKING:
    from harness.runs.grader import Grader

SIZE = 30
FRESH_FOR = timedelta(days=1)
UNCONFIRMED = "The drift check got too few verdicts to tell. Run the same `judge run` again."
_CHANGES = {
    "single": {"up": "passes more of them", "down": "fails more of them"},
    "pair": {"up": "prefers answer a more often", "down": "prefers answer b more often"},
}


def checks_in(run: Run) -> list[Check]:
    """Those made for the run's present items, since one folder may serve several releases."""
    filed = sorted(map(Check.load, run.folder.glob("repeat/*.json")), key=lambda check: check.at)
    return [check for check in filed if check.at >= run.manifest.created]


def is_unconfirmed(run: Run) -> bool:
    """Whether the run tried to check its judge, and never got enough verdicts to tell."""
    tried = checks_in(run)
    return bool(tried) and not any(check.verdicts for check in tried)


def sample(
    workspace: Workspace, maker: CallMaker, record: Record, variant: str | None = None
) -> tuple[list[list[Call]], pd.DataFrame]:
    """The calls for the same few items each time, with the record's verdicts and their labels."""
    pairs = zip(labelled_set.load(workspace, record), record.verdicts["judge"], strict=True)
    items, verdicts = zip(*((item, v) for item, v in pairs if v is not None), strict=True)
    overall = wordings(maker.definition.rubric)[OVERALL]
    human = np.array([verdict_number(item.labels[overall]) for item in items], dtype=float)
    priorities = np.array([random_fraction(0, item.content) for item in items])
    rows = repeat_sample(human, np.array([item.weight for item in items]), priorities, SIZE)
    calls = [maker.all_orders(items[row].values, variant, fresh=True) for row in rows]
    known = {"content": [item.content for item in items], "before": verdicts, "human": human}
    return calls, pd.DataFrame(known).iloc[rows].reset_index(drop=True)


def check_judge(
    grader: "Grader", record: Record, run: Path, is_unfinished: bool, cut: float
) -> Check:
    """An unfinished run is not checked twice in a day.

    A cascade is checked at the cut that this run has set. If its dear judge has changed, that cut
    sends most items on to it, where an earlier cut would hide it behind the first judge. A first
    judge may differ from the dear one, so where it differs from the record the dear one decides.
    """
    last = next((check for check in reversed(checks_in(Run(run))) if check.verdicts), None)
    is_fresh = last and last.at > max(record.at, datetime.now(UTC) - FRESH_FOR)
    if last and is_unfinished and is_fresh:
        return last
    since = max((last or record).at, Run(run).manifest.created)
    variant = f"repeat after {since.timestamp():.3f}"

    def calls_of(judge: Definition) -> list[list[Call]]:
        calls, _ = sample(grader.workspace, CallMaker(judge), record, variant)
        # One item always goes on, to show which model the provider now answers with.
        return calls if judge is grader.definition else calls[1:]

    maker = CallMaker(grader.definition)
    calls, rows = sample(grader.workspace, maker, record, variant)
    with closing(ReplyLog(run / "repeat" / "replies.jsonl", grader.since)) as log:
        grader.experiment(calls_of, log, "Checking for drift", cut)
    replies = _replies_to(calls, log)
    if doubted := [
        row
        for row, (each, before) in enumerate(zip(replies, rows["before"], strict=True))
        if any(reply and reply.judged_by for reply in each) and _verdict(each) != before
    ]:
        again, _ = sample(grader.workspace, maker, record, f"{variant}, sent on")
        sent_on = [again[row] for row in doubted]
        with closing(ReplyLog(log.path, grader.since)) as log:
            grader.experiment(lambda _: sent_on, log, "Checking for drift", math.inf)
        for row, each in zip(doubted, _replies_to(sent_on, log), strict=True):
            replies[row] = each
    rows["after"] = [_verdict(each) for each in replies]
    rows = rows.dropna()
    own = (reply for each in replies for reply in each if reply and not reply.judged_by)
    models = {reply.model for reply in own if reply.model}
    if grader.stopped or 2 * len(rows) < len(calls):
        rows = rows[:0]
    check = _compared(
        grader.workspace,
        rows,
        record.judge,
        run,
        record.reported_models,
        sorted(models),
        time.time(),
    )
    check.file(run / "repeat")
    return check


def check_since_drift(drift: Check, regraded: Run, verdicts: Verdicts) -> None:
    """File a second drift if the judge is no longer the one that the first was found in.

    A provider's fault may pass, and the new record must not vouch for verdicts from during it.
    """
    frame = verdicts.frame
    rows = frame[["content", "human"]].assign(before=frame["content"].map(drift.verdicts))
    rows = rows.assign(after=frame["judge"]).dropna()
    models = sorted(filter(None, regraded.index.reported_models))
    since = regraded.index.oldest_verdict
    _compared(
        regraded.workspace, rows, drift.judge, regraded.folder, drift.reported_models, models, since
    )


def _compared(
    workspace: Workspace,
    rows: pd.DataFrame,
    judge: JudgeRecord,
    run: Path,
    then: list[str],
    now: list[str],
    since: float,
) -> Check:
    """Test the verdicts `after` against those `before`, and file the result if it is a drift."""
    before, after, human = (rows[name].to_numpy(float) for name in ("before", "after", "human"))
    moved = (
        f"Asked again, {np.sum(before != after)} of {len(rows)} labelled items got another verdict"
    )
    problem = None
    if change := repeat_change(before, after, human):
        problem = (
            f"{moved}: the judge now {_CHANGES[judge.kind].get(change, 'agrees less with people')}."
        )
    elif then and now and set(then).isdisjoint(now) and not judge.model.startswith(LOCAL_PREFIX):
        problem = f"The provider now answers with {', '.join(now)}, not {', '.join(then)}."
    otherwise = f"{moved}, which shows no drift." if len(rows) else UNCONFIRMED
    check = Check(
        judge=judge,
        run=run.name,
        kind="repeat",
        agreement=stats.proportion(after == human) if len(rows) else None,
        drifted=problem is not None,
        conclusion=problem or otherwise,
        since=since,
        verdicts=dict(zip(rows["content"], after.tolist(), strict=True)),
        reported_models=now,
    )
    if check.drifted:
        check.file(workspace.checks)
    return check


def _replies_to(calls: list[list[Call]], log: ReplyLog) -> list[list[Reply | None]]:
    latest = {reply.call_id: reply for reply in log}
    return [[latest.get(call.call_id) for call in each] for each in calls]


def _verdict(replies: list[Reply | None]) -> float:
    outcomes = [reply.outcome for reply in replies if reply and reply.outcome is not None]
    if len(outcomes) < len(replies):
        return np.nan
    return float(rules.both_orders(verdict_number(outcomes[0]), verdict_number(outcomes[-1])))
