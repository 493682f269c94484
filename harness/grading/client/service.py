"""The program that litellm's process runs: it answers requests until its parent has gone."""

import asyncio
import gc
import inspect
import logging
import os
import re
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import IO

from harness.grading.client.exchange import provider_error, watch_replies
from harness.grading.client.protocol import (
    GREETING,
    READY,
    Answer,
    Cancel,
    Environment,
    Outbox,
    Request,
    received,
)
from harness.tuning import tune_process

SYSTEM_VARIABLES = ("PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "TMPDIR", "TEMP", "TMP")
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # otherwise it loads any .env file that it finds
    "MAX_IMAGE_URL_DOWNLOAD_SIZE_MB": "0",  # it must fetch no address that an item holds
}
_LITELLM_SETTING = re.compile(r"(?!.*_API_(KEY|BASE)$)(.*LITELLM|EXPERIMENTAL_)")
"""Such variables are meant for the host's litellm. A litellm proxy's key and address are not."""


def serve() -> None:
    requests = os.fdopen(os.dup(0), "rb")
    os.write(1, GREETING)
    outbox = Outbox(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # litellm prints adverts

    # The import reads hundreds of settings from the environment, so it gets an empty one.
    system = {name: os.environ[name] for name in SYSTEM_VARIABLES if name in os.environ}
    os.environ.clear()
    os.environ.update(system | OFFLINE)
    tune_process()
    from harness.grading.client import operations

    watch_replies()
    # Standard error is the user's terminal, and litellm's messages may quote a reply as it came.
    logging.disable()
    warnings.simplefilter("ignore")
    own = {name: value for name, value in os.environ.items() if name not in system}
    service = _Service(operations, outbox, own)
    if sys.platform == "win32":
        asyncio.run(service.run(requests))
    else:
        import uvloop

        uvloop.run(service.run(requests))


class _Service:
    def __init__(self, operations: ModuleType, outbox: Outbox, own: dict[str, str]) -> None:
        self._operations = operations
        self._outbox = outbox
        self._own_variables = own
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._blocking = ThreadPoolExecutor(32)

    async def run(self, requests: IO[bytes]) -> None:
        loop = asyncio.get_running_loop()
        # litellm prepares each call on this executor. More threads would only fight for the GIL.
        loop.set_default_executor(ThreadPoolExecutor(1))
        await self._operations.prepare()
        gc.freeze()  # what the import made is never garbage

        def read() -> None:
            try:
                for message in received(requests):
                    loop.call_soon_threadsafe(self._take, message)
            finally:
                os._exit(0)  # nobody is left to read a reply

        self._outbox.put(Answer(READY, None))
        threading.Thread(target=read, daemon=True).start()
        await asyncio.Event().wait()

    def _take(self, message: Request | Cancel | Environment) -> None:
        match message:
            case Request(number):
                self._tasks[number] = task = asyncio.create_task(self._answer(message))
                task.add_done_callback(lambda _: self._tasks.pop(number))
            case Cancel(number) if number in self._tasks:
                self._tasks[number].cancel()
            case Environment(variables):
                wanted = {n: v for n, v in variables.items() if not _LITELLM_SETTING.match(n)}
                wanted |= self._own_variables
                os.environ.update(wanted)
                for name in os.environ.keys() - wanted.keys():
                    del os.environ[name]

    async def _answer(self, request: Request) -> None:
        operation = getattr(self._operations, request.operation)
        try:
            if inspect.iscoroutinefunction(operation):
                result = await operation(*request.arguments)
            else:
                running = self._blocking.submit(operation, *request.arguments)
                result = await asyncio.wrap_future(running)
            self._outbox.put(Answer(request.number, result))
        except Exception as error:  # litellm's errors have no base class of their own
            self._outbox.put(Answer(request.number, provider_error(error)))
