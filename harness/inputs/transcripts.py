"""A chat transcript as a question and an answer."""

from typing import Any

from harness.inputs.values import as_structure, as_text

_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant"}


def is_transcript(value: object) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(turn, dict) and ("role" in turn or "from" in turn) for turn in value)
    )


def unfold_transcript(values: dict[str, Any]) -> None:
    """Fill in `answer` from the last turn, and `question` from all the turns before it."""
    messages = as_structure(values["messages"])
    if not is_transcript(messages):
        return
    turns = _turns(messages)
    answered = any(values.get(name) is not None for name in ("answer", "answer_a"))
    if turns[-1][0] == "assistant" and (not answered or turns[-1][1] == values.get("answer")):
        values["answer"] = turns.pop()[1]
    if values.get("question") is None or (turns and values["question"] == turns[-1][1]):
        values["question"] = _joined(turns) or None


def as_question(value: Any) -> Any:
    """A list of turns as one text; anything else as it is."""
    return _joined(_turns(value)) if is_transcript(value) else value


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
