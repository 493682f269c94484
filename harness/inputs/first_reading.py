"""How the first release read a transcript. Labels are stored under hashes of these texts.

No judge or rater is shown them, and they must never change.
"""

from collections.abc import Mapping
from typing import Any, TypeGuard

from harness.inputs.values import as_structure, as_text

_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant"}


def is_readable(value: object) -> TypeGuard[list[dict[str, Any]]]:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(turn, dict) and ("role" in turn or "from" in turn) for turn in value)
    )


def first_texts(values: Mapping[str, Any]) -> dict[str, Any]:
    """A row's question and answers, with the last turn as the answer and the others as question."""
    texts = {name: values.get(name) for name in ("question", "answer", "answer_a", "answer_b")}
    messages = as_structure(values.get("messages"))
    if is_readable(messages):
        turns = _turns(messages)
        answered = texts["answer"] is not None or texts["answer_a"] is not None
        if turns[-1][0] == "assistant" and (not answered or turns[-1][1] == texts["answer"]):
            texts["answer"] = turns.pop()[1]
        if texts["question"] is None or (turns and texts["question"] == turns[-1][1]):
            texts["question"] = _joined(turns) or None
    if is_readable(texts["question"]):
        texts["question"] = _joined(_turns(texts["question"]))
    return texts


def _joined(turns: list[tuple[str, str | None]]) -> str:
    if len(turns) == 1 and turns[0][0] == "user":
        return turns[0][1] or ""
    return "\n\n".join(f"{role}: {text or ''}" for role, text in turns)


def _turns(messages: list[dict[str, Any]]) -> list[tuple[str, str | None]]:
    turns = []
    for message in messages:
        role = as_text(message.get("role") or message.get("from")).casefold()
        content = message.get("content", message.get("value", message.get("parts")))
        blocks = content if isinstance(content, list) else [content]
        parts = [text for block in blocks if (text := _block_text(block)) is not None]
        if message.get("tool_calls"):
            parts.append(f"tool calls: {as_text(message['tool_calls'])}")
        turns.append((_ROLES.get(role, role), "\n".join(parts) if parts else None))
    return turns


def _block_text(block: Any) -> str | None:
    if not isinstance(block, dict):
        return None if block is None else as_text(block)
    kind = as_text(block.get("type"))
    if kind in ("reasoning", "thinking", "redacted_thinking"):
        return None
    if any(medium in kind for medium in ("image", "audio", "video", "file", "document")):
        return f"[{kind}]"
    return as_text(block if block.get("text") is None else block["text"])
