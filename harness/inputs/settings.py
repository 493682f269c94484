"""judge.yaml: which model judges, with which rubric and prompt."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, PlainValidator

from harness.errors import InputError
from harness.inputs.values import as_number
from harness.inputs.yaml_files import STRICT, load_yaml


class Price(BaseModel):
    """US dollars for a million tokens."""

    model_config = STRICT

    input: float = Field(ge=0)
    output: float = Field(ge=0)


def _read_threshold(given: Any) -> float | dict[str, float]:
    if isinstance(given, Mapping):
        return {str(name): _probability(given[name]) for name in sorted(given, key=str)}
    return _probability(given)


def _probability(given: Any) -> float:
    number = as_number(given)
    if number is None or not 0 < number < 1:
        raise ValueError(
            "a threshold lies between 0 and 1, such as 0.5. Give one, or one for each question's id"
        )
    return float(number)


Threshold = Annotated[float | dict[str, float], PlainValidator(_read_threshold)]


class FirstJudge(BaseModel):
    """A cascade's cheap judge. It shares the rubric and the prompt, and gives probabilities."""

    model_config = STRICT

    model: str = Field(min_length=1)
    api_base: str | None = None
    params: dict[str, Any] = {}
    price: Price | None = None
    concurrency: int | None = Field(default=None, ge=1)
    timeout: float | None = Field(default=None, gt=0)
    mode: Literal["decision"] | None = None
    threshold: Threshold | None = None


class DecisionSettings(BaseModel):
    model_config = STRICT

    mode: Literal["decision"] | None = None
    threshold: Threshold | None = None
    first: Annotated[
        FirstJudge | None,
        BeforeValidator(lambda given: {"model": given} if isinstance(given, str) else given),
    ] = None
    match: float | None = Field(default=None, gt=0.5, lt=1)


class Settings(DecisionSettings):
    model: str | None = None
    api_base: str | None = None
    rubric: Path | None = None
    prompt: Path | None = None
    params: dict[str, Any] = {}
    price: Price | None = None
    concurrency: int | None = Field(default=None, ge=1)
    trust_record: bool | None = None
    timeout: float | None = Field(default=None, gt=0)

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read the file. Paths in it are relative to its folder."""
        settings = load_yaml(Path(path), cls, typed=["params"])
        named = {"rubric": settings.rubric, "prompt": settings.prompt}
        folder = Path(path).parent
        return settings.model_copy(update={k: folder / v for k, v in named.items() if v})


def split_params(
    params: Mapping[str, Any] | None, api_base: str | None, timeout: float | None
) -> tuple[dict[str, Any], str | None, float | None]:
    """Take the address and the timeout out: they say how to reach a judge, and not who it is."""
    rest = dict(params or {})
    in_params = rest.pop("api_base", rest.pop("base_url", None))
    timeout = rest.pop("timeout", timeout)
    if fixed := rest.keys() & {"model", "messages", "response_format", "stream", "n"}:
        raise InputError(f"Remove {', '.join(sorted(fixed))} from params: the tool sets it.")
    return rest, api_base or in_params, timeout
