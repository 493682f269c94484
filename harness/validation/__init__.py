"""Validation: a judge's record against human labels, and the checks that keep it true."""

from harness.validation.records import changed_at

__all__ = ["changed_at"]
