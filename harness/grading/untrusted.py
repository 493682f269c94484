"""Makes what an endpoint sent safe to store, add up and print."""

import re

MOST_TOKENS = 10_000_000
MOST_DOLLARS = 1000
"""No one call comes near these."""

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Without terminal escapes, and without half of a surrogate pair, which UTF-8 cannot hold."""
    return _UNPRINTABLE.sub("?", text.replace("\r\n", "\n"))


def short_line(text: str) -> str:
    return printable(" ".join(text.split())[:400])


def token_count(claimed: object) -> int | None:
    return claimed if type(claimed) is int and 0 <= claimed <= MOST_TOKENS else None


def claimed_cost(claimed: object) -> float | None:
    """A 0 is unknown too: that is what litellm and its proxy give for a model with no price."""
    if isinstance(claimed, bool) or not isinstance(claimed, int | float):
        return None
    return float(claimed) if 0 < claimed <= MOST_DOLLARS else None
