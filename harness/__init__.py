"""Grade AI outputs with an LLM judge, and measure how far to trust it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api.comparing import compare
    from harness.api.improving.search import improve
    from harness.api.judge import Judge
    from harness.api.labelling import draw_labels, store_labels
    from harness.api.probing import probe
    from harness.api.ranking import rank
    from harness.api.reporting import report
    from harness.api.tracking import history
    from harness.api.validating import validate
    from harness.errors import HarnessError
    from harness.inputs.rubric import Rubric
    from harness.probes.catalog import Probe
    from harness.runs.folder import Run

# Each is imported on first use, so that `judge --help` and `harness.stats` stay light.
_HOMES = {
    "HarnessError": "errors",
    "Judge": "api.judge",
    "Probe": "probes.catalog",
    "Rubric": "inputs.rubric",
    "Run": "runs.folder",
    "compare": "api.comparing",
    "draw_labels": "api.labelling",
    "store_labels": "api.labelling",
    "history": "api.tracking",
    "improve": "api.improving.search",
    "probe": "api.probing",
    "rank": "api.ranking",
    "report": "api.reporting",
    "validate": "api.validating",
}

__all__ = [
    "HarnessError",
    "Judge",
    "Probe",
    "Rubric",
    "Run",
    "compare",
    "draw_labels",
    "history",
    "improve",
    "probe",
    "rank",
    "report",
    "store_labels",
    "validate",
]


def __getattr__(name: str) -> Any:
    if name in ("probes", "stats"):
        return importlib.import_module(f"harness.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(importlib.import_module(f"harness.{_HOMES[name]}"), name)
