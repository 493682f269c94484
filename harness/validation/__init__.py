"""Validation: a judge's record against human labels, and the checks that keep it true."""
