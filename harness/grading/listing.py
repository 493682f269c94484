"""What litellm's list of models says about a judge: its price, its limits and its last day."""

import logging
from datetime import date
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import orjson

from harness.grading.definition import LOCAL_PREFIX, Definition
from harness.inputs.settings import Price

log = logging.getLogger("harness")

FREE = Price(input=0, output=0)
_ONLY_DECISIONS = ("typesafe/", "nace/", "laya/", "bespoke/", "eu_jev/", "strands_decider/")
"""Known by name, since the list of an older litellm has none of their models."""


def entry_of(model: str) -> dict[str, Any]:
    """The model's entry at the provider that its id names. It is empty if there is none."""
    if model in _entries():
        return _entries()[model]
    provider, _, name = model.partition("/")
    entry = _entries().get(name, {})
    return entry if entry.get("litellm_provider", "").startswith(provider) else {}


def is_decision_model(model: str) -> bool:
    """Whether it takes typed questions and returns probabilities, in place of a chat."""
    if model.startswith((LOCAL_PREFIX, *_ONLY_DECISIONS)):
        return not model.startswith(LOCAL_PREFIX)
    return entry_of(model).get("mode") in ("evaluation", "decisions")


def traits_of(definition: Definition) -> dict[str, Any]:
    """The entry that tells how the model behaves, which a gateway in between does not change."""
    if definition.is_local:
        return {}
    return entry_of(definition.model) or entry_of(definition.model.rpartition("/")[2])


def price_of(definition: Definition) -> Price | None:
    """The list has 0 for many models that it cannot price, so a listed 0 is unknown."""
    if definition.price or definition.is_local:
        return definition.price or FREE
    entry = entry_of(definition.model)
    if not entry.get("input_cost_per_token") or "output_cost_per_token" not in entry:
        return None
    return Price(
        input=_rate(definition, "input_cost_per_token"),
        output=_rate(definition, "output_cost_per_token"),
    )


def dearest_price(definition: Definition) -> Price | None:
    """For a ceiling. Unasked, a provider may cache the prompt or serve it with priority."""
    price = price_of(definition)
    if price is None or definition.price or definition.is_local:
        return price
    read = _rate(definition, "input_cost_per_token", "priority")
    written = _rate(definition, "cache_creation_input_token_cost", "priority")
    output = _rate(definition, "output_cost_per_token", "priority")
    return Price(input=max(read, written), output=output)


def warn_if_retiring(definition: Definition) -> None:
    entry = {} if definition.is_local else entry_of(definition.model)
    if last_day := entry.get("deprecation_date"):
        verb = "retires" if last_day >= date.today().isoformat() else "was due to retire"
        successor = entry.get("successor_model")
        advice = f" Its successor is {successor}." if successor else ""
        _warn_once(f"{definition.model} {verb} on {last_day}, by litellm's list.{advice}")


@cache
def _warn_once(message: str) -> None:
    """One command may ask a model for many things."""
    log.warning("%s", message)


def _rate(definition: Definition, name: str, *tiers: str) -> float:
    """Dollars for a million tokens, in one of `tiers` or that of `params` if it is dearer."""
    entry = entry_of(definition.model)
    names = (f"{name}_{tier}" for tier in (*tiers, definition.params.get("service_tier")))
    return float(max(entry.get(each) or 0 for each in (name, *names))) * 1e6


@cache
def _entries() -> dict[str, dict[str, Any]]:
    """Read as a file, because importing litellm takes seconds."""
    path = distribution("litellm").locate_file(
        "litellm/model_prices_and_context_window_backup.json"
    )
    entries: dict[str, dict[str, Any]] = orjson.loads(Path(str(path)).read_bytes())
    return entries
