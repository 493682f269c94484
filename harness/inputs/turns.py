"""The pieces of a conversation, whichever format it came in, and how they read as text."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

_JSON = json.JSONEncoder(ensure_ascii=False, sort_keys=True)


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Image:
    url: str
    """A `data:` URL, or whatever else the item gave. Nothing here fetches or opens it."""


@dataclass(frozen=True, slots=True)
class Unread:
    """A part that cannot be shown to a judge, such as audio. An item with one is not graded."""

    kind: str


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str | None
    name: str
    arguments: Any
    """Decoded, when the format holds them as JSON in a text."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str | None
    name: str | None
    parts: tuple["Part", ...]
    is_error: bool = False


Part = Text | Image | Unread | ToolCall | ToolResult


@dataclass(frozen=True, slots=True)
class Turn:
    role: str
    """`system`, `user`, `assistant` or `tool`, or a role of the transcript's own."""
    parts: tuple[Part, ...]
    speaker: str | None = None
    """Which of several users or agents spoke."""

    @property
    def text(self) -> str:
        return "\n".join(map(part_text, self.parts))

    @property
    def heading(self) -> str:
        return f"{self.role} ({self.speaker})" if self.speaker else self.role


def part_text(part: Part) -> str:
    """A part as the judge and the raters read it."""
    match part:
        case Text():
            return part.text
        case Image():
            return "[image]"
        case Unread():
            return f"[{part.kind}]"
        case ToolCall():
            arguments = "" if part.arguments is None else readable(part.arguments)
            return f"[{_words('call', part.id, 'to', part.name)}] {arguments}".rstrip()
        case ToolResult():
            outcome = "error from call" if part.is_error else "result of call"
            heading = _words(outcome, part.call_id, part.name and f"to {part.name}")
            return f"[{heading}] " + "\n".join(map(part_text, part.parts))


def transcript_text(turns: Iterable[Turn]) -> str:
    """Each turn after its role. What a user says alone needs none."""
    turns = list(turns)
    if [turn.heading for turn in turns] == ["user"]:
        return turns[0].text
    return "\n\n".join(f"{turn.heading}: {turn.text}" for turn in turns)


def every_part(holders: Iterable[Turn | ToolResult]) -> Iterator[Part]:
    """In the order of reading, with those inside a tool's result."""
    for holder in holders:
        for part in holder.parts:
            yield part
            if isinstance(part, ToolResult):
                yield from every_part([part])


def readable(value: Any) -> str:
    """A text as it is, and anything else as JSON whose letters are not escaped.

    Keys are sorted, because an item is hashed by this text and a database may reorder them.
    """
    return value if isinstance(value, str) else _JSON.encode(value)


def _words(*words: str | None) -> str:
    return " ".join(filter(None, words))
