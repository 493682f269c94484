"""How much to queue at the provider. An account has a limit, and only a refusal tells of it."""

import logging
import math
import re

from harness.errors import JudgeError

log = logging.getLogger("harness")

QUEUE_FULL = "token_limit_exceeded"
FIRST_WAIT = 10.0
LONGEST_WAIT = 600.0
MOST_WAITS = 10
"""About 50 minutes in all."""
_LIMIT = re.compile(r"Limit: (\d[\d,]{0,20})")


class Allowance:
    def __init__(self, calls: int) -> None:
        self.calls = calls
        """The most in one batch."""
        self.batches = math.inf
        """The most that are open at once."""
        self._waits = 0

    def accepted(self) -> None:
        self._waits = 0

    def refused(self, error: str, calls: int, most_tokens: int, still_open: int) -> float:
        """The seconds to wait after a batch of `calls` calls met a full queue.

        `still_open` counts this run's other batches. Raises JudgeError if waiting has not helped.
        """
        self.batches = max(1, still_open)
        limit = _LIMIT.search(error)
        would_fit_alone = limit and most_tokens <= int(limit[1].replace(",", ""))
        if still_open or (calls > 1 and not would_fit_alone):
            if not still_open:
                self.calls = calls // 2
            log.info("The provider's queue is full, so fewer calls go at a time.")
            return 0.0
        if self._waits == MOST_WAITS:
            raise JudgeError(
                "The account's batch queue stays full. Run the same command when its other "
                f"batches have ended, or leave out --batch. ({error})"
            )
        wait = min(FIRST_WAIT * math.pow(2, self._waits), LONGEST_WAIT)
        self._waits += 1
        log.warning("Other jobs fill the account's batch queue. Trying again in %d seconds.", wait)
        return wait
