"""The parameters that an endpoint accepts, learned from its refusals."""

import logging
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.grading.decision_form import DecisionForm
from harness.grading.definition import Definition
from harness.grading.listing import traits_of
from harness.grading.reply_form import ReplyForm
from harness.grading.thinking import takes_temperature_zero, thinking_room
from harness.grading.untrusted import MOST_TOKENS
from harness.inputs.prompt import Message

log = logging.getLogger("harness")

MAX_TOKEN_CAP = 32_768
SMALLEST_HOSTED_CAP = 16
"""OpenAI refuses a lower one for some models."""
_ABOUT_FORMAT = re.compile(r"response.?format|schema|json.?(?:object|mode)|structured|grammar")
_REFUSED_AS = {
    "temperature": re.compile("temperature"),
    "max_tokens": re.compile("max_completion_tokens"),
    "json_schema": _ABOUT_FORMAT,
    "json_object": _ABOUT_FORMAT,
    "system": re.compile(r"system|developer.instruction|roles must alternate"),
}
"""What a call can give up, and the words by which a refusal names it."""
_WARNINGS = {
    "temperature": "The model refuses a temperature, so calls go without one.",
    "json_schema": "The endpoint refuses json_schema, so calls step down to json_object.",
    "json_object": "The endpoint refuses json_object, so calls step down to prompt_only.",
    "system": "The model refuses a system message, so its text opens the user's message.",
}
_CAP_NAME = re.compile(r"max_?(completion|output|new)?_?tokens|num_predict|n_predict", re.I)
_CHOICES_NAME = re.compile(r"n|best_of|candidate_?count", re.I)


class Dialect:
    """Starts with what the model is known to take, and learns what it refuses.

    A refusal may only be quoting an item, so it steps down that call alone. What the first call to
    be answered had to give up, all later calls give up from the start.
    """

    def __init__(self, definition: Definition) -> None:
        self._is_ollama = definition.model.startswith("ollama")
        is_hosted_word = definition.mode == "logprobs" and not definition.is_local
        self._smallest_cap = SMALLEST_HOSTED_CAP if is_hosted_word else 0
        self._is_chat = definition.mode != "decision model"
        self._formats = ("json_schema", "json_object") if definition.mode == "reasons" else ()
        usual = {"temperature": 0} if self._is_chat and takes_temperature_zero(definition) else {}
        self._params: dict[str, Any] = usual | definition.public_params
        self.thinking_room = thinking_room(definition)
        self._models_limit: float = traits_of(definition).get("max_output_tokens") or math.inf
        self._cap_name = "max_tokens"
        if "max_completion_tokens" in self._params:
            self._cap_name = "max_completion_tokens"
        self._given_cap: int = self._params.pop(self._cap_name, None) or 0
        unlimited = int(min(self._models_limit, MOST_TOKENS))
        given = {name: value for name, value in self._params.items() if value is not None}
        other_caps = (_count(cap, unlimited) for cap in _values_named(_CAP_NAME, given))
        self._other_cap = max(other_caps, default=0)
        self._choices = max((_count(n, 1) for n in _values_named(_CHOICES_NAME, given)), default=1)
        self._learnt_cap = 0
        self._raised = 0
        self.given_up: list[str] = []
        """What no call sends, by the names that `next_to_give_up` returns."""
        self._is_settled = False
        self._unsaid = dict(_WARNINGS)

    def cap(self, form: ReplyForm) -> int:
        """The tokens that a reply may take at its first attempt."""
        return self.cap_for(form.tokens)

    def cap_for(self, reply_tokens: int) -> int:
        """The same, from the room that its form asks for."""
        tokens = max(reply_tokens, self._smallest_cap)
        usual = min(self.thinking_room + tokens, self._models_limit)
        return max(self._learnt_cap, self._given_cap or int(usual))

    def most_output_tokens(self, cap: int) -> int:
        """What a call with this cap may be billed. `extra_body` can override the cap."""
        return max(cap, self._other_cap) * self._choices

    def sent(self, most_input_tokens: int, cap: int, given_up: Sequence[str]) -> dict[str, Any]:
        """What goes with the prompt, as it is recorded."""
        sent = {
            name: v for name, v in self._params.items() if v is not None and name not in given_up
        }
        if not self._is_chat:
            return sent
        if self._is_ollama:
            # Its own default is small. Powers of two spare it most reloads.
            sent.setdefault("num_ctx", max(8192, 1 << (most_input_tokens // 2 + cap).bit_length()))
        cap_name = "max_completion_tokens" if "max_tokens" in given_up else self._cap_name
        formats = (name for name in self._formats if name not in given_up)
        return sent | {cap_name: cap, "response_format": next(formats, "prompt_only")}

    def params(self, sent: dict[str, Any], form: ReplyForm) -> dict[str, Any]:
        """The same, as litellm takes it."""
        params = dict(sent)
        if isinstance(form, DecisionForm):
            params = form.request | params
        match params.pop("response_format", None):
            case "json_schema":
                schema = {"name": "verdicts", "strict": True, "schema": form.schema}
                params["response_format"] = {"type": "json_schema", "json_schema": schema}
            case "json_object":
                params["response_format"] = {"type": "json_object"}
        return params

    def next_to_give_up(
        self, refusal: str, messages: list[Message], given_up: Sequence[str]
    ) -> str | None:
        """What the refusal names of all that its call still sent. A word it may quote is last."""
        has_temperature = self._params.get("temperature") is not None
        sent = {"temperature"} if has_temperature else set()
        sent |= {self._cap_name, *self._formats, *(message["role"] for message in messages)}
        sent -= set(given_up)
        named = [
            (name, word)
            for name, pattern in _REFUSED_AS.items()
            for word in pattern.findall(refusal.lower())
            if name in sent
        ]
        prompt = "\n".join(message["content"] for message in messages).lower()
        return min(named, key=lambda each: each[1] in prompt)[0] if named else None

    def answered_without(self, given_up: Sequence[str]) -> None:
        if not self._is_settled:
            self.given_up += [name for name in given_up if name not in self.given_up]
            self._is_settled = True
        for name in given_up:
            if warning := self._unsaid.pop(name, None):
                log.warning(warning)

    def larger_cap(self, cap: int) -> int:
        return max(cap, int(min(cap * 4, self.thinking_room + MAX_TOKEN_CAP, self._models_limit)))

    def needed_cap(self, cap: int, form: ReplyForm) -> None:
        """A call got its verdict with a larger cap. When that recurs, later calls start there."""
        self._raised += cap > self.cap(form)
        if self._raised >= 3:
            self._learnt_cap = cap
            self._raised = 0
            log.warning("Replies keep running out of tokens, so the cap is now %d.", cap)


def without_system_role(messages: list[Message]) -> list[Message]:
    """The same text, with the system's at the start of the first other message."""
    first, *later = (message for message in messages if message["role"] != "system")
    opening = [message["content"] for message in messages if message["role"] == "system"]
    return [{"role": first["role"], "content": "\n\n".join([*opening, first["content"]])}, *later]


def _values_named(pattern: re.Pattern[str], params: Mapping[str, Any]) -> Iterator[object]:
    for name, value in params.items():
        if isinstance(value, Mapping):
            yield from _values_named(pattern, value)
        elif pattern.fullmatch(str(name)):
            yield value


def _count(value: object, otherwise: int) -> int:
    return int(value) if isinstance(value, int | float) and value >= 1 else otherwise
