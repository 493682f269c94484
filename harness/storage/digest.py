"""Content hashes. Stored runs, labels and records depend on them, so they must never change."""

import hashlib

import orjson


def digest(value: object) -> str:
    """128 bits of SHA-256 over the value's JSON, with keys sorted."""
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]
