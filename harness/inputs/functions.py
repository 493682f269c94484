"""A Python function in a rubric, and what is stored in its place."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from types import CodeType, FunctionType
from typing import Any, Self

from pydantic import BaseModel, Field

from harness.inputs.yaml_files import STRICT
from harness.storage.digest import digest

_LIKE_A_KEY = re.compile(r"[a-z\d]{24}|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{12}", re.I)


class PythonFunction(BaseModel):
    """A run keeps the name and the hash, so it opens later without the code.

    Attributes:
        function: Its name.
        code: A hash of its code and of the values and helpers that the code refers to.
        names: The words in its code that could name a column. None may be a key, as they are
            stored.
        call: The function itself, or None when this was read from a file.
    """

    model_config = STRICT

    function: str
    code: str
    names: tuple[str, ...] = ()
    call: Callable[[Mapping[str, Any]], object] | None = Field(default=None, exclude=True)

    @classmethod
    def of(cls, call: Callable[[Mapping[str, Any]], object]) -> Self:
        parts = list(_parts(call, inspect.getmodule(call), set()))
        words = {part for part in parts if isinstance(part, str) and part.isidentifier()}
        return cls(
            function=getattr(call, "__name__", type(call).__name__),
            code=digest([repr(part) for part in parts]),
            names=tuple(sorted(word for word in words if not _LIKE_A_KEY.search(word))),
            call=call,
        )


def _parts(value: object, home: object, seen: set[int]) -> Iterator[object]:
    """All that decides what a function does, short of other modules' code."""
    if value is None or isinstance(value, str | bytes | int | float):
        yield value
        return
    if id(value) in seen:
        return
    inner: list[object] = []
    if isinstance(value, CodeType):
        yield value.co_code, value.co_names
        inner = [*value.co_consts]
    elif isinstance(value, FunctionType) and (not seen or inspect.getmodule(value) is home):
        used = [value.__globals__.get(name) for name in _global_names(value.__code__)]
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        inner = [value.__code__, value.__defaults__, value.__kwdefaults__, *used, *held]
    elif isinstance(value, partial):
        yield from _parts(value.func, inspect.getmodule(value.func), set())
        inner = [value.args, value.keywords]
    elif isinstance(value, re.Pattern):
        yield value.pattern, value.flags
    elif isinstance(value, set | frozenset):
        inner = sorted(value, key=repr)
    elif isinstance(value, list | tuple | Mapping):
        inner = list(value.items() if isinstance(value, Mapping) else value)
    elif isinstance(value, Enum):
        inner = [type(value).__name__, value.name, value.value]
    elif inspect.ismethod(value):
        inner = [value.__func__, value.__self__]
    elif isinstance(value, type) and home and inspect.getmodule(value) is home:
        inner = [*vars(value).values()]
    elif home and inspect.getmodule(type(value)) is home:
        inner = [type(value), object.__getstate__(value)]
    else:
        yield (getattr(value, "__name__", type(value).__name__),)
        inner = _contents(value)
    for part in inner:
        yield from _parts(part, home, seen | {id(value)})


def _contents(value: Any) -> list[object]:
    """What an object of another module holds, if it is data, as a date or an array is.

    One that equals only itself, such as a client or a logger, changes as it is used.
    """
    kind: Any = type(value)
    if wrapped := inspect.getattr_static(value, "__wrapped__", None):
        return [wrapped]
    if kind.__eq__ is object.__eq__:
        return []
    for plain_form in ("to_dict", "tolist"):  # pandas and NumPy
        if hasattr(kind, plain_form):
            return [getattr(value, plain_form)()]
    with suppress(TypeError):  # it cannot be pickled
        recipe = value.__reduce_ex__(4)
        return [list(part) if isinstance(part, Iterator) else part for part in recipe[1:]]
    return []


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
