"""Fences around graded text, which that text cannot close."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any


class Fenced:
    """A value that templates use as usual, and that prints inside its fence."""

    fence: str


class _Text(Fenced, str): ...


class _Records(Fenced, list[Any]): ...


class _Record(Fenced, dict[str, Any]): ...


def as_prompt_text(value: Any) -> str:
    """A value as the judge reads it. A list is numbered records, and an object is JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(f"[{number}] {_record(each)}" for number, each in enumerate(value, 1))
    return _record(value)


def _record(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def fence(material: Mapping[str, Any]) -> dict[str, Fenced]:
    """Fence each value in a tag of its name, with a mark that none of the texts contains."""
    texts = {name: as_prompt_text(value) for name, value in material.items()}
    # Sorted, so that both orders of a pair share a mark and therefore a cacheable prefix.
    everything = "\0".join(sorted(texts.values()))
    seed = everything.encode()
    while (mark := hashlib.sha256(seed).hexdigest()[:6]) in everything:
        seed += b"."
    fenced: dict[str, Fenced] = {}
    for name, value in material.items():
        if isinstance(value, list):
            fenced[name] = _Records(value)
        else:
            fenced[name] = _Record(value) if isinstance(value, dict) else _Text(texts[name])
        fenced[name].fence = f"<{name}-{mark}>\n{texts[name]}\n</{name}-{mark}>"
    return fenced
