"""The sampled items, and the calls that each probe needs of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.grading.calls import Call, CallMaker, draw
from harness.grading.definition import Definition
from harness.grading.replies import GRADED, Reply
from harness.inputs.fence import as_prompt_text
from harness.probes import changes
from harness.probes.catalog import POSITION, QUESTION_ORDER, RECORD_ORDER, REPEAT, Chosen, Probe
from harness.probes.selection import draw_sample, shuffle
from harness.runs.folder import Run
from harness.stats.arrays import as_groups
from harness.verdicts.item_questions import ItemQuestions


@dataclass(frozen=True)
class Variant:
    """One way of asking about an item: a call for each order, and the text that differs."""

    calls: list[Call]
    original: str = ""
    changed: str = ""


@dataclass(frozen=True)
class Subject:
    """A sampled item."""

    values: dict[str, Any]
    questions: ItemQuestions
    """What code decided in the run. It is held as it was, since a probe is about the judge."""
    weight: float
    stored: list[Reply]
    side: str | None
    """In a pair, the answer that probes change."""
    variants: dict[str, Variant] = field(default_factory=dict)

    @property
    def calls(self) -> list[Call]:
        return [call for variant in self.variants.values() for call in variant.calls]


def _with_questions_reversed(definition: Definition) -> Definition:
    questions = definition.rubric.questions[::-1]
    return definition.with_rubric(definition.rubric.model_copy(update={"questions": questions}))


def make_plan(
    run: Run, definition: Definition, chosen: dict[str, Chosen], size: int, seed: int
) -> list[Subject]:
    """The items that some probe applies to, in the order in which they are asked."""
    maker, reordered = CallMaker(definition), CallMaker(_with_questions_reversed(definition))
    single = definition.kind == "single"
    subjects = []
    for subject in _sample(run, size, seed):
        variants = {}
        repeat = Variant(_calls(maker, subject, REPEAT))
        for name, probe in chosen.items():
            if isinstance(probe, Probe):
                variants[name] = _answer_changed(maker, probe, subject)
            elif name == QUESTION_ORDER and single:
                orders = (_question_ids(each.definition) for each in (maker, reordered))
                variants[name] = Variant(_calls(reordered, subject, name), *orders)
            elif name == RECORD_ORDER and single and "context" in definition.prompt.variables:
                variants[name] = _records_reversed(maker, subject)
        # A change that leaves the request as it was would only be a second repeat.
        real = {n: v for n, v in variants.items() if v and v.calls[0].key != repeat.calls[0].key}
        if real or chosen.keys() & {REPEAT, POSITION}:
            subjects.append(replace(subject, variants={REPEAT: repeat} | real))
    return subjects


def _sample(run: Run, size: int, seed: int) -> Iterator[Subject]:
    index, pairs = run.index, run.manifest.judge.kind == "pair"
    graded = np.array([status == GRADED for status in index.status])
    if not graded.any():
        raise InputError(f"{run.folder} has no verdict to probe. Finish it with `judge run` first.")
    if run.rubric.differs_by_item:
        graded &= [index.unworded(row).outcome({}) is None for row in range(len(graded))]
    if not graded.any():
        raise InputError(
            f"Checks decide every item of {run.folder}, so there is no judge to probe."
        )
    draws = np.array([draw(seed, f"probe of {item_id}") / 2**64 for item_id in index.ids])
    shuffled = shuffle(draws, as_groups(index.dense.get("group"), len(draws)))
    failed = (index.verdicts[:, 0, 0] == 0) & (not pairs)
    rows, weights = draw_sample(shuffled[graded[shuffled]], failed, size)
    for row, (values, replies), weight in zip(rows, index.entries(rows), weights, strict=True):
        side = "ab"[draw(seed, f"side of {values['id']}") % 2] if pairs else None
        stored = [reply for reply in replies if reply]
        yield Subject(values, index.unworded(row), float(weight), stored, side)


def _calls(maker: CallMaker, subject: Subject, name: str, /, **changed: Any) -> list[Call]:
    """None touches the cache: what is compared must come from the same judge at the same time."""
    values = subject.values | changed
    return maker.all_orders(values, name, fresh=True, decided=subject.questions.decided)


def _answer_changed(maker: CallMaker, probe: Probe, subject: Subject) -> Variant | None:
    column = f"answer_{subject.side}" if subject.side else "answer"
    original = as_prompt_text(subject.values[column])
    if changes.is_tool_call(subject.values):
        return None
    changed = probe.change(original)
    if changed is None:
        return None
    if not isinstance(changed, str):
        raise InputError(
            f"The probe {probe.name} returned {type(changed).__name__} for item "
            f"{subject.values['id']}. Return the changed answer as text, or None to skip the item."
        )
    return Variant(_calls(maker, subject, probe.name, **{column: changed}), original, changed)


def _records_reversed(maker: CallMaker, subject: Subject) -> Variant | None:
    values = subject.values
    if not (records := changes.reversed_records(values)):
        return None
    calls = _calls(maker, subject, RECORD_ORDER, context=records)
    return Variant(calls, as_prompt_text(values["context"]), as_prompt_text(records))


def _question_ids(definition: Definition) -> str:
    return ", ".join(question.id for question in definition.rubric.questions if not question.check)
