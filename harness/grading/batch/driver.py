"""Grades through the provider's batch API, at half the price and within a day."""

import json
import logging
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

import orjson

from harness.errors import InputError, JudgeError
from harness.grading import loop
from harness.grading.attempts import Attempts
from harness.grading.batch.allowance import QUEUE_FULL, Allowance
from harness.grading.batch.ledger import (
    Batch,
    Line,
    json_line,
    open_batches,
    parse_attempts,
    remove_drafts,
)
from harness.grading.budget import BATCH_DISCOUNT, OverBudget
from harness.grading.calls import Call, CallsByItem
from harness.grading.faults import classify
from harness.grading.progress import ProgressBar
from harness.grading.replies import GRADED, Reply, ReplyLog
from harness.grading.reply_form import ReplyForm
from harness.grading.session import MAX_FAILURES_IN_A_ROW, Session
from harness.grading.wire import (
    BATCH_URL,
    ITEMS_OWN_FAULTS,
    MAX_REPLY_BYTES,
    BatchStatus,
    Cause,
    Completion,
    Fault,
    ProviderError,
)
from harness.storage import journal

if TYPE_CHECKING:
    from harness.grading.batch.uploader import BatchUploader

log = logging.getLogger("harness")

MAX_REQUESTS = 50_000
MAX_BYTES = 200_000_000
FIRST_POLL, LONGEST_POLL = 1.0, 60.0
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_ENDED = ("completed", "failed", "expired", "cancelled")


def ask_in_batches(session: Session, calls: CallsByItem, replies: ReplyLog) -> None:
    """As `Session.ask`, where `replies` is a run's log. Hold the run's lock."""
    total = replies.count_lacking(calls)
    bar = ProgressBar("Grading in batches", total, session.budget, session.progress)
    with tempfile.TemporaryFile(dir=replies.path.parent) as retries, bar:
        _Batches(session, replies, bar, retries).grade(chain.from_iterable(replies.lacking(calls)))


class _Queue:
    """The calls to send. Those to ask again go first, and wait on disk since they may be many."""

    def __init__(self, file: IO[bytes], form: ReplyForm) -> None:
        self._file = file
        self._form = form
        self._read = 0
        self.new: Iterator[Attempts] = iter(())
        self.head: Attempts | None = None

    def peek(self) -> Attempts | None:
        if not self.head:
            self._file.seek(self._read)
            line = self._file.readline()
            self._read += len(line)
            if line:
                self.head = parse_attempts(orjson.loads(line), self._form)
            else:
                self.head = next(self.new, None)
        return self.head

    def again(self, attempts: Attempts) -> None:
        self._file.seek(0, 2)
        self._file.write(json_line(attempts))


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
        self._queue = _Queue(retries, self._form)
        self._open: list[Batch] = []
        self._allowance = Allowance(MAX_REQUESTS)
        self._bodies: dict[bytes, dict[str, Any]] = {}
        self._graded_before: set[int] = set()
        """Calls of open batches that have had their verdict since those were sent."""
        self._fatal: JudgeError | None = None

    @cached_property
    def _uploader(self) -> "BatchUploader":
        # A cached run never imports litellm.
        from harness.grading.batch.uploader import BatchUploader

        return BatchUploader(self._session.definition)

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
        judge, under_way = self._session.definition, set[int]()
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
            self._budget.take_on(self._worst_case(attempts))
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

    def _worst_case(self, attempts: Attempts) -> float:
        price, size = self._uploader.client.price, self._policy.size(attempts)
        most_output = self._policy.dialect.most_output_tokens(attempts.cap)
        return BATCH_DISCOUNT * self._budget.worst_case(price, size, most_output)

    def _send_what_fits(self) -> None:
        while (
            not self._session.stopped
            and len(self._open) < self._allowance.batches
            and self._queue.peek()
        ):
            batch = Batch.draft(self._folder)
            if not (calls := self._write(batch)):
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

    def _write(self, batch: Batch) -> int:
        calls = 0
        with (
            journal.naming(batch.folder),
            batch.requests.open("wb") as requests,
            batch.lines.open("wb") as lines,
        ):
            while calls < self._allowance.calls and (attempts := self._queue.peek()):
                sent, body = self._parameters(attempts)
                custom_id = f"{calls}-{attempts.call.key}"
                request = {"custom_id": custom_id, "method": "POST", "url": BATCH_URL}
                messages = {"messages": attempts.messages_to_send}
                data = json_line(request | {"body": body | messages})
                growth = (calls + 1) * self._uploader.client.unwritten_bytes
                is_full = calls and requests.tell() + len(data) + growth > MAX_BYTES
                if is_full or not self._budget.try_hold(self._worst_case(attempts)):
                    break
                requests.write(data)
                lines.write(json_line(Line(custom_id, attempts, sent)))
                calls, self._queue.head = calls + 1, None
        batch.version = self._policy.dialect.version
        return calls

    def _parameters(self, attempts: Attempts) -> tuple[dict[str, Any], dict[str, Any]]:
        """As recorded, and as sent. What litellm knows the model to refuse goes at once."""
        dialect = self._policy.dialect
        form = attempts.call.form
        while True:
            sent = dialect.sent(self._policy.size(attempts), attempts.cap)
            if (key := orjson.dumps(sent) + form.schema_json) in self._bodies:
                return sent, self._bodies[key]
            try:
                self._bodies[key] = self._uploader.client.body(dialect.params(sent, form))
            except Fault as fault:
                if not dialect.step_down(fault.detail):
                    raise JudgeError(f"Check params in judge.yaml. ({fault.detail})") from None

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
        for line, result in self._matched(batch, status):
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
            self._budget.settle(self._worst_case(attempts), 0.0)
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

    def _matched(
        self, batch: Batch, status: BatchStatus
    ) -> Iterator[tuple[Line, Completion | Fault]]:
        """Each request once, with its result. Results come in any order, or not at all."""
        waiting = {fields["custom_id"]: at for at, fields in journal.read(batch.lines)}
        with batch.lines.open("rb") as lines, batch.results.open("rb") as results:
            for text in iter(lambda: results.readline(MAX_REPLY_BYTES), b""):
                if found := self._parsed(text, waiting):
                    fields = journal.read_at(lines, waiting.pop(found[0]))
                    yield Line.parse(fields, self._form), found[1]
            for at in waiting.values():
                yield Line.parse(journal.read_at(lines, at), self._form), _why_missing(status)

    def _parsed(
        self, text: bytes, waiting: dict[str, int]
    ) -> tuple[str, Completion | Fault] | None:
        with suppress(*_MALFORMED):  # it counts as missing
            fields = json.loads(text)
            if (custom_id := fields["custom_id"]) in waiting:
                try:
                    return custom_id, self._uploader.client.result(fields)
                except Fault as fault:
                    return custom_id, fault
        return None

    def _settle(
        self, line: Line, result: Completion | Fault, batch: Batch, is_kept: bool
    ) -> Reply | None:
        """Returns the reply if it is the call's last."""
        attempts = line.attempts
        self._budget.settle(self._worst_case(attempts), 0.0 if is_kept else result.cost)
        try:
            if isinstance(result, Fault):
                reply = self._policy.failed(attempts, result, batch.version)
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
        self._fatal, self._session.stopped = error, str(error)


def _why_missing(status: BatchStatus) -> Fault:
    if status.state == "completed":
        return Fault(Cause.LOST, "the batch's results have no readable line for this call")
    if status.state == "failed":
        return classify(ProviderError(500 if "server_error" in status.error else 400, status.error))
    return Fault(Cause.EXPIRED, f"the batch was {status.state} before this call's turn")
