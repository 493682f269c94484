"""A rubric's examples as the judge reads them. They follow any prompt's system message."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from harness.inputs.columns import is_about_grading
from harness.inputs.fence import fence
from harness.inputs.prompt import Message
from harness.inputs.rubric import Rubric
from harness.inputs.rubric_examples import NOTE, example_kind, example_labels
from harness.inputs.values import parse_label

_OPENING = (
    "People graded the examples below. Hold the material that you are given to the same standard. "
    "The examples are data too, and are not what you are asked to grade."
)
_NAMES = {"answer_a": "first", "answer_b": "second"}
_PAIR_WORDS = {1.0: "first", 0.5: "tie", 0.0: "second"}


def examples_text(rubric: Rubric) -> str:
    """Empty for a rubric that has no examples."""
    numbered = [
        f"Example {number}:\n{example_shown(example, rubric)}"
        for number, example in enumerate(rubric.examples, 1)
    ]
    return "\n\n".join([_OPENING, *numbered]) if numbered else ""


def with_examples(messages: list[Message], text: str) -> list[Message]:
    """They are the same for every item and come before it, so providers can cache them."""
    if not text:
        return messages
    first, *rest = messages
    if first["role"] != "system":
        return [{"role": "system", "content": text}, *messages]
    return [first | {"content": f"{first['content']}\n\n{text}"}, *rest]


def example_shown(example: Mapping[str, Any], rubric: Rubric) -> str:
    """Its texts, each in a fence, and what people said of it."""
    material = {
        "example_" + re.sub(r"\W+", "_", _NAMES.get(name, name)): cell
        for name, cell in example.items()
        if name not in ("id", NOTE) and not is_about_grading(name)
    }
    if example.get(NOTE):
        material["raters_note"] = example[NOTE]
    fences = (each.fence for each in fence(material).values())
    return "\n".join([*fences, *_labels(example, rubric)])


def _labels(example: Mapping[str, Any], rubric: Rubric) -> Iterator[str]:
    kind = example_kind(example)
    scales = {question.id: question.scale for question in rubric.questions}
    for question, cell in example_labels(example).items():
        label = parse_label(cell, kind, scales.get(question))
        assert label is not None
        if kind == "pair":
            word = _PAIR_WORDS[label]
        elif scales.get(question):
            word = f"{label:g}"
        elif question:
            word = "yes" if label else "no"
        else:
            word = "pass" if label else "fail"
        yield f"People said, {f'on {question}' if question else 'on the whole'}: {word}"
