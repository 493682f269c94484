"""One command's use of a judge: asks for what a log lacks, from the cache or else the endpoint."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

from harness.errors import JudgeError
from harness.grading import loop
from harness.grading.budget import Budget, OverBudget
from harness.grading.cache import Cache, ChangedAt
from harness.grading.caller import Caller
from harness.grading.calls import Call, CallsByItem
from harness.grading.definition import Definition
from harness.grading.progress import ProgressBar
from harness.grading.replies import GRADED, Reply, ReplyLog
from harness.grading.transport import direct_transport
from harness.grading.wire import ITEMS_OWN_FAULTS, Transport
from harness.storage.workspace import Workspace

MAX_FAILURES_IN_A_ROW = 100


@dataclass(slots=True)
class _Pending:
    """An item whose calls are not all back."""

    left: int
    failed: bool = False


class Session:
    """Everything that it asks shares one budget, one throttle and what was learnt of the endpoint.

    Args:
        workspace: Whose cache to use.
        definition: The judge. The questions to ask come with each call.
        changed_at: Tells when a judge last drifted. Replies from before are not used again.
        budget: The ceiling, which sessions of other judges may share. By default there is none.
        progress: Whether to show progress on standard error.
        connect: Makes the transport, when the first call needs it.
    """

    def __init__(
        self,
        workspace: Workspace,
        definition: Definition,
        changed_at: ChangedAt,
        *,
        budget: Budget | None = None,
        progress: bool = True,
        connect: Callable[[Definition], Transport] = direct_transport,
    ) -> None:
        self.workspace = workspace
        self.definition = definition
        self.budget = budget or Budget()
        self.progress = progress
        self.cache = Cache(workspace.cache)
        self.stopped: str | None = None
        """Why no more calls are made, once that is so."""
        self._caller = Caller(definition, self.budget, connect)
        self.policy = self._caller.policy
        self._changed_at = changed_at
        self._failures_in_a_row = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cache.close()

    @property
    def since(self) -> float:
        """The time from which stored replies are this judge's."""
        return self._changed_at(self.workspace, self.definition.fingerprint)

    def connect(self) -> None:
        """Raises now what the first call would, if the judge cannot be reached or priced."""
        self._caller.connect()

    def ask(self, calls: CallsByItem, log: ReplyLog, title: str = "Grading") -> None:
        """Make the calls that `log` lacks, in order, and append each reply as it arrives.

        Raises JudgeError if the judge cannot be used at all. A later stop sets `stopped`.
        """
        if not (total := log.count_lacking(calls)):
            return
        bar = ProgressBar(title, total, self.budget, self.progress)
        uncached = self._uncached(log.lacking(calls), log, bar)
        first = next(uncached, None)
        if first and not self.stopped:
            self.connect()
        with bar:
            if first and not self.stopped:
                loop.run(self._ask_all(chain([first], uncached), log, bar))

    def _uncached(
        self, items: Iterable[Sequence[Call]], log: ReplyLog, bar: ProgressBar
    ) -> Iterator[tuple[Call, _Pending]]:
        since = self.since
        for calls in items:
            pending = _Pending(len(calls))
            for call in calls:
                if reply := self.cache.recall(call, since):
                    log.append(reply)
                    _count(reply, pending, bar)
                else:
                    yield call, pending

    async def _ask_all(
        self, queue: Iterator[tuple[Call, _Pending]], log: ReplyLog, bar: ProgressBar
    ) -> None:
        throttle = self._caller.throttle

        async def work() -> None:
            await throttle.wait_to_start()
            while not self.stopped and (job := next(queue, None)):
                call, pending = job
                try:
                    reply = await self._caller.ask(call, log.append)
                except OverBudget as error:
                    self.stopped = str(error)
                except JudgeError as error:
                    if not self.policy.answered:
                        raise
                    self.stopped = str(error)  # calls in flight are paid for, so they finish
                else:
                    self._note(call, reply)
                    _count(reply, pending, bar)
            throttle.let_all_start()

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(throttle.most):
                    workers.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    def _note(self, call: Call, reply: Reply) -> None:
        self.cache.remember(call, reply)
        if reply.status == GRADED:
            self._failures_in_a_row = 0
        elif reply.status not in ITEMS_OWN_FAULTS:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                self.stopped = (
                    f"{MAX_FAILURES_IN_A_ROW} calls in a row failed at {self.definition.model}: "
                    f"{reply.detail}."
                )


def _count(reply: Reply, pending: _Pending, bar: ProgressBar) -> None:
    pending.left -= 1
    pending.failed |= reply.status != GRADED
    if not pending.left:
        bar.advance(pending.failed)
