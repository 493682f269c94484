"""Makes the calls that the probes' log lacks."""

import time
from contextlib import closing
from pathlib import Path

from harness.errors import JudgeError
from harness.grading.calls import Call, CallId
from harness.grading.definition import Definition
from harness.grading.grader import Grader
from harness.grading.progress import ProgressBar
from harness.grading.replies import GRADED, Reply, ReplyLog
from harness.probes.catalog import QUESTION_ORDER
from harness.probes.subjects import Subject, with_questions_reversed
from harness.storage.workspace import Workspace

SAME_SITTING = 24 * 3600
"""Seconds. Between replies further apart, a change in the model could pass for a bias."""
CAPPED_ROUND = 5
"""Under a ceiling, the items that every probe gets before any probe gets more."""


class Ledger:
    """The latest reply to each planned call, and the calls that are still to make."""

    def __init__(self, path: Path, subjects: list[Subject], since: float) -> None:
        self._log = ReplyLog(path)
        logged = {r.call_id: r for r in self._log if r.status == GRADED and r.at >= since}
        self.replies: dict[CallId, Reply] = {}
        self.todo: list[list[Call]] = []
        for subject in subjects:
            calls = subject.calls
            known = [logged[call.call_id] for call in calls if call.call_id in logged]
            times = [reply.at for reply in known]
            if len(known) < len(calls) or max(times) - min(times) > SAME_SITTING:
                known = [reply for reply in known if time.time() - reply.at < SAME_SITTING]
            self.replies |= {reply.call_id: reply for reply in known}
            if lacking := [call for call in calls if call.call_id not in self.replies]:
                self.todo.append(lacking)
        self.reused = len(self.replies)
        self.lacking = sum(map(len, self.todo))

    def ask(
        self, workspace: Workspace, definition: Definition, max_cost: float | None, progress: bool
    ) -> str | None:
        """Returns why it stopped early, if it did."""
        # A grader sends its own rubric's schema, and the questions' order is part of that.
        with (
            Grader(workspace, definition, max_cost=max_cost, progress=False) as plain,
            Grader(workspace, with_questions_reversed(definition), progress=False) as reordered,
            closing(self._log),
        ):
            reordered.budget = plain.budget
            bar = ProgressBar("Probing", self.lacking, plain.budget, progress and bool(self.todo))
            step = CAPPED_ROUND if max_cost is not None else len(self.todo) or 1
            with bar:
                for start in range(0, len(self.todo), step):
                    items = self.todo[start : start + step]
                    calls = [call for calls in items for call in calls]
                    for grader in (plain, reordered):
                        own = grader is reordered
                        share = [call for call in calls if (call.variant == QUESTION_ORDER) == own]
                        self._ask(grader, share, bar)
                        if grader.stopped:
                            return grader.stopped
        return None

    def _ask(self, grader: Grader, calls: list[Call], bar: ProgressBar) -> None:
        def keep(reply: Reply) -> None:
            self._log.append(reply)
            self.replies[reply.call_id] = reply
            if reply.status == GRADED:
                bar.advance(failed=False)

        try:
            grader.grade([[call] for call in calls], len(calls), keep, "")
        except JudgeError as error:
            if len(self.replies) == self.reused:
                raise
            grader.stopped = str(error)  # the other grader's replies still make results
        for call in calls:
            if call.call_id in self.replies and self.replies[call.call_id].status != GRADED:
                bar.advance(failed=True)
