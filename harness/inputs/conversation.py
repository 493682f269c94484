"""An item's conversation in one typed form: turns of text, tool calls, their results and images."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harness.inputs import transcripts
from harness.inputs.chat_formats import is_transcript, read_turns
from harness.inputs.turns import (
    Image,
    Part,
    Text,
    ToolCall,
    ToolResult,
    Turn,
    Unread,
    every_part,
    transcript_text,
)
from harness.inputs.values import as_structure, as_text

__all__ = [
    "Conversation",
    "Image",
    "Part",
    "Text",
    "ToolCall",
    "ToolResult",
    "Turn",
    "Unread",
    "conversation_of",
]


@dataclass(frozen=True, slots=True)
class Conversation:
    turns: tuple[Turn, ...]
    """From the system prompt to the last turn. A pair's two answers are not among them."""
    tools: tuple[Any, ...] = ()
    """The definitions of the tools that were on offer, as the item gives them."""

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in every_part(self.turns) if isinstance(part, ToolCall)]

    @property
    def tools_called(self) -> list[str]:
        """The name of the tool in each call, in order."""
        return [call.name for call in self.tool_calls]

    @property
    def images(self) -> list[Image]:
        return [part for part in every_part(self.turns) if isinstance(part, Image)]

    @property
    def text(self) -> str:
        return transcript_text(self.turns)


def conversation_of(values: Mapping[str, Any]) -> Conversation | None:
    """The item's conversation, or None if it has no transcript. It never raises.

    Args:
        values: The item's columns, as they were read or as a run stores them.
    """
    messages = as_structure(values.get("messages"))
    if not is_transcript(messages):
        return None
    turns = read_turns(messages)
    answer = values.get("answer")
    unfolded = {"messages": messages}
    transcripts.unfold_transcript(unfolded)
    if answer is not None and answer not in (turns[-1].text, unfolded.get("answer")):
        turns.append(Turn("assistant", (Text(as_text(answer)),)))
    tools = as_structure(values.get("tools"))
    return Conversation(tuple(turns), tuple(tools) if isinstance(tools, list) else ())
