"""Gets one call its verdict, asking again where that can help. This is the only retry policy."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import orjson
from tenacity import AsyncRetrying, RetryCallState, retry_if_result

from harness.errors import JudgeError
from harness.grading.budget import Budget
from harness.grading.calls import Call, reply_schema
from harness.grading.definition import Definition
from harness.grading.dialect import Dialect
from harness.grading.faults import stop_message
from harness.grading.reading import Reader
from harness.grading.replies import GRADED, Reply
from harness.grading.throttle import Throttle
from harness.grading.wire import Cause, Fault, Transport
from harness.inputs.prompt import Message

# Attempts that may end in each cause. Any other cause gets one.
ATTEMPTS: dict[str, int] = {
    Cause.UNREADABLE: 3,
    Cause.TRUNCATED: 3,
    Cause.SERVER: 4,
    Cause.UNREACHABLE: 4,
    Cause.TIMEOUT: 2,
    Cause.RATE_LIMIT: 9,
}
FIRST_WAIT = 0.25
LONGEST_WAIT = 300.0
_FATAL = (Cause.KEY, Cause.MODEL, Cause.QUOTA)
_OVERLOAD = (Cause.RATE_LIMIT, Cause.SERVER, Cause.TIMEOUT, Cause.UNREACHABLE)


@dataclass(slots=True)
class Attempts:
    """What one call has met so far."""

    call: Call
    cap: int
    answered_before: int
    failures: Counter[str] = field(default_factory=Counter)
    complaint: str | None = None
    again: bool = False
    wait: float = 0.0

    @property
    def messages(self) -> list[Message]:
        """At temperature 0 the same words would bring the same unreadable reply."""
        if self.complaint is None:
            return self.call.messages
        *earlier, last = self.call.messages
        note = f"\n\nYour last reply was unusable: {self.complaint}. Send only the JSON object."
        return [*earlier, {"role": last["role"], "content": last["content"] + note}]


class Caller:
    def __init__(
        self, definition: Definition, transport: Transport, throttle: Throttle, budget: Budget
    ) -> None:
        self._definition, self._transport = definition, transport
        self._throttle, self._budget = throttle, budget
        self._dialect, self._reader = Dialect(definition), Reader(definition)
        self._schema_bytes = len(orjson.dumps(reply_schema(definition)))
        self.answered = 0
        """Calls that the endpoint has answered, readable or not."""

    async def ask(self, call: Call, keep: Callable[[Reply], None]) -> Reply:
        """The last attempt's record. `keep` gets that and every other one that was paid for."""
        attempts = Attempts(call, self._dialect.cap, self.answered)
        retrying = AsyncRetrying(retry=retry_if_result(lambda _: attempts.again), wait=_wait)
        reply: Reply = await retrying(self._attempt, attempts, keep)
        return reply

    async def _attempt(self, attempts: Attempts, keep: Callable[[Reply], None]) -> Reply:
        call, messages = attempts.call, attempts.messages
        size = sum(len(message["content"].encode()) for message in messages) + self._schema_bytes
        async with self._throttle:
            held = self._budget.worst_case(self._transport.price, size, attempts.cap)
            await self._budget.hold(held)
            version, sent = self._dialect.version, self._dialect.sent(size, attempts.cap)
            try:
                completion = await self._transport.send(messages, self._dialect.params(sent))
            except Fault as fault:
                reply = self._reader.failed(call, fault)
                self._budget.settle(held, reply.cost)
                self._after_fault(attempts, fault, version)
                if not attempts.again or reply.cost is None:
                    keep(reply)
                return reply
            self._budget.settle(held, completion.cost)
        keep(reply := self._reader.completed(call, completion, sent))
        self._after_reply(attempts, reply)
        return reply

    def _after_reply(self, attempts: Attempts, reply: Reply) -> None:
        self.answered += 1
        self._throttle.succeeded()
        attempts.wait = 0.0
        attempts.again = reply.status != GRADED and _may_repeat(attempts, reply.status)
        if reply.status == GRADED:
            self._dialect.needed_cap(attempts.cap)
        elif reply.status == Cause.TRUNCATED:
            attempts.cap = self._dialect.larger_cap(attempts.cap)
        elif reply.status == Cause.UNREADABLE:
            attempts.complaint = reply.detail

    def _after_fault(self, attempts: Attempts, fault: Fault, version: int) -> None:
        if fault.cause is Cause.REJECTED:
            attempts.wait = 0.0
            attempts.again = version < self._dialect.version or self._dialect.step_down(
                fault.detail
            )
            return
        if fault.cause in _OVERLOAD:
            self._throttle.struggled()
        others_get_through = self.answered > attempts.answered_before
        if fault.cause is Cause.RATE_LIMIT and others_get_through:
            # The endpoint is busy, not broken, so waiting for a turn uses up no attempt.
            attempts.failures[fault.cause], attempts.answered_before = 0, self.answered
        attempts.again = _may_repeat(attempts, fault.cause)
        back_off = FIRST_WAIT * 2 ** (attempts.failures[fault.cause] - 1)
        attempts.wait = max(fault.retry_after or 0, back_off) + random.uniform(0, back_off)
        dead = fault.cause is Cause.UNREACHABLE and not (attempts.again or others_get_through)
        if fault.cause in _FATAL or dead or attempts.wait > LONGEST_WAIT:
            raise JudgeError(stop_message(fault, self._definition.model, self._definition.endpoint))


def _may_repeat(attempts: Attempts, cause: str) -> bool:
    attempts.failures[cause] += 1
    return attempts.failures[cause] < ATTEMPTS.get(cause, 1)


def _wait(state: RetryCallState) -> float:
    attempts: Attempts = state.args[0]
    return attempts.wait
