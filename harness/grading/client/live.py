"""Sends one call at a time, prices its reply and keeps keys out of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import distribution
from math import isclose
from pathlib import Path
from typing import Any

from harness import embedded
from harness.errors import JudgeError
from harness.grading.budget import token_cost
from harness.grading.client.local import ask_embedded
from harness.grading.client.process import litellm_process
from harness.grading.credentials import provider_of
from harness.grading.definition import LOCAL_PREFIX, Definition
from harness.grading.faults import classify
from harness.grading.listing import FREE, dearest_price, price_of
from harness.grading.secrets import Redactor, only_secrets
from harness.grading.thinking import thinking_room
from harness.grading.untrusted import claimed_cost, short_line, token_count
from harness.grading.wire import Cause, Completion, Fault, ProviderError
from harness.inputs.prompt import Message

HOSTED_TIMEOUT = 120.0
THINKING_TIMEOUT = 300.0
LOCAL_TIMEOUT = 1800.0
MOST_SURCHARGE = 20
"""A cost of more times the usual one comes from false counts, such as of cached tokens."""


class Client:
    """Sends single attempts. Retrying is the caller's job."""

    def __init__(self, definition: Definition) -> None:
        self.price = dearest_price(definition)
        self._usual_price = price_of(definition)
        self._has_own_price = bool(definition.price or definition.is_local)
        self._is_openai = definition.model.startswith("openai/")
        self._is_decision_model = definition.mode == "decision model"
        self._flat_priced: str | None = None
        """The model, as replies name it, that litellm was seen to price at tokens times price."""
        self._redactor = Redactor(definition.params, definition.api_base)
        self._timeout = definition.timeout or _usual_timeout(definition)
        self._private_params = only_secrets(definition.params)
        """Callers pass the params that may be stored. These replace their placeholders."""
        self._fixed = self._private_params | {"model": definition.model, "timeout": self._timeout}
        self._fixed |= {"max_retries": 0, "num_retries": 0, "drop_params": False}
        if definition.api_base:
            self._fixed["api_base"] = definition.api_base
        if provider_of(definition.model) == "ollama":
            # Otherwise it cuts a prompt to the model's own window, whatever num_ctx says.
            given = definition.params.get("extra_body") or {}
            self._fixed["extra_body"] = {"truncate": False} | given
        own_server = definition.endpoint and definition.model.startswith("openai/")
        if own_server and not os.environ.get("OPENAI_API_KEY"):
            self._fixed.setdefault("api_key", "none")  # the client insists on some key
        self._embedded_model = None
        if definition.is_local:
            self._embedded_model = definition.model.removeprefix(LOCAL_PREFIX)
            embedded.load(self._embedded_model)
        else:
            if self._is_decision_model:
                _require_decisions(definition.model)
            litellm_process().ready.result()

    async def send(self, messages: list[Message], params: dict[str, Any]) -> Completion:
        with self._faults():
            if self._embedded_model:
                options = params | self._private_params
                reply = await ask_embedded(self._embedded_model, messages, options, self._timeout)
            elif self._is_decision_model:
                reply = await litellm_process().ask(
                    "ask_decision_model", messages, params | self._fixed
                )
            else:
                options = params | self._fixed
                reply = await litellm_process().ask(
                    "complete", messages, options, self._flat_priced
                )
        if reply is None:
            raise Fault(Cause.TIMEOUT, f"no reply within {self._timeout:g} seconds")
        return self._priced_and_redacted(reply)

    def _priced_and_redacted(self, reply: Completion) -> Completion:
        """No field of a reply is taken on trust."""
        text = None
        if isinstance(reply.text, str):
            text = self._redactor.known_keys(reply.text).encode(errors="replace").decode()
        checked = Completion(
            text,
            reply.finish_reason and self._shown(reply.finish_reason),
            reply.model and self._shown(reply.model),
            token_count(reply.input_tokens),
            token_count(reply.output_tokens),
            claimed_cost(reply.cost),
            claimed_cost(reply.billed),
            reply.tokens,
        )
        return replace(checked, cost=self._cost(checked))

    def _cost(self, reply: Completion) -> float | None:
        """By the user's price, or else the endpoint's own figure, or else litellm's list."""
        price = self._usual_price
        if price == FREE:
            return 0.0
        if reply.billed and not self._has_own_price:
            return reply.billed
        if not price or not reply.input_tokens or reply.output_tokens is None:
            return None
        cost = token_cost(price, reply.input_tokens, reply.output_tokens)
        if self._has_own_price or not reply.cost or reply.cost > MOST_SURCHARGE * cost:
            return cost
        if self._is_openai and isclose(reply.cost, cost):
            self._flat_priced = reply.model
        return reply.cost  # litellm knows discounts and surcharges

    def _shown(self, text: object) -> str:
        return short_line(self._redactor.anything_like_a_key(str(text)))

    def _fault(self, error: ProviderError) -> Fault:
        return classify(replace(error, message=self._redactor.anything_like_a_key(error.message)))

    @contextmanager
    def _faults(self) -> Iterator[None]:
        self._redactor.read_environment()
        try:
            yield
        except ProviderError as error:
            raise self._fault(error) from None


def _require_decisions(model: str) -> None:
    """Looks at litellm's files, because importing it takes seconds."""
    installed = distribution("litellm")
    types = Path(str(installed.locate_file("litellm/types/decisions.py")))
    if not types.is_file() or b"OpenAIDecisionResponse" not in types.read_bytes():
        raise JudgeError(
            f"{model} is a decision model, and litellm {installed.version} is too old for those. "
            'Run pip install "litellm>=1.115.1".'
        )


def _usual_timeout(definition: Definition) -> float:
    if definition.is_local:
        return LOCAL_TIMEOUT
    return THINKING_TIMEOUT if thinking_room(definition) else HOSTED_TIMEOUT
