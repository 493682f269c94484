"""Fills a batch's files with as many calls as the provider and the ceiling allow."""

from typing import TYPE_CHECKING, Any

import orjson

from harness.errors import JudgeError
from harness.grading.attempts import Attempts, Policy
from harness.grading.batch.call_queue import CallQueue
from harness.grading.batch.ledger import Batch, Line, json_line
from harness.grading.budget import BATCH_DISCOUNT, Budget
from harness.grading.wire import BATCH_URL, Fault
from harness.storage import journal

if TYPE_CHECKING:
    from harness.grading.client import BatchClient

MAX_BYTES = 200_000_000


class Packer:
    def __init__(self, client: "BatchClient", policy: Policy, budget: Budget) -> None:
        self._client = client
        self._policy = policy
        self._budget = budget
        self._bodies: dict[bytes, dict[str, Any]] = {}

    def worst_case(self, attempts: Attempts) -> float:
        """The dollars that are set aside for a call while its batch is open."""
        size = self._policy.size(attempts)
        most_output = self._policy.dialect.most_output_tokens(attempts.cap)
        return BATCH_DISCOUNT * self._budget.worst_case(self._client.price, size, most_output)

    def fill(self, batch: Batch, queue: CallQueue, most_calls: int) -> int:
        """Move up to `most_calls` from the queue into the draft `batch`, and return how many."""
        calls = 0
        with (
            journal.naming(batch.folder),
            batch.requests.open("wb") as requests,
            batch.lines.open("wb") as lines,
        ):
            while calls < most_calls and (attempts := queue.peek()):
                sent, body = self._parameters(attempts)
                custom_id = f"{calls}-{attempts.call.key}"
                request = {"custom_id": custom_id, "method": "POST", "url": BATCH_URL}
                messages = {"messages": attempts.messages_to_send}
                data = json_line(request | {"body": body | messages})
                growth = (calls + 1) * self._client.unwritten_bytes
                is_full = calls and requests.tell() + len(data) + growth > MAX_BYTES
                if is_full or not self._budget.try_hold(self.worst_case(attempts)):
                    break
                requests.write(data)
                lines.write(json_line(Line(custom_id, attempts, sent)))
                queue.head = None
                calls += 1
        return calls

    def _parameters(self, attempts: Attempts) -> tuple[dict[str, Any], dict[str, Any]]:
        """As recorded, and as sent. What litellm knows the model to refuse, no call sends."""
        dialect = self._policy.dialect
        form = attempts.call.form
        while True:
            sent = self._policy.to_send(attempts, self._policy.size(attempts))
            if (key := orjson.dumps(sent) + form.schema_json) in self._bodies:
                return sent, self._bodies[key]
            try:
                self._bodies[key] = self._client.body(dialect.params(sent, form))
            except Fault as fault:
                if not (name := dialect.next_to_give_up(fault.detail, [], attempts.given_up)):
                    raise JudgeError(f"Check params in judge.yaml. ({fault.detail})") from None
                dialect.given_up.append(name)
