"""What a model costs: the user's price, or the one on litellm's list."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import orjson

from harness.grading.definition import Definition
from harness.inputs.settings import Price

FREE = Price(input=0, output=0)


def price_of(definition: Definition) -> Price | None:
    """The list has 0 for many models that it cannot price, so a listed 0 is unknown."""
    if definition.price or definition.is_local:
        return definition.price or FREE
    provider, _, name = definition.model.partition("/")
    entry = _price_list().get(definition.model)
    if entry is None and _price_list().get(name, {}).get("litellm_provider", "").startswith(
        provider
    ):
        entry = _price_list()[name]
    if not entry or not entry.get("input_cost_per_token") or "output_cost_per_token" not in entry:
        return None
    return Price(**{side: entry[f"{side}_cost_per_token"] * 1e6 for side in Price.model_fields})


@cache
def _price_list() -> dict[str, dict[str, Any]]:
    """Read as a file, because importing litellm takes seconds."""
    path = distribution("litellm").locate_file(
        "litellm/model_prices_and_context_window_backup.json"
    )
    prices: dict[str, dict[str, Any]] = orjson.loads(Path(str(path)).read_bytes())
    return prices
