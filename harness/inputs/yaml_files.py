"""YAML files, checked by pydantic, with errors that name the line and never echo a value."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from harness.errors import InputError
from harness.inputs import limits
from harness.inputs.problems import Problems, suggestion, unopened
from harness.inputs.text_files import read_text

Model = TypeVar("Model", bound=BaseModel)

STRICT = ConfigDict(
    extra="forbid",
    frozen=True,
    str_strip_whitespace=True,
    allow_inf_nan=False,
    hide_input_in_errors=True,
    regex_engine="python-re",  # a question id and its column name must agree on what a letter is
)

_TAG = "tag:yaml.org,2002:"
_SCIENTIFIC = re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+")
_ESCAPED_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_QUOTE_IT = "If the text holds a colon or starts with a sign, put it in quotes."
_EXPECTED = {
    "string_type": f"must be text. {_QUOTE_IT}",
    "tuple_type": "must be a list, with `- ` before each entry.",
    "dict_type": "must be `key: value` lines, with a space after each colon.",
    "model_type": "must be `key: value` lines, with a space after each colon.",
    "missing": "is missing. Add it.",
    "string_too_short": "is empty. Fill it in.",
    "too_short": "has too few entries.",
    "string_pattern_mismatch": "must be one word of letters, digits, _ or -.",
    "int_parsing": "must be a whole number.",
    "float_parsing": "must be a plain number, such as 0.5.",
    "bool_parsing": "must be true or false.",
}


def load_yaml(path: Path, model: type[Model], typed: Sequence[str] = ()) -> Model:
    """Scalars reach the model as written, so 1.10 and `no` stay text, except under `typed` keys."""
    try:
        limits.check_size(
            str(path), path.stat().st_size, limits.YAML_BYTES, "Is it the right file?"
        )
        text = read_text(path)
    except OSError as error:
        raise unopened(path, error) from None
    try:
        root, text = _compose(path, text)
        data = _Reader(path, text, typed).read(root) if root else None
        return model.model_validate({} if data is None else data)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "scanning" in str(error.context) else error.problem_mark
        cause = re.sub(r" ?'[^']{4,}'", "", f"{error.problem}")
        raise InputError(
            f"{path}, line {mark.line + 1 if mark else 1}: not valid YAML ({cause}). "
            f"Check the indentation, and the space after each colon. {_QUOTE_IT}"
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: remove the control character.") from None
    except ValidationError as error:
        problems = Problems()
        faults = error.errors(include_input=False)
        for fault in faults:
            # A list whose entries are all faulty is also reported as too short.
            if fault["type"] != "too_short" or len(faults) == 1:
                problems.add(f"{path}, line {_line(root, fault['loc'])}", _explain(fault, model))
        raise problems.error() from None


def _compose(path: Path, text: str) -> tuple[yaml.Node | None, str]:
    try:
        depth = 0
        for event in yaml.parse(text, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.NESTING:
                raise limits.too_deep(str(path))
        return yaml.compose(text, yaml.CSafeLoader), text
    except yaml.MarkedYAMLError:
        # YAML forbids tabs and no-break spaces where editors and web pages put them.
        mended = text.expandtabs(2).replace("\xa0", " ")
        mended = re.sub(r"(?m)^```.*", "", mended)  # copied from a chat
        # JSON writes an emoji as two escapes, and YAML as one.
        mended = _ESCAPED_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), mended)
        if mended == text:
            raise
        return _compose(path, mended)


class _Reader:
    """Plain values from YAML nodes. It counts what it reads, since aliases can multiply it."""

    def __init__(self, path: Path, text: str, typed: Sequence[str]) -> None:
        self._path, self._text, self._typed = path, text, typed
        self._characters = 0

    def read(self, node: yaml.Node, keys: tuple[str, ...] = ()) -> Any:
        place = f"{self._path}, line {node.start_mark.line + 1}"
        self._characters += len(node.value) + 1
        if self._characters > 2 * limits.YAML_BYTES:
            raise InputError(f"{place}: the aliases (*name) expand too far. Write the values out.")
        if len(keys) > limits.NESTING:
            raise limits.too_deep(place)
        if not node.tag.startswith(_TAG) or "python" in node.tag:
            raise InputError(f"{place}: YAML tags (!name) are not read. Put the text in quotes.")
        is_typed = any(key in self._typed for key in keys[:2])
        if isinstance(node, yaml.SequenceNode):
            return [self.read(entry, (*keys, "")) for entry in node.value]
        if isinstance(node, yaml.MappingNode):
            entries = self._entries(node, keys)
            return {key: value for key, value in entries.items() if is_typed or value is not None}
        assert isinstance(node, yaml.ScalarNode)
        after = self._text[node.end_mark.index : node.end_mark.index + 3]
        if not node.style and re.match(r" #\w", after) and re.search(r" .*\w$", node.value[-99:]):
            raise InputError(f"{place}: YAML drops all that follows #. Put the text in quotes.")
        return _scalar(node, is_typed)

    def _entries(self, node: yaml.MappingNode, keys: tuple[str, ...]) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            place = f"{self._path}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{place}: put text that starts with {{ or [ in quotes.")
            self._characters += len(key.value)
            if key.value in entries:
                raise InputError(
                    f"{place}: {_shown(key.value)} is given twice. "
                    "Remove one, or start the next entry of a list with `- `."
                )
            read = self.read(value, (*keys, key.value))
            parts = read if isinstance(read, list) else [read]
            if key.tag == f"{_TAG}merge" and all(isinstance(part, dict) for part in parts):
                merged = {k: v for part in reversed(parts) for k, v in part.items()} | merged
            else:
                entries[key.value] = read
        return merged | entries


def _scalar(node: yaml.ScalarNode, is_typed: bool) -> Any:
    kind = node.tag.removeprefix(_TAG)
    if kind == "null":
        return None
    if is_typed and not node.style and _SCIENTIFIC.fullmatch(node.value):
        return float(node.value)  # PyYAML takes 1e-3 for text
    if is_typed and kind in ("int", "float", "bool") and len(node.value) < 20:
        return yaml.safe_load(node.value)
    return node.value


def _shown(key: object) -> str:
    """A mistyped line can turn a secret into a key, so only what looks like a name is shown."""
    return f"`{key}`" if re.fullmatch(r"(?:[^\W\d]|[ -]){1,24}", str(key)) else "a key"


def _line(node: yaml.Node | None, location: Sequence[int | str]) -> int:
    line = 0
    for step in location:
        if isinstance(node, yaml.MappingNode):
            found = next((pair for pair in node.value if pair[0].value == step), None)
            line, node = (found[0].start_mark.line, found[1]) if found else (line, None)
        elif isinstance(node, yaml.SequenceNode) and int(step) < len(node.value):
            node = node.value[int(step)]
            line = node.start_mark.line
    return line + 1


def _explain(fault: ErrorDetails, model: type[BaseModel]) -> str:
    keys = [step for step in fault["loc"] if isinstance(step, str)]
    if fault["type"] == "value_error":
        return f"{fault['ctx']['error']}."
    if fault["type"] != "extra_forbidden":
        subject = _shown(keys[-1]) if keys else "the file"
        if keys and isinstance(fault["loc"][-1], int):
            subject = f"an entry of {subject}"
        return (
            f"{subject} {_EXPECTED.get(fault['type'], fault['msg'].removeprefix('Input ') + '.')}"
        )
    if re.search("key|secret|password", keys[-1], re.IGNORECASE):
        return (
            f"{_shown(keys[-1])} does not belong in a file. "
            "Set it in the environment, as in OPENAI_API_KEY."
        )
    for key in keys[:-1]:
        model = get_args(model.model_fields[key].annotation)[0]
    return (
        f"{_shown(keys[-1])} is unknown.{suggestion(keys[-1], model.model_fields)} "
        f"The keys here are {', '.join(model.model_fields)}."
    )
