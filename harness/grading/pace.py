"""Under a rate limit, starts calls only a little faster than the endpoint has been answering.

Fewer calls in flight cannot do this: against a quick endpoint, even one would hammer it.
"""

import math
from asyncio import Lock, sleep
from time import monotonic

MEMORY_SECONDS = 5.0
HEADROOM = 1.2
"""Offering a little more than is taken keeps the limit in full use, and finds a raised one."""
LEAST_RATE = 2.0
CALM_SECONDS = 2.0
"""After this long without a refusal, the pace doubles each second."""
STRAY_REFUSALS = 16
CATCH_UP_SECONDS = 0.05


class Pace:
    def __init__(self) -> None:
        self._lock = Lock()
        self._started_at = self._refused_at = self._counted_at = 0.0
        self._refusals = 0
        # Both fade with time, so their ratio is the recent rate of answers.
        self._answers = self._seconds = 0.0

    async def wait(self) -> None:
        if self._refusals <= STRAY_REFUSALS:
            return
        async with self._lock:
            now = monotonic()
            self._started_at = max(self._started_at + 1 / self._rate(now), now - CATCH_UP_SECONDS)
            await sleep(max(0.0, self._started_at - now))

    def answered(self) -> None:
        now = monotonic()
        self._fade(now)
        self._answers += 1
        if now - self._refused_at > CALM_SECONDS + MEMORY_SECONDS:
            self._refusals = 0

    def refused(self) -> None:
        self._refusals += 1
        self._refused_at = monotonic()

    def _rate(self, now: float) -> float:
        self._fade(now)
        calm = min(max(0.0, now - self._refused_at - CALM_SECONDS), MEMORY_SECONDS)
        return (HEADROOM * self._answers / self._seconds + LEAST_RATE) * math.pow(2, calm)

    def _fade(self, now: float) -> None:
        # The count starts at the first answer: that call also waits for imports and connections.
        kept = math.exp(((self._counted_at or now) - now) / MEMORY_SECONDS)
        self._answers *= kept
        self._seconds = max(self._seconds * kept + MEMORY_SECONDS * (1 - kept), 1e-3)
        self._counted_at = now
