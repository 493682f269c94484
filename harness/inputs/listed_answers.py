"""A pair's answers that are given as lists of messages or of blocks, as texts."""

from itertools import takewhile
from typing import Any

from harness.inputs.chat_formats import read_turns
from harness.inputs.chat_parts import are_blocks
from harness.inputs.columns import SIDES, TOOLS_CALLED
from harness.inputs.conversation import conversation_of
from harness.inputs.envelopes import reply_messages
from harness.inputs.turns import Image, Text, ToolCall, Turn, Unread, every_part, transcript_text
from harness.inputs.values import as_text


def answer_turns(cell: Any) -> list[Turn]:
    """The turns in an answer's cell. A text or other data has none."""
    if are_blocks(cell):
        return read_turns([{"role": "assistant", "content": cell}])
    return read_turns(reply_messages(cell))


def unshowable(turns: list[Turn]) -> str | None:
    """The first part that an answer's text cannot hold."""
    for part in every_part(turns):
        if isinstance(part, Unread | Image):
            return part.kind if isinstance(part, Unread) else "an image"
    return None


def steps_text(turns: list[Turn]) -> str:
    """All that one side did. A lone reply needs no role."""
    return turns[0].text if len(turns) == 1 else transcript_text(turns)


def unlist_answers(values: dict[str, Any]) -> None:
    """Make texts of them. One that a text cannot hold is left, for `read_items` to refuse."""
    sides = {name: turns for name in SIDES if (turns := answer_turns(values.get(name)))}
    if not sides or any(map(unshowable, sides.values())):
        return
    alike = zip(*(turns[:-1] for turns in sides.values()), strict=False)
    shared = [turns[0] for turns in takewhile(lambda turns: turns[0] == turns[-1], alike)]
    while shared and shared[-1].role != "user":
        shared.pop()
    if shared and values.get("question") is None and values.get("messages") is None:
        values["question"] = transcript_text(shared)
    question = as_text(values.get("question"))
    asked = shared if question == transcript_text(shared) else [Turn("user", (Text(question),))]
    history = conversation_of(values)
    earlier = history.tools_called if history else []
    for name, turns in sides.items():
        values[name] = steps_text(turns[len(asked) :] if turns[: len(asked)] == asked else turns)
        column = TOOLS_CALLED + SIDES[name]
        if values.get(column) is None:
            own = [part.name for part in every_part(turns) if isinstance(part, ToolCall)]
            values[column] = earlier + own
