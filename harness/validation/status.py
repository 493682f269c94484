"""Whether a judge has a record that fits."""

from dataclasses import dataclass
from datetime import datetime

from harness.inputs.rubric import Rubric
from harness.labels.question_keys import rated_wordings
from harness.runs.folder import Run
from harness.runs.manifest import JudgeRecord
from harness.storage.workspace import Workspace
from harness.validation.records import LONG_AGO, Check, Record, checks, last_drift, records, time_of
from harness.verdicts.findings import ENOUGH_LABELS, NONE_TRUSTED, Validation


@dataclass(frozen=True)
class JudgeStatus:
    """What is on file about a judge."""

    judge: JudgeRecord
    record: Record | None
    """Its newest record since it last drifted: a full one if there is any."""
    earlier: Record | None
    """The newest record of any judge for the same task, whose labelled set can serve again."""
    drift: Check | None
    refutation: Check | None
    """Newer labels that a record of these questions failed on, if no judge has one on those yet."""
    refuted: Record | None
    """The last full record from before those."""
    trusted_from: datetime
    """A record counts only if its labels were drawn at this time or later."""
    reworded: bool
    """A required question has no labels in the earlier record."""

    @classmethod
    def of(cls, workspace: Workspace, judge: JudgeRecord, rubric: Rubric) -> "JudgeStatus":
        drift = last_drift(workspace, judge.fingerprint)
        asked = set(rated_wordings(rubric))
        same_task = [
            record
            for record in sorted(records(workspace), key=lambda record: not record.is_provisional)
            if record.judge.kind == judge.kind
            if record.judge.rubric_name == judge.rubric_name
            or (asked and asked <= set(record.wordings))
        ]
        required = set(rated_wordings(rubric, deciding=True))
        failed = [
            check
            for check in checks(workspace)
            if check.drifted and check.kind != "repeat" and check.judge.kind == judge.kind
            if check.judge.rubric_name == judge.rubric_name
            or required.intersection(check.wordings)
            or any(record.judge == check.judge for record in same_task)
        ]
        refutation = max(failed, key=lambda check: check.sampled_at, default=None)
        since = refutation.sampled_at if refutation else LONG_AGO
        refuted = [record for record in same_task if record.sampled_at < since]
        same_task = [record for record in same_task if record.sampled_at >= since]
        if any(not record.is_provisional for record in same_task):
            refutation = None
        own = [
            record
            for record in same_task
            if record.judge.fingerprint == judge.fingerprint
            and not (drift and record.at < drift.at)
        ]
        earlier = same_task[-1] if same_task else None
        reworded = earlier is not None and not required <= set(earlier.wordings)
        return cls(
            judge,
            own[-1] if own else None,
            earlier,
            drift,
            refutation,
            refuted[-1] if refuted else None,
            since,
            reworded,
        )

    @classmethod
    def of_run(cls, run: Run) -> "JudgeStatus":
        return cls.of(run.workspace, run.manifest.judge, run.rubric)

    @property
    def changed_at(self) -> float:
        """When the judge was last found to have drifted. Replies from before do not count."""
        return time_of(self.drift)

    @property
    def is_current(self) -> bool:
        return self.record is not None and not self.record.is_provisional

    @property
    def is_drifted(self) -> bool:
        return self.drift is not None and not self.is_current

    def predates_drift(self, oldest_verdict: float) -> bool:
        return self.drift is not None and oldest_verdict < self.drift.since

    def validation(self, run: str, oldest_verdict: float) -> Validation:
        if failed := self.refutation:
            return Validation(
                "drifted",
                f"On {failed.at:%Y-%m-%d}, in {failed.run}: {failed.conclusion} {NONE_TRUSTED} "
                f"until one is validated on {ENOUGH_LABELS} labels that are no older.",
                _labels_since=failed.sampled_at,
            )
        if self.drift and self.is_drifted:
            return Validation(
                "drifted",
                f"On {self.drift.at:%Y-%m-%d}, in {self.drift.run}: {self.drift.conclusion}",
            )
        if self.record and self.is_current:
            if self.predates_drift(oldest_verdict):
                return Validation(
                    "stale",
                    "This run was graded before the judge drifted, and the record describes the "
                    "judge since then. Grade the items again, into a new folder.",
                    _predates_record=True,
                )
            return Validation(
                "current",
                f"Validated on {self.record.at:%Y-%m-%d} with {self.record.labels} labels.",
            )
        if self.record:
            return Validation(
                "missing",
                f"The judge's record is provisional: it rests on {self.record.labels} test labels, "
                f"and {ENOUGH_LABELS} are needed.",
            )
        if self.earlier:
            changes = ", ".join(self.earlier.judge.changes_to(self.judge))
            fix = f"Validate the new judge with: judge validate {run}"
            if self.reworded:
                fix = (
                    f"Label the new question with `judge label {run}/validation`, "
                    f"then run `judge validate {run}/validation`."
                )
            return Validation(
                "stale",
                f"Since the record of {self.earlier.at:%Y-%m-%d}, these changed: {changes}. {fix}",
            )
        return Validation()
