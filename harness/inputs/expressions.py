"""A rubric's `applies_if` and `check`: Jinja expressions over an item's columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Expression:
    names: tuple[str, ...]
    """The variables that it reads."""
    evaluate: Callable[..., object]


@lru_cache(maxsize=1024)
def compiled(text: str) -> Expression:
    """Raises ValueError if `text` is no expression."""
    # Jinja is slow to import, and the card of a table needs none of it.
    from harness.inputs.expression_language import parse_expression

    return Expression(*parse_expression(text))
