"""Experiments on a judge: change what should not matter, ask again, and tell bias from noise."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.probes.catalog import Probe
    from harness.probes.result import Probed
    from harness.probes.running import dry_run, probe

# Each is imported on first use, so that a card can read stored results without loading a judge.
_HOMES = {"Probe": "catalog", "Probed": "result", "dry_run": "running", "probe": "running"}

__all__ = ["Probe", "Probed", "dry_run", "probe"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness.probes' has no attribute {name!r}")
    return getattr(importlib.import_module(f"harness.probes.{_HOMES[name]}"), name)
