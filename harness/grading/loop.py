"""One private event loop on a background thread, for every call of the process.

It makes the blocking API work inside a notebook's running loop, and lets calls from any thread
share one throttle.
"""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")

cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)
"""Set by an async caller that runs the blocking API on a thread and may want it to stop."""


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        loop = asyncio.new_event_loop()
    else:
        import uvloop

        loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, name="judge-calls", daemon=True).start()
    return loop


def sleep(seconds: float) -> None:
    """A blocking wait that ends when an async caller cancels."""
    if (cancelled.get() or threading.Event()).wait(seconds):
        raise asyncio.CancelledError


def run(work: Coroutine[Any, Any, Result]) -> Result:
    """Wait for the work. On Ctrl-C it is cancelled and has unwound before this raises."""
    finished = threading.Event()

    async def watched() -> Result:
        try:
            return await work
        finally:
            finished.set()

    future = asyncio.run_coroutine_threadsafe(watched(), _loop_of(os.getpid()))
    stop = cancelled.get()
    try:
        while not finished.wait(0.1):
            if stop and stop.is_set():
                raise asyncio.CancelledError
    except BaseException:
        future.cancel()
        finished.wait(5)
        raise
    return future.result()


async def arun(work: Coroutine[Any, Any, Result]) -> Result:
    """Await the work from any other loop. Cancelling this cancels the work."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _loop_of(os.getpid())))


async def in_background(work: Callable[[], Result]) -> Result:
    """Await blocking work on a daemon thread, for which neither the loop nor Ctrl-C waits."""
    result: Future[Result] = Future()
    result.set_running_or_notify_cancel()

    def report() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=report, daemon=True).start()
    return await asyncio.wrap_future(result)


async def until_cancelled(work: Callable[[], Result]) -> Result:
    """Await the blocking API on a thread. Cancelling this ends its `run` or `sleep`."""
    stop = threading.Event()

    def stoppable() -> Result:
        cancelled.set(stop)
        return work()

    try:
        return await asyncio.to_thread(stoppable)
    finally:
        stop.set()
