"""Carries calls over a Ray cluster. The log, cache, ceiling and retries stay on the driver."""

import asyncio
import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from importlib.util import find_spec
from itertools import count
from math import ceil
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness.errors import InputError, JudgeError
from harness.grading import loop
from harness.grading.credentials import variable_prefixes
from harness.grading.definition import Definition
from harness.grading.transport import direct_transport, most_in_flight
from harness.grading.wire import Cause, Completion, Fault, Transport
from harness.inputs.prompt import Message, Prompt
from harness.inputs.settings import Price
from harness.tuning import tune_process

log = logging.getLogger("harness")

CALLS_A_WORKER = 16
"""With fewer in flight, a worker would be idle."""
GROUP_SECONDS = 0.01
"""A message through Ray costs more than a call's own bookkeeping, so calls share one."""
HEARTBEAT_SECONDS = 5.0
SILENCE_SECONDS = 60.0
START_SECONDS = 600.0
_LOCAL_TOKEN = secrets.token_hex(32)
"""Keeps other users of this machine out of a local Ray, which reads it once a process."""

Request = tuple[int, list[Message], dict[str, Any]]
Results = list[tuple[int, Completion | Fault]]


@contextmanager
def ray_transport(address: str) -> Iterator[Callable[[Definition], Transport]]:
    """Yields a Session's `connect`. Ray starts, or is joined, only when a call is needed."""
    if not find_spec("ray"):
        raise InputError('--ray needs Ray. Run pip install ".[ray]" in the judge-harness checkout.')
    with ExitStack() as stack:

        def connect(definition: Definition) -> Transport:
            stack.enter_context(_joined(address))
            transport = RayTransport(definition)
            stack.callback(lambda: loop.run(transport.close()))
            return transport

        yield connect


@contextmanager
def _joined(address: str) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        environment = {"RAY_USAGE_STATS_ENABLED": "0"}
        options: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
        if address == "local":
            environment |= _secluded(Path(home))
            options |= {"include_dashboard": False, "object_store_memory": 100 * 2**20}
        elif address != "auto":
            _check_reachable(address)
        with _variables_set(environment):
            import ray

            is_ours = not ray.is_initialized()
            try:
                if is_ours:
                    ray.init(address, **options)
            except (ConnectionError, RuntimeError, ValueError) as error:
                raise JudgeError(f"Cannot use Ray at {address}: {error}") from None
        try:
            yield
        finally:
            if is_ours:
                ray.shutdown()


@contextmanager
def _variables_set(variables: dict[str, str]) -> Iterator[None]:
    """Ray takes these only from the environment. What other threads set meanwhile is kept."""
    before = os.environ.copy()
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in {*variables, *(each for each in os.environ if each.startswith("RAY_"))}:
            if name in before:
                os.environ[name] = before[name]
            else:
                os.environ.pop(name, None)


def _secluded(home: Path) -> dict[str, str]:
    """The environment in which a local Ray listens on loopback and contacts nothing else."""
    # Even with statistics off, Ray asks the clouds' metadata addresses where it runs, unless it
    # finds this file in the home folder. So it gets a home of its own.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
        "RAY_AUTH_TOKEN": _LOCAL_TOKEN,
        "RAY_worker_niceness": "0",  # at Ray's 15, workers starve on a busy machine
        "JUDGE_REAL_HOME": str(Path.home()),
    }


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("it has no host and port")
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach Ray at {address}: {error}. "
            "Give --ray the head node's HOST:PORT, `auto` or `local`."
        ) from None


class RayActor:
    """A Ray actor that makes single attempts, just as the driver does without Ray."""

    async def connect(self, judge: dict[str, Any], environment: dict[str, str]) -> Price | None:
        tune_process()
        if home := os.environ.get("JUDGE_REAL_HOME"):  # providers keep credentials there
            os.environ.update(HOME=home, USERPROFILE=home)
        os.environ.update(environment)
        judge["prompt"] = Prompt(*judge["prompt"])
        self._client = direct_transport(Definition(**judge))
        self._tasks: set[asyncio.Task[None]] = set()
        self._results: Results = []
        self._has_results = asyncio.Event()
        return self._client.price

    async def start(self, requests: list[Request]) -> None:
        for request in requests:
            self._tasks.add(task := asyncio.create_task(self._send(*request)))
            task.add_done_callback(self._tasks.discard)

    async def collect(self) -> Results:
        """Whatever has ended, so that a slow call holds no other back."""
        try:
            await asyncio.wait_for(self._has_results.wait(), HEARTBEAT_SECONDS)
        except TimeoutError:
            return []
        await asyncio.sleep(GROUP_SECONDS)
        results, self._results = self._results, []
        self._has_results.clear()
        return results

    async def _send(self, number: int, messages: list[Message], params: dict[str, Any]) -> None:
        try:
            result: Completion | Fault = await self._client.send(messages, params)
        except Fault as fault:
            result = fault
        self._results.append((number, result))
        self._has_results.set()


class _Link:
    """The driver's end of one worker."""

    def __init__(self, definition: Definition) -> None:
        import ray

        remote: Any = ray.remote(RayActor)
        self.actor = remote.options(num_cpus=1, scheduling_strategy="SPREAD").remote()
        judge = {each.name: getattr(definition, each.name) for each in fields(definition)}
        judge["prompt"] = definition.prompt.text, definition.prompt.version, definition.prompt.place
        # Keys go in a method's arguments. Ray stores and logs a constructor's, and a runtime_env.
        self.connected = self.actor.connect.remote(judge, _provider_variables(definition.model))
        self.waiting: dict[int, asyncio.Future[Completion | Fault]] = {}
        self._outbox: list[Request] = []

    def send(self, request: Request) -> "asyncio.Future[Completion | Fault]":
        running = asyncio.get_running_loop()
        if not self._outbox:
            running.call_later(GROUP_SECONDS, self._flush)
        self._outbox.append(request)
        self.waiting[request[0]] = future = running.create_future()
        return future

    def resolve(self, results: Results) -> None:
        for number, result in results:
            if not (future := self.waiting.pop(number)).done():
                future.set_result(result)

    def close(self) -> None:
        import ray

        self._outbox = []
        ray.kill(self.actor)
        self.resolve([(n, Fault(Cause.LOST, "its Ray worker was lost")) for n in self.waiting])

    def _flush(self) -> None:
        if self._outbox:
            self.actor.start.remote(self._outbox)
            self._outbox = []


class RayTransport:
    def __init__(self, definition: Definition) -> None:
        import ray

        self._definition = definition
        free = int(ray.available_resources().get("CPU", 0))
        size = max(1, min(free, ceil(most_in_flight(definition) / CALLS_A_WORKER)))
        self._links = [_Link(definition) for _ in range(size)]
        try:
            prices = ray.get([link.connected for link in self._links], timeout=START_SECONDS)
        except ray.exceptions.RayError as error:
            raise JudgeError(_cannot_start(error)) from None
        log.info("Grading on %d Ray worker%s.", size, "s" * (size > 1))
        self.price: Price | None = prices[0]
        self._numbers = count()
        self._tenders: list[asyncio.Task[None]] = []
        self._changed = asyncio.Event()
        self._failure = ""

    async def send(self, messages: list[Message], params: dict[str, Any]) -> Completion:
        if not self._tenders:
            self._tenders = [asyncio.create_task(self._tend(link)) for link in self._links]
        while not self._links:
            if all(tender.done() for tender in self._tenders):
                raise JudgeError(self._failure)
            self._changed.clear()
            await self._changed.wait()
        link = min(self._links, key=lambda each: len(each.waiting))
        result = await link.send((next(self._numbers), messages, params))
        if isinstance(result, Fault):
            raise result
        return result

    async def close(self) -> None:
        for tender in self._tenders:
            tender.cancel()
        await asyncio.gather(*self._tenders, return_exceptions=True)
        for link in self._links:
            link.close()

    async def _tend(self, link: _Link) -> None:
        """Collect one worker's results, and replace it when it is lost."""
        from ray.exceptions import RayError

        while True:
            try:
                link.resolve(await asyncio.wait_for(link.actor.collect.remote(), SILENCE_SECONDS))
            except (RayError, TimeoutError):
                log.warning("A Ray worker was lost with %d calls in flight.", len(link.waiting))
                self._links.remove(link)
                link.close()
                link = _Link(self._definition)
                try:
                    await asyncio.wait_for(link.connected, START_SECONDS)
                except (RayError, TimeoutError) as error:
                    self._failure = _cannot_start(error)
                    return
                finally:
                    self._changed.set()
                self._links.append(link)


def _provider_variables(model: str) -> dict[str, str]:
    """Such as OPENAI_API_KEY. No other provider's keys leave the driver."""
    prefixes = variable_prefixes(model)
    return {name: value for name, value in os.environ.items() if name.startswith(prefixes)}


def _cannot_start(error: Exception) -> str:
    cause = str(error).strip().rpartition("\n")[2]
    return (
        "A Ray worker did not start. Each node needs a free CPU and this version of judge-harness. "
        f"({cause})"
    )
