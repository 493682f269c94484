"""OpenAI's file and batch API."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import orjson

from harness.errors import EXAMPLE_MODEL, InputError, JudgeError
from harness.grading.budget import BATCH_DISCOUNT
from harness.grading.client.live import Client
from harness.grading.client.process import litellm_process
from harness.grading.client.protocol import described
from harness.grading.definition import Definition
from harness.grading.listing import entry_of
from harness.grading.untrusted import short_line
from harness.grading.wire import BatchStatus, Cause, Completion, Fault, ProviderError


class BatchClient(Client):
    """Each method makes one attempt, and raises Fault if it fails."""

    def __init__(self, definition: Definition) -> None:
        provider, _, self._model = definition.model.partition("/")
        if not self._model and litellm_process().call("is_openai_model", provider):
            self._model = provider
            provider = "openai"
        if provider != "openai":
            raise InputError(
                f"--batch needs OpenAI's batch API, so it cannot use {definition.model}. "
                f"Leave out --batch, or choose a model such as {EXAMPLE_MODEL}."
            )
        if entry_of(definition.model).get("mode") == "responses":
            raise InputError(
                f"--batch sends chat completions, which {definition.model} does not take. "
                f"Leave out --batch, or choose a model such as {EXAMPLE_MODEL}."
            )
        super().__init__(definition)
        self._options = self._call("connection_options", definition.params | self._fixed)
        self._options |= {"custom_llm_provider": provider, "max_retries": 0}
        self._options["timeout"] = definition.timeout or 600.0
        self._unwritten: dict[str, Any] = {}
        """The fields of every body that may hold a key, which join it only as it is uploaded."""

    def body(self, params: dict[str, Any]) -> dict[str, Any]:
        """What a live call would send beside its messages, as a file may hold it."""
        written = dict(self._call("request_body", self._model, params))
        sent = self._call("request_body", self._model, params | self._private_params)
        self._unwritten = {name: v for name, v in sent.items() if written.get(name) != v}
        return written

    @property
    def unwritten_bytes(self) -> int:
        """The most by which a line grows as it is uploaded."""
        return len(orjson.dumps(self._unwritten))

    def upload(self, path: Path) -> str:
        return str(self._call("upload", path.absolute(), self._unwritten, self._options))

    def create(self, file_id: str) -> BatchStatus:
        return self._redacted(self._call("create_batch", file_id, self._options))

    def retrieve(self, batch_id: str) -> BatchStatus:
        return self._redacted(self._call("retrieve_batch", batch_id, self._options))

    def newest_first(self) -> Iterator[BatchStatus]:
        after = None
        while True:
            page, has_more = self._call("list_batches", after, self._options)
            yield from map(self._redacted, page)
            if not has_more:
                return
            after = page[-1].id

    def download(self, file_id: str) -> Iterator[bytes]:
        name = uuid4().hex
        self._call("start_download", name, file_id, self._options)
        try:
            yield from iter(lambda: self._call("next_chunk", name), None)
        finally:
            self._call("end_download", name)

    def result(self, line: dict[str, Any]) -> Completion:
        """One line of a batch's results, as a live call would have ended."""
        response = line.get("response") or {}
        body = response["body"] if isinstance(response.get("body"), dict) else {}
        status = response.get("status_code")
        if error := line.get("error") or body.get("error"):
            if "batch_expired" in described(error):
                raise Fault(Cause.EXPIRED, self._shown(described(error)))
            fields = error if isinstance(error, dict) else {}
            fault = self._fault(ProviderError(status, described(error), fields=fields))
            # The provider took the batch, so words alone are no reason to stop.
            raise replace(fault, cause=Cause.REJECTED) if fault.rests_on_words else fault
        if status != 200:
            raise self._fault(ProviderError(status, f"status {status}"))
        match body:
            case {"choices": [{"message": dict()}, *_]}:
                # As text, since only plain data passes as a dict, and half an emoji is not.
                reply = self._call("read_completion", json.dumps(body), self._model)
            case _:
                raise Fault(Cause.UNREADABLE, "the batch's line holds no reply")
        completion = self._priced_and_redacted(replace(reply, billed=None))
        return replace(completion, cost=completion.cost and completion.cost * BATCH_DISCOUNT)

    def _redacted(self, status: BatchStatus) -> BatchStatus:
        return replace(status, id=short_line(str(status.id)), error=self._shown(status.error))

    def _call(self, operation: str, *arguments: Any) -> Any:
        with self._faults():
            try:
                return litellm_process().call(operation, *arguments)
            except Fault:
                # As a fault it would be taken for the provider's word on a batch that is paid for.
                raise JudgeError("litellm's process ended. Run the same command again.") from None
