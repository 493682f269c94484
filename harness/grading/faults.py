"""Sorts a provider's error into the cause that decides what happens next."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from harness.errors import EXAMPLE_MODEL
from harness.grading.wire import Cause, Fault

_QUOTA = re.compile(
    r"insufficient_quota|insufficient (credits|balance|funds)|credit balance"
    r"|exceeded your current quota|billing.hard.limit",
    re.I,
)
_TOO_LONG = re.compile(
    r"ContextWindowExceeded|context.(length|window|size)|prompt is too long|request too large", re.I
)
_FILTERED = re.compile(r"ContentPolicyViolation|content.(filter|policy|management)", re.I)
_KEY = re.compile(r"AuthenticationError|api.key|credentials", re.I)
_MODEL = re.compile(
    r"LLM Provider NOT provided|model_not_found|(invalid|unknown) model|not a valid model"
    r"|model\b.{0,80}\b(does not exist|not found)",
    re.I,
)
_UNREACHABLE = re.compile(
    r"Connection error|Cannot connect|Connection refused|ConnectError|UnsupportedProtocol"
    r"|Name or service not known|Server disconnected|InvalidURL",
    re.I,
)
_LITELLM_PREFIX = re.compile(r"^(litellm\.\w+: |\w+(Error|Exception):? -? ?)+")


def classify(status: int | None, message: str, headers: Mapping[str, str]) -> Fault:
    """Providers disagree on status codes, so the message's wording counts too."""
    retry_after = _retry_after({name.lower(): value for name, value in headers.items()})
    detail = " ".join(_LITELLM_PREFIX.sub("", message).split("Traceback")[0].split())[:400]
    return Fault(_cause(status or 500, message, retry_after), detail, retry_after)


def _cause(status: int, message: str, retry_after: float | None) -> Cause:
    # Gemini words a per-minute limit as a spent quota, but also says when to retry.
    passing = retry_after is not None or re.search(r"retry ?(in|delay)", message, re.I)
    if status == 402 or "insufficient_quota" in message or (_QUOTA.search(message) and not passing):
        return Cause.QUOTA
    if status == 429:
        return Cause.TOO_LONG if "request too large" in message.lower() else Cause.RATE_LIMIT
    if status == 408:
        return Cause.TIMEOUT
    if status == 413 or _TOO_LONG.search(message):
        return Cause.TOO_LONG
    if _FILTERED.search(message):
        return Cause.FILTERED
    if status in (401, 403) or _KEY.search(message):
        return Cause.KEY
    if status == 404 or _MODEL.search(message):
        return Cause.MODEL
    if _UNREACHABLE.search(message):
        return Cause.UNREACHABLE
    return Cause.REJECTED if 400 <= status < 500 else Cause.SERVER


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def stop_message(fault: Fault, model: str, endpoint: str | None) -> str:
    """One message that names the fix, for a fault that every other call would meet too."""
    provider = model.partition("/")[0].upper() if "/" in model else "OPENAI"
    where = endpoint or "the provider"
    advice = {
        Cause.KEY: f"The API key for {model} is missing or was refused. Set {provider}_API_KEY.",
        Cause.MODEL: f"{where} does not know the model {model}. Check --model, which is "
        f"provider/name as in {EXAMPLE_MODEL}, and --api-base.",
        Cause.QUOTA: f"The quota for {model} is spent. Add credit, then run the same command.",
        Cause.RATE_LIMIT: f"{where} asks for a wait of {fault.retry_after or 0:.0f} seconds. "
        "Run the same command after that.",
    }.get(fault.cause, f"Cannot reach {where}. Check --api-base and that the server is running.")
    return f"{advice} ({fault.detail})"
