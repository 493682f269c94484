"""validations/: a record for each validated judge, and the checks that were made since."""

from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import orjson
from pydantic import BaseModel, Field, model_validator

from harness.inputs.columns import IN_PROMPT
from harness.runs.manifest import JudgeRecord
from harness.stats.estimate import Estimate
from harness.stats.significance import BEYOND_CHANCE
from harness.storage import journal
from harness.storage.digest import digest
from harness.storage.stored import Stored, damaged
from harness.storage.workspace import Workspace
from harness.verdicts.findings import ENOUGH_LABELS, CascadeSummary, Experiment, Finding

LONG_AGO = datetime.fromtimestamp(0, UTC)


class Filed(Stored):
    format: int = 2
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    judge: JudgeRecord
    run: str
    agreement: Estimate | None
    sampled_at: datetime = LONG_AGO
    """When the newest of its labels were drawn."""

    @classmethod
    def parse(cls, fields: object, place: object) -> Self:
        """Format 1 has no checksum."""
        if not isinstance(fields, dict):
            raise damaged(place)
        stated = {name: value for name, value in fields.items() if name != "checksum"}
        filed = super().parse(stated, place)
        has_checksum = "checksum" in fields or fields.get("format", 1) > 1
        if has_checksum and fields.get("checksum") != digest(stated):
            raise damaged(place)
        return filed

    def save(self, path: Path) -> None:
        fields = orjson.loads(self.model_dump_json())
        fields["checksum"] = digest(fields)
        journal.replace(path, orjson.dumps(fields, option=orjson.OPT_INDENT_2) + b"\n")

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
    counts_items: bool = True
    """Format 1 counted every copy of an item as a label."""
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
    """The judge's verdict columns, in the order of the set, and which items its prompt holds."""
    cascade: CascadeSummary | None = None
    """For a cascade: how far the run that gave those verdicts was from its dear judge."""

    @classmethod
    def migrated(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A record that was filed from a regrading rests on labels of unknown age."""
        is_regraded = fields["run"].rpartition("/")[2].startswith("validation")
        return (
            fields | {"counts_items": False} | ({} if is_regraded else {"sampled_at": fields["at"]})
        )

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        sizes = {len(cells) for cells in self.verdicts.values()}
        if len(sizes) != 1 or self.labels > min(sizes):
            raise ValueError("the record's counts do not fit its verdicts")
        return self

    @property
    def seen(self) -> int:
        """How many of the set's items are in the judge's prompt, and in none of the figures."""
        return sum(map(bool, self.verdicts.get(IN_PROMPT, ())))

    @property
    def is_provisional(self) -> bool:
        return self.labels < ENOUGH_LABELS


class Test(BaseModel):
    now: tuple[int, int]
    validated: tuple[int, int]
    p_value: float


class Check(Filed):
    """A test of the record: by a review, by another sample, or by asking the judge again."""

    kind: Literal["review", "sample", "repeat"]
    drifted: bool
    conclusion: str
    since: float
    """For a drift: verdicts from this time on are known to be the changed judge's."""
    verdicts: dict[str, float] = Field(default_factory=dict)
    """For a repeat: what the judge said, by the item's content."""
    reported_models: list[str] = Field(default_factory=list)
    labelled_set: str | None = None
    """For labels that the record failed on: their items, which the next record must account for."""
    tests: dict[str, Test] = Field(default_factory=dict)
    basis: list[str] | None = None
    """Hashes of a review's draw and of its labels. It is filed again only when those change."""
    labels: dict[str, float] = Field(default_factory=dict)
    """For a sample: the labels that were tested, by the item's content."""
    wordings: list[str] = Field(default_factory=list)
    """The required questions that people answered."""

    @classmethod
    def migrated(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return fields | {"sampled_at": fields["at"]}


def clearly_differ(tests: dict[str, Test]) -> bool:
    """Whether the judge errs more on the newer labels. For pairs, only agreement can tell."""
    by_class = [test for name, test in tests.items() if name != "agreement"] or [*tests.values()]
    return any(test.p_value < BEYOND_CHANCE / len(by_class) for test in by_class)


def records(workspace: Workspace) -> list[Record]:
    filed = sorted(map(Record.load, workspace.records.glob("*.json")), key=lambda each: each.at)
    _complete_format_1(workspace, [record for record in filed if not record.counts_items])
    return filed


def _complete_format_1(workspace: Workspace, filed: list[Record]) -> None:
    """Work out from their sets what these records did not say: how many labels, and how old."""
    earlier: list[tuple[Record, set[str]]] = []
    for record in filed:
        lines = [
            fields for _, fields in journal.read(workspace.labelled_sets / record.labelled_set)
        ]
        if not record.labelled_set.startswith(digest(lines)[:12]):
            continue  # refused if the record is ever used, so that an outdated one blocks nothing
        contents = {line["content"] for line in lines}
        tests = {line["content"] for line in lines if line["values"]["split"] == "test"}
        record.labels = min(record.labels, len(tests))
        # Filing the same labels again, for whatever judge, makes them no newer.
        ages = (first.sampled_at for first, its in earlier if 2 * len(its & contents) > len(its))
        record.sampled_at = max(ages, default=record.sampled_at)
        earlier.append((record, contents))


def checks(workspace: Workspace) -> list[Check]:
    """A review that was filed again, after its labels were corrected, replaces the earlier one."""
    filed = sorted(map(_load_check, workspace.checks.glob("*.json")), key=lambda check: check.at)
    newest = {(c.judge.fingerprint, c.basis[0] if c.basis else c.at): c for c in filed}
    return sorted(newest.values(), key=lambda check: check.at)


def last_drift(workspace: Workspace, fingerprint: str) -> Check | None:
    """A sample that fails the record tells of new answers, and not of a changed judge."""
    own = (check for check in checks(workspace) if check.judge.fingerprint == fingerprint)
    drifts = [check for check in own if check.drifted and check.kind != "sample"]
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
