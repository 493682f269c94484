"""probes/results.json in a run's folder: the latest result of each probe."""

import time
from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict

from harness.runs.folder import Run
from harness.storage.stored import Stored
from harness.verdicts.findings import Experiment

RESULTS, REPLIES = "probes/results.json", "probes/replies.jsonl"


class Result(BaseModel):
    model_config = ConfigDict(extra="forbid")

    experiment: Experiment
    at: float
    graded: int
    """How many of the run's items had a verdict then."""


class Results(Stored):
    fingerprint: str
    items_digest: str
    results: dict[str, Result]


def load_experiments(run: Run, since: float = 0) -> tuple[Experiment, ...]:
    """The results that still hold. Those from before `since` do not: the judge has changed."""
    graded = run.items.graded
    return tuple(
        result.experiment
        for name, result in _load(run).items()
        # The flip score covers the whole run, so the card's own is better once more is graded.
        if result.at >= since and (name != "position" or result.graded == graded)
    )


def save_experiments(run: Run, experiments: Iterable[Experiment]) -> None:
    """The results of other probes stay. Hold the run's lock first."""
    now, graded, manifest = time.time(), run.items.graded, run.manifest
    new = {each.name: Result(experiment=each, at=now, graded=graded) for each in experiments}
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
