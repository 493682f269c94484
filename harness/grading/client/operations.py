"""What litellm's process can be asked to do. No other process imports this, or litellm."""

import asyncio
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import litellm
import orjson
from litellm.types.utils import ModelResponse, all_litellm_params
from pydantic import BaseModel

from harness.grading.client.exchange import Exchange, current_exchange, error_fields
from harness.grading.client.protocol import described
from harness.grading.wire import BATCH_URL, WINDOW_FULL, BatchStatus, Completion, tokens_in

Options = dict[str, Any]

FLAT_PRICE_TOKENS = 100_000
"""Longer prompts can cost more a token."""
_NOT_IN_THE_BODY = {*all_litellm_params, "organization", "extra_headers"}

_shortcut_works = False

# Otherwise litellm makes up usage that a reply lacks, and downloads tokenizers to count it.
litellm.disable_token_counter = True
litellm.disable_hf_tokenizer_download = True
os.environ["TIKTOKEN_CACHE_DIR"] = str(
    Path(litellm.__file__).with_name("litellm_core_utils") / "tokenizers"
)


async def prepare() -> None:
    """The shortcut rests on litellm's internals, so it is taken only if mock calls bear it out."""
    global _shortcut_works
    model = "openai/gpt-4o"
    messages = [{"role": "user", "content": "Ready?"}]
    call: Options = {"model": model, "messages": messages, "mock_response": "Yes."}
    with suppress(Exception):
        short = await litellm.acompletion(**call, **shortcut(model, messages, None))
        _shortcut_works = _completion(short) == _completion(await litellm.acompletion(**call))


async def complete(
    messages: list[Any], options: Options, flat_priced: str | None
) -> Completion | None:
    """One attempt, or None if its time ran out. `flat_priced` is explained at `shortcut`."""
    if _shortcut_works:
        options |= shortcut(options["model"], messages, flat_priced)
    current_exchange.set(exchange := Exchange())
    with suppress(TimeoutError):
        # litellm's timeout is per read, so a reply that trickles would never end.
        async with asyncio.timeout(options["timeout"]):
            response = await litellm.acompletion(messages=messages, **options)
            return _as_sent(_completion(response), exchange)
    return None


async def ask_decision_model(messages: list[Any], options: Options) -> Completion | None:
    """The same for a decision model. The questions are among the options."""
    material = "\n\n".join(message["content"] for message in messages)
    current_exchange.set(exchange := Exchange())
    with suppress(TimeoutError):
        async with asyncio.timeout(options["timeout"]):
            response: Any = await litellm.adecisions(input=material, **options)
            completion = Completion(
                json.dumps([answer.model_dump() for answer in response.answers]),
                "stop",
                response.model,
                response.usage.input_tokens or None,
                response.usage.output_tokens,
                response._hidden_params.get("response_cost"),
            )
            return _as_sent(completion, exchange)
    return None


def shortcut(model: str, messages: list[Any], flat_priced: str | None) -> Options:
    """Options that spare litellm the record which only callbacks read, as there are none here.

    A plain reply from the model `flat_priced` also gets no cost, since the caller can multiply.
    """
    from litellm.litellm_core_utils.litellm_logging import Logging

    unread: Any = Logging(
        model=model,
        messages=messages,
        stream=False,
        call_type="acompletion",
        start_time=datetime.now(),
        litellm_call_id="",
        function_id="",
    )
    unread.update_environment_variables(litellm_params={"api_base": ""}, optional_params={})
    for prefix in ("", "_"):  # these names are private in older releases
        setattr(unread, f"{prefix}defer_async_logging", True)
        name = f"{prefix}response_cost_calculator"
        if flat_priced and (calculate := getattr(unread, name, None)):
            setattr(unread, name, partial(_cost_unless_plain, calculate, flat_priced))
    return {"litellm_logging_obj": unread}


def _cost_unless_plain(calculate: Callable[..., Any], model: str, /, *args: Any, **kw: Any) -> Any:
    with suppress(AttributeError, KeyError, TypeError):
        if kw["result"].model == model and _is_plain(kw["result"]):
            return None
    return calculate(*args, **kw)


def _is_plain(response: Any) -> bool:
    """Whether nothing in the reply earns a discount or a surcharge."""
    usage = response.usage
    details = (usage.prompt_tokens_details, usage.completion_tokens_details)
    return (
        usage.prompt_tokens <= FLAT_PRICE_TOKENS
        and getattr(response, "service_tier", None) in (None, "default")
        and not getattr(usage, "cost", None)
        and not any(n for each in details if each for kind, n in each if kind != "text_tokens")
    )


def read_completion(text: str, model: str) -> Completion:
    """A reply from a batch, at the price of a live call to `model`. Its fields are unchecked."""
    body = json.loads(text)
    choice = body["choices"][0]
    usage = body["usage"] if isinstance(body.get("usage"), dict) else {}
    completion = Completion(
        choice["message"].get("content"),
        choice.get("finish_reason"),
        body.get("model"),
        usage.get("prompt_tokens") or None,
        usage.get("completion_tokens"),
        cost=None,
    )
    completion = _as_sent(completion, Exchange(200, body=body))
    with suppress(Exception):  # litellm raises a bare one for a model that it cannot price
        response = ModelResponse(**body)
        if not _is_plain(response):
            return replace(completion, cost=litellm.completion_cost(response, model))
    return completion


def _as_sent(completion: Completion, exchange: Exchange) -> Completion:
    """Put back what litellm dropped from the provider's reply, and take out what it made up."""
    if (exchange.status or 200) >= 400:  # it words one of OpenAI's errors as a reply, with usage
        return replace(completion, input_tokens=None, output_tokens=None, cost=None)
    if error_fields(exchange.body) and not completion.text:
        raise ValueError("the reply is an error")
    match exchange.body:
        case {"choices": [{"message": {"refusal": str(words)}}, *_]} | {
            "output": [*_, {"content": [{"refusal": str(words)}, *_]}]
        } if words:
            completion = replace(completion, text=words, finish_reason="content_filter")
        case {"done_reason": "length"}:
            completion = replace(completion, finish_reason="length")
        case {"stop_reason": reason} | {"stopReason": reason} if reason == WINDOW_FULL:
            completion = replace(completion, finish_reason=WINDOW_FULL)
    match exchange.body:
        case {"usage": {"cost": billed}}:
            return replace(completion, billed=billed)
    with suppress(KeyError, ValueError):
        return replace(completion, billed=float(exchange.headers["x-litellm-response-cost"]))
    return completion


def _completion(response: Any) -> Completion:
    choice = response.choices[0]
    usage = getattr(response, "usage", None)
    logprobs = getattr(choice, "logprobs", None)
    return Completion(
        choice.message.content,
        choice.finish_reason,
        response.model,
        getattr(usage, "prompt_tokens", 0) or None,
        getattr(usage, "completion_tokens", 0),
        response._hidden_params.get("response_cost"),
        tokens=tokens_in(logprobs.model_dump() if isinstance(logprobs, BaseModel) else logprobs),
    )


def is_openai_model(name: str) -> bool:
    return name in litellm.open_ai_chat_completion_models


def request_body(model: str, params: Options) -> dict[str, Any]:
    wanted = {name: value for name, value in params.items() if name not in _NOT_IN_THE_BODY}
    body = litellm.get_optional_params(
        model=model, custom_llm_provider="openai", drop_params=False, **wanted
    )
    body.pop("stream", None)
    extra = body.pop("extra_body", None) or {}
    return {"model": model, **body, **extra}


def connection_options(options: Options) -> Options:
    return {name: options[name] for name in options.keys() & _NOT_IN_THE_BODY}


def upload(path: Path, unwritten: Options, options: Options) -> str:
    """Each request's body gains the fields `unwritten`, in memory, since they may hold a key."""
    content = BytesIO()
    with path.open("rb") as file:
        for request in map(orjson.loads, file):
            request["body"] |= unwritten
            content.write(orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE))
    named = (path.name, content.getvalue())
    uploaded: Any = litellm.create_file(file=named, purpose="batch", **options)
    return str(uploaded.id)


def create_batch(file_id: str, options: Options) -> BatchStatus:
    return _status(litellm.create_batch("24h", BATCH_URL, file_id, **options))


def retrieve_batch(batch_id: str, options: Options) -> BatchStatus:
    return _status(litellm.retrieve_batch(batch_id, **options))


def list_batches(after: str | None, options: Options) -> tuple[list[BatchStatus], bool]:
    """A page, and whether more follow."""
    page = litellm.list_batches(after=after, limit=100, **options)
    return list(map(_status, page.data)), bool(page.data and page.has_more)


_downloads: dict[str, Any] = {}


def start_download(name: str, file_id: str, options: Options) -> None:
    content: Any = litellm.file_content(file_id, stream=True, **options)
    _downloads[name] = iter(content.stream_iterator)


def next_chunk(name: str) -> bytes | None:
    return next(_downloads[name], None)


def end_download(name: str) -> None:
    _downloads.pop(name, None)


def _status(batch: Any) -> BatchStatus:
    files = [each for each in (batch.output_file_id, batch.error_file_id) if each]
    errors = (batch.errors and batch.errors.data) or []
    error = described(dict(errors[0])) if errors else ""
    return BatchStatus(batch.id, batch.status, batch.input_file_id, batch.created_at, files, error)
