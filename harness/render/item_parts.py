"""A graded item as plain parts, which every page shows in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Prose:
    """Text that may hold Markdown."""

    text: str


@dataclass(frozen=True)
class Data:
    """A list, an object or a plain value, such as a tool's arguments."""

    value: object


@dataclass(frozen=True)
class Picture:
    """Shown only if `address` holds the image itself, as data."""

    address: str


@dataclass
class ToolUse:
    """A call with its result. Either is None when the transcript lacks it."""

    name: str
    arguments: Data | None = None
    result: Sequence["Block"] | None = None
    is_error: bool = False


Block = Prose | Data | Picture | ToolUse


@dataclass(frozen=True)
class Passage:
    """Blocks under a caption: a turn, a question or an answer."""

    name: str
    """The turn's role, or the column that it comes from."""
    caption: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class ShownItem:
    asked: Sequence[Passage]
    """The question, or the turns before the answer."""
    answers: Sequence[Passage]
    records: Mapping[str, Sequence[Block]] = field(default_factory=dict)
    """What the answers are checked against, by caption. Several blocks are numbered."""
