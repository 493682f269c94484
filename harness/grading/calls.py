"""Turns an item into the calls that grade it."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import orjson

from harness.errors import InputError
from harness.grading.definition import Definition
from harness.grading.reply_form import ReplyForm
from harness.grading.secrets import params_for_hashing
from harness.inputs.fence import fence
from harness.inputs.prompt import Message
from harness.storage.digest import digest

Order = Literal["ab", "ba"]
CallId = tuple[str, Order | None, str | None, str]
"""What a reply answers: the item's id, the order, the variant and the request's key."""

ORDERS: dict[str, tuple[Order | None, ...]] = {"single": (None,), "pair": ("ab", "ba")}
"""The calls that grade one item of each kind."""
BACKGROUND = ("question", "context", "reference")
_LABEL_COLUMN = re.compile(r"(human(_\d+)?|judge(_ab|_ba)?|reason)($|\.)")
_OTHER_SIDE = {"_a": "_b", "_b": "_a"}
_SHOWN_OF_RUBRIC: dict[str, Any] = {
    "name": True,
    "version": True,
    "rules": True,
    "questions": {"__all__": {"id", "text", "scale", "pass_at", "required", "about_length"}},
}
"""What a prompt is given. One that prints it whole keeps its cache keys only if this stays."""


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    order: Order | None
    """For a pair, which answer is shown first."""
    messages: list[Message]
    key: str
    """A hash of the whole request."""
    form: ReplyForm
    variant: str | None = None
    """What an experiment changed, or None for the item as it is."""
    fresh: bool = False
    """Ask the judge even if the cache has this request."""

    @property
    def call_id(self) -> CallId:
        return self.id, self.order, self.variant, self.key

    def rendered(self) -> "Call":
        return self


class PlannedCall(Protocol):
    """A call whose prompt need not be rendered to tell whether a log has it."""

    @property
    def call_id(self) -> CallId: ...

    def rendered(self) -> Call: ...


class CallsByItem(Protocol):
    """Each item's calls, in the order of asking. It can be gone through more than once."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Sequence[PlannedCall]]: ...


def draw(seed: int, item_id: str) -> int:
    """The item's random number. It sets its place in the queue and a pair's first order."""
    return int.from_bytes(hashlib.blake2b(f"{seed}:{item_id}".encode(), digest_size=8).digest())


def random_fraction(seed: int, key: str) -> float:
    """The same as a number from 0 up to 1."""
    return (draw(seed, key) >> 11) / 2**53


def orders(kind: str, seed: int, item_id: str) -> tuple[Order | None, ...]:
    """The item's calls in the order in which they are made."""
    return ORDERS[kind][::-1] if kind == "pair" and draw(seed, item_id) % 2 else ORDERS[kind]


class CallMaker:
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.form = ReplyForm(definition.kind, definition.rubric)
        prompt = definition.prompt
        needed = [{"answer"}]
        if definition.kind == "pair":
            needed = [{"first", "answer_a"}, {"second", "answer_b"}]
        self._unshown = [max(names) for names in needed if not names & prompt.variables]
        # Plain data, because a template may call any public method of what it is given.
        data = definition.rubric.model_dump(include=_SHOWN_OF_RUBRIC)
        self._fixed = {
            "rubric": data,
            "rules": data["rules"],
            "questions": data["questions"],
            "reply_format": self.form.example,
        }
        self._settings = digest(
            [
                definition.model_identity,
                definition.hashed_endpoint,
                params_for_hashing(definition.params),
                self.form.schema,
            ]
        ).encode()

    def make(
        self,
        values: Mapping[str, Any],
        order: Order | None,
        variant: str | None = None,
        fresh: bool = False,
    ) -> Call:
        messages = self.definition.prompt.render(self._variables(values, order))
        if self._unshown:
            raise InputError(
                f"{self.definition.prompt.place} never shows {{{{ {self._unshown[0]} }}}}. "
                f"Add it, or use a prompt from prompts/{self.definition.kind}/."
            )
        key = hashlib.sha256(self._settings + orjson.dumps(messages)).hexdigest()[:32]
        return Call(values["id"], order, messages, key, self.form, variant, fresh)

    def all_orders(
        self, values: Mapping[str, Any], variant: str | None = None, fresh: bool = False
    ) -> list[Call]:
        return [self.make(values, order, variant, fresh) for order in ORDERS[self.definition.kind]]

    def _variables(self, values: Mapping[str, Any], order: Order | None) -> dict[str, Any]:
        # Labels and earlier verdicts would give the answer away.
        shown = {name: value for name, value in values.items() if not _LABEL_COLUMN.match(name)}
        if order == "ba":  # every _a and _b column moves with its answer
            shown = {n[:-2] + _OTHER_SIDE.get(n[-2:], n[-2:]): v for n, v in shown.items()}
        material = {name: shown[name] for name in BACKGROUND if shown.get(name) is not None}
        if order is None:
            fenced = fence(material | {"answer": shown["answer"]})
        else:
            fenced = fence(material | {"first": shown["answer_a"], "second": shown["answer_b"]})
            fenced |= {"answer_a": fenced["first"], "answer_b": fenced["second"]}
        return dict.fromkeys(BACKGROUND) | shown | fenced | self._fixed
