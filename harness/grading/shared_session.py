"""What the calls of `Judge.grade` and `Judge.agrade` share, for as long as their judge lives."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from harness.errors import JudgeError
from harness.grading import loop
from harness.grading.budget import Budget
from harness.grading.cache import Cache
from harness.grading.caller import Caller
from harness.grading.calls import Call
from harness.grading.definition import Definition
from harness.grading.replies import Reply
from harness.grading.transport import direct_transport
from harness.grading.wire import TRANSIENT
from harness.storage.workspace import Workspace


class SharedSession:
    """Unlike a command's `Session`, it never stops: a failure ends only the item that met it.

    It is used only on the loop of `grading.loop`, whichever thread or loop an item comes from.
    """

    def __init__(self, definition: Definition) -> None:
        self.process = os.getpid()
        self._caller = Caller(definition, Budget(), direct_transport)
        self._connecting = asyncio.Lock()
        self._caches: dict[Workspace, Cache] = {}
        self._items_under_way = 0
        self._is_down = False
        """Whether the last call to end found the endpoint unusable."""

    async def answer(
        self, calls: Sequence[Call], workspace: Workspace, since: float
    ) -> list[Reply]:
        """Each call's last reply. Cached replies from before `since` do not count."""
        with self._item_under_way(workspace) as cache:
            # If one order of a pair fails, the other is paid for, so it finishes.
            asked = (self._reply(call, cache, since) for call in calls)
            results = await asyncio.gather(*asked, return_exceptions=True)
        replies = []
        for result in results:
            if isinstance(result, BaseException):
                raise result
            replies.append(result)
        return replies

    @contextmanager
    def _item_under_way(self, workspace: Workspace) -> Iterator[Cache]:
        """An idle session holds no file, so its cache can be deleted and its process can fork."""
        if workspace not in self._caches:
            self._caches[workspace] = Cache(workspace.cache)
        self._items_under_way += 1
        try:
            yield self._caches[workspace]
        finally:
            self._items_under_way -= 1
            if not self._items_under_way:
                self._rest()

    def _rest(self) -> None:
        while self._caches:
            self._caches.popitem()[1].close()
        if self._is_down:  # the pace of an outage says nothing about the time after it
            self._caller.reset_throttle()
            self._is_down = False

    async def _reply(self, call: Call, cache: Cache, since: float) -> Reply:
        if cached := cache.recall(call, since):
            return cached
        throttle = self._caller.throttle
        try:
            await self._connect()
            await throttle.wait_to_start()
            try:
                reply = await self._caller.ask(call, keep=lambda _: None)
            finally:
                throttle.let_all_start()
        except JudgeError:
            self._is_down = True
            self._caller.is_connected = False  # the key may be put right before the next call
            raise
        self._is_down = reply.status in TRANSIENT
        cache.remember(call, reply)
        return reply

    async def _connect(self) -> None:
        async with self._connecting:
            if not self._caller.is_connected:
                await loop.in_background(self._caller.connect)
