"""What promptfoo's results leave unsaid: which graders failed, and the verdict under a rating."""

import re
from collections.abc import Iterator
from typing import Any

from harness.inputs.values import as_text

Assertion = dict[str, Any]
"""One entry of a test's `componentResults`."""

# Most failures are marked by nothing but their reason.
_UNUSABLE_REPLY = re.compile(
    r"No output$|Could not extract JSON from|Error parsing output:|[\w -]{1,40} "
    r"(produced (a )?malformed response|output did not match expected format)"
    r"|Custom function threw error|(Python|Ruby) code execution failed:"
)
_NO_REPLY = re.compile(
    r"(API (call )?error|Rate limit exceeded)(:|$)|Request failed after \d|Error parsing response"
)


def grader_failed(part: Assertion) -> bool:
    marks = part.get("metadata") or {}
    reason = as_text(part.get("reason"))
    if marks.get("graderError") or marks.get("assertionError") or _UNUSABLE_REPLY.match(reason):
        return True
    # A grader that did reply may be speaking of an error in the answer.
    has_replied = (part.get("tokensUsed") or {}).get("completion")
    return not has_replied and _NO_REPLY.match(reason) is not None


def is_rating(part: Assertion) -> bool:
    """Whether a person gave this in promptfoo's viewer."""
    return (part.get("assertion") or {}).get("type") == "human"


def verdict_before_rating(parts: list[Assertion], threshold: float | None) -> bool:
    """A rating overwrites the test's result, so that is worked out again from its assertions."""
    graded = [part for part in _outermost(parts) if not is_rating(part)]
    if not threshold:
        return all(part["pass"] for part in graded)
    total = sum(map(_weight, graded))
    earned = sum(_weight(part) * float(part.get("score", part["pass"]) or 0) for part in graded)
    return total > 0 and earned / total >= threshold


def _outermost(parts: list[Assertion]) -> Iterator[Assertion]:
    """A set of assertions counts once, though its members are listed again after it."""
    index = 0
    while index < len(parts):
        yield parts[index]
        index += 1 + len(parts[index].get("componentResults") or ())


def _weight(part: Assertion) -> float:
    settings = (part.get("metadata") or {}).get("assertionSet") or part.get("assertion") or {}
    weight = settings.get("weight")
    return 1.0 if weight is None else float(weight)
