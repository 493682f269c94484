"""The record of each call, and the append-only file that keeps them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import journal
from harness.grading.calls import Order, Slot
from harness.grading.parsing import Said

GRADED = "graded"
REPLIES = "replies.jsonl"


@dataclass(slots=True)
class Reply:
    id: str
    order: Order | None
    variant: str | None
    key: str
    status: str
    """`graded`, or the kind of failure."""
    at: float
    detail: str | None = None
    text: str | None = None
    """The reply as it came."""
    said: dict[str, Said] | None = None
    """The verdicts in the judge's words, such as `first`."""
    verdicts: dict[str, Said] | None = None
    """The verdicts as they apply to the item, such as `b`."""
    outcome: Said | None = None
    reasons: dict[str, str] | None = None
    finish_reason: str | None = None
    model: str | None = None
    """The model that the provider says it used."""
    sent: dict[str, Any] | None = None
    """The reply format and parameters that were really sent."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    """Dollars when it was first paid for. None is unknown."""
    cached: bool = False

    @property
    def slot(self) -> Slot:
        return self.id, self.order, self.variant, self.key


class ReplyLog:
    """One JSON line a reply, written as it arrives."""

    def __init__(self, path: Path, since: float = 0) -> None:
        """Verdicts from before `since` do not count, because the judge has changed since."""
        self.path = path
        self._graded = {
            hash(reply.slot) for reply in self if reply.status == GRADED and reply.at >= since
        }
        self._file: journal.Appender | None = None

    def __iter__(self) -> Iterator[Reply]:
        return (Reply(**fields) for _, fields in journal.read(self.path))

    @property
    def is_empty(self) -> bool:
        return not self._graded

    def has(self, slot: Slot) -> bool:
        """Whether the call had its verdict when the log was opened."""
        return hash(slot) in self._graded

    def append(self, reply: Reply) -> None:
        self._file = self._file or journal.Appender(self.path)
        self._file.append(reply)

    def close(self) -> None:
        if self._file:
            self._file.close()
