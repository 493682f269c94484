"""validations/: a record for each validated judge, and the checks that were made since."""

from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from harness.runs.manifest import JudgeRecord
from harness.stats.estimate import Estimate
from harness.storage.digest import digest
from harness.storage.stored import Stored
from harness.storage.workspace import Workspace
from harness.verdicts.findings import ENOUGH_LABELS, Experiment, Finding


class Filed(Stored):
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    judge: JudgeRecord
    run: str
    agreement: Estimate | None

    def path(self, folder: Path) -> Path:
        mark = digest([self.at.isoformat(), self.run])[:6]
        return folder / f"{self.at:%Y-%m-%d}-{self.judge.fingerprint[:8]}-{mark}.json"

    def file(self, folder: Path) -> None:
        self.save(self.path(folder))


class Record(Filed):
    """How one judge did on one labelled set."""

    reported_models: list[str]
    labelled_set: str
    """The name of the set's file in validations/sets/."""
    labels: int
    """The test labels that the figures rest on."""
    kappa: Estimate | None
    tpr: Estimate | None
    tnr: Estimate | None
    false_passes: int | None
    false_fails: int | None
    bias: dict[str, Finding]
    experiments: list[Experiment]
    """The probes' results without their examples, for the cards of later runs."""
    wordings: list[str]
    verdicts: dict[str, list[float | None]]
    """The judge's verdict columns, in the order of the set."""

    @property
    def is_provisional(self) -> bool:
        return self.labels < ENOUGH_LABELS


class Test(BaseModel):
    now: tuple[int, int]
    validated: tuple[int, int]
    p_value: float


class Check(Filed):
    """A review by people, or an unattended repeat of some labelled items."""

    kind: Literal["review", "repeat"]
    drifted: bool
    conclusion: str
    since: float
    """For a drift: verdicts from this time on are known to be the changed judge's."""
    verdicts: dict[str, float] = Field(default_factory=dict)
    """For a repeat: what the judge said, by the item's content."""
    reported_models: list[str] = Field(default_factory=list)
    labelled_set: str | None = None
    """For a review that found a drift: its items, which the next record must account for."""
    tests: dict[str, Test] = Field(default_factory=dict)
    basis: list[str] | None = None
    """Hashes of a review's draw and of its labels. It is filed again only when those change."""


def records(workspace: Workspace) -> list[Record]:
    return sorted(map(Record.load, workspace.records.glob("*.json")), key=lambda record: record.at)


def checks(workspace: Workspace) -> list[Check]:
    """A review that was filed again, after its labels were corrected, replaces the earlier one."""
    filed = sorted(map(_load_check, workspace.checks.glob("*.json")), key=lambda check: check.at)
    newest = {(c.judge.fingerprint, c.basis[0] if c.basis else c.at): c for c in filed}
    return sorted(newest.values(), key=lambda check: check.at)


def last_drift(workspace: Workspace, fingerprint: str) -> Check | None:
    drifts = [c for c in checks(workspace) if c.drifted and c.judge.fingerprint == fingerprint]
    return drifts[-1] if drifts else None


def changed_at(workspace: Workspace, fingerprint: str) -> float:
    """When the judge was last found to have drifted. Cached replies from before do not count."""
    return time_of(last_drift(workspace, fingerprint))


def time_of(drift: Check | None) -> float:
    return drift.at.timestamp() if drift else 0.0


def _load_check(path: Path) -> Check:
    """A file is read once, until it changes, so looking for a new drift costs next to nothing."""
    stat = path.stat()
    return _check_as_of(path, (stat.st_ino, stat.st_mtime_ns, stat.st_size))


@lru_cache(maxsize=4096)
def _check_as_of(path: Path, version: tuple[int, int, int]) -> Check:
    return Check.load(path)
