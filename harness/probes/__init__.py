"""Experiments on a judge: change what should not matter, ask again, and tell bias from noise."""

from typing import Any

from harness.probes.catalog import Probe

__all__ = ["Probe", "probe"]


def __getattr__(name: str) -> Any:
    if name != "probe":
        raise AttributeError(f"module 'harness.probes' has no attribute {name!r}")
    from harness.api.probing import probe  # the API sits above this package

    return probe
