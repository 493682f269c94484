"""Single cells: labels in their many spellings, and text, lists and objects from any format."""

import ast
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import orjson

from harness.inputs import limits
from harness.inputs.image_bytes import data_url
from harness.inputs.problems import quoted

Scale = tuple[int, int]

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_LONG_NUMBER = b"0" * 19
_NEVER_ROUNDED = frozenset([str, int, bool, type(None)])
_HALF_A_LETTER = re.compile("[\ud800-\udfff]")
_COMPARISON = re.compile(r"(?:\[\[)?([ab])(?:_?([<>=])+_?([ab]))?(?:\]\])?")


def _spellings(groups: dict[float, str]) -> dict[str, float]:
    return {word: value for value, words in groups.items() for word in words.split()}


NOT_APPLICABLE = "not applicable"
"""How a table says that a question does not apply. `n/a` is a blank."""
INAPPLICABLE = -(2.0**30)
"""The same as a number: on no scale, and exact in float32 and in JSON."""
BLANKS = frozenset(["", "-", "–", "—", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"])
SPELLINGS = {
    "single": _spellings(
        {
            1.0: "pass passed yes y true t correct good ✓ ✔ ✅ 👍 wahr vrai verdadero",
            0.0: "fail failed no n false f incorrect bad ✗ ✘ ❌ 👎 falsch faux falso",
        }
    ),
    # Not "first", "second" or numbers: they do not say which of the two answers is meant.
    "pair": _spellings(
        {
            1.0: "a answer_a response_a model_a output_a a>b b<a",
            0.0: "b answer_b response_b model_b output_b b>a a<b",
            0.5: "tie draw equal same tie_(bothbad) a=b b=a",
        }
    ),
}


def parse_label(
    value: object,
    kind: Literal["single", "pair"],
    scale: Scale | None = None,
    half: float | None = None,
    can_be_inapplicable: bool = False,
) -> float | None:
    """A label or verdict as a number: 1 is a pass or answer a, 0 a fail or answer b, 0.5 a tie.

    On a scale it is the score. A blank is None, and anything else a ValueError.
    `half` is one more number to accept: the label of raters who split.
    With `can_be_inapplicable`, `not applicable` is accepted too, as INAPPLICABLE.
    """
    word = as_word(value)
    if word in BLANKS:
        return None
    if can_be_inapplicable and says_not_applicable(value):
        return INAPPLICABLE
    number = as_number(value)
    if kind == "pair":
        label, accepted = SPELLINGS[kind].get(word), "a, b or tie"
    elif half is not None and number == half:
        return half
    elif scale:
        on_scale = number is not None and number.is_integer() and scale[0] <= number <= scale[1]
        label = number if on_scale else None
        accepted = f"a whole number from {scale[0]} to {scale[1]}"
    else:
        label = number if number in (0, 1) else SPELLINGS[kind].get(word)
        accepted = "pass or fail, yes or no, true or false, 1 or 0"
    if label is None:
        raise ValueError(f"{quoted(value)} is not accepted. Write {accepted}, or leave it blank.")
    return label


def says_not_applicable(value: object) -> bool:
    return as_word(value) == "not_applicable" or (
        isinstance(value, float) and value == INAPPLICABLE
    )


def half_label(pass_at: float | None) -> float:
    """The label of raters who split evenly: just below the lowest score that passes."""
    mark = 1 if pass_at is None else pass_at
    return mark - (0.5 if isinstance(mark, int) else 1e-9)  # a fraction has no step to halve


def as_word(value: object) -> str:
    """One spelling for each meaning: `Model A` is model_a, and `[[A >> B]]` is a>b."""
    word = "_".join(unicodedata.normalize("NFKC", str(value)).casefold().split()).rstrip(".\ufe0f")
    comparison = _COMPARISON.fullmatch(word)
    return "".join(comparison.groups("")) if comparison else word


def as_number(value: object) -> float | None:
    """Reads a decimal comma too. True and False are not numbers."""
    try:
        number = float(unicodedata.normalize("NFKC", str(value)).replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def as_text(value: object) -> str:
    """The same text whether a format kept the value's type or not: 42, 42.0 and "42" agree."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else orjson.dumps(value).decode()


def as_plain(value: Any, depth: int = 0) -> Any:
    """A value from Python, pandas, Arrow or a workbook as JSON would hold it."""
    if isinstance(value, str):
        return str.__str__(value) if value.isascii() else _HALF_A_LETTER.sub("\ufffd", value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value if abs(value) < 2**63 else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if depth > limits.NESTING:
        raise RecursionError
    if hasattr(value, "tolist"):
        return as_plain(value.tolist(), depth + 1)
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    if hasattr(value, "items"):
        return {as_plain(str(key)): as_plain(part, depth + 1) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain(part, depth + 1) for part in value]
    if isinstance(value, bytes):
        value = data_url(value) or value.decode(errors="replace")
    text = str(value)
    return None if text in ("<NA>", "NaT") else text


def exact_json(text: str) -> Any:
    """Parse strict JSON. orjson would round a whole number past 64 bits, so that becomes text."""
    value = orjson.loads(text)
    if type(value) is dict and _NEVER_ROUNDED.issuperset(map(type, value.values())):
        return value
    may_be_rounded = _LONG_NUMBER in text.encode().translate(_DIGITS_AS_ZEROS)
    return json.loads(text, parse_int=whole_number) if may_be_rounded else value


def whole_number(digits: str) -> int | str:
    return int(digits) if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64 else digits


def as_structure(value: Any, parse: Callable[[str], Any] = exact_json) -> Any:
    """The list or object that a text holds, as JSON or as pandas prints it; else the value."""
    if not isinstance(value, str) or value[:1] + value[-1:] not in ("[]", "{}"):
        return value
    with suppress(ValueError, RecursionError):
        return as_plain(parse(value))
    # Python's parser needs a few hundred bytes of memory for each character.
    if value.startswith(("['", '["', "[{'", "{'")) and len(value) < 500_000:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            with warnings.catch_warnings(action="ignore"):
                parsed = ast.literal_eval(value)
            # Anything else only looks like a list, such as NumPy's ['a' 'b'].
            return as_plain(parsed) if repr(parsed) == value else value
    return value


def is_same_version(one: str, other: str) -> bool:
    """A spreadsheet or pandas turns the version `1.0` into `1`."""
    return one.removesuffix(".0") == other.removesuffix(".0")
