"""Bars as people state them: `0.8`, `grounded=95%`, a mapping, or a list of those."""

import re
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import TypeAlias

from harness.errors import InputError

StatedBars: TypeAlias = "float | str | Mapping[str | None, float] | Sequence[StatedBars] | None"
_BAR = re.compile(r"\s*(?:([^=]+?)\s*=)?\s*(-?(?:\d+\.?\d*|\.\d+))\s*(%?)\s*")


def bars_by_name(stated: StatedBars) -> dict[str | None, float]:
    """Each bar's value. The plain bar, on the overall rate, comes first and has the name None."""
    bars: dict[str | None, float] = {}
    for name, value in _entries(stated):
        if name is None and not 0 <= value <= 1:
            raise InputError(
                f"The bar must be a rate from 0 to 1, such as 0.8 or 80%, not {value:g}. "
                "For a mean score, write score=VALUE."
            )
        if bars.setdefault(name, value) != value:
            raise InputError(
                f"{name or 'The rate'} is given two bars: {bars[name]:g} and {value:g}. Keep one."
            )
    return dict(sorted(bars.items(), key=lambda bar: bar[0] is not None))


def bar_words(stated: StatedBars, by: Sequence[str] = ()) -> list[str]:
    """The options that state the same on the command line."""
    bars = [f"{name}={x:g}" if name else f"{x:g}" for name, x in bars_by_name(stated).items()]
    options = [*(("--bar", bar) for bar in bars), *(("--by", column) for column in by)]
    return [word for option in options for word in option]


def _entries(stated: object, name: str | None = None) -> Iterator[tuple[str | None, float]]:
    if isinstance(stated, Real) and not isinstance(stated, bool):
        yield name, float(stated)
    elif isinstance(stated, str) and (found := _BAR.fullmatch(stated)):
        yield found[1] or name, float(found[2] + ("e-2" if found[3] else ""))
    elif isinstance(stated, Mapping):
        for key, value in stated.items():
            yield from _entries(value, str(key) if key else None)
    elif isinstance(stated, list | tuple):
        for each in stated:
            yield from _entries(each, name)
    elif stated is not None or name:
        raise InputError(
            f"The bar {stated!r} is not a rate from 0 to 1, or NAME=VALUE. Write 0.8 or 80%, "
            "grounded=0.95 for a question, or score=0.7 for the mean score."
        )
