"""Has a judge on trial grade some of a run's items. Nothing here validates it or files a record."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.grading.budget import Budget
from harness.grading.calls import CallMaker
from harness.grading.definition import Definition
from harness.grading.dry_run import DryRun
from harness.labels.first_hashes import items_as_labelled
from harness.runs import writing
from harness.runs.folder import MANIFEST, Run, locked
from harness.runs.grader import Grader, estimate_run
from harness.runs.plan import Plan, planned
from harness.validation.records import changed_at

TRIALS = "trials"
TEST = "test"
Rows = Sequence[Mapping[str, Any]]


class TrialStopped(Exception):
    """The ceiling was reached, or the endpoint gave out."""


class TrialRuns:
    """Each trial is a run inside `run`, so the same command resumes. All share one budget."""

    def __init__(self, run: Run, budget: Budget, progress: bool) -> None:
        self.budget = budget
        self._workspace = run.workspace
        self._folder = run.folder / TRIALS
        self._progress = progress
        self._seed = run.manifest.seed

    def grade(self, definition: Definition, rows: Rows, purpose: str) -> Run:
        """`purpose`, such as "dev", starts the name of the trial's folder."""
        self._folder.mkdir(exist_ok=True)
        grader = Grader(
            self._workspace, definition, changed_at, budget=self.budget, progress=self._progress
        )
        planning = self._planned(definition, rows, purpose, self._folder)
        with grader, planning as (plan, folder), locked(folder):
            plan = writing.start(self._workspace, folder, plan.as_labelled_set(), purpose)
            grader.grade(plan, folder, f"Trial ({purpose})")
            trial = Run(folder)
            trial.record_spend()
        if grader.stopped:
            raise TrialStopped(grader.stopped)
        return trial

    def estimate(self, definition: Definition, rows: Rows, purpose: str) -> DryRun:
        """What `grade` would take."""
        with (
            tempfile.TemporaryDirectory() as scratch,
            self._planned(definition, rows, purpose, Path(scratch)) as (plan, folder),
        ):
            return estimate_run(self._workspace, plan, folder, changed_at)

    def turn_of(self, trial: Run) -> int:
        """Which of the judges that the run's test labels have tested this one was, from 1."""
        runs = [Run(path.parent) for path in self._folder.glob(f"{TEST}-*/{MANIFEST}")]
        runs.sort(key=lambda each: each.manifest.created)
        judges = list(dict.fromkeys(each.manifest.judge.fingerprint for each in runs))
        return judges.index(trial.manifest.judge.fingerprint) + 1

    @contextmanager
    def _planned(
        self, definition: Definition, rows: Rows, purpose: str, scratch: Path
    ) -> Iterator[tuple[Plan, Path]]:
        workspace = self._workspace
        items = items_as_labelled(workspace, list(map(dict, rows)), definition.rubric)
        since = changed_at(workspace, definition.fingerprint)
        with planned(CallMaker(definition), items, scratch, seed_for=lambda *_: self._seed) as plan:
            usual = writing.default_folder(
                workspace, definition, purpose, plan.source_digest, "all", since
            )
            yield plan, self._folder / usual.name
