"""How many calls are in flight: fewer when the endpoint struggles, more when it recovers."""

import asyncio
import math
import time
from collections import deque

from harness.grading.pace import Pace

BACK_OFF = 0.75
SCOUT_SECONDS = 2.0
GAP_SECONDS = 0.001


class Throttle:
    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._calm_after = 0.0
        self._pace = Pace()
        self._answered = asyncio.Event()
        self._has_scout = False
        self._fastest = math.inf
        self._start = asyncio.Lock()

    async def wait_to_start(self) -> None:
        """One call goes ahead, so that a wrong key or a refused parameter is met once."""
        if not self._has_scout:
            self._has_scout = True
        elif not self._answered.is_set():
            try:
                await asyncio.wait_for(self._answered.wait(), SCOUT_SECONDS)
            except TimeoutError:
                self._answered.set()

    def let_all_start(self) -> None:
        self._answered.set()

    async def __aenter__(self) -> None:
        while self._in_flight >= int(self.limit):
            self._waiting.append(waiter := asyncio.get_running_loop().create_future())
            try:
                await waiter
            except asyncio.CancelledError:
                self._wake()  # it may have been given a place, which goes to the next
                raise
        self._in_flight += 1
        try:
            await self._pace.wait()
            await self._keep_apart()
        except asyncio.CancelledError:
            await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._in_flight -= 1
        self._wake()

    def succeeded(self, seconds: float) -> None:
        self._fastest = min(self._fastest, seconds)
        self._answered.set()
        self._pace.answered()
        self.limit = min(self.most, self.limit + 1 / self.limit**0.5)
        self._wake()

    def struggled(self, rate_limited: bool = False) -> None:
        """Refusals come in bursts, and a burst counts once."""
        if rate_limited:
            self._pace.refused()
        if (now := time.monotonic()) >= self._calm_after:
            self.limit, self._calm_after = max(1.0, self.limit * BACK_OFF), now + 1

    async def _keep_apart(self) -> None:
        """Calls that start together also end together, and leave the CPU idle in between."""
        # Only where the gaps cannot hold the calls back: all of them fit into one call's time.
        if self._in_flight > 1 and self.limit * GAP_SECONDS * 1.5 < self._fastest:
            async with self._start:
                await asyncio.sleep(GAP_SECONDS)

    def _wake(self) -> None:
        free = int(self.limit) - self._in_flight
        while free > 0 and self._waiting:
            if not (waiter := self._waiting.popleft()).done():
                waiter.set_result(None)
                free -= 1
