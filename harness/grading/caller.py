"""Gets one live call its verdict, within the throttle and the ceiling."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tenacity import AsyncRetrying, retry_if_result

from harness.grading.attempts import Attempts, Policy
from harness.grading.budget import Budget
from harness.grading.calls import Call
from harness.grading.definition import Definition
from harness.grading.listing import warn_if_retiring
from harness.grading.outage import Outage
from harness.grading.replies import Reply
from harness.grading.throttle import Throttle
from harness.grading.transport import most_in_flight
from harness.grading.wire import TRANSIENT, Cause, Fault, Transport
from harness.inputs.prompt import Message

FIRST_WAIT = 0.25
OUTAGE_DOUBLINGS = 5
"""Waits in an outage stop growing here, so that its end is soon noticed."""
_WITHOUT_AN_ITEM: list[Message] = [{"role": "user", "content": "Send any short JSON object."}]


class Caller:
    """Holds what the calls to one endpoint share. Call `connect` before `ask`."""

    _transport: Transport

    def __init__(
        self, definition: Definition, budget: Budget, connect: Callable[[Definition], Transport]
    ) -> None:
        self.policy = Policy(definition)
        self.is_connected = False
        self._definition = definition
        self._budget = budget
        self._connect = connect
        self._outage = Outage()
        self.reset_throttle()

    def connect(self) -> None:
        """It can take seconds, so it waits for the first call that the cache cannot answer."""
        if not self.is_connected:
            warn_if_retiring(self._definition)
            self._transport = self._connect(self._definition)
            self._budget.check_price(self._definition.model, self._transport.price)
            self.is_connected = True

    def reset_throttle(self) -> None:
        """Only while no call is under way."""
        self.throttle = Throttle(most_in_flight(self._definition))

    async def ask(self, call: Call, keep: Callable[[Reply], None]) -> Reply:
        """The last attempt's record. `keep` gets that and every other one that was paid for."""
        attempts = self.policy.begin(call)
        reply = await self._attempt(attempts, keep)
        if attempts.again:  # setting tenacity up for every call would take 3% of the CPU
            await asyncio.sleep(attempts.wait)
            again = retry_if_result(lambda _: attempts.again)
            retrying = AsyncRetrying(retry=again, wait=lambda _: attempts.wait)
            reply = await retrying(self._attempt, attempts, keep)
        return reply

    async def _attempt(self, attempts: Attempts, keep: Callable[[Reply], None]) -> Reply:
        size = self.policy.size(attempts)
        dialect = self.policy.dialect
        attempts.wait = 0.0
        async with self.throttle:
            most_output = dialect.most_output_tokens(attempts.cap)
            held = self._budget.worst_case(self._transport.price, size, most_output)
            await self._budget.hold(held)
            sent = self.policy.to_send(attempts, size)
            params = dialect.params(sent, attempts.call.form)
            started = time.monotonic()
            try:
                completion = await self._transport.send(attempts.messages_to_send, params)
            except Fault as raised:
                fault, cost = await self._confirmed(raised, params)
                self._budget.settle(held, cost)
                is_excused = self._outage.excuses(fault, attempts.failed_at)
                attempts.excused = attempts.excused + 1 if is_excused else 0
                attempts.failed_at = time.monotonic()
                reply = self.policy.failed(attempts, fault)
                reply.cost = cost
                if fault.cause in TRANSIENT:
                    self._back_off(attempts, fault)
            else:
                self._budget.settle(held, completion.cost)
                self._outage.answered()
                self.policy.check_logprobs(attempts.call, completion, sent, keep)
                self.throttle.succeeded(time.monotonic() - started)
                reply = self.policy.completed(attempts, completion, sent)
        if attempts.worth_keeping(reply):
            keep(reply)
        return reply

    async def _confirmed(self, fault: Fault, params: dict[str, Any]) -> tuple[Fault, float | None]:
        """The fault and its cost. A stop by words alone holds if a call with no item meets it too.

        That call is the smaller, so what the refused one set aside covers it.
        """
        if not fault.rests_on_words:
            return fault, fault.cost
        own = replace(fault, cause=Cause.REJECTED)
        try:
            return own, (await self._transport.send(_WITHOUT_AN_ITEM, params)).cost
        except Fault as second:
            return fault if second.cause is fault.cause else own, second.cost

    def _back_off(self, attempts: Attempts, fault: Fault) -> None:
        self.throttle.struggled(rate_limited=fault.cause is Cause.RATE_LIMIT)
        doublings = min(attempts.excused, OUTAGE_DOUBLINGS) or attempts.failures[fault.cause] - 1
        back_off = FIRST_WAIT * 2**doublings
        attempts.wait = max(fault.retry_after or 0, back_off) + random.uniform(0, back_off)
