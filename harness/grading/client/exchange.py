"""Watches the HTTP reply under a litellm call: caps its size, and keeps what litellm drops.

litellm has no hook for either, and builds its HTTP clients in many places. So the reading methods
of httpx are wrapped, which disturbs nobody, since this runs only in litellm's process.
"""

import json
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from harness.grading.client.protocol import described
from harness.grading.wire import MAX_REPLY_BYTES, ProviderError

MAX_MESSAGE_CHARACTERS = 20_000
_TOO_LARGE = f"the reply is larger than {MAX_REPLY_BYTES // 10**6} MB"


@dataclass
class Exchange:
    """The last reply that one call has read to its end."""

    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    body: Any = None
    """None if it is not JSON."""
    is_too_large: bool = False

    def check_size(self, size: int) -> None:
        if size > MAX_REPLY_BYTES:
            self.is_too_large = True
            raise ValueError(_TOO_LARGE)

    def record(self, response: Any, content: bytes) -> None:
        self.status = response.status_code
        self.headers = dict(response.headers)
        self.body = None
        with suppress(ValueError, RecursionError):
            self.body = json.loads(content)


current_exchange: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


def watch_replies() -> None:
    for name in ("httpx", "httpx2"):  # OpenAI's SDK uses the second from version 3
        if library := sys.modules.get(name):
            _watch(library.Response)


def _watch(response_class: Any) -> None:
    read_async = response_class.aiter_bytes
    read_blocking = response_class.iter_bytes

    async def aiter_bytes(response: Any, *args: Any, **options: Any) -> AsyncIterator[bytes]:
        exchange = current_exchange.get() or Exchange()
        content = bytearray()
        try:
            async for chunk in read_async(response, *args, **options):
                exchange.check_size(len(content) + len(chunk))
                content += chunk
                yield chunk
        finally:
            if exchange.is_too_large:
                await response.aclose()
        exchange.record(response, bytes(content))

    def iter_bytes(response: Any, *args: Any, **options: Any) -> Iterator[bytes]:
        """What litellm looks up on the side. A batch's download is no call, and has no cap."""
        size = 0
        for chunk in read_blocking(response, *args, **options):
            size += len(chunk)
            if exchange := current_exchange.get():
                exchange.check_size(size)
            yield chunk

    response_class.aiter_bytes = aiter_bytes
    response_class.iter_bytes = iter_bytes


def provider_error(error: Any) -> ProviderError:
    """An exception of litellm's as data, with the provider's own status and fields."""
    exchange = current_exchange.get() or Exchange()
    if exchange.is_too_large:
        return ProviderError(200, _TOO_LARGE)
    types = frozenset(kind.__name__ for each in _chain(error) for kind in type(each).__mro__)
    fields = error_fields(exchange.body) or error_fields({"error": getattr(error, "body", None)})
    status = getattr(error, "status_code", None)
    if exchange.status is None:
        if "HTTPStatusError" not in types and status != 408:
            status = 400  # litellm says 500 for what went wrong before anything was sent
    elif exchange.status >= 400 or not error_fields(exchange.body):
        status = exchange.status
    elif isinstance(fields.get("code"), int):
        status = fields["code"]  # a gateway that had already answered 200
    message = described(fields) if fields.get("message") else str(error)
    return ProviderError(
        status if isinstance(status, int) else None,
        message[:MAX_MESSAGE_CHARACTERS],
        exchange.headers or dict(getattr(error, "litellm_response_headers", None) or {}),
        types,
        fields,
        is_page="html" in exchange.headers.get("content-type", ""),
    )


def error_fields(body: Any) -> dict[str, Any]:
    """The error in a reply's body, wherever this provider puts it."""
    match body:
        case {"error": dict(fields)} | {"choices": [{"error": dict(fields)}, *_]}:
            return fields
        case {"error": str(message)} | {"message": str(message)}:
            return {"message": message}
    return {}


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
