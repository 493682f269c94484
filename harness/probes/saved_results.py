"""probes/results.json in a run's folder: the latest result of each probe."""

import time
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from harness.grading.replies import REPLIES
from harness.runs.as_verdicts import cascade_of
from harness.runs.folder import Run
from harness.storage.digest import digest
from harness.storage.stored import Stored
from harness.verdicts.findings import Experiment, deciding_first, same_first_judge

RESULTS = "probes/results.json"


class Result(BaseModel):
    model_config = ConfigDict(extra="forbid")

    experiment: Experiment
    at: float
    graded: int
    """How many of the run's items had a verdict then."""
    first: tuple[str, ...] = ()
    """In a cascade, the first judge that was deciding then."""


class Results(Stored):
    fingerprint: str
    items_digest: str
    results: dict[str, Result]


def replies_path(run: Run) -> Path:
    """A cascade's replies serve again only while the same first judge decides."""
    first = deciding_first(cascade_of(run))
    return run.folder / (f"probes-{digest(first)[:8]}" if first else "probes") / REPLIES


def load_experiments(run: Run, since: float = 0) -> tuple[Experiment, ...]:
    """The results that still hold. Those from before `since` do not: the judge has changed."""
    graded = run.items.graded
    first = deciding_first(cascade_of(run))
    return tuple(
        result.experiment
        for name, result in _load(run).items()
        # The flip score covers the whole run, so the card's own is better once more is graded.
        if result.at >= since and (name != "position" or result.graded == graded)
        if same_first_judge(result.first, first)
    )


def save_experiments(run: Run, experiments: Iterable[Experiment]) -> None:
    """The results of other probes stay. Hold the run's lock first."""
    now, graded, manifest = time.time(), run.items.graded, run.manifest
    first = deciding_first(cascade_of(run))
    new = {
        each.name: Result(experiment=each, at=now, graded=graded, first=first)
        for each in experiments
    }
    if new:
        (run.folder / RESULTS).parent.mkdir(exist_ok=True)
        Results(
            fingerprint=manifest.judge.fingerprint,
            items_digest=manifest.items_digest,
            results=_load(run) | new,
        ).save(run.folder / RESULTS)


def _load(run: Run) -> dict[str, Result]:
    if not (run.folder / RESULTS).exists():
        return {}
    stored, manifest = Results.load(run.folder / RESULTS), run.manifest
    same_judge = stored.fingerprint == manifest.judge.fingerprint
    return stored.results if same_judge and stored.items_digest == manifest.items_digest else {}
