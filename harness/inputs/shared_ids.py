"""An id may name a question, and have a row for each model. Those rows are one group."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from harness.inputs.values import as_plain, as_text

ORIGINAL = "original_"
"""Before the name of a column that --map has set aside."""
MODELS = ("model", "model_a", "model_b")
MODEL_SOURCES = (*MODELS, *(ORIGINAL + name for name in MODELS))
"""Models that --map pools still tell an id's rows apart."""


def model_of(values: Mapping[str, Any]) -> str:
    """Who wrote a row's answers. Empty if it does not say."""
    for prefix in ("", ORIGINAL):
        names = (as_text(as_plain(values.get(prefix + name))).strip() for name in MODELS)
        if model := " vs ".join(filter(None, names)):
            return model
    return ""


class SharedIds:
    """Gives a row an id of its own, such as `q1#gpt`, whatever the order of the rows."""

    def __init__(self, rows: Iterable[tuple[str | None, str]], *, has_samples: bool = False):
        """`rows` are each id and model. With `has_samples`, one model may repeat an id too."""
        self._shared: set[str] = set()
        self._samples: Counter[str] | None = Counter() if has_samples else None
        first_models: dict[str, str] = {}
        for key, model in rows:
            if not key or not (model or has_samples):
                continue
            if key in first_models and (has_samples or first_models[key] != model):
                self._shared.add(key)
            first_models.setdefault(key, model)

    def __bool__(self) -> bool:
        return bool(self._shared)

    def own_id(self, key: str, model: str) -> str:
        if key not in self._shared:
            return key
        own = f"{key}#{model}" if model else key
        if self._samples is None:
            return own
        self._samples[own] += 1
        return f"{own}#{self._samples[own]}"
