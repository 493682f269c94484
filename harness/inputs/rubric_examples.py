"""A rubric's examples: labelled items, written as the rows of an items file are."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import PlainValidator

from harness.inputs.columns import canonical
from harness.inputs.values import Scale, as_plain, as_text, parse_label

NOTE = "note"


def _read_example(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise ValueError("an example is `key: value` lines, such as `answer:` and `human: pass`")
    example = {canonical(name) or name: cell for name, cell in _as_texts(as_plain(given)).items()}
    if not ({"answer", "messages"} & example.keys() or example_kind(example) == "pair"):
        raise ValueError("an example needs `answer`, or `answer_a` and `answer_b`")
    if not example_labels(example):
        raise ValueError("an example needs a label, such as `human: pass` or `human.grounded: no`")
    return example


Example = Annotated[dict[str, Any], PlainValidator(_read_example)]


def _as_texts(value: Any) -> Any:
    """As a YAML file gives it back, so that saving a rubric does not change its fingerprint."""
    if isinstance(value, dict):
        return {name: _as_texts(part) for name, part in value.items() if part is not None}
    return list(map(_as_texts, value)) if isinstance(value, list) else as_text(value)


def example_kind(example: Mapping[str, Any]) -> Literal["single", "pair"]:
    return "pair" if {"answer_a", "answer_b"} <= example.keys() else "single"


def example_labels(example: Mapping[str, Any]) -> dict[str, Any]:
    """By question id. The label of the item as a whole is under an empty one."""
    parts = ((name.partition("."), cell) for name, cell in example.items())
    return {question: cell for (base, _, question), cell in parts if base == "human"}


def check_example(example: Mapping[str, Any], scales: Mapping[str, Scale | None]) -> None:
    """Raise a ValueError for a label that fits none of the questions, whose `scales` are by id."""
    for question, cell in example_labels(example).items():
        if question and question not in scales:
            raise ValueError(f"`human.{question}` names no question of the rubric")
        if parse_label(cell, example_kind(example), scales.get(question)) is None:
            raise ValueError("a label is blank. Fill it in or remove it")
