"""Everything that makes a judge this judge, and its fingerprint."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from harness import embedded
from harness.grading.secrets import params_for_hashing, public_url, url_for_hashing, without_secrets
from harness.inputs.prompt import Prompt
from harness.inputs.rubric import Rubric
from harness.inputs.settings import Price, Threshold
from harness.storage.digest import digest

LOCAL_PREFIX = "local/"
Mode = Literal["reasons", "logprobs", "decision model"]
"""How a judge answers. The last two give probabilities, and users know both as `decision`."""


@dataclass(frozen=True)
class Definition:
    kind: Literal["single", "pair"]
    model: str
    rubric: Rubric
    prompt: Prompt
    params: dict[str, Any] = field(repr=False)
    api_base: str | None = field(default=None, repr=False)
    price: Price | None = None
    concurrency: int | None = None
    timeout: float | None = None
    mode: Mode = "reasons"
    threshold: Threshold | None = None
    first: "Definition | None" = None
    """In a cascade, the cheap judge. The other fields are then the dear one's."""
    match: float | None = None

    @property
    def without_first(self) -> "Definition":
        return replace(self, first=None, match=None) if self.first else self

    def with_rubric(self, rubric: Rubric) -> "Definition":
        """A cascade's two judges share theirs."""
        return replace(self, rubric=rubric, first=self.first and self.first.with_rubric(rubric))

    @property
    def is_local(self) -> bool:
        return self.model.startswith(LOCAL_PREFIX)

    @cached_property
    def model_identity(self) -> str:
        """The model's name, or for the embedded judge something that follows its file."""
        if self.is_local:
            return LOCAL_PREFIX + embedded.identity(self.model.removeprefix(LOCAL_PREFIX))
        return self.model

    @cached_property
    def public_params(self) -> dict[str, Any]:
        return without_secrets(self.params)

    @cached_property
    def parts(self) -> dict[str, str]:
        """A hash of each part, which tells what changed between two judges."""
        optional = {
            "mode": self.mode != "reasons" and "decision",
            "threshold": self.threshold,
            "first": self.first and self.first.fingerprint,
            "match": self.match,
        }
        return {name: digest(part) for name, part in optional.items() if part} | {
            "model": digest(self.model_identity),
            "parameters": digest(params_for_hashing(self.params)),
            "prompt": digest(self.prompt.text.strip()),
            "rubric": digest(self.rubric.model_dump(mode="json", exclude_defaults=True)),
        }

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.kind, self.parts])[:16]

    @cached_property
    def endpoint(self) -> str | None:
        """Where calls go when it is not the provider's usual address, without credentials."""
        return self.hashed_endpoint and public_url(self.hashed_endpoint)

    @cached_property
    def hashed_endpoint(self) -> str | None:
        """The same with its whole path, which only a hash may hold."""
        provider = self.model.partition("/")[0] if "/" in self.model else "openai"
        provider = provider.upper().removesuffix("_CHAT")
        url = (
            self.api_base
            or os.environ.get(f"{provider}_BASE_URL")
            or os.environ.get(f"{provider}_API_BASE")
        )
        return url_for_hashing(url) if url and not self.is_local else None
