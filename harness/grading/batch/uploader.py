"""Carries batches to the provider and their results back, and never creates one twice."""

import time
from collections.abc import Callable
from itertools import takewhile
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from harness.errors import JudgeError
from harness.grading import loop
from harness.grading.batch.ledger import Batch, BatchLedger
from harness.grading.client import BatchClient
from harness.grading.definition import Definition
from harness.grading.faults import stop_message
from harness.grading.listing import warn_if_retiring
from harness.grading.wire import TRANSIENT, BatchStatus, Cause, Fault
from harness.storage import journal

Result = TypeVar("Result")

FIRST_WAIT = 0.5
TRIES = 5
TRIES_WHILE_WAITING = 12
"""About five minutes. A batch takes hours, and a network can drop out in that time."""
LISTING_DELAY = 10.0
"""A batch that was asked for this long ago and is not listed was never created."""
CLOCK_SKEW = 86_400


class BatchUploader:
    def __init__(self, definition: Definition) -> None:
        warn_if_retiring(definition)
        self._definition = definition
        self.client = BatchClient(definition)

    def send(self, batch: Batch, calls: int) -> None:
        judge = self._definition
        file_id = self._patiently(lambda: self.client.upload(batch.requests))
        batch.requests.unlink()
        batch.record = BatchLedger(
            fingerprint=judge.fingerprint,
            endpoint=judge.endpoint,
            calls=calls,
            file_id=file_id,
            sent_at=0,
        )
        self._patiently(lambda: self._create(batch))

    def find(self, batch: Batch) -> bool:
        """Whether a batch whose id was never saved exists."""
        return self._patiently(lambda: self._find(batch), batch)

    def status(self, batch: Batch) -> BatchStatus:
        batch_id = str(batch.record.batch_id)
        return self._patiently(lambda: self.client.retrieve(batch_id), batch, TRIES_WHILE_WAITING)

    def fetch(self, batch: Batch, status: BatchStatus) -> None:
        def download() -> None:
            with journal.naming(batch.results), batch.results.open("wb") as file:
                for file_id in status.result_files:
                    file.writelines(self.client.download(file_id))
                    file.write(b"\n")

        self._patiently(download, batch, TRIES_WHILE_WAITING)

    def _create(self, batch: Batch) -> None:
        if batch.record.sent_at and self._find(batch):  # an error does not mean that it failed
            return
        batch.record.sent_at = time.time()
        batch.save()
        try:
            batch.record.batch_id = self.client.create(batch.record.file_id).id
        except Fault as fault:
            if fault.cause not in TRANSIENT:
                batch.remove()
            raise
        batch.save()

    def _find(self, batch: Batch) -> bool:
        record = batch.record
        while True:
            is_last_look = time.time() >= record.sent_at + LISTING_DELAY
            listed = self.client.newest_first()
            for status in takewhile(lambda s: s.created_at > record.sent_at - CLOCK_SKEW, listed):
                if status.input_file == record.file_id:
                    record.batch_id = status.id
                    batch.save()
                    return True
            if is_last_look:
                return False
            loop.sleep(LISTING_DELAY / 5)

    def _patiently(
        self, step: Callable[[], Result], sent: Batch | None = None, tries: int = TRIES
    ) -> Result:
        retrying = Retrying(
            sleep=loop.sleep,
            stop=stop_after_attempt(tries),
            wait=wait_exponential(FIRST_WAIT, max=60),
            retry=retry_if_exception(lambda e: isinstance(e, Fault) and e.cause in TRANSIENT),
            reraise=True,
        )
        try:
            return retrying(step)
        except Fault as fault:
            raise JudgeError(self._explained(fault, sent)) from None

    def _explained(self, fault: Fault, sent: Batch | None) -> str:
        judge = self._definition
        where = judge.endpoint or "The provider"
        if fault.cause in (Cause.KEY, Cause.QUOTA, Cause.UNREACHABLE):
            return stop_message(fault, judge.model, judge.endpoint)
        if fault.cause in TRANSIENT:
            return f"{where} keeps failing. Run the same command later. ({fault.detail})"
        if sent:
            return (
                f"{where} does not give the batch in {sent.folder}. Use the key that sent it, or "
                f"delete that folder to pay for its calls again. ({fault.detail})"
            )
        return f"{where} does not take this batch. Leave out --batch. ({fault.detail})"
