"""What to send for a call, and whether to ask again. Live calls and batches share this policy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from harness.errors import JudgeError
from harness.grading import reading
from harness.grading.calls import Call
from harness.grading.decision_form import DecisionForm, OneWordAnswers
from harness.grading.definition import Definition
from harness.grading.dialect import Dialect, without_system_role
from harness.grading.faults import no_logprobs_message, stop_message
from harness.grading.replies import GRADED, Reply
from harness.grading.sizing import input_tokens
from harness.grading.vision import with_images
from harness.grading.wire import ITEMS_OWN_FAULTS, TRANSIENT, Cause, Completion, Fault, has_logprobs
from harness.inputs.prompt import Message

# Attempts that may end in each cause. Any other cause gets one.
ATTEMPTS: dict[str, int] = {
    Cause.UNREADABLE: 3,
    Cause.TRUNCATED: 3,
    Cause.SERVER: 4,
    Cause.UNREACHABLE: 4,
    Cause.TIMEOUT: 2,
    Cause.RATE_LIMIT: 9,
    Cause.LOST: 3,
    Cause.EXPIRED: 3,
}
LONGEST_WAIT = 300.0
_FATAL = (Cause.KEY, Cause.MODEL, Cause.QUOTA, Cause.PACKAGE, Cause.LOGIN)


@dataclass(slots=True)
class Attempts:
    """What one call has met so far."""

    call: Call
    cap: int
    answered_before: int
    failures: dict[str, int] = field(default_factory=dict)
    complaint: str | None = None
    again: bool = False
    wait: float = 0.0
    failed_at: float | None = None
    excused: int = 0
    """Failures in a row that were an outage's."""
    given_up: list[str] = field(default_factory=list)
    """What it is sent without, in the dialect's words."""

    @property
    def messages(self) -> list[Message]:
        """At temperature 0 the same words would bring the same unreadable reply."""
        if self.complaint is None or isinstance(self.call.form, DecisionForm):
            return self.call.messages
        *earlier, last = self.call.messages
        note = f"\n\nYour last reply was unusable: {self.complaint}. Send only the JSON object."
        return [*earlier, {"role": last["role"], "content": last["content"] + note}]

    @property
    def messages_to_send(self) -> list[Any]:
        messages = (
            without_system_role(self.messages) if "system" in self.given_up else self.messages
        )
        return with_images(messages, self.call.images)

    def count(self, cause: str) -> None:
        self.failures[str(cause)] = self.failures.get(cause, 0) + 1
        self.again = self.failures[cause] < ATTEMPTS.get(cause, 1)

    def worth_keeping(self, reply: Reply) -> bool:
        """The last attempt is kept, and every other one that may have been paid for."""
        return not self.again or reply.sent is not None or reply.cost != 0


class Policy:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self.dialect = Dialect(definition)
        self.answered = 0
        """Calls that the endpoint has answered, readable or not."""
        self._has_given_logprobs = False

    def begin(self, call: Call) -> Attempts:
        return Attempts(call, self.dialect.cap(call.form), self.answered)

    def size(self, attempts: Attempts) -> int:
        """The most input tokens that a provider may bill."""
        size = attempts.call.size_with(attempts.messages)
        return input_tokens(size, self._definition.model).most

    def to_send(self, attempts: Attempts, size: int) -> dict[str, Any]:
        """The parameters of the next attempt, as they are recorded. `size` is the call's."""
        attempts.given_up += [n for n in self.dialect.given_up if n not in attempts.given_up]
        return self.dialect.sent(size, attempts.cap, attempts.given_up)

    def step_down(self, attempts: Attempts, refusal: str) -> bool:
        """Have the call give up what the refusal names. False when it names nothing that can go."""
        name = self.dialect.next_to_give_up(refusal, attempts.messages, attempts.given_up)
        if name:
            attempts.given_up.append(name)
        return name is not None

    def check_logprobs(
        self,
        call: Call,
        completion: Completion,
        sent: dict[str, Any],
        keep: Callable[[Reply], None],
    ) -> None:
        """Raises JudgeError if the endpoint ignores the request for them. `keep` gets the reply.

        Once a reply has had them, one that lacks them is only unreadable.
        """
        if self._has_given_logprobs or not isinstance(call.form, OneWordAnswers):
            return
        self._has_given_logprobs = has_logprobs(completion.tokens)
        if completion.text and not self._has_given_logprobs:
            reply = reading.completed(call, completion, sent)
            if reply.status not in ITEMS_OWN_FAULTS:
                keep(reply)
                definition = self._definition
                raise JudgeError(no_logprobs_message(definition.model, definition.endpoint))

    def completed(self, attempts: Attempts, completion: Completion, sent: dict[str, Any]) -> Reply:
        reply = reading.completed(attempts.call, completion, sent)
        self.answered += 1
        self.dialect.answered_without(attempts.given_up)
        attempts.again = False
        if reply.status == GRADED:
            self.dialect.needed_cap(attempts.cap, attempts.call.form)
            return reply
        attempts.count(reply.status)
        if reply.status == Cause.TRUNCATED:
            attempts.cap = self.dialect.larger_cap(attempts.cap)
        elif reply.status == Cause.UNREADABLE:
            attempts.complaint = reply.detail
        return reply

    def failed(self, attempts: Attempts, fault: Fault) -> Reply:
        """Raises JudgeError if all calls will fail."""
        others_get_through = self.answered > attempts.answered_before
        if fault.cause is Cause.RATE_LIMIT and others_get_through:
            # The endpoint is busy, not broken, so waiting for a turn uses up no attempt.
            attempts.failures.pop(fault.cause, None)
            attempts.answered_before = self.answered
        if attempts.excused:
            attempts.again = True
        else:
            attempts.count(fault.cause)
        if fault.cause is Cause.TRUNCATED:
            attempts.cap = self.dialect.larger_cap(attempts.cap)
        elif fault.cause in (Cause.REJECTED, Cause.PARAMS):
            attempts.again = self.step_down(attempts, fault.detail)
        is_dead = fault.cause is Cause.UNREACHABLE and not others_get_through
        is_hopeless = (is_dead or fault.cause is Cause.PARAMS) and not attempts.again
        asks_too_much = fault.cause in TRANSIENT and (fault.retry_after or 0) > LONGEST_WAIT
        if fault.cause in _FATAL or is_hopeless or asks_too_much:
            raise JudgeError(stop_message(fault, self._definition.model, self._definition.endpoint))
        return reading.failed(attempts.call, fault)
