"""run.json: which judge graded which items, and what it cost."""

from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from harness.grading.definition import Definition
from harness.grading.secrets import public_url, without_secrets
from harness.inputs.few_values import Unreached
from harness.inputs.settings import Threshold
from harness.render.text import count
from harness.storage.stored import Stored


class JudgeRecord(BaseModel):
    """A judge as it is stored with runs and validation records. It holds no key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    fingerprint: str
    kind: Literal["single", "pair"]
    model: str
    params: dict[str, Any]
    endpoint: str | None
    prompt_version: str
    rubric_name: str
    rubric_version: str
    parts: dict[str, str]
    mode: Literal["decision"] | None = None
    threshold: Threshold | None = None
    first: "JudgeRecord | None" = None
    match: float | None = None

    # Format 1 may hold a key, which must not pass from an old run into a new record.
    _public_params = field_validator("params")(without_secrets)
    _public_endpoint = field_validator("endpoint")(lambda url: url and public_url(url))

    @classmethod
    def of(cls, definition: Definition) -> Self:
        return cls(
            fingerprint=definition.fingerprint,
            kind=definition.kind,
            model=definition.model,
            params=definition.public_params,
            endpoint=definition.endpoint,
            prompt_version=definition.prompt.version,
            rubric_name=definition.rubric.name,
            rubric_version=definition.rubric.version,
            parts=definition.parts,
            mode=None if definition.mode == "reasons" else "decision",
            threshold=definition.threshold,
            first=definition.first and JudgeRecord.of(definition.first),
            match=definition.match,
        )

    @property
    def deciding(self) -> dict[str, Any]:
        """The settings for probabilities and for a cascade, where it has any."""
        first = self.first and self.first.model
        given = {
            "mode": self.mode,
            "threshold": self.threshold,
            "first": first,
            "match": self.match,
        }
        return {name: value for name, value in given.items() if value}

    def changes_to(self, other: "JudgeRecord") -> list[str]:
        """What differs, such as `prompt (1.0 to 1.1)`."""
        named = {
            "model": (self.model, other.model),
            "parameters": (str(self.params), str(other.params)),
            "prompt": (self.prompt_version, other.prompt_version),
            "rubric": tuple(f"{j.rubric_name} {j.rubric_version}" for j in (self, other)),
        }
        for part in self.deciding | other.deciding:
            named[part] = tuple(str(j.deciding.get(part, "none")) for j in (self, other))
        changed = {part for part, _ in self.parts.items() ^ other.parts.items()}
        if self.first and other.first:
            of_first = {part for part, _ in self.first.parts.items() ^ other.first.parts.items()}
            if of_first and of_first <= changed & {"prompt", "rubric"}:  # it shares those
                changed.discard("first")
        return [
            f"{part} ({old} to {new})" if old != new else f"{part} (edited, still {new})"
            for part, (old, new) in named.items()
            if part in changed
        ]


class Manifest(Stored):
    format: int = 2
    workspace: str | None = None
    """The way from the run's folder to the working folder whose labels and records it uses."""
    workspace_path: str | None = None
    """The same folder in full, for when the run is copied out of it."""
    judge: JudgeRecord
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    source: str
    source_items: int
    source_digest: str
    """A hash of every item in the source, whatever their order."""
    selection: Literal["all", "sample", "labelled"]
    items_digest: str
    """The same hash over the items that the run took."""
    seed: int
    left_out: int = 0
    """Rows of the source that are no items of the set, since no deciding question applies."""
    dropped: int = 0
    """Rows of the --against table that the source lacks."""
    unreached: Unreached | None = None
    """What the run's items lack of the source's columns. The first release did not record it."""
    spent: float | None = 0.0
    """Dollars paid for this run, its probes and its checks. None is unknown."""


def left_out_note(rows: int) -> str:
    return (
        f"No question that decides the outcome applies to {count(rows, 'row')} of the file. "
        "Such a row neither passes nor fails, and is left out of the run and of every rate."
    )
