"""The one module that talks to litellm. Importing it takes seconds, so it waits for a call."""

import asyncio
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from unittest.mock import patch

from harness import embedded
from harness.errors import InputError, JudgeError
from harness.grading.budget import BATCH_DISCOUNT, token_cost
from harness.grading.definition import LOCAL_PREFIX, Definition
from harness.grading.faults import classify
from harness.grading.prices import FREE, price_of
from harness.grading.secrets import Redactor, only_secrets
from harness.grading.wire import BATCH_URL, BatchStatus, Cause, Completion, Fault
from harness.inputs.prompt import Message

_imported_by_host = "litellm" in sys.modules
# Otherwise the import fetches a price list from the network and loads any .env file it finds.
with patch.dict(os.environ, LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION"):
    import litellm
    from litellm.litellm_core_utils.litellm_logging import Logging
    from litellm.llms.custom_llm import CustomLLM, CustomLLMError
    from litellm.types.utils import ModelResponse, all_litellm_params
if not _imported_by_host:
    litellm.suppress_debug_info = True  # it would print adverts on standard output

HOSTED_TIMEOUT = 120.0
LOCAL_TIMEOUT = 1800.0
FLAT_PRICE_TOKENS = 100_000
"""Longer prompts can cost more a token."""


class Client:
    """Sends single attempts. Retrying is the caller's job."""

    def __init__(self, definition: Definition) -> None:
        self.price = price_of(definition)
        self._has_own_price = bool(definition.price or definition.is_local)
        self._is_flat = definition.model.startswith("openai/")
        self._is_flat &= "service_tier" not in definition.params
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
                options = params | self._fixed
                if not _has_callbacks():
                    options["litellm_logging_obj"] = _Unlogged(self, options["model"], copies)
                response = await litellm.acompletion(messages=copies, **options)
            return self._completion(response)
        except TimeoutError:
            raise Fault(Cause.TIMEOUT, f"no reply within {self._timeout:g} seconds") from None
        except Exception as error:  # litellm's errors have no base class of their own
            raise self._fault(error) from None

    def needs_litellms_cost(self, response: Any) -> bool:
        """It knows discounts and surcharges. Without those, it is the tokens times the price."""
        if self._has_own_price or not self.price:
            return False
        usage = getattr(response, "usage", None)
        cached = getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", 0)
        is_long = getattr(usage, "prompt_tokens", 0) > FLAT_PRICE_TOKENS
        return bool(cached) or is_long or not self._is_flat

    def _completion(self, response: Any) -> Completion:
        choice, usage = response.choices[0], getattr(response, "usage", None)
        tokens_in = getattr(usage, "prompt_tokens", 0)
        tokens_out = getattr(usage, "completion_tokens", 0)
        cost = None
        if self.price and (tokens_in or self.price == FREE):
            cost = token_cost(self.price, tokens_in, tokens_out)
            if not self._has_own_price:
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


class _Unlogged(Logging):
    """A call's logging object, for when no callback would read it. It saves a third of the CPU."""

    def __init__(self, client: Client, model: str, messages: list[Any]) -> None:
        super().__init__(model, messages, False, "acompletion", datetime.now(), "", "")
        self.update_environment_variables(litellm_params={"api_base": ""}, optional_params={})
        self.defer_async_logging = True  # and it is never asked for
        self._client = client

    def response_cost_calculator(self, result: Any, *args: Any, **options: Any) -> float | None:
        if self._client.needs_litellms_cost(result):
            return super().response_cost_calculator(result, *args, **options)
        return None


def _has_callbacks() -> bool:
    """A host program may watch its litellm calls, and then it sees ours too."""
    return bool(
        litellm.callbacks
        or litellm.input_callback
        or litellm.success_callback
        or litellm.failure_callback
        or litellm._async_success_callback
        or litellm._async_failure_callback
    )


class BatchClient(Client):
    """OpenAI's file and batch API. Each method makes one attempt, and raises Fault if it fails."""

    def __init__(self, definition: Definition) -> None:
        provider, _, self._model = definition.model.partition("/")
        if not self._model and provider in litellm.open_ai_chat_completion_models:
            provider, self._model = "openai", provider
        if provider != "openai":
            raise InputError(
                f"--batch needs OpenAI's batch API, so it cannot use {definition.model}. "
                "Leave out --batch, or choose a model such as openai/gpt-4.1-mini."
            )
        super().__init__(definition)
        self._own_options = {*all_litellm_params, "organization", "extra_headers"}
        options = definition.params | self._fixed
        self._reach = {name: options[name] for name in options.keys() & self._own_options}
        self._reach |= {"custom_llm_provider": provider, "max_retries": 0}
        self._reach["timeout"] = definition.timeout or 600.0

    def body(self, params: dict[str, Any]) -> dict[str, Any]:
        """What a live call would send beside its messages."""
        wanted = {name: value for name, value in params.items() if name not in self._own_options}
        with self._faults():
            body = litellm.get_optional_params(
                model=self._model, custom_llm_provider="openai", drop_params=False, **wanted
            )
        body.pop("stream", None)
        extra = body.pop("extra_body", None) or {}
        return {"model": self._model, **body, **extra}

    def upload(self, path: Path) -> str:
        with path.open("rb") as file, self._faults():
            uploaded: Any = litellm.create_file(file=file, purpose="batch", **self._reach)
        return str(uploaded.id)

    def create(self, file_id: str) -> BatchStatus:
        with self._faults():
            return self._status(litellm.create_batch("24h", BATCH_URL, file_id, **self._reach))

    def retrieve(self, batch_id: str) -> BatchStatus:
        with self._faults():
            return self._status(litellm.retrieve_batch(batch_id, **self._reach))

    def newest_first(self) -> Iterator[BatchStatus]:
        after = None
        while True:
            with self._faults():
                page = litellm.list_batches(after=after, limit=100, **self._reach)
            yield from map(self._status, page.data)
            if not (page.data and page.has_more):
                return
            after = page.data[-1].id

    def download(self, file_id: str) -> Iterator[bytes]:
        with self._faults():
            content: Any = litellm.file_content(file_id, stream=True, **self._reach)
            yield from content.stream_iterator

    def result(self, line: dict[str, Any]) -> Completion:
        """One line of a batch's results, as a live call would have ended."""
        response = line.get("response") or {}
        body, status = response.get("body") or {}, response.get("status_code")
        if error := line.get("error") or body.get("error"):
            detail = self._redactor.anything_like_a_key(_described(error))
            if "batch_expired" in detail:
                raise Fault(Cause.EXPIRED, detail)
            raise classify(status, detail, {})
        if status != 200:
            raise classify(status, f"status {status}", {})
        if not body.get("choices"):
            raise Fault(Cause.LOST, "the batch's line holds no reply")
        completion = self._completion(ModelResponse(**body))
        return replace(completion, cost=completion.cost and completion.cost * BATCH_DISCOUNT)

    def _status(self, batch: Any) -> BatchStatus:
        files = [each for each in (batch.output_file_id, batch.error_file_id) if each]
        errors = (batch.errors and batch.errors.data) or []
        error = self._redactor.anything_like_a_key(_described(dict(errors[0]))) if errors else ""
        return BatchStatus(
            batch.id, batch.status, batch.input_file_id, batch.created_at, files, error
        )

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self._fault(error) from None


def _described(error: Any) -> str:
    return (
        f"{error.get('message')} [{error.get('code')}]" if isinstance(error, dict) else str(error)
    )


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
