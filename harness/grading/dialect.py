"""The parameters that an endpoint accepts, learned from its refusals."""

import logging
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from harness.grading.decision_form import DecisionForm, OneWordAnswers, TypedQuestions
from harness.grading.definition import Definition
from harness.grading.listing import traits_of
from harness.grading.reply_form import ReplyForm
from harness.grading.thinking import takes_temperature_zero, thinking_room
from harness.grading.untrusted import MOST_TOKENS

log = logging.getLogger("harness")

MAX_TOKEN_CAP = 32_768
SMALLEST_HOSTED_CAP = 16
"""OpenAI refuses a lower one for some models."""
_FORMATS = ("json_schema", "json_object", "prompt_only")
_ABOUT_FORMAT = re.compile(r"response.?format|schema|json.?(object|mode)|structured|grammar", re.I)
_CAP_NAME = re.compile(r"max_?(completion|output|new)?_?tokens|num_predict|n_predict", re.I)
_CHOICES_NAME = re.compile(r"n|best_of|candidate_?count", re.I)


class Dialect:
    """Starts with what the model is known to take, and steps down once for all later calls."""

    def __init__(self, definition: Definition) -> None:
        self._is_ollama = definition.model.startswith("ollama")
        self._is_local = definition.is_local
        self._is_chat = definition.mode != "decision model"
        self._format = _FORMATS[0] if definition.mode == "reasons" else _FORMATS[-1]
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
        self.version = 0
        """Counts the steps taken, so that calls refused together step down only once."""

    def cap(self, form: ReplyForm) -> int:
        """The tokens that a reply may take at its first attempt."""
        tokens = 256 + 128 * len(form.allowed)
        if isinstance(form, OneWordAnswers):
            tokens = form.tokens if self._is_local else max(form.tokens, SMALLEST_HOSTED_CAP)
        elif isinstance(form, TypedQuestions):
            tokens = form.tokens
        usual = min(self.thinking_room + tokens, self._models_limit)
        return max(self._learnt_cap, self._given_cap or int(usual))

    def most_output_tokens(self, cap: int) -> int:
        """What a call with this cap may be billed. `extra_body` can override the cap."""
        return max(cap, self._other_cap) * self._choices

    def sent(self, most_input_tokens: int, cap: int) -> dict[str, Any]:
        """What goes with the prompt, as it is recorded."""
        sent = {name: value for name, value in self._params.items() if value is not None}
        if not self._is_chat:
            return sent
        if self._is_ollama:
            # Its own default is small. Powers of two spare it most reloads.
            sent.setdefault("num_ctx", max(8192, 1 << (most_input_tokens // 2 + cap).bit_length()))
        return sent | {self._cap_name: cap, "response_format": self._format}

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

    def step_down(self, refusal: str) -> bool:
        """Give up what the refusal names. False when it names nothing that can go."""
        if "temperature" in refusal.lower() and self._params.get("temperature") is not None:
            self._params["temperature"] = None
            log.warning("The model refuses a temperature, so calls go without one.")
        elif "max_completion_tokens" in refusal and self._cap_name == "max_tokens":
            self._cap_name = "max_completion_tokens"
        elif _ABOUT_FORMAT.search(refusal) and self._format != _FORMATS[-1]:
            refused, self._format = self._format, _FORMATS[_FORMATS.index(self._format) + 1]
            log.warning("The endpoint refuses %s, so calls step down to %s.", refused, self._format)
        else:
            return False
        self.version += 1
        return True

    def larger_cap(self, cap: int) -> int:
        return max(cap, int(min(cap * 4, self.thinking_room + MAX_TOKEN_CAP, self._models_limit)))

    def needed_cap(self, cap: int, form: ReplyForm) -> None:
        """A call got its verdict with a larger cap. When that recurs, later calls start there."""
        self._raised += cap > self.cap(form)
        if self._raised >= 3:
            self._learnt_cap = cap
            self._raised = 0
            log.warning("Replies keep running out of tokens, so the cap is now %d.", cap)


def _values_named(pattern: re.Pattern[str], params: Mapping[str, Any]) -> Iterator[object]:
    for name, value in params.items():
        if isinstance(value, Mapping):
            yield from _values_named(pattern, value)
        elif pattern.fullmatch(str(name)):
            yield value


def _count(value: object, otherwise: int) -> int:
    return int(value) if isinstance(value, int | float) and value >= 1 else otherwise
