"""Reads what a message holds: text, images, tool calls and their results, in any format."""

import json
import re
from collections.abc import Mapping
from typing import Any

from harness.inputs.turns import Image, Part, Text, ToolCall, ToolResult, Unread, readable
from harness.inputs.values import as_text

_THINKING = {"reasoning", "thinking", "redacted_thinking", "reasoning_content", "thought_signature"}
_TEXTS = {"text", "input_text", "output_text", "refusal", "text_plain"}
_CALLS = {"function", "tool_call", "function_call", "tool_use", "executable_code"}
_RESULTS = {"function_response", "tool_result", "code_execution_result"}
_MEDIA = re.compile(r"image|audio|video|file|document|screenshot|^(blob|uri|binary|media|inline_)")
_KEYED = (*sorted(_CALLS - {"function"}), *sorted(_RESULTS), "inline_data", "file_data", "image")
"""Gemini and Bedrock give a part no `type`: its one key says what it is."""
_BOOKKEEPING = {"type", "id", "call_id", "status", "name", "index", "cache_control"}
_WRAPPERS = {"answer", "content", "value", "string_value"}
_OPENING_THOUGHT = re.compile(r"\s*<(think|thinking)>.*?(</\1>\s*|\Z)", re.DOTALL)


def without_thinking(text: str) -> str:
    """Open models write their thinking in tags, before the answer. It may be cut off.

    A closing tag alone proves nothing, since what precedes it may be the answer.
    """
    while thought := _OPENING_THOUGHT.match(text):
        text = text[thought.end() :]
    return text


def snake_keys(record: Mapping[str, Any]) -> dict[str, Any]:
    """One spelling for the keys of REST and of Python clients, which also write every null."""
    return {_snake(key): value for key, value in record.items() if value is not None}


def first_of(record: Mapping[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def content_parts(content: Any) -> list[Part]:
    """The parts of a message's content, which is a text, a block or a list of them."""
    blocks = content if isinstance(content, list) else [content]
    return [part for block in blocks if block is not None for part in _block_parts(block)]


def are_blocks(value: Any) -> bool:
    """Whether a value is plainly a message's content, and not data that a model wrote."""
    if not isinstance(value, list) or not all(isinstance(b, dict) and "type" in b for b in value):
        return False
    return any(
        _is_content(block) or block["type"] in ("thinking", "redacted_thinking", "tool_use")
        for block in value
    )


def called_name(call: Any) -> str | None:
    """The tool that a call names, in any format."""
    if not isinstance(call, dict):
        return call if isinstance(call, str) else None
    fields = _kind_and_fields(call)[1]
    return called_name(first_of(fields, "name", "tool_name", "function", "custom", "tool"))


def tool_call(call: Mapping[str, Any]) -> ToolCall:
    inner = first_of(call, "function", "custom")
    fields = {**call, **inner} if isinstance(inner, dict) else call
    kind = as_text(call.get("type")).removesuffix("_call")
    name = first_of(fields, "name", "tool_name", "function") or kind
    arguments = first_of(fields, "arguments", "args", "input", "action", "parameters")
    if arguments is None:  # a provider's own tools have fields of their own
        known = {*_BOOKKEEPING, "function", "tool_name", "output", "outputs", "result", "results"}
        arguments = {key: value for key, value in fields.items() if key not in known} or None
    return ToolCall(_call_id(call), as_text(name), _decoded(arguments))


def tool_result(result: Mapping[str, Any]) -> ToolResult:
    keys = ("content", "output", "outputs", "response", "result", "results", "value", "parts")
    returned = first_of(result, *keys)
    parts = _returned_parts(returned)
    if result.get("parts") is not returned:
        parts += content_parts(result.get("parts"))
    if result.get("error"):
        parts.append(Text(readable(result["error"])))
    has_failed = result.get("status") in ("error", "failed") or result.get("outcome") in (
        "OUTCOME_FAILED",
        "OUTCOME_DEADLINE_EXCEEDED",
    )
    name = as_text(first_of(result, "name", "tool_name")) or None
    is_error = bool(has_failed or result.get("is_error") or result.get("error"))
    return ToolResult(_call_id(result), name, tuple(parts), is_error)


def is_call(kind: str) -> bool:
    return kind in _CALLS or kind.endswith(("_call", "_tool_use", "_approval_request"))


def is_result(kind: str) -> bool:
    return kind in _RESULTS or kind.endswith(("_call_output", "_call_response", "_tool_result"))


def _block_parts(block: Any) -> list[Part]:
    if not isinstance(block, dict):
        return [Text(as_text(block))]
    kind, fields = _kind_and_fields(block)
    if kind in _THINKING or kind == "step_start" or fields.get("thought") is True:
        return []
    if kind == "tool_invocation" and isinstance(fields.get(kind), dict):
        return _block_parts(fields[kind] | {"type": "tool_call"})
    if is_result(kind):
        return [tool_result(fields)]
    if kind == "image_generation_call" and fields.get("result"):
        return [ToolCall(_call_id(fields), "image_generation", None), _medium("image", fields)]
    if is_call(kind):
        has_run = first_of(fields, "output", "outputs", "result", "results", "error") is not None
        has_run = has_run or fields.get("status") == "failed"
        return [tool_call(fields), *([tool_result(fields)] if has_run else [])]
    if kind in _TEXTS:
        text = first_of(fields, "text", "value", "content", "refusal")
        return [Text(text)] if isinstance(text, str) else content_parts(text)
    if _MEDIA.search(kind):
        return [_medium(kind, fields)]
    if kind:
        return [Unread(kind)]
    # An object without a type is a structured reply, or one text in a wrapper.
    text = first_of(fields, *_WRAPPERS) if len(block) == 1 else None
    return [Text(text if isinstance(text, str) else readable(block))]


def _kind_and_fields(block: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    fields = snake_keys(block)
    if "type" in fields:
        return as_text(fields["type"]).replace("-", "_"), fields
    for key in _KEYED:
        if isinstance(fields.get(key), dict):
            return key, {"type": key} | snake_keys(fields[key])
    if fields.keys() & {"image_url"}:
        return "image_url", fields
    if fields and fields.keys() <= _THINKING:
        return "thinking", fields
    is_text = (
        "text" in fields
        and fields.keys() <= {"text", "value", "annotations", "thought"} | _THINKING
    )
    return "text" if is_text else "", fields


def _medium(kind: str, fields: Mapping[str, Any]) -> Part:
    inner = first_of(fields, "source", "image_url", "file")
    if isinstance(inner, dict):
        fields = {**fields, **snake_keys(inner)}
    media_type = as_text(first_of(fields, "media_type", "mime_type"))
    if media_type == "text/plain" and fields.get("type") == "text":
        return Text(as_text(fields.get("data")))
    is_image = media_type.startswith("image/") or fields.get("modality") == "image"
    if not (is_image or "image" in kind or "screenshot" in kind):
        return Unread(f"{kind} ({media_type})" if media_type else kind)
    address = first_of(fields, "url", "uri", "file_uri", "image_url", "image")
    if isinstance(address, str):
        return Image(address)
    encoded = first_of(fields, "data", "base64", "content", "bytes", "result")
    if not isinstance(encoded, str):
        return Unread(f"{kind} without its data")
    if encoded.startswith("data:"):
        return Image(encoded)
    subtype = first_of(fields, "format", "output_format") or "png"
    return Image(f"data:{media_type or f'image/{subtype}'};base64,{encoded}")


def _returned_parts(returned: Any) -> list[Part]:
    """A tool may return any data, so only what is plainly a block of content is read as one."""
    blocks = returned if isinstance(returned, list) else [returned]
    if returned is None or not any(map(_is_content, blocks)):
        return [] if returned is None else [Text(readable(_decoded(returned)))]
    return [
        part
        for block in blocks
        for part in (_block_parts(block) if _is_content(block) else [Text(readable(block))])
    ]


def _is_content(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    kind, fields = _kind_and_fields(block)
    if kind in _TEXTS:
        return "text" in fields and fields.keys() <= {"text", "annotations", *_BOOKKEEPING} - {
            "id",
            "name",
            "status",
        }
    has_data = fields.keys() & {"source", "image_url", "data", "base64", "file_data", "file_id"}
    return bool(_MEDIA.search(kind) and has_data)


def _decoded(value: Any) -> Any:
    """Python's own parser keeps every digit of a long number."""
    if not isinstance(value, str) or not value.startswith(("[", "{")):
        return value
    try:
        decoded = json.loads(value)
        readable(decoded).encode()  # half a surrogate pair is no text
    except (ValueError, RecursionError):
        return value
    return decoded


def _call_id(fields: Mapping[str, Any]) -> str | None:
    return as_text(first_of(fields, "call_id", "tool_call_id", "tool_use_id", "id")) or None


def _snake(key: str) -> str:
    return key if key.islower() else re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()
