"""Sorts a provider's error by what has to happen: the item fails, the call waits, or all stop.

The status, litellm's exception types and the error's fields decide where they can. Wording counts
only for what some provider says in no other way.
"""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from harness.errors import EXAMPLE_MODEL
from harness.grading.credentials import key_advice, provider_of
from harness.grading.untrusted import short_line
from harness.grading.wire import Cause, Fault, ProviderError

_NETWORK_TYPES = {"TransportError", "ClientConnectionError", "ClientPayloadError", "InvalidURL"}
_UNSENT_TYPES = {"ClientConnectorError", "InvalidURL", "UnsupportedProtocol", "ProxyError"}
_STOPS = (Cause.KEY, Cause.MODEL, Cause.QUOTA, Cause.PARAMS, Cause.LOGIN)
_SPENT = re.compile(
    r"insufficient_quota|budget_exceeded|budget has been exceeded|billing.hard.limit"
    r"|insufficient (credits|balance|funds)|credit balance|specified (\w+ )?API usage limits"
    r"|key limit exceeded",
    re.I,
)
_TOO_LONG = re.compile(r"context.(length|window|size)|prompt is too long|request too large", re.I)
_OUT_OF_TOKENS = re.compile(r"Could not finish the message because max_tokens", re.I)
_FILTERED = re.compile(r"content.(filter|policy|management)|was flagged|request blocked", re.I)
_KEY = re.compile(r"api.key|credentials", re.I)
_MODEL = re.compile(
    r"LLM Provider NOT provided|model_not_found|(invalid|unknown) model|not a valid model"
    r"|model\b.{0,80}\b(does not exist|not found|is invalid)|on-demand throughput",
    re.I,
)
_LITELLM_PREFIX = re.compile(r"^(litellm\.\w+: |\w+(Error|Exception):? -? ?)+")
_MODEL_FAILED = 424
"""Bedrock's status for an error inside the model."""
_NO_SUCH_API = (404, 405, 501)


def classify(error: ProviderError) -> Fault:
    retry_after = _retry_after(error)
    detail = short_line(_LITELLM_PREFIX.sub("", error.message).split("Traceback")[0])
    cause = _cause(error, retry_after)
    return Fault(
        cause,
        detail,
        retry_after,
        was_cut_off=cause is Cause.UNREACHABLE and not _never_connected(error),
        rests_on_words=cause in _STOPS and not _is_about_every_call(error),
    )


def _never_connected(error: ProviderError) -> bool:
    if error.types & _UNSENT_TYPES:
        return True
    # litellm also gives httpx's name to some errors of aiohttp's on an open connection.
    return "ConnectError" in error.types and "ClientError" not in error.types


def _is_about_every_call(error: ProviderError) -> bool:
    """By its status or its fields. Most of litellm's types are themselves read from the words."""
    return (
        error.status in (401, 402, 403, 429, *_NO_SUCH_API)
        or "UnsupportedParamsError" in error.types
        or bool(_SPENT.search(f"{error.fields.get('type')} {error.fields.get('code')}"))
    )


def _cause(error: ProviderError, retry_after: float | None) -> Cause:
    status = error.status or 500
    message = error.message
    if status == 408:
        return Cause.TIMEOUT
    if error.types & _NETWORK_TYPES:
        return Cause.UNREACHABLE
    if "ImportError" in error.types:
        return Cause.PACKAGE
    if "ValueError" in error.types and "credentials encoded in URL" in message:
        return Cause.LOGIN
    if status < 400:
        return Cause.UNREADABLE
    if status == 402 or _is_spent(error, retry_after):
        return Cause.QUOTA
    if status == 429:
        return Cause.TOO_LONG if "request too large" in message.lower() else Cause.RATE_LIMIT
    if status > 501 or status == _MODEL_FAILED:
        return Cause.SERVER
    if status == 413 or "ContextWindowExceededError" in error.types or _TOO_LONG.search(message):
        return Cause.TOO_LONG
    if _OUT_OF_TOKENS.search(message):
        return Cause.TRUNCATED
    if _is_filtered(error):
        return Cause.FILTERED
    if status == 403 and error.is_page:  # a firewall's, which may object to this item's text
        return Cause.REJECTED
    if status in (401, 403) or "AuthenticationError" in error.types or _KEY.search(message):
        return Cause.KEY
    if "UnsupportedParamsError" in error.types or "budget_tokens" in message:
        return Cause.PARAMS
    if status in _NO_SUCH_API or _MODEL.search(message):
        return Cause.MODEL
    return Cause.REJECTED if status < 500 else Cause.SERVER


def _is_spent(error: ProviderError, retry_after: float | None) -> bool:
    if _SPENT.search(f"{error.fields.get('type')} {error.message}"):
        return True
    if violations := list(_google_details(error, "violations")):
        return "PerDay" in str(violations)
    # Google words a limit for the minute in the same way, but says when to retry.
    passes = retry_after is not None or re.search(r"retry ?(in|delay)", error.message, re.I)
    return "exceeded your current quota" in error.message.lower() and not passes


def _is_filtered(error: ProviderError) -> bool:
    match error.fields:
        case {"metadata": {"flagged_input": _}}:  # OpenRouter's moderation
            return True
    return "ContentPolicyViolationError" in error.types or bool(_FILTERED.search(error.message))


def _google_details(error: ProviderError, name: str) -> Iterator[Any]:
    details = error.fields.get("details")
    for detail in details if isinstance(details, list) else ():
        if isinstance(detail, dict) and name in detail:
            yield detail[name]


def _retry_after(error: ProviderError) -> float | None:
    headers = {name.lower(): value for name, value in error.headers.items()}
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
        lambda: float(str(next(_google_details(error, "retryDelay"))).removesuffix("s")),
    )
    for read in readings:
        with suppress(KeyError, ValueError, OverflowError, StopIteration):
            return max(0.0, read())  # in this order, NaN becomes 0
    return None


def no_logprobs_message(model: str, endpoint: str | None) -> str:
    return (
        f"{model} gives no log-probabilities at {endpoint or 'its provider'}, and `mode: decision` "
        "needs them. Remove `mode: decision` and any `threshold` from its settings in judge.yaml, "
        "or choose a model and an endpoint that support `top_logprobs`."
    )


def stop_message(fault: Fault, model: str, endpoint: str | None) -> str:
    """One message that names the fix, for a fault that every other call would meet too."""
    where = endpoint or "the provider"
    match fault.cause:
        case Cause.KEY:
            advice = key_advice(model)
        case Cause.MODEL:
            advice = (
                f"{where} does not know the model {model}. Check --model, which is "
                f"provider/name as in {EXAMPLE_MODEL}, and --api-base."
            )
        case Cause.QUOTA:
            advice = (
                f"The quota for {model} is spent. Add credit, raise the limit or wait until it "
                "is renewed, then run the same command."
            )
        case Cause.PARAMS:
            advice = f"{model} refuses the judge's parameters. Check params in judge.yaml."
        case Cause.LOGIN:
            advice = (
                f"Remove the user and password from the address of {where}. To send them, set "
                "`params: {extra_headers: {Authorization: Basic BASE64}}` in judge.yaml, where "
                "BASE64 is user:password in base64."
            )
        case Cause.PACKAGE:
            package = "google-auth" if provider_of(model) == "vertex_ai" else "it"
            advice = f"{model} needs a package that is missing. Install {package} with pip."
        case _ if fault.retry_after:
            advice = (
                f"{where} asks for a wait of {fault.retry_after:.0f} seconds. "
                "Run the same command after that."
            )
        case _:
            advice = f"Cannot reach {where}. Check --api-base and that the server is running."
    return f"{advice} ({fault.detail})"
