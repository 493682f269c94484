"""A rubric: the questions that the judge answers, and the rules that it follows."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)

from harness.errors import InputError
from harness.inputs import limits
from harness.inputs.columns import SIDES, TEXTS, TOOLS_CALLED, canonical, is_about_grading
from harness.inputs.expressions import compiled
from harness.inputs.functions import PythonFunction
from harness.inputs.rubric_examples import Example, check_example
from harness.inputs.yaml_files import STRICT, load_yaml
from harness.storage.digest import digest

CRITERION_ID = re.compile(r"criterion_\d+")


def _read_condition(given: Any) -> str | PythonFunction | None:
    if given is None or isinstance(given, PythonFunction):
        return given
    if callable(given):
        return PythonFunction.of(given)
    if isinstance(given, dict) and "code" in given:
        return PythonFunction.model_validate(given)
    if not isinstance(given, str):
        raise ValueError("an expression is text, such as kind == 'refusal'. Put it in quotes")
    for name in compiled(given.strip()).names:
        if is_about_grading(canonical(name) or name):
            raise ValueError(
                f"an expression cannot read `{name}`, which tells how an item was graded or "
                "labelled. If the column is your own, give it another name with --map"
            )
    return given.strip()


def _stored_condition(condition: str | PythonFunction | None) -> Any:
    return condition.model_dump(mode="json") if isinstance(condition, PythonFunction) else condition


Condition = Annotated[
    str | PythonFunction | Callable[[Mapping[str, Any]], object] | None,
    PlainValidator(_read_condition),
    PlainSerializer(_stored_condition),
]


def names_read(condition: Condition) -> tuple[str, ...]:
    """The variables that an `applies_if` or a `check` may read."""
    if isinstance(condition, PythonFunction):
        return tuple(name for name in condition.names if not is_about_grading(name))
    return compiled(condition).names if isinstance(condition, str) else ()


def check_scale(scale: tuple[int, int], pass_at: float | None) -> None:
    low, high = scale
    if not 0 < high - low < limits.SCORES:
        raise InputError(
            f"a scale runs from low to high, such as 1 to 5, with at most {limits.SCORES} scores"
        )
    if pass_at is not None and not low < pass_at <= high:
        raise InputError(f"pass_at must be from {low + 1} to {high}")


class Question(BaseModel):
    """One thing that the judge is asked about an answer.

    Attributes:
        id: A short name of letters, digits, `_` and `-`.
        text: The question. Without a scale, word it so that yes is a pass.
        scale: The lowest and the highest score, or None for yes or no.
        pass_at: The lowest score that passes. A required question with a scale needs it.
        judge_pass_at: The judge's own lowest passing score, for one that is harsher or kinder
            than people. A score between the two marks is moved just across `pass_at`.
        required: Whether an answer must pass this question to pass overall.
        applies_if: An expression over the item's columns, or a function that takes them as a
            mapping. Where it is false, the question is not asked and counts for nothing.
        may_not_apply: Whether the judge, or a rater, may answer that it does not apply.
        check: An expression or a function that answers the question, with no call and no label.
        weight: What a pass adds to the item's score. A negative weight marks a fault, for which
            a yes takes that much away.
    """

    model_config = STRICT

    id: str = Field(pattern=r"^\w[\w-]*$")
    text: str = Field(min_length=1)
    scale: tuple[int, int] | None = None
    pass_at: int | None = None
    judge_pass_at: int | None = None
    required: bool = True
    about_length: bool = False
    """The question judges brevity or length, so it is right to react to padding."""
    applies_if: Condition = None
    may_not_apply: bool = False
    check: Condition = None
    weight: float = 1.0

    @field_validator("scale", mode="before")
    @classmethod
    def _read_scale(cls, scale: object) -> object:
        if isinstance(scale, str) and (ends := re.fullmatch(r"(-?\d+) ?[-–] ?(\d+)", scale)):
            return ends.groups()
        if scale is not None and not (isinstance(scale, list | tuple) and len(scale) == 2):
            raise ValueError("a scale is its lowest and highest score, such as [1, 5]")
        return scale

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if self.judge_pass_at is not None and self.pass_at is None:
            raise ValueError("judge_pass_at needs pass_at, by which people's labels are read")
        if self.scale is None:
            if self.pass_at is not None:
                raise ValueError("pass_at needs a scale, such as `scale: [1, 5]`")
            return self
        check_scale(self.scale, self.pass_at)
        check_scale(self.scale, self.judge_pass_at)
        if self.pass_at is None and self.required:
            raise ValueError("a required scale needs pass_at, the lowest score that passes")
        return self

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.check and self.scale:
            raise ValueError("a check answers yes or no, so it cannot have a scale")
        if self.check and self.may_not_apply:
            raise ValueError("nobody is asked a check, so say when it applies with applies_if")
        if self.is_fault and self.required:
            raise ValueError(
                "a negative weight marks a fault, which cannot be required. Add `required: false`, "
                "or word the question so that yes is a pass"
            )
        if self.is_fault and self.scale:
            raise ValueError("a fault is there or not, so a negative weight cannot have a scale")
        if self.weight != 1 and not self.has_pass_mark:
            raise ValueError("a scale counts in the score only with pass_at, so a weight needs it")
        return self

    @property
    def is_fault(self) -> bool:
        """Whether yes is bad, so that an answer passes the question with a no."""
        return self.weight < 0

    @property
    def has_pass_mark(self) -> bool:
        """Whether an answer to it passes or fails. A scale without pass_at only gives a score."""
        return not self.scale or self.pass_at is not None

    @property
    def can_be_inapplicable(self) -> bool:
        """Whether code, the judge or a rater may find that it does not apply to an item."""
        return self.may_not_apply or self.applies_if is not None

    @property
    def wording_hash(self) -> str:
        """What a human label of this question belongs to."""
        wording: list[object] = [" ".join(self.text.split()), self.scale]
        if self.may_not_apply or self.check:
            wording.append(self.model_dump(include={"may_not_apply", "check"}))
        return digest(wording)


class Rubric(BaseModel):
    """What the judge is asked. An answer passes when it passes every required question.

    Attributes:
        name: What the rubric is called.
        version: Your own name for this wording, such as "1.0".
        rules: Sentences that the judge must follow on every question, such as "Length is not
            evidence."
        questions: The questions, with ids that differ. Without `pass_at`, at least one must be
            required.
        needs: Columns that it cannot grade without. They are part of the item.
        criteria: A column that holds each item's own questions.
        pass_at: The lowest weighted score, above 0 and up to 1, with which an answer passes. It
            must pass every required question too.
        judge_pass_at: The same for the judge alone. People's labels are still read by `pass_at`.
        examples: Items to show the judge, each with its label in `human` or `human.<question>`,
            and perhaps a `note`. They count in none of this judge's agreement figures.
    """

    model_config = STRICT

    name: str = Field(min_length=1)
    version: str = Field(min_length=1)
    rules: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    needs: tuple[str, ...] = ()
    criteria: str | None = Field(default=None, min_length=1)
    pass_at: float | None = Field(default=None, gt=0, le=1)
    judge_pass_at: float | None = Field(default=None, gt=0, le=1)
    examples: tuple[Example, ...] = ()

    @field_validator("needs", "criteria")
    @classmethod
    def _name_columns(cls, given: tuple[str, ...] | str | None) -> tuple[str, ...] | str | None:
        if given is None:
            return None
        return _column(given) if isinstance(given, str) else tuple(map(_column, given))

    @model_validator(mode="after")
    def _check_questions(self) -> Self:
        ids = [question.id.casefold() for question in self.questions]
        if repeated := sorted({name for name in ids if ids.count(name) > 1}):
            raise ValueError(f"question ids must differ, but {', '.join(repeated)} repeats")
        if not self.questions and not self.criteria:
            raise ValueError("`questions` is missing or empty. Add at least one")
        if self.criteria and (taken := next(filter(CRITERION_ID.fullmatch, ids), None)):
            raise ValueError(f"the id {taken} is kept for the items' own criteria. Choose another")
        if self.pass_at is None and not any(question.required for question in self.questions):
            raise ValueError(
                "at least one question must be required, to decide pass or fail. "
                "Or give the rubric pass_at, the lowest score that passes, such as 0.7"
            )
        if self.judge_pass_at is not None and self.pass_at is None:
            raise ValueError("judge_pass_at needs pass_at, by which people's labels are read")
        can_score = self.criteria or any(q.has_pass_mark and q.weight > 0 for q in self.questions)
        if self.pass_at is not None and not can_score:
            raise ValueError("pass_at needs a question that can pass and has a positive weight")
        return self

    @model_validator(mode="after")
    def _check_examples(self) -> Self:
        scales = {question.id: question.scale for question in self.questions}
        for number, example in enumerate(self.examples, 1):
            try:
                check_example(example, scales)
            except ValueError as error:
                raise ValueError(f"example {number}: {str(error).rstrip('.')}") from None
        return self

    @property
    def differs_by_item(self) -> bool:
        """Whether an outcome takes more than the answers: an item's conditions or criteria."""
        return bool(self.criteria) or any(q.applies_if or q.check for q in self.questions)

    @property
    def item_columns(self) -> tuple[str, ...]:
        """The columns beyond the standard texts that are part of an item, in sorted order.

        They are `needs`, the `criteria` column and what conditions read, which each answer of a
        pair may have its own of. A row may lack some.
        """
        columns = {*self.needs, *([self.criteria] if self.criteria else [])}
        for question in self.questions:
            for name in (*names_read(question.applies_if), *names_read(question.check)):
                if (column := canonical(name) or name) not in TEXTS:
                    columns.update(column + side for side in ("", *SIDES.values()))
        if TOOLS_CALLED in columns:
            columns.add("messages")
        return tuple(sorted(columns.difference(TEXTS)))

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read a rubric. Raises InputError, which names the file and the fault.

        Args:
            path: A YAML file with a key for each attribute.
        """
        return load_yaml(Path(path), cls)


def _column(name: str) -> str:
    column = canonical(name) or name
    if is_about_grading(column):
        raise ValueError(
            f"`{name}` tells how an item was graded or labelled, so it cannot be part of the item. "
            "If the column is your own, give it another name with --map"
        )
    return column
