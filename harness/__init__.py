"""Grade AI outputs with an LLM judge, and measure how far to trust it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.comparison import compare
    from harness.errors import HarnessError
    from harness.inputs.rubric import Rubric
    from harness.judge import Judge
    from harness.probes import Probe, probe
    from harness.reporting import report
    from harness.runs.run import Run
    from harness.validation.history import history
    from harness.validation.validating import validate

# Each is imported on first use, so that `judge --help` and `harness.stats` stay light.
_HOMES = {
    "HarnessError": "errors",
    "Judge": "judge",
    "Probe": "probes",
    "Rubric": "inputs.rubric",
    "Run": "runs.run",
    "compare": "comparison",
    "history": "validation.history",
    "probe": "probes",
    "report": "reporting",
    "validate": "validation.validating",
}

__all__ = [
    "HarnessError",
    "Judge",
    "Probe",
    "Rubric",
    "Run",
    "compare",
    "history",
    "probe",
    "report",
    "validate",
]


def __getattr__(name: str) -> Any:
    if name == "stats":
        return importlib.import_module("harness.stats")
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(importlib.import_module(f"harness.{_HOMES[name]}"), name)
