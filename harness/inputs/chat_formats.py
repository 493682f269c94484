"""Reads a list of messages as turns. Each message says by its own keys what format it is in."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any

import orjson

from harness.inputs.chat_parts import (
    content_parts,
    first_of,
    is_call,
    is_result,
    snake_keys,
    tool_call,
    tool_result,
    without_thinking,
)
from harness.inputs.turns import Part, Text, ToolCall, ToolResult, Turn, Unread
from harness.inputs.values import as_structure, as_text

ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant"}
_TOOL_ROLES = {"tool", "function", "observation", "function_response", "ipython"}
_CALL_ROLES = {"function_call", "tool_call"}
_KNOWN_ROLES = {*ROLES, *ROLES.values(), *_TOOL_ROLES, "system", "developer"}
_CONTENT = ("content", "value", "parts", "text")
_CALL_FIELDS = ("tool_calls", "invalid_tool_calls", "function_call")
_READ_FIELDS = {*_CALL_FIELDS, "tool_invocations", "tool_call_chunks", "tool_choice"}
_MATERIAL = re.compile(r"(^|_)(tool|call|invocation|attachment)s?(_|$)")
"""Fields that hold a part of the conversation, unlike a message's usage or metadata."""
SIDE_CALLS = "side_calls"
"""The key of an entry whose messages were logged after the reply, and so are not the answer."""


def is_transcript(value: object) -> bool:
    """Whether a value is a list of messages, even if some of them cannot be read."""
    return isinstance(value, list) and any(_is_message(_unwrapped(each)) for each in value)


def is_plainly_transcript(value: object) -> bool:
    """For a column that may hold any data: every entry is a message, and in a well-known role."""
    return (
        isinstance(value, list)
        and any(map(_is_well_known, value))
        and all(_is_well_known(each) or _is_provider_item(each) for each in value)
    )


def read_turns(messages: list[Any]) -> list[Turn]:
    """The turns, without thinking, and each tool's result under the name of its call."""
    return list(_turns_of(orjson.dumps(messages)))


@lru_cache(maxsize=2)  # an item's hash, its checks and its prompt all read the same transcript
def _turns_of(messages: bytes) -> list[Turn]:
    turns: list[Turn] = []
    names: dict[str | None, str] = {}
    for message in map(_unwrapped, orjson.loads(messages)):
        if message.keys() == {SIDE_CALLS}:
            aside = read_turns(_listed(message, SIDE_CALLS))
            turns += [replace(turn, role=f"side call, {turn.role}") for turn in aside]
            continue
        for turn in _message_turns(message):
            names |= {p.id: p.name for p in turn.parts if isinstance(p, ToolCall) and p.id}
            parts = tuple(_named(part, names) for part in turn.parts)
            # The Responses API lists each call of one turn as an item of its own.
            is_item = "role" not in message and is_call(as_text(message.get("type")))
            if is_item and turns and turns[-1].role == turn.role == "assistant":
                turns[-1] = replace(turns[-1], parts=turns[-1].parts + parts)
            else:
                turns.append(Turn(turn.role, parts, turn.speaker))
    return turns


def _unwrapped(message: Any) -> dict[str, Any]:
    """LangChain wraps a message in three ways, and a completion's choice in another."""
    if isinstance(message, list) and len(message) == 2 and as_text(message[0]) in _KNOWN_ROLES:
        return {"role": message[0], "content": message[1]}
    if not isinstance(message, dict):
        return {}
    if isinstance(message.get("kwargs"), dict) and isinstance(message.get("id"), list):
        message = {"type": "".join(map(as_text, message["id"][-1:]))} | message["kwargs"]
    for key in ("data", "message"):
        if isinstance(message.get(key), dict) and first_of(message, *_CONTENT) is None:
            message = {"type": message.get("type")} | message[key]
    extra = message.get("additional_kwargs")
    if isinstance(extra, dict) and not message.get("tool_calls"):
        message = message | {k: extra[k] for k in ("tool_calls", "function_call") if k in extra}
    return snake_keys(message)


def _role(message: dict[str, Any]) -> str | None:
    role = as_text(first_of(message, "role", "from")).casefold()
    if not role:
        role = as_text(message.get("type")).casefold().removesuffix("chunk").removesuffix("message")
        if role not in _KNOWN_ROLES or first_of(message, *_CONTENT, "tool_calls") is None:
            return "user" if message.keys() == {"parts"} else None  # Gemini's default
    return ROLES.get(role, role)


def _is_message(message: dict[str, Any]) -> bool:
    return _role(message) is not None or message.get("type") == "function_call"


def _is_well_known(entry: Any) -> bool:
    message = _unwrapped(entry)
    says_something = first_of(message, *_CONTENT, "tool_calls", "function_call") is not None
    is_item = message.get("type") == "function_call"
    return is_item or (says_something and _role(message) in _KNOWN_ROLES | _CALL_ROLES)


def _is_provider_item(entry: Any) -> bool:
    return isinstance(entry, dict) and ("type" in entry or "role" in entry)


def _message_turns(message: dict[str, Any]) -> Iterator[Turn]:
    role = _role(message)
    parts = _message_parts(role, message)
    speaker = as_text(message.get("name")) if role in ("user", "assistant") else None
    if role and not parts:
        yield Turn(role, ())
    if role is None or role in _CALL_ROLES:
        role = "assistant"
    # Anthropic and Gemini put a tool's results in the user's turn, but the user did not say them.
    for are_results, group in groupby(parts, lambda part: isinstance(part, ToolResult)):
        if are_results:
            yield from (Turn("tool", (result,)) for result in group)
        else:
            yield Turn(role, tuple(group), speaker or None)


def _message_parts(role: str | None, message: dict[str, Any]) -> list[Part]:
    content = first_of(message, *_CONTENT)
    if role is None:
        return content_parts(message) if "type" in message else [Unread("a message without a role")]
    if role in _TOOL_ROLES and not _holds_results(content):
        return [tool_result(message | {"id": None})]
    if role in _CALL_ROLES:
        return _calls(content)
    parts = content_parts(content)
    if message.get("parts") and message["parts"] is not content:  # Vercel gives both
        beside = content_parts(message["parts"])
        words = "".join(part.text for part in beside if isinstance(part, Text))
        parts = beside + [p for p in parts if not (isinstance(p, Text) and p.text in words)]
    parts += content_parts(message.get("refusal"))
    if role == "assistant" and parts and isinstance(parts[0], Text):
        parts[0] = Text(without_thinking(parts[0].text))
    parts = [part for part in parts if part != Text("")]
    parts += content_parts([{"type": "image", "image": url} for url in _listed(message, "images")])
    if message.get("audio"):
        parts.append(Unread("audio"))
    # LangChain lists a call both among the content and beside it.
    made = {part.id for part in parts if isinstance(part, ToolCall) and part.id}
    for key in filter(message.get, _CALL_FIELDS):
        parts += [c for c in _calls(message[key]) if getattr(c, "id", None) not in made]
    invoked = [
        {"type": "tool_invocation", "tool_invocation": each}
        for each in _listed(message, "tool_invocations")
        if not isinstance(each, dict) or as_text(snake_keys(each).get("tool_call_id")) not in made
    ]
    return content_parts(invoked) + parts + _unread_fields(message)


def _unread_fields(message: dict[str, Any]) -> list[Part]:
    return [
        Unread(f"a message's {key}")
        for key, value in message.items()
        if isinstance(value, list | dict) and value
        if key not in _READ_FIELDS and _MATERIAL.search(key)
    ]


def _listed(message: dict[str, Any], key: str) -> list[Any]:
    value = as_structure(message.get(key))
    return value if isinstance(value, list) else [value] if value else []


def _calls(calls: Any) -> list[Part]:
    return [
        tool_call(snake_keys(call)) if isinstance(call, dict) else Unread("a malformed tool call")
        for call in _listed({"calls": calls}, "calls")
    ]


def _holds_results(content: Any) -> bool:
    blocks = (
        [snake_keys(b) for b in content if isinstance(b, dict)] if type(content) is list else []
    )
    kinds = (
        k for block in blocks for k in ([as_text(block["type"])] if "type" in block else block)
    )
    return any(is_result(kind.replace("-", "_")) for kind in kinds)


def _named(part: Part, names: dict[str | None, str]) -> Part:
    if isinstance(part, ToolResult) and part.call_id in names:
        return ToolResult(part.call_id, names[part.call_id], part.parts, part.is_error)
    return part
