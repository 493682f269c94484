"""What identifies an item. Labels are stored under these hashes, so they must never change."""

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import orjson

from harness.inputs.columns import STRUCTURED, TEXTS
from harness.inputs.conversation import Conversation, conversation_of
from harness.inputs.escapes import unescape_csv
from harness.inputs.first_reading import first_texts, is_readable
from harness.inputs.images import IMAGE_COLUMNS, images_of
from harness.inputs.problems import quoted
from harness.inputs.turns import ToolResult, every_part
from harness.inputs.values import as_structure, as_text
from harness.storage.digest import digest

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ALWAYS_PART = frozenset({*TEXTS, *IMAGE_COLUMNS, "messages"})
"""The columns that are part of an item under any rubric."""
HASH = re.compile(r"[0-9a-f]{32}")
Keys: TypeAlias = "NDArray[np.uint64]"
"""The first half of each content hash, as a number, so that a million of them are quick to join."""


def content_hash(
    values: Mapping[str, Any], columns: Iterable[str] = (), conversation: Conversation | None = None
) -> str:
    """A hash of all that a judge is shown of an item, which no file format changes.

    Args:
        values: The item's columns, as `read_rows` gives them.
        columns: Those that the rubric makes part of an item, beside its texts and images.
        conversation: That of the values, if it has been read already.
    """
    conversation = conversation or conversation_of(values)
    if conversation and (earlier := _as_first_hashed(values, conversation)):
        values = {**values, **earlier}
    texts = plain_texts(values, TEXTS)
    if images := images_of(values, conversation):
        texts["images"] = digest([image.url for image in images])
    if columns:
        others = [name for name in columns if name not in ALWAYS_PART]
        texts |= plain_texts({name: untyped(values.get(name)) for name in others}, others)
    return digest(texts)


def texts_hash(values: Mapping[str, Any]) -> str:
    """A hash of the question, context, reference and answers alone."""
    return digest(plain_texts(values, TEXTS))


def plain_texts(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, str]:
    """Those of `names` that hold a text, in a form that no file format changes."""
    texts = {}
    for name in names:
        text = values.get(name)
        if text is None:
            continue
        if type(text) is not str:
            text = as_text(text) if name not in STRUCTURED else _sorted_json(text)
        else:
            if text[:1] == "'" and unescape_csv(text) != text:
                text = text.lstrip("'")
            if name in STRUCTURED and text[:1] in "[{":
                text = _sorted_json(as_structure(text, orjson.loads))  # it rounds, as stored
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text and not text.isspace():
            texts[name] = text if text.isascii() else unicodedata.normalize("NFC", text)
    return texts


def untyped(cell: Any) -> str:
    """A CSV file holds a list, a number or a truth value as text."""
    text = _sorted_json(as_structure(cell))
    return text.lower() if text in ("True", "TRUE", "False", "FALSE") else text


def _as_first_hashed(values: Mapping[str, Any], conversation: Conversation) -> dict[str, Any]:
    """The texts that the first release made of a transcript, unless they leave something out."""
    messages = as_structure(values["messages"])
    results = [p.call_id for p in every_part(conversation.turns) if isinstance(p, ToolResult)]
    calls = [call.id for call in conversation.tool_calls]
    if not is_readable(messages) or conversation.tools or conversation.has_outside_turn:
        return {}
    if any(map(_has_unread_field, messages)):
        return {}
    if any("tool_call_id" in each for each in messages) and results != calls[: len(results)]:
        return {}  # nothing but their order told which result belonged to which call
    if conversation.answer_at is None or conversation.is_answer_given:
        return first_texts({**values, "question": None})
    texts = first_texts({"messages": messages})
    return texts if texts["answer"] is not None else {}


def _has_unread_field(message: Mapping[str, Any]) -> bool:
    if message.get("role") in ("tool", "function"):
        return message.get("status") == "error" or bool(message.get("error"))
    if message.get("parts") and ("content" in message or "value" in message):
        return True
    calls = ("function_call", "functionCall", "toolCalls", "toolInvocations", "tool_invocations")
    return any(map(message.get, (*calls, "refusal", "name", "text", "additional_kwargs")))


def content_keys(contents: Sequence[str]) -> Keys:
    import numpy as np  # slow to load, and not needed to read items

    halves = bytes.fromhex("".join([content[:16] for content in contents]))
    return np.frombuffer(halves, dtype=">u8").astype(np.uint64)


def set_digest(total: int) -> str:
    """The hash of a set of items, in any order, from the sum of their content hashes."""
    return f"{total % 2**128:032x}"


def _sorted_json(value: Any) -> str:
    if isinstance(value, list | dict):
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    return as_text(value)


class DefaultIds:
    """Ids for rows that have none: the start of the content hash, numbered when it repeats."""

    def __init__(self) -> None:
        self._repeats: dict[str, int] = {}

    def next(self, content: str, taken: Container[str]) -> str:
        key = stem = content[:16]
        while key in taken:
            self._repeats[stem] = self._repeats.get(stem, 1) + 1
            key = f"{stem}-{self._repeats[stem]}"
        return key


def repeated_id(key: str, first_row: int) -> str:
    return f"the id {quoted(key)} is a duplicate of row {first_row}. Give each row its own id."
