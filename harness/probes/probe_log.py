"""The probes' log, in which an item's replies count only if they were made close together."""

import time
from pathlib import Path

from harness.grading.calls import CallId
from harness.grading.replies import GRADED, Reply, ReplyLog
from harness.probes.subjects import Subject

MAX_SECONDS_APART = 24 * 3600
"""Between replies further apart, a change in the model could pass for a bias."""


class ProbeLog(ReplyLog):
    def __init__(self, path: Path, subjects: list[Subject], since: float) -> None:
        super().__init__(path, since)
        logged = {r.call_id: r for r in self if r.status == GRADED and r.at >= since}
        self.replies: dict[CallId, Reply] = {}
        """The latest reply that counts, for each of the subjects' calls that has one."""
        for subject in subjects:
            calls = subject.calls
            known = [logged[call.call_id] for call in calls if call.call_id in logged]
            times = [reply.at for reply in known]
            if len(known) < len(calls) or max(times) - min(times) > MAX_SECONDS_APART:
                known = [reply for reply in known if time.time() - reply.at < MAX_SECONDS_APART]
            self.replies |= {reply.call_id: reply for reply in known}
        self.reused = len(self.replies)
        self._graded = set(map(hash, self.replies))

    def append(self, reply: Reply) -> None:
        super().append(reply)
        self.replies[reply.call_id] = reply
