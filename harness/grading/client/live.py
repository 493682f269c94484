"""Sends one call at a time, prices its reply and keeps keys out of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import isclose
from typing import Any

from harness import embedded
from harness.grading.budget import token_cost
from harness.grading.client.local import ask_embedded
from harness.grading.client.process import litellm_process
from harness.grading.client.protocol import ProviderError
from harness.grading.definition import LOCAL_PREFIX, Definition
from harness.grading.faults import classify
from harness.grading.prices import FREE, price_of
from harness.grading.secrets import Redactor, only_secrets
from harness.grading.wire import Cause, Completion, Fault
from harness.inputs.prompt import Message

HOSTED_TIMEOUT = 120.0
LOCAL_TIMEOUT = 1800.0


class Client:
    """Sends single attempts. Retrying is the caller's job."""

    def __init__(self, definition: Definition) -> None:
        self.price = price_of(definition)
        self._has_own_price = bool(definition.price or definition.is_local)
        self._is_openai = definition.model.startswith("openai/")
        self._flat_priced: str | None = None
        """The model, as replies name it, that litellm was seen to price at tokens times price."""
        self._redactor = Redactor(definition.params, definition.api_base)
        self._timeout = definition.timeout or (
            LOCAL_TIMEOUT if definition.is_local else HOSTED_TIMEOUT
        )
        self._fixed = only_secrets(definition.params)
        self._fixed |= {"model": definition.model, "timeout": self._timeout}
        self._fixed |= {"max_retries": 0, "num_retries": 0, "drop_params": False}
        if definition.api_base:
            self._fixed["api_base"] = definition.api_base
        own_server = definition.endpoint and definition.model.startswith("openai/")
        if own_server and not os.environ.get("OPENAI_API_KEY"):
            self._fixed.setdefault("api_key", "none")  # the client insists on some key
        self._embedded_model = None
        if definition.is_local:
            self._embedded_model = definition.model.removeprefix(LOCAL_PREFIX)
            embedded.load(self._embedded_model)
        else:
            litellm_process().ready.result()

    async def send(self, messages: list[Message], params: dict[str, Any]) -> Completion:
        with self._faults():
            if self._embedded_model:
                reply = await ask_embedded(self._embedded_model, messages, params, self._timeout)
            else:
                options = params | self._fixed
                reply = await litellm_process().ask(
                    "complete", messages, options, self._flat_priced
                )
        if reply is None:
            raise Fault(Cause.TIMEOUT, f"no reply within {self._timeout:g} seconds")
        return self._priced_and_redacted(reply)

    def _priced_and_redacted(self, reply: Completion) -> Completion:
        cost = None
        if self.price and (reply.input_tokens or self.price == FREE):
            cost = token_cost(self.price, reply.input_tokens or 0, reply.output_tokens or 0)
            if reply.cost and not self._has_own_price:
                if self._is_openai and isclose(reply.cost, cost):
                    self._flat_priced = reply.model
                cost = reply.cost  # litellm knows discounts and surcharges
        text = reply.text
        if text:
            text = self._redactor.known_keys(text).encode(errors="replace").decode()
        return replace(reply, text=text, cost=cost)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        self._redactor.read_environment()
        try:
            yield
        except ProviderError as error:
            message = self._redactor.anything_like_a_key(error.message)
            raise classify(error.status, message, error.headers) from None
