"""Finds a row's transcript wherever its format keeps it, and fills in the question and answer."""

import re
from collections.abc import Mapping
from typing import Any

from harness.inputs import langfuse
from harness.inputs.chat_formats import is_transcript, read_turns
from harness.inputs.chat_parts import are_blocks, content_parts, first_of, without_thinking
from harness.inputs.columns import ANSWERS
from harness.inputs.conversation import Conversation, conversation_of, read_conversation
from harness.inputs.envelopes import LoggedRequest, reply_messages, request_of
from harness.inputs.first_reading import is_readable
from harness.inputs.listed_answers import unlist_answers
from harness.inputs.turns import Image, Unread, transcript_text
from harness.inputs.values import as_structure, as_text

_OTEL_INPUT = "gen_ai.input.messages"
_REQUESTS = ("contents", "request", "inputs")
_REPLIES = ("answer", "outputs", "choices", "candidates")
_HOLDERS = frozenset({"messages", *_REQUESTS, "observations", "attributes", _OTEL_INPUT})
TRANSCRIPT_COLUMNS = _HOLDERS | {*_REPLIES, "trace", "htmlPath", "html_path"}
"""Those from which a transcript may be read."""
_MEDIUM = re.compile("image|audio|video|file|document|inline_data")
_TEXTS = ("question", *ANSWERS)


def may_unfold(values: Mapping[str, Any]) -> bool:
    """A quick test that spares plain rows the rest."""
    for name in _TEXTS:
        cell = values.get(name)
        if cell is not None and (type(cell) is not str or cell.lstrip()[:1] in "[{<"):
            return True
    return not _HOLDERS.isdisjoint(values)


def unfold(values: dict[str, Any], is_instructed: bool = False) -> Conversation | None:
    """Gather the transcript in `messages`, and make `question` and `answer` of it.

    Returns what `conversation_of` gives for the result. Unfolding that again changes nothing, so
    an export is read as the items that it holds.

    Args:
        values: The row's columns, which are changed in place.
        is_instructed: The row has a system prompt, so even a plain question is a transcript.
    """
    _gather(values)
    if is_instructed and values.get("messages") is None and values.get("question") is not None:
        values["messages"] = [{"role": "user", "content": as_text(values["question"])}]
    unlist_answers(values)
    for name in ANSWERS:
        if isinstance(values.get(name), str):
            values[name] = without_thinking(values[name])
    has_own_texts = values.get("question") is not None or values.get("answer") is not None
    conversation, messages = read_conversation(values)
    if conversation:
        values["messages"] = messages
        values["question"] = conversation.question or None
        if conversation.answer is not None:
            values["answer"] = conversation.answer
    return conversation_of(values) if conversation and has_own_texts else conversation


def as_question(value: Any) -> Any:
    """A list of turns as one text; anything else as it is."""
    return transcript_text(read_turns(value)) if is_readable(value) else value


def _has_media(content: Any) -> bool:
    """Whether this is a message's content with a part that JSON text would hide from a judge."""
    if not isinstance(content, list) or is_transcript(content):
        return False
    return any(
        isinstance(part, Image) or (isinstance(part, Unread) and _MEDIUM.search(part.kind))
        for part in content_parts(content)
    )


def _gather(values: dict[str, Any]) -> None:
    for name in _HOLDERS.intersection(values):
        if isinstance(values[name], str) and values[name].lstrip()[:1] in ("[", "{"):
            values[name] = values[name].strip()
    if _has_media(parts := as_structure(values.get("question"))):
        values["question"] = [{"role": "user", "content": parts}]
    if values.get("messages") is None:
        langfuse.gather(values)
        _gather_span(values)
    if are_blocks(values.get("answer")):
        values["answer"] = [{"role": "assistant", "content": values["answer"]}]
    request = _request(values)
    # A text is what the model wrote, even if it looks like a message, unless it answers a request.
    is_logged = request is not None and not is_transcript(as_structure(values.get("messages")))
    replies: list[Any] = []
    for name in _REPLIES:
        cell = as_structure(values.get(name)) if is_logged else values.get(name)
        if replies := reply_messages(cell if name in ("answer", "outputs") else {name: cell}):
            if name == "answer":
                values["answer"] = None
            break
    if request is None and not replies:
        return
    messages = request.messages if request else []
    if request is None and values.get("question") is not None:
        messages = [{"role": "user", "content": values.pop("question")}]
    if replies and (name == "answer" or values.get("answer") is None):
        messages = _continued(messages, replies)
    values["messages"] = messages
    if request and request.tools and not values.get("tools"):
        values["tools"] = request.tools


def _request(values: dict[str, Any]) -> LoggedRequest | None:
    messages = as_structure(values.get("messages"))
    if is_transcript(messages):
        if asked := request_of(as_structure(values.get("question"))):
            values["question"] = None
            return LoggedRequest(_continued(asked.messages, messages), asked.tools)
        return LoggedRequest(messages)
    for name in ("messages", "question", *_REQUESTS):
        cell = values.get(name)
        found = LoggedRequest(cell) if name == "question" and is_readable(cell) else None
        if found := found or request_of(as_structure(cell)):
            if name == "question":
                values["question"] = None
            return found
    return None


def _gather_span(values: dict[str, Any]) -> None:
    """OpenTelemetry's GenAI attributes: as columns, in an object, or in OTLP's list of pairs."""
    attributes = as_structure(values.get("attributes"))
    if isinstance(attributes, list):
        pairs = (pair for pair in attributes if isinstance(pair, dict))
        attributes = {str(pair.get("key")): _otlp_text(pair.get("value")) for pair in pairs}
    span = values | attributes if isinstance(attributes, dict) else values
    asked = as_structure(span.get(_OTEL_INPUT))
    if not isinstance(asked, list):
        return
    said = as_structure(span.get("gen_ai.output.messages"))
    values["messages"] = asked + (said[:1] if isinstance(said, list) else [])  # one for each choice
    for name, key in (("system", "system_instructions"), ("tools", "tool.definitions")):
        if span.get(f"gen_ai.{key}"):
            values[name] = as_structure(span[f"gen_ai.{key}"])


def _otlp_text(value: Any) -> Any:
    return first_of(value, "stringValue", "string_value") if isinstance(value, dict) else value


def _continued(messages: list[Any], later: list[Any]) -> list[Any]:
    """Some replies hold the whole conversation, with or without its system prompt."""
    earlier = read_turns(messages)
    turns = read_turns(later)
    if earlier and turns[: len(earlier)] == earlier:
        return later
    if earlier[1:] and earlier[0].role == "system" and turns[: len(earlier) - 1] == earlier[1:]:
        return messages[:1] + later
    return messages + later
