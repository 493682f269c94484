"""An item's conversation in one typed form: turns of text, tool calls, their results and images."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from harness.inputs.chat_formats import is_transcript, read_turns
from harness.inputs.chat_parts import first_of, without_thinking
from harness.inputs.first_reading import first_texts
from harness.inputs.turns import (
    Image,
    Part,
    Text,
    ToolCall,
    ToolResult,
    Turn,
    Unread,
    every_part,
    readable,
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

SYSTEM_KEYS = ("system", "system_prompt", "system_instruction", "systemInstruction", "instructions")
TOOL_KEYS = ("tools", "functions")
_ENDED = "(The conversation ends here. The answer is the assistant's last turn in it.)"


@dataclass(frozen=True, slots=True)
class Conversation:
    turns: tuple[Turn, ...]
    """From the system prompt to the last turn. A pair's two answers are not among them."""
    tools: tuple[Any, ...] = ()
    """The definitions of the tools that were on offer, as the item gives them."""
    answer_at: int | None = None
    """Which turn is the answer: the assistant's last. A pair has none."""
    is_answer_given: bool = False
    """The answer is a column of its own, and follows the messages."""
    has_outside_turn: bool = False
    """Another column gave the system prompt, or a new text for the answer's turn."""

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

    @property
    def answer(self) -> str | None:
        return None if self.answer_at is None else self.turns[self.answer_at].text

    @property
    def question(self) -> str:
        """All but the answer, so that a prompt with a question and an answer shows every turn."""
        offered = [Turn("tools on offer", tuple(Text(readable(tool)) for tool in self.tools))]
        turns = [*(offered if self.tools else ()), *self.turns]
        if self.answer_at is None:
            return transcript_text(turns)
        if self.answer_at == len(self.turns) - 1:
            return transcript_text(turns[:-1])
        return f"{transcript_text(turns)}\n\n{_ENDED}"


def conversation_of(values: Mapping[str, Any]) -> Conversation | None:
    """The item's conversation, or None if it has no transcript. It never raises.

    Args:
        values: The item's columns, as they were read or as a run stores them.
    """
    return read_conversation(values)[0] if "messages" in values else None


def read_conversation(values: Mapping[str, Any]) -> tuple[Conversation | None, list[Any]]:
    """The conversation and its messages, with the row's question among them if they lacked it."""
    messages = as_structure(values.get("messages"))
    if not is_transcript(messages):
        return None, []
    told = _told(values, messages)
    question = as_text(values.get("question"))
    answer = values.get("answer")
    if values.get("answer_a") is not None:
        whole = replace(told, answer_at=None)
    elif answer is None or _is_last_turn(values, told):
        whole = told
    elif told.answer_at is not None and question and _same(question, told.question):
        return _with_new_answer(told, as_text(answer)), messages
    else:
        given = Turn("assistant", (Text(without_thinking(as_text(answer))),))
        turns = (*told.turns, given)
        whole = replace(told, turns=turns, answer_at=len(told.turns), is_answer_given=True)
    if not question or _is_told(values, whole):
        return whole, messages
    asked = {"role": "user", "content": question}
    follows = whole.is_answer_given or whole.answer_at is None
    messages = [*messages, asked] if follows else [asked, *messages]
    return read_conversation({**values, "messages": messages, "question": None})


def _told(values: Mapping[str, Any], messages: list[Any]) -> Conversation:
    turns = read_turns(messages)
    system = as_structure(first_of(values, *SYSTEM_KEYS))
    opening = read_turns([system_message(system)]) if system else []
    opening = [turn for turn in opening if turn not in turns[:1]]
    turns = opening + turns
    tools = as_structure(first_of(values, *TOOL_KEYS)) or []
    answer_at = max((at for at, turn in enumerate(turns) if turn.role == "assistant"), default=None)
    offered = tuple(tools) if isinstance(tools, list) else (tools,)
    return Conversation(tuple(turns), offered, answer_at, has_outside_turn=bool(opening))


def system_message(system: Any) -> dict[str, Any]:
    """A system prompt that a format keeps apart from the messages, as one of them."""
    is_wrapped = isinstance(system, dict) and "parts" in system
    return {"role": "system", "content": system["parts"] if is_wrapped else system}


def _is_last_turn(values: Mapping[str, Any], told: Conversation) -> bool:
    """Whether the row's answer only repeats the transcript's, as it does in a run or an export."""
    if told.answer_at is None:
        return False
    answer = as_text(values["answer"])
    if told.answer_at < len(told.turns) - 1:
        return _same(answer, told.answer) and _same(values.get("question"), told.question)
    if _same(without_thinking(answer), told.answer):
        return True
    return bool(answer) and _same(answer, first_texts({"messages": values["messages"]})["answer"])


def _is_told(values: Mapping[str, Any], whole: Conversation) -> bool:
    """Whether the row's question says nothing that the conversation does not."""
    question = as_text(values["question"])
    if _same(question, whole.question):
        return True
    said = [turn for turn in whole.turns if turn.role == "user"]
    if any(_same(question, turn.text) for turn in said):
        return True
    if _same(question, first_texts({**values, "question": None})["question"]):
        return True
    history = whole.turns[: whole.answer_at]
    return bool(history) and history[-1].role == "user" and question in history[-1].text


def _with_new_answer(told: Conversation, answer: str) -> Conversation:
    """An answer that was edited, or changed by a probe, takes the place of its turn."""
    turns = list(told.turns)
    at = told.answer_at or 0
    images = [part for part in turns[at].parts if isinstance(part, Image)]
    words = answer.replace("[image]", "").strip() if images else answer
    turns[at] = replace(turns[at], parts=(Text(words), *images))
    return replace(told, turns=tuple(turns), has_outside_turn=True)


def _same(one: Any, other: Any) -> bool:
    """Spreadsheets change line endings and trim cells."""
    return one == other or as_text(one).split() == as_text(other).split()
