"""Keeps keys out of files and messages.

A key can stand anywhere and be called anything, so no text of a key's length is written unless its
place is known to be harmless. Hashes are a second matter: they leave out only what is surely a key,
so that replacing one makes no new judge, and any other change does.
"""

import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from harness.grading.headers import is_part_of_judge
from harness.inputs.values import as_structure
from harness.storage.digest import digest

SHORTEST_KEY = 8
_SECRET_NAME = re.compile(
    r"(^|[_-])(api_?key|key|key_id|token|secret|password|credentials?|authorization|headers)$", re.I
)
_KEY_SHAPE = re.compile(r"\bsk-[\w*.-]{6,}|(?<=Bearer )[\w.~+/=-]{8,}")
_SECRET_VARIABLE = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD)_(?!.*(FILE|PATH|DIR)$)", re.I)
_SECRET_IN_QUERY = re.compile(r"code|sig|signature", re.I)
_RANDOM_RUN = re.compile(r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{12}", re.I)
_ADDRESS_NAME = re.compile(r"_(BASE_URL|API_BASE|PROXY)$", re.I)
_HARMLESS_PARAMS = re.compile(
    r"model|fallbacks|stop|type|effort|reasoning_effort|verbosity|service_tier|custom_llm_provider"
    r"|api[_-]version|aws_region_name|vertex_location|category|threshold|keep_alive"
)
_HARMLESS_SEGMENTS = re.compile(
    r"((deployments|completions|inference|anthropic|projects|locations|publishers|endpoints?"
    r"|serving|compatible|mode|workers|ai|api|llm|litellm|openai|azure|proxy|gateway|internal"
    r"|v\d+((alpha|beta)\d*)?)(-|$))+"
)
_PLACEHOLDER = re.compile(r"hidden~[0-9a-f]{6}")

_hidden: dict[str, Any] = {}
"""What this process has hidden, by its placeholder, so that its own runs can be asked again."""


def _is_secret(name: object) -> bool:
    return bool(_SECRET_NAME.search(str(name)))


def _is_headers(name: object) -> bool:
    return str(name).lower().endswith("headers") and _is_secret(name)


@lru_cache(maxsize=4096)  # every call asks about each variable of the environment
def _is_secret_variable(name: str) -> bool:
    return _is_secret(name) or bool(_SECRET_VARIABLE.search(name))


def params_for_hashing(params: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: params_for_hashing(value) if isinstance(value, Mapping) else _list_for_hashing(value)
        for name, value in params.items()
        if not _is_secret(name)
    } | (_query_for_hashing(params) | _headers_for_hashing(params))


def _list_for_hashing(value: Any, within: object = "") -> Any:
    """Inside a list, a plain `key` more often names a field, and so is part of the judge."""
    if isinstance(value, list | tuple):
        return [_list_for_hashing(each, within) for each in value]
    if not isinstance(value, Mapping):
        return value
    return {
        name: _list_for_hashing(each, name)
        for name, each in value.items()
        if not (_is_secret(name) and any(map(_is_unlike_a_word, _texts(each))))
        or (name == "key" and within != "authentication")
    } | _headers_for_hashing(value)


def _headers_for_hashing(params: Mapping[str, Any]) -> dict[str, Any]:
    """A header may hold a gateway's whole configuration as JSON, with keys of its own."""
    hashed: dict[str, Any] = {}
    for name, headers in params.items():
        if _is_headers(name) and isinstance(headers, Mapping):
            for header, value in headers.items():
                if is_part_of_judge(header, value):
                    hashed.setdefault(name, {})[header] = _list_for_hashing(as_structure(value))
    return hashed


def _query_for_hashing(params: Mapping[str, Any]) -> dict[str, Any]:
    query = params.get("extra_query")
    if not isinstance(query, Mapping):
        return {}
    hashed = params_for_hashing(query).items()
    return {"extra_query": {n: v for n, v in hashed if not _SECRET_IN_QUERY.fullmatch(str(n))}}


def without_secrets(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters as files and messages may hold them.

    The call's own credentials are left out, since it fails without them. Whatever else may be a key
    leaves a placeholder, so that the judge is never rebuilt without it.
    """
    hashed = params_for_hashing(params)
    return {name: _masked(params[name], hashed[name], name) for name in params if name in hashed}


def only_secrets(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that are a secret, or may hold one."""
    public = without_secrets(params)
    return {name: v for name, v in params.items() if name not in public or public[name] != v}


def url_for_hashing(url: str) -> str:
    """The address without its user, password and query."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=host, query="", fragment="").geturl().rstrip("/")


def public_url(url: str) -> str:
    """The address as files and messages may hold it."""
    parts = urlsplit(url_for_hashing(url))
    segments = parts.path.split("/")
    path = "/".join(s if _HARMLESS_SEGMENTS.fullmatch(s) else _placeholder(s) for s in segments)
    return parts._replace(path=path).geturl()


def revealed(value: Any) -> Any:
    """A public value with what this process has hidden put back."""
    if isinstance(value, Mapping):
        return {name: revealed(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(revealed, value))
    if isinstance(value, str) and value in _hidden:
        return _hidden[value]
    if isinstance(value, str):
        return _PLACEHOLDER.sub(lambda found: str(_hidden.get(found[0], found[0])), value)
    return value


def has_hidden_part(value: Any) -> bool:
    return any(map(_PLACEHOLDER.search, _texts(value)))


def _masked(value: Any, hashed: Any, name: object) -> Any:
    """`hashed` is what the hashes take of the value."""
    if isinstance(value, Mapping):
        return {
            key: _masked(each, hashed[key], key) if key in hashed else _hide(each)
            for key, each in value.items()
            if key in hashed or not (_is_headers(name) or _is_headers(key))
        }
    if isinstance(value, list | tuple):
        return [_masked(each, taken, name) for each, taken in zip(value, hashed, strict=True)]
    is_like_a_key = _KEY_SHAPE.search(str(value)) or _RANDOM_RUN.search(str(value))
    is_harmless = _HARMLESS_PARAMS.fullmatch(str(name)) and not is_like_a_key
    return _placeholder(value) if isinstance(value, str) and not is_harmless else value


def _placeholder(text: str) -> str:
    return text if len(text) < SHORTEST_KEY else _hide(text)


def _hide(value: object) -> str:
    text = str(value)
    if _PLACEHOLDER.fullmatch(text):
        return text
    mark = f"hidden~{digest(text)[:6]}"
    _hidden[mark] = value
    return mark


def _is_unlike_a_word(text: str) -> bool:
    return len(text) >= SHORTEST_KEY and not re.fullmatch(r"[A-Z]?[a-z_]{1,15}", text)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each)


def _named_secrets(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from _texts(each) if _is_secret(name) else _named_secrets(each)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _named_secrets(each)


def _in_address(url: str) -> Iterator[str]:
    """The parts of an address that its public form lacks."""
    pieces = re.split(r"[/:@?&=#]", url)
    try:
        public = public_url(url)
    except ValueError:
        public = ""
    return (piece for piece in pieces if piece not in public)


class Redactor:
    """Blanks the keys of the environment, the parameters and the address in a provider's text."""

    def __init__(self, params: Mapping[str, Any], url: str | None) -> None:
        self._known: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        self._addresses: set[str] = set()
        unwritten = set(_texts(params)) - set(_texts(without_secrets(params)))
        in_addresses = (
            p for text in [url or "", *unwritten] if "/" in text for p in _in_address(text)
        )
        self._possible = sorted({*unwritten, *in_addresses}, key=len, reverse=True)
        # A plain word is left in a reply, where it is more likely to be the judge's own.
        self._add({*_named_secrets(params), *filter(_is_unlike_a_word, self._possible)})
        self.read_environment()

    def read_environment(self) -> None:
        """Keys can be replaced at any time. Earlier ones stay hidden."""
        found = {os.environ.get(name, "") for name in filter(_is_secret_variable, os.environ)}
        addresses = {os.environ.get(name, "") for name in filter(_is_address, os.environ)}
        for address in addresses - self._addresses:
            found.update(_in_address(address))
        self._addresses |= addresses
        self._add(found)

    def _add(self, found: set[str]) -> None:
        if found <= self._known:
            return
        self._known |= found
        # A server may repeat the key alone, without the `Token ` or `Pwd=` before it.
        parts = (part for text in self._known for part in re.split(r"[\s;,=]", text))
        keys = {key.removeprefix("Bearer ") for key in self._known}
        keys |= set(filter(_has_a_digit, parts))
        keys |= {spelling(key) for key in keys for spelling in (quote, unquote)}
        longest_first = sorted((k for k in keys if len(k) >= SHORTEST_KEY), key=len, reverse=True)
        if longest_first:
            self._pattern = re.compile("|".join(map(_escaped_or_not, longest_first)))

    def known_keys(self, text: str) -> str:
        return self._pattern.sub("[key]", text) if self._pattern else text

    def anything_like_a_key(self, text: str) -> str:
        text = self.known_keys(text)
        for possible in (*self._possible, *_texts(list(_hidden.values()))):
            text = text.replace(possible, "[key]") if len(possible) >= SHORTEST_KEY else text
        return _KEY_SHAPE.sub("[key]", text)


def _has_a_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _escaped_or_not(key: str) -> str:
    """A pattern for the key as it stands in JSON too, or in JSON within JSON."""
    return "".join(r"\\{0,3}" * (char in "\"'/\\") + re.escape(char) for char in key)


@lru_cache(maxsize=4096)
def _is_address(name: str) -> bool:
    return bool(_ADDRESS_NAME.search(name))
