"""Grades through the provider's batch API, at half the price and within a day."""

import logging
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import IO, TYPE_CHECKING

from harness.errors import InputError, JudgeError
from harness.grading import loop
from harness.grading.attempts import Attempts
from harness.grading.batch.allowance import QUEUE_FULL, Allowance
from harness.grading.batch.call_queue import CallQueue
from harness.grading.batch.ledger import (
    Batch,
    Line,
    open_batches,
    remove_drafts,
)
from harness.grading.batch.packing import Packer
from harness.grading.batch.results import matched_results
from harness.grading.budget import OverBudget
from harness.grading.calls import Call, CallsByItem
from harness.grading.progress import ProgressBar
from harness.grading.replies import GRADED, Reply, ReplyLog
from harness.grading.reply_form import ReplyForm
from harness.grading.session import MAX_FAILURES_IN_A_ROW, Session
from harness.grading.wire import (
    ITEMS_OWN_FAULTS,
    BatchStatus,
    Completion,
    Fault,
)
from harness.storage import journal

if TYPE_CHECKING:
    from harness.grading.batch.uploader import BatchUploader

log = logging.getLogger("harness")

MAX_REQUESTS = 50_000
FIRST_POLL = 1.0
LONGEST_POLL = 60.0
_ENDED = ("completed", "failed", "expired", "cancelled")


def ask_in_batches(session: Session, calls: CallsByItem, replies: ReplyLog) -> None:
    """As `Session.ask`, where `replies` is a run's log. Hold the run's lock."""
    total = replies.count_lacking(calls)
    bar = ProgressBar("Grading in batches", total, session.budget, session.progress)
    with tempfile.TemporaryFile(dir=replies.path.parent) as retries, bar:
        _Batches(session, replies, bar, retries).grade(chain.from_iterable(replies.lacking(calls)))


class _Batches:
    def __init__(
        self, session: Session, replies: ReplyLog, bar: ProgressBar, retries: IO[bytes]
    ) -> None:
        self._session = session
        self._policy = session.policy
        self._budget = session.budget
        self._replies = replies
        self._folder = replies.path.parent
        self._bar = bar
        self._form = ReplyForm(session.definition.kind, session.definition.rubric)
        self._queue = CallQueue(retries, self._form)
        self._open: list[Batch] = []
        self._allowance = Allowance(MAX_REQUESTS)
        self._graded_before: set[int] = set()
        """Calls of open batches that have had their verdict since those were sent."""
        self._fatal: JudgeError | None = None

    @cached_property
    def _uploader(self) -> "BatchUploader":
        # A cached run never imports litellm.
        from harness.grading.batch.uploader import BatchUploader

        return BatchUploader(self._session.definition)

    @cached_property
    def _packer(self) -> Packer:
        self._budget.check_price(self._session.definition.model, self._uploader.client.price)
        return Packer(self._uploader.client, self._policy, self._budget)

    def grade(self, calls: Iterator[Call]) -> None:
        self._queue.new = self._uncached(calls, under_way=self._take_up())
        while True:
            self._send_what_fits()
            if not self._open:
                break
            self._read(*self._next_to_end())
        if self._fatal and not self._policy.answered:
            raise self._fatal
        if not self._session.stopped and self._queue.peek():
            self._session.stopped = str(OverBudget(self._budget.ceiling))

    def _take_up(self) -> set[int]:
        """Go on with an earlier command's batches, and return their calls."""
        remove_drafts(self._folder)
        judge = self._session.definition
        under_way: set[int] = set()
        for batch in open_batches(self._folder):
            record = batch.record
            if (record.fingerprint, record.endpoint) != (judge.fingerprint, judge.endpoint):
                raise InputError(
                    f"{batch.folder} waits for a batch of a different judge. Run that judge's "
                    "command again, or give this one a folder of its own with --out."
                )
            if record.batch_id or self._uploader.find(batch):
                log.info("Waiting for %s, which was sent earlier.", record.batch_id)
                self._open.append(batch)
            else:
                batch.remove()
        for _, fields in chain.from_iterable(journal.read(b.lines) for b in self._open):
            attempts = Line.parse(fields, self._form).attempts
            self._budget.take_on(self._packer.worst_case(attempts))
            call_id = attempts.call.call_id
            (self._graded_before if self._replies.has(call_id) else under_way).add(hash(call_id))
        return under_way

    def _uncached(self, calls: Iterator[Call], under_way: set[int]) -> Iterator[Attempts]:
        since = self._session.since
        for call in calls:
            if hash(call.call_id) in under_way:
                continue
            if reply := self._session.cache.recall(call, since):
                self._replies.append(reply)
                self._count(reply)
            else:
                yield self._policy.begin(call)

    def _send_what_fits(self) -> None:
        while (
            not self._session.stopped
            and len(self._open) < self._allowance.batches
            and self._queue.peek()
        ):
            batch = Batch.draft(self._folder)
            if not (calls := self._packer.fill(batch, self._queue, self._allowance.calls)):
                batch.remove()
                return
            try:
                self._uploader.send(batch, calls)
            except JudgeError as error:  # the open batches are paid for, so they are still read
                self._stop(error)
                return
            self._open.append(batch)
            log.info(
                "Sent %s calls as %s. It can take a day; stop at any time, and the same command "
                "goes on.",
                *(f"{calls:,}", batch.record.batch_id),
            )

    def _next_to_end(self) -> tuple[Batch, BatchStatus]:
        wait = FIRST_POLL
        while True:
            for batch in self._open:
                if (status := self._uploader.status(batch)).state in _ENDED:
                    self._open.remove(batch)
                    return batch, status
            loop.sleep(wait)
            wait = min(wait * 1.5, LONGEST_POLL)

    def _read(self, batch: Batch, status: BatchStatus) -> None:
        if QUEUE_FULL in status.error:
            self._send_later(batch, status)
            return
        self._allowance.accepted()
        if status.state == "cancelled":
            self._session.stopped = f"{status.id} was cancelled at the provider."
        self._uploader.fetch(batch, status)
        kept = self._already_kept(batch)
        ends: Counter[str] = Counter()
        for line, result in matched_results(batch, status, self._uploader.client, self._form):
            if reply := self._settle(line, result, batch, hash(line.attempts.call.call_id) in kept):
                ends[reply.status] += reply.status not in ITEMS_OWN_FAULTS
        if not ends[GRADED] and ends.total() >= MAX_FAILURES_IN_A_ROW:
            self._session.stopped = f"No call of {status.id} got a verdict."
        batch.remove()

    def _send_later(self, batch: Batch, status: BatchStatus) -> None:
        tokens = 0
        for _, fields in journal.read(batch.lines):
            attempts = Line.parse(fields, self._form).attempts
            tokens += self._policy.size(attempts)
            self._budget.settle(self._packer.worst_case(attempts), 0.0)
            if hash(attempts.call.call_id) not in self._graded_before:
                self._queue.again(attempts)
        batch.remove()
        try:
            wait = self._allowance.refused(
                status.error, batch.record.calls, tokens, len(self._open)
            )
        except JudgeError as error:
            self._stop(error)
        else:
            loop.sleep(wait)

    def _already_kept(self, batch: Batch) -> set[int]:
        """What a command that was stopped while it read this batch had kept."""
        if read_at := batch.record.read_at:
            return {hash(r.call_id) for r in self._replies if r.at == read_at}
        batch.record.read_at = time.time()
        batch.save()
        return set()

    def _settle(
        self, line: Line, result: Completion | Fault, batch: Batch, is_kept: bool
    ) -> Reply | None:
        """Returns the reply if it is the call's last."""
        attempts = line.attempts
        self._budget.settle(self._packer.worst_case(attempts), 0.0 if is_kept else result.cost)
        try:
            if isinstance(result, Fault):
                reply = self._policy.failed(attempts, result)
            else:
                reply = self._policy.completed(attempts, result, line.sent)
        except JudgeError as error:
            self._stop(error)
            return None
        reply.at = batch.record.read_at or reply.at
        has_verdict = hash(attempts.call.call_id) in self._graded_before
        would_undo_verdict = has_verdict and reply.status != GRADED
        if attempts.worth_keeping(reply) and not is_kept and not would_undo_verdict:
            self._replies.append(reply)
        self._session.cache.remember(attempts.call, reply)
        if has_verdict:
            return None
        if attempts.again:
            self._queue.again(attempts)
            return None
        self._count(reply)
        return reply

    def _count(self, reply: Reply) -> None:
        if reply.order != "ba":  # the bar counts items, and a pair is one
            self._bar.advance(reply.status != GRADED)

    def _stop(self, error: JudgeError) -> None:
        self._fatal = error
        self._session.stopped = str(error)
