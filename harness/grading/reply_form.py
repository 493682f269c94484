"""What a call asks the judge to fill in, and so how its reply is read."""

from functools import cached_property, lru_cache
from typing import Any

import orjson

from harness.inputs.rubric import Question, Rubric
from harness.verdicts.item_questions import ItemQuestions
from harness.verdicts.rules import JUDGES_NOT_APPLICABLE, Choice, Kind


class ReplyForm:
    """The questions of one call, in order. Calls that ask the same ones share a form."""

    not_applicable = JUDGES_NOT_APPLICABLE
    ending = ""
    """What follows the item in the prompt."""

    def __init__(self, kind: Kind, rubric: Rubric, item: ItemQuestions | None = None) -> None:
        self.kind = kind
        self.item = item or ItemQuestions(rubric, kind)
        """With what code has decided, which the outcome needs too."""
        self.rubric = rubric.model_copy(update={"questions": self.item.asked})
        """With only the questions that this call asks."""
        self.allowed = {question.id: choices(question, kind) for question in self.item.asked}
        """The verdicts that each question allows, by its id. With none, no call is made."""
        self.schema = _closed({name: _entry(allowed) for name, allowed in self.allowed.items()})
        self.schema_json = orjson.dumps(self.schema)

    @property
    def example(self) -> str:
        """The form as a prompt shows it."""
        entries = (_example_entry(name, allowed) for name, allowed in self.allowed.items())
        return "{" + ", ".join(entries) + "}"

    @property
    def tokens(self) -> int:
        """The room that a reply is given, apart from any thinking."""
        return 256 + 128 * len(self.allowed)

    @cached_property
    def stored(self) -> str:
        """The form as text, for a call that waits on disk. `stored_form` reads it back."""
        fields = {
            "kind": self.kind,
            "rubric": self.item.rubric.model_dump(mode="json", exclude_defaults=True),
            "decided": self.item.decided,
            "criteria": [each.model_dump(exclude_defaults=True) for each in self.item.criteria],
        }
        return orjson.dumps(fields).decode()


@lru_cache(maxsize=64)
def stored_form(text: str) -> ReplyForm:
    fields = orjson.loads(text)
    rubric = Rubric.model_validate(fields["rubric"])
    criteria = tuple(map(Question.model_validate, fields.get("criteria", ())))
    item = ItemQuestions(rubric, fields["kind"], fields.get("decided", {}), criteria)
    return ReplyForm(item.kind, rubric, item)


def choices(question: Question, kind: str) -> list[Choice]:
    allowed: list[Choice] = ["yes", "no"]
    if kind == "pair":
        allowed = ["first", "second", "tie"]
    elif question.scale:
        allowed = list(range(question.scale[0], question.scale[1] + 1))
    return [*allowed, JUDGES_NOT_APPLICABLE] if question.may_not_apply else allowed


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    required = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}


def _entry(allowed: list[Choice]) -> dict[str, Any]:
    verdict: dict[str, Any] = {"type": "integer", "enum": allowed}
    if isinstance(allowed[-1], str):  # not every provider takes an enum of mixed types
        verdict = {"type": "string", "enum": list(map(str, allowed))}
    return _closed({"reason": {"type": "string"}, "verdict": verdict})


def _example_entry(name: str, allowed: list[Choice]) -> str:
    scores = [each for each in allowed if isinstance(each, int)]
    words = [each for each in allowed if isinstance(each, str)]
    span = [f"{scores[0]} to {scores[-1]}"] if scores else []
    verdict = f"<{' or '.join([*span, *words])}>"
    if words:
        verdict = f'"{verdict}"'
    return f'"{name}": {{"reason": "<one line>", "verdict": {verdict}}}'
