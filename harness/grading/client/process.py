"""Starts litellm's process when it is first needed, and carries requests to it."""

import asyncio
import atexit
import os
import subprocess
import sys
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import count
from typing import IO, Any, cast

import orjson

from harness.errors import InputError, JudgeError
from harness.grading.client.protocol import (
    GREETING,
    READY,
    Cancel,
    Environment,
    Outbox,
    Request,
    received,
)
from harness.grading.wire import Cause, Fault, ProviderError

_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from harness.grading.client.service import serve; serve()"
)


class LitellmProcess:
    """One child serves every judge and thread. It keeps nothing but connections."""

    def __init__(self) -> None:
        try:
            self.child = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # what Ctrl-C stops is for this process to decide
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise _cannot_start(str(error)) from None
        self.has_ended = False
        self.ready: Future[None] = Future()
        self._waiting: dict[int, Future[Any]] = {READY: self.ready}
        self._numbers = count(READY + 1)
        self._environment: dict[str, str] = {}
        self._lock = threading.Lock()
        self._outbox = Outbox(cast(IO[bytes], self.child.stdin))
        threading.Thread(target=self._read, name="judge-answers", daemon=True).start()

    async def ask(self, operation: str, *arguments: Any) -> Any:
        """An operation's result. Cancelling this drops the provider's call too."""
        number, future = self._submit(operation, arguments)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            self._outbox.put(Cancel(number))
            raise

    def call(self, operation: str, *arguments: Any) -> Any:
        """The same for a caller that blocks."""
        return self._submit(operation, arguments)[1].result()

    def stop(self) -> None:
        self.child.kill()
        self.child.wait()

    def _submit(self, operation: str, arguments: tuple[Any, ...]) -> tuple[int, Future[Any]]:
        arguments = tuple(_plain(each) if isinstance(each, dict) else each for each in arguments)
        future: Future[Any] = Future()
        with self._lock:
            if self.has_ended:
                raise self._ending()
            # A key may be set or replaced at any time.
            if (environment := os.environ.copy()) != self._environment:
                self._environment = environment
                self._outbox.put(Environment(environment))
            number = next(self._numbers)
            self._waiting[number] = future
            self._outbox.put(Request(number, operation, arguments))
        future.add_done_callback(lambda _: self._waiting.pop(number))
        return number, future

    def _read(self) -> None:
        answers = cast(IO[bytes], self.child.stdout)
        for line in answers:
            if line.endswith(GREETING):
                break
        for number, result in received(answers):
            if future := self._waiting.get(number):
                _settle(future, result)
        self.stop()
        self._outbox.close()
        with self._lock:
            self.has_ended = True
        _settle(self.ready, _cannot_start(f"it ended with code {self.child.returncode}"))
        for future in self._waiting.copy().values():
            _settle(future, self._ending())

    def _ending(self) -> BaseException:
        return self.ready.exception() or Fault(Cause.LOST, "litellm's process ended")


def _plain(options: dict[str, Any]) -> Any:
    """Without the host's own classes, such as an enum, which the child could not unpickle."""
    try:
        return orjson.loads(orjson.dumps(options, option=orjson.OPT_NON_STR_KEYS))
    except orjson.JSONEncodeError as error:
        raise InputError(f"The judge's params must be plain data. ({error})") from None


def _settle(future: Future[Any], result: Any) -> None:
    with suppress(InvalidStateError):  # it was cancelled, or is settled already
        if isinstance(result, ProviderError | Fault | JudgeError):
            future.set_exception(result)
        else:
            future.set_result(result)


def _cannot_start(cause: str) -> JudgeError:
    return JudgeError(
        f"Cannot start litellm's process: {cause}. "
        f'Check that `{sys.executable} -c "import litellm"` works.'
    )


_children: dict[int, LitellmProcess] = {}
"""By the id of their parent, since a forked process needs a child of its own."""
_starting = threading.Lock()


def litellm_process() -> LitellmProcess:
    """The running child, or a new one if it has ended."""
    with _starting:
        process = _children.get(os.getpid())
        if not process or process.has_ended:
            process = _children[os.getpid()] = LitellmProcess()
        return process


@atexit.register
def stop_litellm() -> None:
    """End the child, if there is one. The next call starts another."""
    if process := _children.get(os.getpid()):
        process.stop()
