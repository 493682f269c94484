"""Grading through the provider's batch API."""
