"""A rubric: the questions that the judge answers, and the rules that it follows."""

import re
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, field_validator, model_validator

from harness.errors import InputError
from harness.inputs import limits
from harness.inputs.yaml_files import STRICT, load_yaml
from harness.storage.digest import digest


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
        required: Whether an answer must pass this question to pass overall.
    """

    model_config = STRICT

    id: str = Field(pattern=r"^\w[\w-]*$")
    text: str = Field(min_length=1)
    scale: tuple[int, int] | None = None
    pass_at: int | None = None
    required: bool = True
    about_length: bool = False
    """The question judges brevity or length, so it is right to react to padding."""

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
        if self.scale is None:
            if self.pass_at is not None:
                raise ValueError("pass_at needs a scale, such as `scale: [1, 5]`")
            return self
        check_scale(self.scale, self.pass_at)
        if self.pass_at is None and self.required:
            raise ValueError("a required scale needs pass_at, the lowest score that passes")
        return self

    @property
    def wording_hash(self) -> str:
        """What a human label of this question belongs to."""
        return digest([" ".join(self.text.split()), self.scale])


class Rubric(BaseModel):
    """What the judge is asked. An answer passes when it passes every required question.

    Attributes:
        name: What the rubric is called.
        version: Your own name for this wording, such as "1.0".
        rules: Sentences that the judge must follow on every question, such as "Length is not
            evidence."
        questions: The questions, with ids that differ. At least one must be required.
    """

    model_config = STRICT

    name: str = Field(min_length=1)
    version: str = Field(min_length=1)
    rules: tuple[str, ...] = ()
    questions: tuple[Question, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_questions(self) -> Self:
        ids = [question.id.casefold() for question in self.questions]
        if repeated := sorted({name for name in ids if ids.count(name) > 1}):
            raise ValueError(f"question ids must differ, but {', '.join(repeated)} repeats")
        if not any(question.required for question in self.questions):
            raise ValueError("at least one question must be required, to decide pass or fail")
        return self

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read a rubric. Raises InputError, which names the file and the fault.

        Args:
            path: A YAML file with the keys `name`, `version`, `questions` and, optionally, `rules`.
        """
        return load_yaml(Path(path), cls)
