"""Grades a run with two judges: a cheap one first, and a dear one where the first is unsure.

Each judge keeps a log of its own, which holds all that was paid for. The run's log is made from
those two: for each item, the replies of the judge whose verdict stands.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from harness.grading.cache import ChangedAt
from harness.grading.calls import Call, CallMaker, CallsByItem
from harness.grading.definition import Definition
from harness.grading.dry_run import DryRun, estimate
from harness.grading.replies import REPLIES, Reply, ReplyLog
from harness.grading.session import Session
from harness.runs.cascade_summary import CASCADE, StoredCascade, summarise
from harness.runs.plan import Plan
from harness.runs.routing import FIRST_REPLIES, SECOND_REPLIES, Mask, Part, Routing, Stage
from harness.storage import journal
from harness.storage.workspace import Workspace

Ask = Callable[[Session, CallsByItem, ReplyLog, str], None]
"""`Session.ask`, or another way to make the same calls."""
ValidationCalls = Callable[[CallMaker], Sequence[Sequence[Call]]]


def changed_with(whole: Definition, changed_at: ChangedAt) -> ChangedAt:
    """For the judges that `whole` is made of: when it has drifted, either may have."""
    return lambda workspace, fingerprint: max(
        changed_at(workspace, each) for each in {fingerprint, whole.fingerprint}
    )


class Cascade:
    """One command's work on a cascade's run.

    Args:
        workspace: Whose cache to use.
        plan: The items, planned for a judge that has a `first`.
        folder: The run's folder.
        changed_at: Tells when a judge last drifted.
    """

    def __init__(
        self,
        workspace: Workspace,
        plan: Plan,
        folder: Path,
        changed_at: ChangedAt,
    ) -> None:
        judge = plan.maker.definition
        assert judge.first and judge.match
        self.first = judge.first
        self.second = judge.without_first
        self._workspace = workspace
        self._plan = plan
        self._folder = folder

        def stage(definition: Definition, calls: Plan, log: Path) -> Stage:
            since = partial(changed_with(judge, changed_at), workspace, definition.fingerprint)
            return Stage(calls, judge.kind, folder / log, since)

        self._first_plan = plan.for_another_judge(CallMaker(self.first))
        self._routing = Routing(
            stage(self.first, self._first_plan, FIRST_REPLIES),
            stage(self.second, plan, SECOND_REPLIES),
            judge.match,
        )

    def grade(
        self, first: Session, second: Session, title: str, ask: Ask, check: Callable[[float], None]
    ) -> None:
        """Ask for what the logs lack. `ask` is for `second`, and `check` gets the cut."""
        routing = self._routing

        def grade_part(part: Mask, title: str) -> None:
            if not (first.stopped or second.stopped):
                chosen = part & routing.for_first
                _ask(Session.ask, first, routing.first, chosen, f"{title}, first judge")
            if not (first.stopped or second.stopped):
                chosen = part & routing.for_second
                _ask(ask, second, routing.second, chosen, f"{title}, second judge")

        grade_part(routing.calibrating, "Calibrating")
        since = second.since
        check(routing.cut)
        try:
            if second.since != since:  # the check found a drift, so no reply counts any more
                routing.first.read()
                routing.second.read()
                grade_part(routing.calibrating, "Calibrating")
            grade_part(~routing.calibrating, title)
        finally:
            self._write_results()

    def dry_run(self, batch: bool, validation_calls: ValidationCalls) -> DryRun:
        """From the second judge grading only what it must, to its grading all that may be left."""
        routing = self._routing
        first = self._estimate(
            self._first_plan,
            self.first,
            routing.first,
            routing.for_first,
            validation_calls=validation_calls(self._first_plan.maker),
        )
        dear = partial(self._estimate, self._plan, self.second, routing.second, batch=batch)
        is_routed = routing.is_calibrated & routing.first.is_answered
        least = dear(routing.for_second & (routing.calibrating | is_routed))
        most = dear(routing.for_second, validation_calls=validation_calls(self._plan.maker))
        return most.after(first, least)

    def _estimate(
        self, plan: Plan, judge: Definition, stage: Stage, chosen: Mask, **options: Any
    ) -> DryRun:
        since = stage.since()
        todo = ReplyLog(stage.path, since).unanswered(Part(plan, chosen))
        items = int(np.count_nonzero(chosen | stage.is_graded))
        example = plan.first_call()
        return estimate(self._workspace, judge, example, items, todo, since=since, **options)

    def _write_results(self) -> None:
        routing = self._routing
        # Sure items past the point at which the second judge stopped would be no fair sample.
        reached = np.flatnonzero(routing.second.is_answered)
        waiting = np.flatnonzero(~(routing.kept | routing.second.is_answered))
        waiting = waiting[waiting > reached.max(initial=-1)]
        end = int(waiting.min(initial=len(self._plan)))
        with journal.replacing(self._folder / REPLIES) as draft, draft.open("wb") as file:
            for reply in self._standing_replies(end):
                file.write(orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE))
        summary = summarise(routing, end, self.first.model, self.first.kind)
        StoredCascade.of(summary, routing).save(self._folder / CASCADE)

    def _standing_replies(self, end: int) -> Iterator[Reply]:
        """Each has the cost of both judges' attempts, and is marked as paid for elsewhere."""
        first = self._routing.first
        second = self._routing.second
        kept = self._routing.kept
        costs = first.costs + second.costs
        names = {first: self.first.model, second: self.second.model}
        if self.first.model == self.second.model:
            names[first] += " (first)"
        for stage in names:
            stage.path.parent.mkdir(exist_ok=True)
            stage.path.touch()
        with first.path.open("rb") as first_log, second.path.open("rb") as second_log:
            for row, calls in zip(range(end), self._plan, strict=False):
                stage, log = (first, first_log) if kept[row] else (second, second_log)
                for call, offset, cost in zip(calls, stage.offsets[row], costs[row], strict=True):
                    if offset < 0:
                        continue
                    reply = Reply.parse(journal.read_at(log, offset), stage.path)
                    yield replace(
                        reply,
                        key=call.call_id[-1],
                        cost=None if math.isnan(cost) else float(cost),
                        cached=True,
                        judged_by=names[stage] if reply.said else None,
                    )


def _ask(ask: Ask, session: Session, stage: Stage, chosen: Mask, title: str) -> None:
    if not chosen.any():
        return
    stage.path.parent.mkdir(exist_ok=True)
    try:
        with closing(ReplyLog(stage.path, stage.since())) as log:
            ask(session, Part(stage.calls, chosen), log, title)
    finally:
        stage.read()
