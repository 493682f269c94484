"""What passes between a session and whatever carries its calls."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from harness.inputs.prompt import Message
from harness.inputs.settings import Price

BATCH_URL = "/v1/chat/completions"
MAX_REPLY_BYTES = 8_000_000
WINDOW_FULL = "model_context_window_exceeded"
"""The finish reason of a reply that the context window cut off, which no larger cap mends."""


class Token(NamedTuple):
    text: str
    alternatives: list[tuple[str, float]]
    """The likeliest tokens in its place, itself among them, with their log-probabilities."""


def tokens_in(logprobs: Any) -> tuple[Token, ...]:
    """From the `logprobs` of a choice in OpenAI's format. Empty if missing or malformed."""
    # A token may hold part of a character, which only its bytes show.
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    try:
        return tuple(
            Token(
                decode(bytes([*entry["bytes"]])) if entry.get("bytes") else str(entry["token"]),
                [(str(each["token"]), each["logprob"]) for each in entry["top_logprobs"]],
            )
            for entry in logprobs["content"]
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return ()


def has_logprobs(tokens: Sequence[Token]) -> bool:
    return any(token.alternatives for token in tokens)


@dataclass(frozen=True, slots=True)
class Completion:
    text: str | None
    """From a decision model, its answers as JSON."""
    finish_reason: str | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    billed: float | None = None
    """The cost that the endpoint itself reports."""
    tokens: tuple[Token, ...] = ()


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
    PARAMS = "bad_params"
    PACKAGE = "missing_package"
    LOGIN = "login_in_address"


TRANSIENT = (Cause.RATE_LIMIT, Cause.SERVER, Cause.TIMEOUT, Cause.UNREACHABLE)
"""The endpoint is struggling, and a wait may help."""
ITEMS_OWN_FAULTS = (Cause.FILTERED, Cause.TOO_LONG)
"""These say nothing about how other calls will go."""


_MAYBE_BILLED = (Cause.TIMEOUT, Cause.LOST, Cause.UNREADABLE, Cause.TRUNCATED)


@dataclass
class ProviderError(Exception):
    """A failure in the provider's own words, which may hold a key."""

    status: int | None
    message: str
    headers: dict[str, str] = field(default_factory=dict)
    types: frozenset[str] = frozenset()
    """The names of the exception's classes, and those of its causes."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The error object in the reply's body."""
    is_page: bool = False
    """The reply is a web page, so it is not the API's own."""

    def __reduce__(self) -> tuple[Any, ...]:
        return ProviderError, (self.status, self.message), vars(self)


@dataclass
class Fault(Exception):
    cause: Cause
    detail: str
    retry_after: float | None = None
    was_cut_off: bool = False
    """The connection broke after it was made, so the endpoint may have done the work."""
    rests_on_words: bool = False
    """Only the message says that all calls will fail, and a message can quote the item."""

    @property
    def cost(self) -> float | None:
        """A reply that never arrived whole may have been paid for all the same."""
        return None if self.cause in _MAYBE_BILLED or self.was_cut_off else 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Fault, (self.cause, self.detail), vars(self)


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
    """The most that its tokens can cost."""

    async def send(self, messages: list[Message], params: dict[str, Any]) -> Completion:
        """Make one attempt, and raise Fault if it fails."""
