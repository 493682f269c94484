"""What a call asks the judge to fill in, and so how its reply is read."""

from functools import cached_property, lru_cache
from typing import Any

import orjson

from harness.inputs.rubric import Question, Rubric


class ReplyForm:
    """The questions of one call, in order. Calls that ask the same ones share a form."""

    def __init__(self, kind: str, rubric: Rubric) -> None:
        self.kind = kind
        self.rubric = rubric
        self.allowed = {question.id: choices(question, kind) for question in rubric.questions}
        """The verdicts that each question allows, by its id."""
        self.schema = _closed({name: _entry(allowed) for name, allowed in self.allowed.items()})
        self.schema_json = orjson.dumps(self.schema)

    @property
    def example(self) -> str:
        """The form as a prompt shows it."""
        entries = (_example_entry(name, allowed) for name, allowed in self.allowed.items())
        return "{" + ", ".join(entries) + "}"

    @cached_property
    def stored(self) -> str:
        """The form as text, for a call that waits on disk. `stored_form` reads it back."""
        rubric = self.rubric.model_dump(mode="json", exclude_defaults=True)
        return orjson.dumps({"kind": self.kind, "rubric": rubric}).decode()


@lru_cache(maxsize=64)
def stored_form(text: str) -> ReplyForm:
    fields = orjson.loads(text)
    return ReplyForm(fields["kind"], Rubric.model_validate(fields["rubric"]))


def choices(question: Question, kind: str) -> list[str] | list[int]:
    if kind == "pair":
        return ["first", "second", "tie"]
    if question.scale:
        return list(range(question.scale[0], question.scale[1] + 1))
    return ["yes", "no"]


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    required = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}


def _entry(allowed: list[str] | list[int]) -> dict[str, Any]:
    kind = "string" if isinstance(allowed[0], str) else "integer"
    return _closed({"reason": {"type": "string"}, "verdict": {"type": kind, "enum": allowed}})


def _example_entry(name: str, allowed: list[str] | list[int]) -> str:
    if isinstance(allowed[0], int):
        verdict = f"<{allowed[0]} to {allowed[-1]}>"
    else:
        verdict = f'"<{" or ".join(map(str, allowed))}>"'
    return f'"{name}": {{"reason": "<one line>", "verdict": {verdict}}}'
