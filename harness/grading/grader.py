"""Works through items: from the cache where it can, and concurrently from the judge where not."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

from harness.errors import JudgeError
from harness.grading import loop
from harness.grading.attempts import Policy
from harness.grading.budget import Budget, OverBudget
from harness.grading.cache import Cache
from harness.grading.caller import Caller
from harness.grading.calls import Call
from harness.grading.definition import Definition
from harness.grading.progress import ProgressBar
from harness.grading.reading import Reader
from harness.grading.replies import GRADED, Reply, ReplyLog
from harness.grading.throttle import Throttle
from harness.grading.transport import direct_transport, most_in_flight
from harness.grading.wire import Cause, Transport
from harness.storage.workspace import Workspace

MAX_FAILURES_IN_A_ROW = 100
ITEMS_OWN_FAULTS = (Cause.FILTERED, Cause.TOO_LONG)

Keep = Callable[[Reply], None]


@dataclass(slots=True)
class _Pending:
    """An item whose calls are not all back."""

    left: int
    failed: bool = False


class Grader:
    """One command's use of a judge. Everything that it asks shares one cost ceiling."""

    def __init__(
        self,
        workspace: Workspace,
        definition: Definition,
        *,
        max_cost: float | None = None,
        progress: bool = True,
        connect: Callable[[Definition], Transport] = direct_transport,
    ) -> None:
        self.definition, self.budget = definition, Budget(max_cost)
        self.workspace = workspace
        self.cache, self.policy = Cache(workspace.cache), Policy(definition)
        self.stopped: str | None = None
        """Why no more calls are made, once that is so."""
        self.progress, self._connect = progress, connect
        self._reader = Reader(definition)
        self._throttle = Throttle(most_in_flight(definition))
        self._caller: Caller | None = None
        self._failures_in_a_row = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cache.close()

    def answer(
        self, items: Sequence[Sequence[Call]], log_path: Path, title: str
    ) -> list[list[Reply | None]]:
        """Each call's last reply, asking only for those that the log lacks. None is not reached."""
        with closing(ReplyLog(log_path, self.cache.since)) as log:
            todo = [[c for c in calls if not log.has(c.call_id)] for calls in items]
            if todo := [calls for calls in todo if calls]:
                self.grade(todo, len(todo), log.append, title)
            last = {reply.call_id: reply for reply in log}
        return [[last.get(call.call_id) for call in calls] for calls in items]

    def grade(self, items: Iterable[Sequence[Call]], total: int, keep: Keep, title: str) -> None:
        """Make each item's calls, in order, and hand every reply to `keep` as it arrives.

        Raises JudgeError if the judge cannot be used at all. A later stop sets `stopped`.
        """
        bar = ProgressBar(title, total, self.budget, self.progress)
        uncached = self._uncached(items, keep, bar)
        first = next(uncached, None)
        if first and not self.stopped and not self._caller:
            transport = self._connect(self.definition)
            self._caller = Caller(self.policy, transport, self._throttle, self.budget)
        with bar:
            if first and self._caller and not self.stopped:
                loop.run(self._ask_all(self._caller, chain([first], uncached), keep, bar))

    def recall(self, call: Call) -> Reply | None:
        cached = None if call.fresh else self.cache.get(call.key)
        return cached and self._reader.reused(call, cached)

    def remember(self, call: Call, reply: Reply) -> None:
        if reply.status == GRADED and not call.fresh:
            self.cache.put(reply)

    def _uncached(
        self, items: Iterable[Sequence[Call]], keep: Keep, bar: ProgressBar
    ) -> Iterator[tuple[Call, _Pending]]:
        for calls in items:
            pending = _Pending(len(calls))
            for call in calls:
                if reply := self.recall(call):
                    keep(reply)
                    _count(reply, pending, bar)
                else:
                    yield call, pending

    async def _ask_all(
        self, caller: Caller, queue: Iterator[tuple[Call, _Pending]], keep: Keep, bar: ProgressBar
    ) -> None:
        async def work(worker: int) -> None:
            await self._throttle.wait_to_start(worker)
            while not self.stopped and (job := next(queue, None)):
                call, pending = job
                try:
                    reply = await caller.ask(call, keep)
                except OverBudget as error:
                    self.stopped = str(error)
                except JudgeError as error:
                    if not self.policy.answered:
                        raise
                    self.stopped = str(error)  # calls in flight are paid for, so they finish
                else:
                    self._note(call, reply)
                    _count(reply, pending, bar)
            self._throttle.release_workers()

        try:
            async with asyncio.TaskGroup() as workers:
                for worker in range(self._throttle.most):
                    workers.create_task(work(worker))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    def _note(self, call: Call, reply: Reply) -> None:
        self.remember(call, reply)
        if reply.status == GRADED:
            self._failures_in_a_row = 0
        elif reply.status not in ITEMS_OWN_FAULTS:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                self.stopped = f"{MAX_FAILURES_IN_A_ROW} calls in a row failed: {reply.detail}."


def _count(reply: Reply, pending: _Pending, bar: ProgressBar) -> None:
    pending.left -= 1
    pending.failed |= reply.status != GRADED
    if not pending.left:
        bar.advance(pending.failed)
