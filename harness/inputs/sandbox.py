"""The Jinja sandbox: a template runs no Python, keeps graded text in its fence, and ends."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import ContextVar
from functools import wraps
from itertools import count
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from harness.inputs.fence import Fenced, refenced

MAX_PROMPT_CHARACTERS = 20_000_000
MAX_STEPS = 1_000_000
"""The most rounds of loops, and calls, in one rendering."""

_steps: ContextVar[Iterator[int]] = ContextVar("steps")


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(n) if isinstance(n, Sized) else abs(n) for n in (left, right)]
        if operator == "**" or sizes[0] * sizes[1] > MAX_PROMPT_CHARACTERS:
            raise SecurityError("a prompt cannot use **, or multiply to so large a size")
        return super().call_binop(context, operator, left, right)


class _PromptSandbox(_Sandbox):
    intercepted_binops = frozenset({"*", "**", "+", "%"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator in _Sandbox.intercepted_binops:
            result = super().call_binop(context, operator, left, right)
        else:
            result = self.binop_table[operator](left, right)
        return refenced(_within_size(result), (left, right))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        _step()
        result = super().call(context, function, *args, **kwargs)
        owner = getattr(function, "__self__", None)
        return refenced(result, (owner, *args)) if isinstance(owner, str) else result


class _Guarded(NodeTransformer):
    """Jinja has no hook for a loop or for `~`, so each goes through a filter."""

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = _filtered(node.iter, "_counted")
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return _filtered(nodes.List(node.nodes, lineno=node.lineno), "_joined")


def parse_prompt(text: str) -> nodes.Template:
    return _PROMPTS.parse(text)


def compile_prompt(text: str) -> jinja2.Template:
    tree = _Guarded().visit(parse_prompt(text))
    tree.set_environment(_PROMPTS)
    template = _PROMPTS.from_string(tree)
    template.globals = dict(template.globals)  # each rendering would walk Jinja's ChainMap twice
    return template


def start_counting() -> None:
    """Call before each rendering of a prompt."""
    _steps.set(count(1))


def _within_size(value: Any) -> Any:
    if isinstance(value, Sized) and len(value) > MAX_PROMPT_CHARACTERS:
        raise SecurityError(f"it is longer than {MAX_PROMPT_CHARACTERS:,} characters")
    return value


def _step() -> None:
    if next(_steps.get()) > MAX_STEPS:
        raise SecurityError(f"it loops more than {MAX_STEPS:,} times for one item")


@jinja2.pass_context  # which keeps Jinja from running it while it compiles
def _counted(_: Context, values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        _step()
        yield value


def _joined(values: list[Any]) -> Any:
    return refenced(_within_size("".join(map(str, values))), values)


def _keeping_fence(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def filtered(*args: Any, **kwargs: Any) -> Any:
        return refenced(function(*args, **kwargs), args)

    return filtered


def _filtered(node: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _printed(value: Any) -> Any:
    if isinstance(value, Fenced):
        return value.fence
    return "" if value is None else value


SANDBOX = _Sandbox(undefined=jinja2.StrictUndefined)
"""For expressions, which print nothing."""

_PROMPTS = _PromptSandbox(
    undefined=jinja2.StrictUndefined, finalize=_printed, trim_blocks=True, lstrip_blocks=True
)
_PROMPTS.filters = {name: _keeping_fence(each) for name, each in _PROMPTS.filters.items()}
_PROMPTS.filters |= {"_counted": _counted, "_joined": _joined}
