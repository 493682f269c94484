"""Keeps keys out of files and messages."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

_SECRET_NAME = re.compile(
    r"(^|[_-])(api_?key|key|key_id|token|secret|password|credentials?|authorization|headers)$", re.I
)
_KEY_SHAPE = re.compile(r"\bsk-[\w*.-]{6,}|(?<=Bearer )[\w.~+/=-]{8,}")


@lru_cache(maxsize=4096)  # every call asks about each variable of the environment
def _is_secret(name: object) -> bool:
    return bool(_SECRET_NAME.search(str(name)))


def without_secrets(params: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: without_secrets(value) if isinstance(value, Mapping) else value
        for name, value in params.items()
        if not _is_secret(name)
    }


def only_secrets(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that are a secret, or hold one."""
    public = without_secrets(params)
    return {name: v for name, v in params.items() if name not in public or public[name] != v}


def public_url(url: str) -> str:
    """The address without its user, password and query."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=host, query="", fragment="").geturl().rstrip("/")


class Redactor:
    """Blanks the keys of the environment, the parameters and the address in a provider's text."""

    def __init__(self, params: Mapping[str, Any], url: str | None) -> None:
        address = urlsplit(url or "")
        found = {*_secrets(params), address.password or ""}
        found.update(pair.partition("=")[2] for pair in address.query.split("&"))
        self._known: list[str] = []
        self._add(found)
        self.read_environment()

    def read_environment(self) -> None:
        """Keys can be replaced at any time. Earlier ones stay hidden."""
        self._add({os.environ.get(name, "") for name in filter(_is_secret, os.environ)})

    def _add(self, found: set[str]) -> None:
        keys = {key.removeprefix("Bearer ") for key in found}.union(self._known)
        self._known = sorted((key for key in keys if len(key) >= 8), key=len, reverse=True)

    def known_keys(self, text: str) -> str:
        for key in self._known:
            text = text.replace(key, "[key]")
        return text

    def anything_like_a_key(self, text: str) -> str:
        return _KEY_SHAPE.sub("[key]", self.known_keys(text))


def _secrets(values: Mapping[str, Any], secret: bool = False) -> Iterator[str]:
    for name, value in values.items():
        hidden = secret or _is_secret(name)
        if isinstance(value, Mapping):
            yield from _secrets(value, hidden)
        elif hidden and isinstance(value, str):
            yield value
