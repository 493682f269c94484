"""What passes between a session and whatever carries its calls."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

from harness.inputs.prompt import Message
from harness.inputs.settings import Price

BATCH_URL = "/v1/chat/completions"


@dataclass(frozen=True, slots=True)
class Completion:
    text: str | None
    finish_reason: str | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


class Cause(StrEnum):
    """Why a call has no verdict. The value is the item's status."""

    UNREADABLE = "unreadable"
    TRUNCATED = "truncated"
    FILTERED = "content_filter"
    TOO_LONG = "prompt_too_long"
    REJECTED = "rejected"
    RATE_LIMIT = "rate_limit"
    SERVER = "server_error"
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    LOST = "lost"
    EXPIRED = "expired"
    KEY = "bad_key"
    MODEL = "unknown_model"
    QUOTA = "quota_spent"


TRANSIENT = (Cause.RATE_LIMIT, Cause.SERVER, Cause.TIMEOUT, Cause.UNREACHABLE)
"""The endpoint is struggling, and a wait may help."""
ITEMS_OWN_FAULTS = (Cause.FILTERED, Cause.TOO_LONG)
"""These say nothing about how other calls will go."""


@dataclass
class Fault(Exception):
    cause: Cause
    detail: str
    retry_after: float | None = None

    @property
    def cost(self) -> float | None:
        """A reply that never arrived may have been paid for all the same."""
        return None if self.cause in (Cause.TIMEOUT, Cause.LOST) else 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Fault, (self.cause, self.detail, self.retry_after)


@dataclass(frozen=True)
class BatchStatus:
    id: str
    state: str
    """The provider's word, such as `in_progress`."""
    input_file: str
    created_at: float
    result_files: list[str]
    error: str
    """Why the batch as a whole failed, if it did."""


class Transport(Protocol):
    price: Price | None

    async def send(self, messages: list[Message], params: dict[str, Any]) -> Completion:
        """Make one attempt, and raise Fault if it fails."""
