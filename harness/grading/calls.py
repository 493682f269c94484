"""Turns an item into the calls that grade it."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import orjson

from harness.errors import InputError
from harness.grading.definition import Definition
from harness.inputs.fence import fence
from harness.inputs.prompt import Message
from harness.inputs.rubric import Question
from harness.storage.digest import digest

Order = Literal["ab", "ba"]
CallId = tuple[str, Order | None, str | None, str]
"""What a reply answers: the item's id, the order, the variant and the request's key."""

ORDERS: dict[str, tuple[Order | None, ...]] = {"single": (None,), "pair": ("ab", "ba")}
"""The calls that grade one item of each kind."""
BACKGROUND = ("question", "context", "reference")
_LABEL_COLUMN = re.compile(r"(human(_\d+)?|judge(_ab|_ba)?|reason)($|\.)")
_OTHER_SIDE = {"_a": "_b", "_b": "_a"}


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    order: Order | None
    """For a pair, which answer is shown first."""
    messages: list[Message]
    key: str
    """A hash of the whole request."""
    variant: str | None = None
    """What an experiment changed, or None for the item as it is."""
    fresh: bool = False
    """Ask the judge even if the cache has this request."""

    @property
    def call_id(self) -> CallId:
        return self.id, self.order, self.variant, self.key


def choices(question: Question, kind: str) -> list[str] | list[int]:
    if kind == "pair":
        return ["first", "second", "tie"]
    if question.scale:
        return list(range(question.scale[0], question.scale[1] + 1))
    return ["yes", "no"]


def reply_schema(definition: Definition) -> dict[str, Any]:
    def closed(properties: dict[str, Any]) -> dict[str, Any]:
        required = {"required": list(properties), "additionalProperties": False}
        return {"type": "object", "properties": properties, **required}

    def entry(allowed: list[str] | list[int]) -> dict[str, Any]:
        kind = "string" if isinstance(allowed[0], str) else "integer"
        return closed({"reason": {"type": "string"}, "verdict": {"type": kind, "enum": allowed}})

    return closed({q.id: entry(choices(q, definition.kind)) for q in definition.rubric.questions})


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
        prompt, rubric = definition.prompt, definition.rubric
        needed = [{"answer"}]
        if definition.kind == "pair":
            needed = [{"first", "answer_a"}, {"second", "answer_b"}]
        self._unshown = [max(names) for names in needed if not names & prompt.variables]
        # Plain data, because a template may call any public method of what it is given.
        data = rubric.model_dump()
        self._fixed = {
            "rubric": data,
            "rules": data["rules"],
            "questions": data["questions"],
            "reply_format": _reply_format(definition),
        }
        self._settings = digest(
            [
                definition.model_identity,
                definition.endpoint,
                definition.public_params,
                reply_schema(definition),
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
        return Call(values["id"], order, messages, key, variant, fresh)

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


def _reply_format(definition: Definition) -> str:
    def entry(question: Question) -> str:
        allowed = choices(question, definition.kind)
        if isinstance(allowed[0], int):
            verdict = f"<{allowed[0]} to {allowed[-1]}>"
        else:
            verdict = f'"<{" or ".join(map(str, allowed))}>"'
        return f'"{question.id}": {{"reason": "<one line>", "verdict": {verdict}}}'

    return "{" + ", ".join(map(entry, definition.rubric.questions)) + "}"
