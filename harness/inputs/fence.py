"""Fences around graded text, which that text cannot close."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

# With no angle bracket, slash, line break or escape, a text cannot even look like a closing tag.
_PLAIN_LINE = re.compile(r"""[\w \xa0.,:!?'"‘’“”()|+*=%$€£°–-]{0,500}""")


class Fenced:
    """A value that templates use as usual, and that prints inside its fence."""

    tag: str
    fence: str


class _Text(Fenced, str):
    def __getitem__(self, key: Any) -> Any:
        return refenced(super().__getitem__(key), [self])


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
    mark = _mark(texts.values())
    return {name: _fenced(value, texts[name], f"{name}-{mark}") for name, value in material.items()}


def fence_briefly(material: Mapping[str, Any]) -> dict[str, Fenced]:
    """As `fence`, but if every value is a short, plain line, the tags go without the mark.

    The marks are half of the tokens that such an item takes.
    """
    if not all(isinstance(each, str) and _PLAIN_LINE.fullmatch(each) for each in material.values()):
        return fence(material)
    return {name: _fenced(text, text, name, gap="") for name, text in material.items()}


def fence_pieces(name: str, pieces: Sequence[tuple[str, str]]) -> Fenced:
    """One fence around several texts, each in a tag of its own that no other can imitate."""
    mark = _mark(text for _, text in pieces)
    inside = "\n".join(f"<{tag}-{mark}>\n{text}\n</{tag}-{mark}>" for tag, text in pieces)
    return _fenced(inside, inside, f"{name}-{mark}")


def refenced(result: Any, sources: Iterable[Any]) -> Any:
    """What a template makes of fenced text stays in a fence. A number or a truth needs none."""
    source = next((each for each in sources if isinstance(each, Fenced)), None)
    if source is None or isinstance(result, Fenced):
        return result
    if isinstance(result, Iterator):
        result = list(result)
    if not isinstance(result, str | list | dict):
        return result
    text = as_prompt_text(result)
    tag = source.tag
    while tag in text:  # a filter can make a mark that the item's own text did not contain
        tag += hashlib.sha256((tag + text).encode()).hexdigest()[:6]
    return _fenced(result, text, tag)


def _mark(texts: Iterable[str]) -> str:
    # Sorted, so that both orders of a pair share a mark and therefore a cacheable prefix.
    everything = "\0".join(sorted(texts))
    seed = everything.encode()
    while (mark := hashlib.sha256(seed).hexdigest()[:6]) in everything:
        seed += b"."
    return mark


def _fenced(value: Any, text: str, tag: str, gap: str = "\n") -> Fenced:
    fenced: Fenced
    if isinstance(value, list):
        fenced = _Records(value)
    else:
        fenced = _Record(value) if isinstance(value, dict) else _Text(text)
    fenced.tag = tag
    fenced.fence = f"<{tag}>{gap}{text}{gap}</{tag}>"
    return fenced
