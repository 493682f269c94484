"""judge.yaml: which model judges, with which rubric and prompt."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from harness.inputs.yaml_files import STRICT, load_yaml


class Price(BaseModel):
    """US dollars for a million tokens."""

    model_config = STRICT

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Settings(BaseModel):
    model_config = STRICT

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
