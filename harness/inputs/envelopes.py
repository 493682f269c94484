"""Takes the messages out of a request or a reply that was logged whole."""

from dataclasses import dataclass
from typing import Any

from harness.inputs.chat_formats import is_plainly_transcript
from harness.inputs.chat_parts import first_of
from harness.inputs.conversation import SYSTEM_KEYS, TOOL_KEYS, system_message


@dataclass(frozen=True, slots=True)
class LoggedRequest:
    messages: list[Any]
    tools: Any = None


def request_of(value: Any) -> LoggedRequest | None:
    """A list of messages, or the body of a request to a model. Anything else is None."""
    if isinstance(value, list) and len(value) == 1 and is_plainly_transcript(value[0]):
        value = value[0]  # LangChain logs a batch of one
    if is_plainly_transcript(value):
        return LoggedRequest(value)
    if not isinstance(value, dict):
        return None
    held = first_of(value, "messages", "contents", "input", "body", "kwargs")
    if isinstance(held, str) and value.keys() & {"model", "instructions"}:
        held = [{"role": "user", "content": held}]
    inner = request_of(held)
    if inner is None:
        return None
    settings = value | value["config"] if isinstance(value.get("config"), dict) else value
    system = first_of(settings, *SYSTEM_KEYS)
    opening = [system_message(system)] if system else []
    return LoggedRequest(opening + inner.messages, inner.tools or first_of(settings, *TOOL_KEYS))


def reply_messages(value: Any) -> list[Any]:
    """The messages in a model's reply, of which the first choice counts. Other data has none."""
    if is_plainly_transcript(value):
        return list(value)
    if not isinstance(value, dict):
        return []
    if is_plainly_transcript([value]):
        return [value]
    choices = first_of(value, "choices", "candidates", "generations")
    if isinstance(choices, list) and choices:
        first = choices[0][0] if isinstance(choices[0], list) and choices[0] else choices[0]
        held = first_of(first, "message", "content") if isinstance(first, dict) else None
        return reply_messages(held)
    return reply_messages(first_of(value, "messages", "output", "message", "body"))
