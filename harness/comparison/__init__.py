"""Compare judges on the same answers, or systems under the same judge."""

from harness.comparison.comparing import compare
from harness.comparison.result import Comparison

__all__ = ["Comparison", "compare"]
