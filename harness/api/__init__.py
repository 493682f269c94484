"""The Python API: what ties the stages together."""
