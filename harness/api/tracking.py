"""`judge history`: each run's rate, and the judge's agreement with people, over time."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter

from harness.api.sources import load_source
from harness.calibration import Correction, choose_evidence
from harness.calibration.means import corrected_mean, observed_mean
from harness.calibration.measurements import observed_rate
from harness.calibration.quantities import MEAN
from harness.errors import HarnessError
from harness.runs.folder import MANIFEST, Run
from harness.stats import NoEstimate
from harness.storage import journal
from harness.storage.digest import digest
from harness.storage.workspace import Workspace
from harness.validation.judge_history import History, judge_entries
from harness.validation.run_rates import RunRate
from harness.validation.showing import judge_title
from harness.verdicts.table import Verdicts

_SAVED = TypeAdapter(dict[str, RunRate])


def history(workspace: str | Path | None = None) -> History:
    """Every run's rate, and every record, review and drift in the working folder, oldest first.

    Args:
        workspace: The working folder. By default, the one around the current folder.
    """
    folder = Workspace.at(workspace) if workspace else Workspace.current()
    runs, unread = RunRates(folder).read()
    return History(judge_entries(folder), runs, unread)


class RunRates:
    """Reading a run takes as long as its card, so a rate is kept until a file behind it changes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._store = workspace.cache.with_name("rates.json")
        self._known: dict[str, RunRate] = {}
        with suppress(OSError, ValueError):
            self._known = _SAVED.validate_json(self._store.read_bytes())

    def read(
        self, load: Callable[[Run], Verdicts | None] = load_source
    ) -> tuple[list[RunRate], dict[str, str]]:
        """The rate of each run under runs/, oldest first, and why any other could not be read.

        Args:
            load: Reads a run whose rate is not known, or gives None to leave it out for now.
        """
        workspace = self._workspace
        # A record grows stale by the day, and another version may count differently.
        shared = [str(date.today()), version("judge-harness")]
        shared += [_stamp(folder.rglob("*")) for folder in (workspace.labels, workspace.records)]
        rates = {}
        unread = {}
        for manifest in sorted(workspace.runs.rglob(MANIFEST)):
            key = digest([*shared, _stamp(manifest.parent.iterdir())])
            try:
                if rate := self._known.get(key) or _rate_of(Run(manifest.parent), workspace, load):
                    rates[key] = rate
            except (HarnessError, OSError) as error:
                unread[workspace.name_of(manifest.parent)] = str(error)
        if rates != self._known and self._store.parent.is_dir():
            with suppress(OSError):
                journal.replace(self._store, _SAVED.dump_json(rates))
        self._known = rates
        return sorted(rates.values(), key=lambda rate: rate.at), unread


def _stamp(paths: Iterable[Path]) -> str:
    files = ((path, path.stat()) for path in sorted(paths) if path.is_file())
    return digest([[str(path), stat.st_size, stat.st_mtime_ns] for path, stat in files])


def _rate_of(
    run: Run, workspace: Workspace, load: Callable[[Run], Verdicts | None]
) -> RunRate | None:
    """None for a run of only the labelled items, which are no fair sample of a release."""
    if run.manifest.selection == "labelled" or not (verdicts := load(run)):
        return None
    evidence = choose_evidence(verdicts)
    target = evidence.target
    observed = corrected = None
    with suppress(NoEstimate):
        if target.has_outcomes:
            observed = observed_rate(target)
            corrected = Correction.of(evidence).estimate
        elif MEAN.exists_in(target):
            observed = observed_mean(MEAN, target)
            corrected = corrected_mean(MEAN, target, evidence.sample_of(MEAN))
    return RunRate(
        at=run.manifest.created.isoformat(timespec="microseconds"),
        run=workspace.name_of(run.folder),
        judge=judge_title(run.manifest.judge),
        fingerprint=run.manifest.judge.fingerprint,
        items=len(verdicts.frame),
        measure="win rate"
        if target.pairs
        else "pass rate"
        if target.has_outcomes
        else "mean score",
        rate=corrected or observed,
        observed_rate=observed,
        rests_on=evidence.basis if corrected else "none",
        no_verdict=int(verdicts.frame["judge"].isna().sum()),
    )
