"""Asks the embedded judge, which needs no litellm."""

import asyncio
import threading
from concurrent.futures import Future
from typing import Any

from harness import embedded
from harness.errors import JudgeError
from harness.grading.wire import Cause, Completion, Fault, ProviderError, tokens_in
from harness.inputs.prompt import Message


async def ask_embedded(
    name: str, messages: list[Message], params: dict[str, Any], timeout: float
) -> Completion | None:
    """One attempt. None if its time ran out."""
    request = {"messages": messages, **params}
    if "max_completion_tokens" in request:
        request["max_tokens"] = request.pop("max_completion_tokens")
    result: Future[dict[str, Any]] = Future()

    def answer() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(embedded.complete(name, request))
            except Exception as error:
                result.set_exception(error)

    # A daemon thread, so that Ctrl-C does not wait for the model to finish its reply.
    threading.Thread(target=answer, daemon=True).start()
    try:
        response = await asyncio.wait_for(asyncio.wrap_future(result), timeout)
    except TimeoutError:
        return None
    except embedded.PromptTooLong as error:
        raise ProviderError(413, str(error)) from None
    except JudgeError as error:
        raise Fault(Cause.LOST, str(error)) from None
    choice = response["choices"][0]
    usage = response["usage"]
    return Completion(
        choice["message"]["content"],
        choice["finish_reason"],
        response["model"],
        usage["prompt_tokens"],
        usage["completion_tokens"],
        cost=None,
        tokens=tokens_in(choice.get("logprobs")),
    )
