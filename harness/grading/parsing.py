"""Reads the judge's verdicts out of a reply, or says why it cannot. It never guesses or repairs."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from harness.grading.untrusted import printable
from harness.verdicts.rules import JUDGES_NOT_APPLICABLE, NOT_APPLICABLE, Choice

Choices = Mapping[str, Sequence[Choice]]
"""The verdicts that each question allows, by its id."""

MAX_REPLY_CHARACTERS = 1_000_000
MAX_BROKEN_OBJECTS = 200

THINKING_TAG = re.compile(r"<(/?)(?:think|thinking|reasoning)>", re.I)
_LANDMARK = re.compile(THINKING_TAG.pattern + r"""|\{\s*["']""", re.I)
_NOT_WORD = re.compile(r"[\W_]+")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[bfnrt])")
_CONFLICT = object()
_BOOLEANS = {"true": "yes", "false": "no"}


class Unreadable(ValueError):
    """The reply does not hold one verdict of the judge's own for each question."""


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for name, value in pairs:
        name = name.strip().casefold()
        merged[name] = value if merged.get(name, value) == value else _CONFLICT
    return merged


_DECODER = json.JSONDecoder(object_pairs_hook=_without_conflicts, strict=False)


def parse_reply(
    content: str | None, allowed: Choices, *, shown: str = "", cut_off: bool = False
) -> tuple[dict[str, Choice], dict[str, str]]:
    """The verdicts and the reasons, by question.

    `shown` is what the judge was given: an object that is copied from it is a quotation.
    """
    if not content or content.isspace():
        raise Unreadable("the reply is empty")
    if len(content) > MAX_REPLY_CHARACTERS:
        raise Unreadable(f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
    objects, end = _objects_after_thinking(content)
    if cut_off and content[end:].strip(" \r\n\t`"):
        raise Unreadable("the reply was cut off")
    named = [pair for pair in objects if any(name.casefold() in pair[0] for name in allowed)]
    if not named:
        raise Unreadable("the reply holds no JSON object with the rubric's questions")
    if "\\u" in shown or "verdict" in shown.casefold():
        quotable = _squashed(shown)
        named = [
            (found, written)
            for found, written in named
            if _squashed(written) not in quotable and not _is_rearranged(found, allowed, quotable)
        ]
        if not named:
            raise Unreadable("the only verdicts are copied from the graded text")
    first, *others = (_read_object(found, allowed) for found, _ in named)
    if any(verdicts != first[0] for verdicts, _ in others):
        raise Unreadable("the reply holds verdicts that conflict")
    return first


def _objects_after_thinking(content: str) -> tuple[list[tuple[dict[str, Any], str]], int]:
    """Top-level objects with their text, and where the last ends. Tags in a string are text."""
    objects: list[tuple[dict[str, Any], str]] = []
    position = end = failures = 0
    thinking = broken = False
    while landmark := _LANDMARK.search(content, position):
        position = landmark.end()
        if landmark[1] == "/":
            objects, thinking, broken = [], False, False
        elif landmark[1] == "":
            thinking = True
        else:
            try:
                found, end = _DECODER.raw_decode(content, landmark.start())
            except (ValueError, RecursionError):
                broken, failures = True, failures + 1
                if failures > MAX_BROKEN_OBJECTS:
                    break
            else:
                objects.append((found, content[landmark.start() : end]))
                position = end
    if broken:
        raise Unreadable("the reply holds JSON that is broken or unfinished")
    if thinking:
        raise Unreadable("the reply ends while the judge is still thinking")
    return objects, end


def _read_object(
    found: dict[str, Any], allowed: Choices
) -> tuple[dict[str, Choice], dict[str, str]]:
    verdicts, reasons = {}, {}
    for name, choices in allowed.items():
        entry = found.get(name.casefold())
        if entry is _CONFLICT or (isinstance(entry, dict) and entry.get("verdict") is _CONFLICT):
            raise Unreadable(f"`{name}` is answered twice, differently")
        if not isinstance(entry, dict) or "verdict" not in entry:
            raise Unreadable(f"`{name}` has no verdict")
        verdict = _spelling(entry["verdict"])
        if isinstance(verdict, str) and verdict not in choices:
            verdict = _BOOLEANS.get(verdict, verdict)
        if verdict not in choices:
            raise Unreadable(f"the verdict for `{name}` is not {_either(choices)}")
        reason = entry.get("reason")
        if not isinstance(reason, str) or not reason.strip():
            raise Unreadable(f"`{name}` has no reason")
        verdicts[name] = choices[choices.index(verdict)]
        reasons[name] = printable(reason.strip())
    return verdicts, reasons


def _spelling(verdict: Any) -> Any:
    if isinstance(verdict, bool):
        return "yes" if verdict else "no"
    if isinstance(verdict, str):
        word = verdict.strip().removesuffix(".").lower()
        word = JUDGES_NOT_APPLICABLE if word == NOT_APPLICABLE else word
        return int(word) if re.fullmatch(r"-?[0-9]{1,9}", word) else word
    return verdict


def _either(choices: Sequence[Choice]) -> str:
    if isinstance(choices[-1], int):
        return f"a whole number from {choices[0]} to {choices[-1]}"
    return " or ".join(map(str, choices))


def _squashed(text: str) -> str:
    """Letters and digits alone, so that spacing, quotes and escapes cannot hide a copy."""
    plain = _ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), text)
    return _NOT_WORD.sub("", plain).casefold()


def _is_rearranged(found: dict[str, Any], allowed: Choices, quotable: str) -> bool:
    entries = [found[name.casefold()] for name in allowed if name.casefold() in found]
    return all(
        isinstance(entry, dict)
        and any(
            _squashed("".join(f"{field}{value}" for field, value in fields)) in quotable
            for fields in (entry.items(), reversed(entry.items()))
        )
        for entry in entries
    )
