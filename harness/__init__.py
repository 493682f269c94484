"""Grade AI outputs with an LLM judge, and measure how far to trust it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.comparison import compare
    from harness.errors import HarnessError
    from harness.inputs.rubric import Rubric
    from harness.judge import Judge
    from harness.reporting import report
    from harness.runs.run import Run

# Each is imported on first use, so that `judge --help` and `harness.stats` stay light.
_HOMES = {
    "HarnessError": "errors",
    "Judge": "judge",
    "Rubric": "inputs.rubric",
    "Run": "runs.run",
    "compare": "comparison",
    "report": "reporting",
}

__all__ = ["HarnessError", "Judge", "Rubric", "Run", "compare", "report"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(importlib.import_module(f"harness.{_HOMES[name]}"), name)
