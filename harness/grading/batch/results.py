"""Matches the results of a batch that has ended to its requests."""

import json
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from harness.grading.batch.ledger import Batch, Line
from harness.grading.faults import classify
from harness.grading.reply_form import ReplyForm
from harness.grading.wire import (
    MAX_REPLY_BYTES,
    BatchStatus,
    Cause,
    Completion,
    Fault,
    ProviderError,
)
from harness.storage import journal

if TYPE_CHECKING:
    from harness.grading.client import BatchClient

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def matched_results(
    batch: Batch, status: BatchStatus, client: "BatchClient", usual: ReplyForm
) -> Iterator[tuple[Line, Completion | Fault]]:
    """Each request once, with its result. Results come in any order, or not at all.

    Args:
        batch: One whose results have been fetched.
        status: How it ended, which explains a missing result.
        client: Reads one result.
        usual: The form of a call that was stored with none.
    """
    waiting = {fields["custom_id"]: at for at, fields in journal.read(batch.lines)}
    with batch.lines.open("rb") as lines, batch.results.open("rb") as results:
        for text in iter(lambda: results.readline(MAX_REPLY_BYTES), b""):
            if found := _parsed(text, waiting, client):
                fields = journal.read_at(lines, waiting.pop(found[0]))
                yield Line.parse(fields, usual), found[1]
        for at in waiting.values():
            yield Line.parse(journal.read_at(lines, at), usual), _why_missing(status)


def _parsed(
    text: bytes, waiting: Container[str], client: "BatchClient"
) -> tuple[str, Completion | Fault] | None:
    with suppress(*_MALFORMED):  # it counts as missing
        fields = json.loads(text)
        if (custom_id := fields["custom_id"]) in waiting:
            try:
                return custom_id, client.result(fields)
            except Fault as fault:
                return custom_id, fault
    return None


def _why_missing(status: BatchStatus) -> Fault:
    if status.state == "completed":
        return Fault(Cause.LOST, "the batch's results have no readable line for this call")
    if status.state == "failed":
        return classify(ProviderError(500 if "server_error" in status.error else 400, status.error))
    return Fault(Cause.EXPIRED, f"the batch was {status.state} before this call's turn")
