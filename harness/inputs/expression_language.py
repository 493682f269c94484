"""The part of Jinja that a rubric's expressions may use, with a few tests and filters more."""

import json
import re
from collections.abc import Callable
from typing import Any, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.parser import Parser

from harness.inputs.problems import quoted
from harness.inputs.sandbox import SANDBOX
from harness.inputs.values import as_text


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _from_json(value: object) -> Any:
    return json.loads(_text(value), parse_constant=_refuse_constant)


def _is_json(value: object) -> bool:
    try:
        _from_json(value)
    except (ValueError, RecursionError):
        return False
    return True


def _matches(value: object, pattern: str) -> bool:
    return re.search(pattern, _text(value)) is not None


def _strictly(convert: Callable[..., Any]) -> Callable[..., Any]:
    """Jinja makes 0 of whatever is no number, and 0 would pass a check of an upper limit."""

    def converted(value: object, default: object = None, *more: object, **named: object) -> Any:
        if (number := convert(value, default, *more, **named)) is None:
            raise ValueError(f"{quoted(_text(value))} is not a number")
        return number

    return converted


def _text(value: object) -> str:
    return str(value) if isinstance(value, jinja2.Undefined) else as_text(value)


_LANGUAGE = SANDBOX.overlay()
_LANGUAGE.tests = SANDBOX.tests | {"json": _is_json, "matching": _matches}
_LANGUAGE.filters = SANDBOX.filters | {"from_json": _from_json}
_LANGUAGE.filters |= {name: _strictly(SANDBOX.filters[name]) for name in ("float", "int")}
# The same item must always get the same verdict.
del _LANGUAGE.filters["random"]


def parse_expression(text: str) -> tuple[tuple[str, ...], Callable[..., object]]:
    """The variables that it reads, and a function of them."""
    try:
        evaluate = _LANGUAGE.compile_expression(text, undefined_to_none=False)
    except jinja2.TemplateSyntaxError as error:
        raise ValueError(
            f"this is not an expression ({error.message}). "
            "Write one such as kind == 'refusal', without braces"
        ) from None
    tree = nodes.Output([Parser(_LANGUAGE, text, state="variable").parse_expression()])
    names = {node.name for node in tree.find_all(nodes.Name)}
    return tuple(sorted(names)), evaluate
