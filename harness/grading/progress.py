"""Items, failures, spend and time left, on standard error."""

import time

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from harness.grading.budget import Budget
from harness.render.text import dollars

SECONDS_BETWEEN_LINES = 30


def spend_text(spent: float, unpriced: bool) -> str:
    """`unpriced` says that some calls had no known price, and are not in `spent`."""
    if unpriced:
        return f"at least {dollars(spent)}" if spent else "cost unknown"
    return dollars(spent)


class ProgressBar:
    """A live bar on a terminal. In a log, where a bar cannot move, a line now and then."""

    def __init__(self, title: str, total: int, budget: Budget, visible: bool) -> None:
        self._budget = budget
        self._visible = visible and total > 0
        self._console = Console(stderr=True)
        self._live = self._console.is_terminal or self._console.is_jupyter
        self._bar = Progress(
            "{task.description}",
            BarColumn(bar_width=24),
            MofNCompleteColumn(),
            "{task.fields[failed]} failed, {task.fields[spend]},",
            TimeRemainingColumn(),
            "left",
            console=self._console,
            refresh_per_second=4,
            speed_estimate_period=300,
            redirect_stdout=False,
            disable=not (self._visible and self._live),
        )
        self._task = self._bar.add_task(title, total=total, failed=0, spend=dollars(0))
        self._next_update = 0.0
        self._next_line = time.monotonic() + SECONDS_BETWEEN_LINES
        self.done = self.failed = 0

    def __enter__(self) -> None:
        if not self._bar.disable:
            self._bar.start()

    def __exit__(self, *_: object) -> None:
        self._update(last=True)
        if not self._bar.disable:
            self._bar.stop()

    def advance(self, failed: bool) -> None:
        self.done += 1
        self.failed += failed
        if time.monotonic() >= self._next_update:
            self._update()

    def _update(self, last: bool = False) -> None:
        now = time.monotonic()
        self._next_update = now + 0.2
        spend = spend_text(self._budget.spent, self._budget.unpriced)
        self._bar.update(self._task, completed=self.done, failed=self.failed, spend=spend)
        if self._visible and not self._live and (last or now >= self._next_line):
            self._next_line = now + SECONDS_BETWEEN_LINES
            self._console.print(self._bar.make_tasks_table(self._bar.tasks))
