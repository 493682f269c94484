"""Works out a question's `applies_if` or `check` for one item."""

import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from harness.errors import InputError
from harness.inputs.chat_parts import called_name
from harness.inputs.columns import ANSWERS, SIDES, TEXTS, TOOLS_CALLED, canonical
from harness.inputs.conversation import conversation_of
from harness.inputs.expressions import compiled
from harness.inputs.functions import PythonFunction
from harness.inputs.problems import quoted
from harness.inputs.rubric import Condition, Rubric, names_read
from harness.inputs.values import as_structure, as_text

_NUMERAL = re.compile(r"[-+]?(0|[1-9]\d{0,14}|(?=\.\d))([.,]\d+)?([eE][-+]?\d{1,2})?")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TOOL_NAME = re.compile(r"[^][(){};|,\n]+")
_TRUTHS = {"true": True, "false": False}
_ANSWERS = _TRUTHS | {"yes": True, "no": False, "pass": True, "fail": False}


class _Numeral(str):
    """A number that a file holds as text, as CSV does. It compares as either."""

    __hash__ = str.__hash__

    def __float__(self) -> float:
        return float(self.replace(",", "."))

    def _sides(self, other: Any) -> tuple[Any, Any]:
        if isinstance(other, int | float | _Numeral):
            return float(self), float(other)
        return str(self), other

    def _order(self, other: Any) -> int:
        mine, theirs = self._sides(other)
        return int(mine > theirs) - int(mine < theirs)

    def __eq__(self, other: object) -> bool:
        mine, theirs = self._sides(other)
        return bool(mine == theirs)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __lt__(self, other: Any) -> bool:
        return self._order(other) < 0

    def __le__(self, other: Any) -> bool:
        return self._order(other) <= 0

    def __gt__(self, other: Any) -> bool:
        return self._order(other) > 0

    def __ge__(self, other: Any) -> bool:
        return self._order(other) >= 0

    def __bool__(self) -> bool:
        return float(self) != 0

    def __mul__(self, other: Any) -> NoReturn:
        raise TypeError(f"the file holds {self} as text, so convert it first, as in `n | float`")

    __rmul__ = __mul__

    def __add__(self, other: Any) -> str:
        return str(self) + other if type(other) is str else self * other


class _Unlisted(Exception):
    """Not a KeyError, which `get` would take for a blank."""


class ItemColumns(Mapping[str, Any]):
    """What a condition may read: only what is part of the item, so that copies fare alike."""

    def __init__(self, rubric: Rubric, values: Mapping[str, Any]) -> None:
        self._names = (*TEXTS, *rubric.item_columns)
        self._values = values

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._names if self._values.get(name) is not None)

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, name: Any) -> bool:
        return self[name] is not None

    def __getitem__(self, name: str) -> Any:
        column = canonical(name) or name
        if column not in self._names:
            raise _Unlisted(f"it reads `{name}`, which is not part of the item. List it in `needs`")
        cell = self._values.get(column)
        if column == TOOLS_CALLED:
            return self._tools_called(as_structure(cell))
        return cell if column in TEXTS else _typed(cell)

    def get(self, name: str, default: Any = None) -> Any:
        return default if self[name] is None else self[name]

    def _tools_called(self, own: Any) -> Any:
        if isinstance(own, str) and own.strip():
            own = [name for name in own.split(",") if name.strip()]
        if isinstance(own, list):
            return list(map(_tool_name, own))
        if own and not isinstance(own, str):
            return [_tool_name(own)]
        conversation = conversation_of(self._values)
        return conversation.tools_called if conversation else []


def side_columns(rubric: Rubric, values: Mapping[str, Any], answer: str) -> ItemColumns:
    """The item with the column `answer` as its answer, and this side's own values."""
    own = {"answer": values[answer]}
    if side := SIDES.get(answer):
        own |= {n: values.get(n + side) for n in rubric.item_columns if _is_by_side(n, values)}
    return ItemColumns(rubric, {**values, **own})


def _is_by_side(name: str, values: Mapping[str, Any]) -> bool:
    return any(name + side in values for side in SIDES.values())


def _tool_name(call: Any) -> str:
    """A call whose name is not found must not pass for a call to some other tool."""
    name = (called_name(call) or "").strip()
    if not _TOOL_NAME.fullmatch(name):
        raise ValueError(
            f"`{TOOLS_CALLED}` holds {quoted(as_text(call))}, "
            "which is neither a tool's name nor a call that has one"
        )
    return name


def _typed(cell: Any) -> Any:
    """A cell as JSON would have held it, so that the file's format decides nothing."""
    if not isinstance(cell, str):
        return cell
    if not cell.strip():
        return None
    if _NUMERAL.fullmatch(cell.strip()) and not _MAY_BE_THOUSANDS.fullmatch(cell.strip()):
        return _Numeral(cell.strip())
    return _TRUTHS.get(cell.casefold(), as_structure(cell))


def holds(condition: Condition, item: ItemColumns, about: str, *, is_check: bool = False) -> bool:
    """Raises InputError, which starts with `about`, if the condition fails to give an answer."""
    if isinstance(condition, PythonFunction) and condition.call is None:
        raise InputError(
            f"{about} is the Python function {condition.function}, which no file holds. "
            "Grade from Python, with a Judge whose rubric has the function."
        )
    read: dict[str, Any] = {}
    try:
        if isinstance(condition, PythonFunction) and condition.call:
            result = condition.call(item)
        else:
            expression = compiled(str(condition))
            read = {name: item[name] for name in expression.names}
            result = expression.evaluate(read)
        if isinstance(result, str):
            result = _ANSWERS.get(result.strip().casefold(), result)
        is_true = bool(result)
        # Otherwise (False, "why"), "failed" and an exit code of -1 would each pass.
        is_vague = is_check and is_true and not (isinstance(result, re.Match) or result == 1)
        is_unrun = callable(result) or inspect.isawaitable(result) or isinstance(result, Iterator)
        if is_vague or is_unrun:
            given = f"a {type(result).__name__}" if is_unrun else quoted(str(result))
            raise TypeError(f"it gives {given}, and not true or false")
    except Exception as error:  # an expression can raise anything that Python can
        cells = "".join(
            f"`{name}` is {'blank' if cell is None else quoted(as_text(cell))}. "
            for name, cell in read.items()
        )
        raise InputError(
            f"{about} fails on this item: {str(error) or type(error).__name__}. {cells}"
            "Correct the rubric or the row."
        ) from None
    return is_true


def _readers(rubric: Rubric) -> dict[str, str]:
    """Who reads each column. Some row must have it, or a misspelt name would pass for a blank."""
    readers = {rubric.criteria: "the rubric's `criteria`"} if rubric.criteria else {}
    for question in rubric.questions:
        for condition in (question.applies_if, question.check):
            names = names_read(condition) if isinstance(condition, str) else ()
            readers |= {canonical(name) or name: f"the question {question.id}" for name in names}
    return {name: reader for name, reader in readers.items() if name not in ANSWERS}


class AbsentColumns:
    """Finds the columns that a rubric reads and that no row has."""

    def __init__(self, rubric: Rubric) -> None:
        self._absent = _readers(rubric)

    def see(self, values: Mapping[str, Any]) -> None:
        for name in [n for n in self._absent if n in values or _is_by_side(n, values)]:
            del self._absent[name]
        if TOOLS_CALLED in self._absent and conversation_of(values):
            del self._absent[TOOLS_CALLED]

    def refuse(self) -> None:
        for name, reader in self._absent.items():
            what = "a transcript or the column" if name == TOOLS_CALLED else "the column"
            raise InputError(
                f"No item has {what} `{name}`, which {reader} reads. Correct the name, put it in "
                f"quotes if it is a text, or name the column with --map {name}=COLUMN."
            )
