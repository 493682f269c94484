"""The one module that talks to litellm. Importing it takes seconds, so it waits for a call."""

import asyncio
import os
import sys
import threading
from concurrent.futures import Future
from typing import Any
from unittest.mock import patch

from harness import embedded
from harness.errors import JudgeError
from harness.grading.budget import dollars
from harness.grading.definition import LOCAL_PREFIX, Definition
from harness.grading.faults import classify
from harness.grading.secrets import Redactor, only_secrets
from harness.grading.wire import Cause, Completion, Fault
from harness.inputs.prompt import Message
from harness.inputs.settings import Price

_imported_by_host = "litellm" in sys.modules
# Otherwise the import fetches a price list from the network and loads any .env file it finds.
with patch.dict(os.environ, LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION"):
    import litellm
    from litellm.llms.custom_llm import CustomLLM, CustomLLMError
    from litellm.types.utils import ModelResponse
if not _imported_by_host:
    litellm.suppress_debug_info = True  # it would print adverts on standard output

HOSTED_TIMEOUT = 120.0
LOCAL_TIMEOUT = 1800.0
FREE = Price(input=0, output=0)


class Client:
    """Sends single attempts. Retrying is the caller's job."""

    def __init__(self, definition: Definition) -> None:
        self.price = price_of(definition)
        self._has_own_price = bool(definition.price or definition.is_local)
        self._redactor = Redactor(definition.params, definition.api_base)
        self._timeout = definition.timeout or (
            LOCAL_TIMEOUT if definition.is_local else HOSTED_TIMEOUT
        )
        self._fixed = only_secrets(definition.params)
        self._fixed |= {"model": definition.model, "timeout": self._timeout}
        self._fixed |= {"max_retries": 0, "num_retries": 0, "drop_params": False}
        if definition.is_local:
            _start_embedded(definition.model.removeprefix(LOCAL_PREFIX))
        elif definition.api_base:
            self._fixed["api_base"] = definition.api_base
        own_server = definition.endpoint and definition.model.startswith("openai/")
        if own_server and not os.environ.get("OPENAI_API_KEY"):
            self._fixed.setdefault("api_key", "none")  # the client insists on some key

    async def send(self, messages: list[Message], params: dict[str, Any]) -> Completion:
        try:
            # litellm's timeout is per read, so a reply that trickles would never end.
            async with asyncio.timeout(self._timeout):
                copies = [dict(message) for message in messages]  # some providers edit them
                response = await litellm.acompletion(messages=copies, **params | self._fixed)
            return self._completion(response)
        except TimeoutError:
            raise Fault(Cause.TIMEOUT, f"no reply within {self._timeout:g} seconds") from None
        except Exception as error:  # litellm's errors have no base class of their own
            raise self._fault(error) from None

    def _completion(self, response: Any) -> Completion:
        choice, usage = response.choices[0], getattr(response, "usage", None)
        tokens_in = getattr(usage, "prompt_tokens", 0)
        tokens_out = getattr(usage, "completion_tokens", 0)
        cost = None
        if self.price and (tokens_in or self.price == FREE):
            cost = dollars(self.price, tokens_in, tokens_out)
            if not self._has_own_price:  # litellm's figure knows discounts for cached tokens
                cost = response._hidden_params.get("response_cost") or cost
        text = choice.message.content
        if text:
            text = self._redactor.known_keys(text).encode(errors="replace").decode()
        return Completion(
            text, choice.finish_reason, response.model, tokens_in or None, tokens_out, cost
        )

    def _fault(self, error: Exception) -> Fault:
        headers = getattr(error, "litellm_response_headers", None) or {}
        message, body = str(error), getattr(error, "body", None)
        if isinstance(body, dict) and (code := body.get("code")) and str(code) not in message:
            message += f" [{code}]"  # such as insufficient_quota, which the words may not say
        message = self._redactor.anything_like_a_key(message)
        return classify(getattr(error, "status_code", None), message, headers)


def price_of(definition: Definition) -> Price | None:
    """The user's price, or litellm's. That lists 0 for many that it cannot price: 0 is unknown."""
    if definition.price or definition.is_local:
        return definition.price or FREE
    for name in (definition.model, definition.model.partition("/")[2]):
        entry = litellm.model_cost.get(name) or {}
        if entry.get("input_cost_per_token") and entry.get("output_cost_per_token") is not None:
            per_million = {
                side: entry[f"{side}_cost_per_token"] * 1e6 for side in Price.model_fields
            }
            return Price(**per_million)
    return None


class _Embedded(CustomLLM):
    async def acompletion(self, *_: Any, **call: Any) -> ModelResponse:
        request = {"messages": call["messages"], **call["optional_params"]}
        request.pop("max_retries", None)
        result: Future[dict[str, Any]] = Future()

        def answer() -> None:
            result.set_running_or_notify_cancel()
            try:
                result.set_result(embedded.complete(call["model"], request))
            except Exception as error:
                result.set_exception(error)

        # A daemon thread, so that Ctrl-C does not wait for the model to finish its reply.
        threading.Thread(target=answer, daemon=True).start()
        try:
            return ModelResponse(**await asyncio.wrap_future(result))
        except embedded.PromptTooLong as error:
            raise CustomLLMError(413, str(error)) from None
        except JudgeError as error:
            raise CustomLLMError(500, str(error)) from None


def _start_embedded(name: str) -> None:
    embedded.load(name)
    provider = LOCAL_PREFIX.rstrip("/")
    if all(entry["provider"] != provider for entry in litellm.custom_provider_map):
        litellm.custom_provider_map.append({"provider": provider, "custom_handler": _Embedded()})
        litellm.utils.custom_llm_setup()  # type: ignore[no-untyped-call]
