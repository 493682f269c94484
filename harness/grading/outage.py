"""Tells an endpoint that is down from a call that fails alone."""

import logging
import math
from time import monotonic

from harness.grading.wire import Cause, Fault

log = logging.getLogger("harness")

OUTAGE_SECONDS = 150.0
QUIET_SECONDS = 3.0
"""A shorter outage is not worth a message."""


class Outage:
    """All calls share one clock, so a long outage is waited for once, and not once a call."""

    def __init__(self) -> None:
        self._answered_at = -math.inf
        self._failed_at = -math.inf
        self._began_at = -math.inf
        self._is_announced = False

    def answered(self) -> None:
        self._answered_at = monotonic()

    def excuses(self, fault: Fault, failed_before: float | None) -> bool:
        """Note a failure, and tell whether it is the outage's and so uses up no attempt.

        `failed_before` is when the same call last failed, if it has.
        """
        if not self._could_pass(fault.cause):
            return False
        now = monotonic()
        if self._answered_at > self._failed_at or now - self._failed_at > 2 * OUTAGE_SECONDS:
            self._began_at = now
            self._is_announced = False
        self._failed_at = now
        others_get_through = failed_before is None or self._answered_at > failed_before
        if others_get_through or now - self._began_at >= OUTAGE_SECONDS:
            return False
        if now - self._began_at > QUIET_SECONDS and not self._is_announced:
            self._is_announced = True
            message = "No call gets through, so they wait for up to %d seconds. (%s)"
            log.warning(message, OUTAGE_SECONDS, fault.detail)
        return True

    def _could_pass(self, cause: Cause) -> bool:
        if cause is Cause.UNREACHABLE:  # an address that has never answered is probably wrong
            return self._answered_at > -math.inf
        return cause in (Cause.SERVER, Cause.RATE_LIMIT)
