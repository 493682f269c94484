"""One command's use of a judge, be it one model or a cascade of two."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Self

from harness.grading.budget import Budget
from harness.grading.cache import ChangedAt
from harness.grading.calls import Call
from harness.grading.definition import Definition
from harness.grading.dry_run import DryRun, estimate
from harness.grading.listing import price_of
from harness.grading.replies import REPLIES, Reply, ReplyLog
from harness.grading.session import Session
from harness.grading.transport import direct_transport
from harness.grading.wire import Transport
from harness.runs.cascade import Ask, Cascade, ValidationCalls, changed_with
from harness.runs.plan import Plan
from harness.runs.routing import FIRST_REPLIES, Stage
from harness.storage.workspace import Workspace

FIRST_REPLIES_LAST = 24 * 3600
"""Seconds for which an experiment that resumes may use the first judge's replies again."""


class Grader:
    """Has a session for each model, and one budget. The arguments are those of `Session`."""

    def __init__(
        self,
        workspace: Workspace,
        definition: Definition,
        changed_at: ChangedAt,
        *,
        budget: Budget,
        progress: bool = True,
        connect: Callable[[Definition], Transport] = direct_transport,
    ) -> None:
        self.workspace = workspace
        self.definition = definition
        self._changed_at = changed_with(definition, changed_at)

        def session(judge: Definition, connect: Callable[[Definition], Transport]) -> Session:
            return Session(
                workspace,
                judge,
                self._changed_at,
                budget=budget,
                progress=progress,
                connect=connect,
            )

        def connect_first(first: Definition) -> Transport:
            """Nothing is paid to a first judge if the ceiling would then refuse the second."""
            if budget.ceiling is not None and price_of(self._main.definition) is None:
                self._main.connect()
            return connect(first)

        self.passed_over = 0
        """How many of a first judge's replies in experiments did not stand."""
        self._main = session(definition.without_first, connect)
        self._first = session(definition.first, connect_first) if definition.first else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for session in filter(None, [self._first, self._main]):
            session.cache.close()

    @property
    def stopped(self) -> str | None:
        """Why no more calls are made, once that is so."""
        return (self._first.stopped if self._first else None) or self._main.stopped

    @property
    def since(self) -> float:
        """The time from which stored replies are this judge's."""
        return self._main.since

    def grade(
        self,
        plan: Plan,
        folder: Path,
        title: str = "Grading",
        *,
        ask: Ask = Session.ask,
        check: Callable[[ReplyLog, float], None] = lambda *_: None,
    ) -> None:
        """Grade what a run lacks. Hold its lock first.

        Args:
            plan: The items.
            folder: The run's folder.
            title: What the progress bar says.
            ask: How to put calls to `model`. A first judge is always asked at once.
            check: Called with the run's log and its cut, before any verdict is added to the run.
        """
        with closing(ReplyLog(folder / REPLIES)) as log:
            if self._first:
                cascade = Cascade(self.workspace, plan, folder, self._changed_at)
                cascade.grade(self._first, self._main, title, ask, lambda cut: check(log, cut))
            else:
                check(log, math.inf)
                ask(self._main, plan, log, title)

    def experiment(
        self,
        calls_of: Callable[[Definition], Sequence[Sequence[Call]]],
        log: ReplyLog,
        title: str,
        cut: float,
    ) -> None:
        """Ask about items as a run with this cut would, and log the replies that stand.

        Args:
            calls_of: Gives a judge's calls by item. An item's calls may be of several variants.
                What it does not give for a first judge goes straight to `model`.
            log: Takes the replies, each as an answer to the call that `model` would get.
            title: What the progress bar says.
            cut: The sureness above which a first judge's verdict stands.
        """
        items = calls_of(self.definition)
        kept: dict[object, Reply] = {}
        if self._first and cut < math.inf and not self.stopped:
            kept = self._sure_replies(self._first, calls_of, log, title, cut)
        if self.stopped:
            return
        unsure = [[call for call in calls if _place(call) not in kept] for calls in items]
        self._main.ask(list(filter(None, unsure)), log, title)
        answered = {reply.call_id for reply in log} if self.stopped else None
        for calls, sent_on in zip(items, unsure, strict=True):
            # Sure items past the point at which the second judge stopped would be no fair sample.
            if answered is not None and any(call.call_id not in answered for call in sent_on):
                break
            for call in calls:
                if (reply := kept.get(_place(call))) and not log.has(call.call_id):
                    log.append(replace(reply, key=call.key, cached=True))

    def _sure_replies(
        self,
        first: Session,
        calls_of: Callable[[Definition], Sequence[Sequence[Call]]],
        log: ReplyLog,
        title: str,
        cut: float,
    ) -> dict[object, Reply]:
        """The first judge's, for the calls that `log` lacks. A pair's orders stand together."""
        lacking = {
            _place(call) for calls in log.lacking(calls_of(self.definition)) for call in calls
        }
        variants: dict[object, list[Call]] = {}
        for calls in calls_of(first.definition):
            for call in calls:
                variants.setdefault((call.id, call.variant), []).append(call)
        todo = [calls for calls in variants.values() if not lacking.isdisjoint(map(_place, calls))]
        if not todo:
            return {}
        since = max(first.since, time.time() - FIRST_REPLIES_LAST)
        stage = Stage(todo, self.definition.kind, log.path.parent / FIRST_REPLIES, lambda: since)
        logged = stage.offsets.max() + 1
        with closing(ReplyLog(stage.path, since)) as own_log:
            first.ask(todo, own_log, f"{title}, first judge")
        stage.read()
        is_sure = stage.sureness > cut
        self.passed_over += int((stage.offsets[~is_sure] >= logged).sum())
        sure = stage.replies(is_sure)
        return {_place(each): replace(each, judged_by=first.definition.model) for each in sure}


def _place(each: Call | Reply) -> object:
    """What a call has in common with the other judge's call about the same thing."""
    return each.id, each.order, each.variant


def estimate_run(
    workspace: Workspace,
    plan: Plan,
    folder: Path,
    changed_at: ChangedAt,
    *,
    batch: bool = False,
    validation_calls: ValidationCalls = lambda _: (),
) -> DryRun:
    """What `Grader.grade` would take. `validation_calls` gives those that its `check` adds."""
    definition = plan.maker.definition
    if definition.first:
        return Cascade(workspace, plan, folder, changed_at).dry_run(batch, validation_calls)
    return estimate(
        workspace,
        definition,
        plan.first_call(),
        len(plan),
        ReplyLog(folder / REPLIES).unanswered(plan),
        validation_calls=validation_calls(plan.maker),
        since=changed_at(workspace, definition.fingerprint),
        batch=batch,
    )
