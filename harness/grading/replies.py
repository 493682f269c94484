"""The record of each call, and the append-only file that keeps them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, dataclass, fields
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

from harness.grading.calls import Call, CallId, CallsByItem, Order, PlannedCall
from harness.storage import journal
from harness.storage.stored import check_format, damaged
from harness.verdicts.rules import Choice, Kind

GRADED = "graded"
REPLIES = "replies.jsonl"
REPLY_FORMAT = 1
"""A new field needs no new number, since readers pass over those that they do not know."""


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
    said: dict[str, Choice] | None = None
    """The verdicts in the judge's words, such as `first`."""
    verdicts: dict[str, Choice] | None = None
    """The verdicts as they apply to the item, such as `b`."""
    outcome: Choice | None = None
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
    distributions: dict[str, dict[str, float]] | None = None
    """For each question, the probability that the judge gave to each verdict in its words."""
    probabilities: dict[str, float | None] | None = None
    """For each question, the one that an export shows."""
    sureness: float | None = None
    """Of the outcome, from 0 to 1."""
    judged_by: str | None = None
    """In a cascade, the model whose verdict this is."""
    format: int = REPLY_FORMAT

    @classmethod
    def parse(cls, record: Any, place: object) -> Self:
        """A stored reply, without the fields that this release does not know."""
        try:
            check_format(record.get("format", 1), REPLY_FORMAT, place)
            return cls(*_fields_of(_DEFAULTS | record))  # by name, it takes three times as long
        except (AttributeError, KeyError, TypeError):
            raise damaged(place) from None

    @property
    def call_id(self) -> CallId:
        return self.id, self.order, self.variant, self.key

    @property
    def kind(self) -> Kind:
        return "pair" if self.order else "single"


_DEFAULTS = {field.name: field.default for field in fields(Reply) if field.default is not MISSING}
_fields_of = itemgetter(*(field.name for field in fields(Reply)))
_call_id_of = itemgetter("id", "order", "variant", "key")


def reasons_of(replies: Sequence[Reply | None]) -> dict[str, str]:
    """By question. A pair's reason speaks of `first` and `second`, so it comes with its order."""
    read = [reply for reply in replies if reply and reply.reasons]
    asked = read[0].reasons or {} if read else {}
    if len(read) == 1 and read[0].order is None:
        return dict(asked)
    return {name: " | ".join(_reason(reply, name) for reply in read) for name in asked}


def probabilities_of(replies: Sequence[Reply]) -> dict[str, float]:
    """By question. A pair's is the mean over its orders."""
    given = [reply.probabilities or {} for reply in replies]
    by_question = {name: [each.get(name) for each in given] for name in given[0]}
    return {
        name: sum(filter(None, orders)) / len(orders)
        for name, orders in by_question.items()
        if None not in orders
    }


def _reason(reply: Reply, question: str) -> str:
    assert reply.order and reply.reasons and reply.said and reply.verdicts
    said = reply.said[question]
    meant = reply.verdicts[question]
    verdict = said if said == meant else f"{said} = {meant}"
    return f"[{reply.order[0]} shown first; {verdict}] {reply.reasons[question]}"


class ReplyLog:
    """One JSON line a reply, written as it arrives."""

    def __init__(self, path: Path, since: float = 0) -> None:
        """Verdicts from before `since` do not count, because the judge has changed since."""
        self.path = path
        self.oldest_verdict = math.inf
        self._graded: set[int] = set()
        try:
            for _, record in journal.read(path):
                check_format(record.get("format", 1), REPLY_FORMAT, path)
                if record["status"] == GRADED and record["at"] >= since:
                    self._graded.add(hash(_call_id_of(record)))
                    self.oldest_verdict = min(self.oldest_verdict, record["at"])
        except (AttributeError, KeyError, TypeError):
            raise damaged(path) from None
        self._file: journal.Appender | None = None

    def __iter__(self) -> Iterator[Reply]:
        return (Reply.parse(record, self.path) for _, record in journal.read(self.path))

    @property
    def is_empty(self) -> bool:
        return not self._graded

    def has(self, call_id: CallId) -> bool:
        """Whether the call had its verdict when the log was opened."""
        return hash(call_id) in self._graded

    def unanswered(self, items: CallsByItem) -> Iterator[list[PlannedCall]]:
        """The calls that have no verdict, for each item that has such calls."""
        for calls in items:
            if unanswered := [call for call in calls if not self.has(call.call_id)]:
                yield unanswered

    def lacking(self, items: CallsByItem) -> Iterator[list[Call]]:
        """The same, ready to be sent."""
        return ([call.rendered() for call in calls] for calls in self.unanswered(items))

    def count_lacking(self, items: CallsByItem) -> int:
        """How many items `lacking` would give."""
        return len(items) if self.is_empty else sum(1 for _ in self.unanswered(items))

    def append(self, reply: Reply) -> None:
        self._file = self._file or journal.Appender(self.path)
        self._file.append(reply)

    def close(self) -> None:
        if self._file:
            self._file.close()
