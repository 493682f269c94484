"""What `judge history` shows: the runs' rates, and agreement with people by judge version."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from harness.render import Bullets, Document, LineChart, Part, Printable, Section, Sentence, Table
from harness.render.text import Cell, measured
from harness.stats import Estimate
from harness.storage.workspace import Workspace
from harness.validation.records import Check, Record, checks, records
from harness.validation.run_rates import RunRate, rate_parts
from harness.validation.showing import judge_title, seen_caution


@dataclass(frozen=True)
class Entry:
    at: str
    judge: str
    fingerprint: str
    run: str
    event: Literal["validation", "review", "sample", "repeat"]
    agreement: Estimate | None
    kappa: Estimate | None
    result: Literal["validated", "provisional", "no drift", "drifted", "untested"]
    seen: int = 0
    """The labelled items in the judge's prompt, rubric or examples, which the figures leave out."""


@dataclass(frozen=True)
class History(Printable):
    entries: list[Entry]
    runs: list[RunRate]
    unread: dict[str, str]
    """Why a run has no rate here, by its folder."""

    def document(self) -> Document:
        unread = Bullets([f"{run} is left out: {why}" for run, why in self.unread.items()])
        runs = [Section("Runs", [*rate_parts(self.runs), unread])] * bool(self.runs or self.unread)
        return Document("Judge history", [*runs, *self._agreement()])

    def _agreement(self) -> Iterator[Part]:
        if not self.entries:
            yield Sentence(
                "No judge has been validated in this folder. Start with: judge validate RUN"
            )
            return
        judges = list(dict.fromkeys(entry.judge for entry in self.entries))
        # A repeat holds as many human fails as passes, so its agreement is on another footing.
        steps = [
            each for each in self.entries if each.event != "repeat" or each.result == "drifted"
        ]
        series = {
            judge: [
                e.agreement if e.judge == judge and e.event != "repeat" else None for e in steps
            ]
            for judge in judges
        }
        drifts = {place: "drift" for place, each in enumerate(steps) if each.result == "drifted"}
        dates = [entry.at[:10] for entry in steps]
        chart = LineChart("Agreement with people, by judge version", dates, series, marks=drifts)
        yield Section("Validation", [chart])
        columns = ["Date", "Event", "Run", "Agreement", "Kappa", "Result"]
        for judge in judges:
            own = [entry for entry in self.entries if entry.judge == judge]
            seen = max(entry.seen for entry in own)
            cautions = [Sentence(seen_caution(seen))] if seen else []
            yield Section(judge, [Table(columns, list(map(_row, own))), *cautions])


def judge_entries(workspace: Workspace) -> list[Entry]:
    """Every record, review and drift, oldest first."""
    filed: list[Record | Check] = [*records(workspace), *checks(workspace)]
    return [_entry(each) for each in sorted(filed, key=lambda each: each.at)]


def _entry(filed: Record | Check) -> Entry:
    about = (
        filed.at.isoformat(timespec="seconds"),
        judge_title(filed.judge),
        filed.judge.fingerprint,
        filed.run,
    )
    if isinstance(filed, Record):
        kind: Literal["provisional", "validated"] = (
            "provisional" if filed.is_provisional else "validated"
        )
        return Entry(*about, "validation", filed.agreement, filed.kappa, kind, filed.seen)
    if filed.drifted:
        return Entry(*about, filed.kind, filed.agreement, None, "drifted")
    return Entry(
        *about, filed.kind, filed.agreement, None, "no drift" if filed.tests else "untested"
    )


def _row(entry: Entry) -> list[Cell]:
    figures = measured(entry.agreement), measured(entry.kappa, "number")
    return [entry.at[:10], entry.event, entry.run, *figures, entry.result]
