"""`judge history`: agreement with people over time, by judge version."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harness.render import Document, LineChart, Printable, Section, Sentence, Table
from harness.render.text import Cell, measured
from harness.stats import Estimate
from harness.storage.workspace import Workspace
from harness.validation.records import Check, Record, checks, records
from harness.validation.showing import judge_title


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


@dataclass(frozen=True)
class History(Printable):
    entries: list[Entry]

    def document(self) -> Document:
        if not self.entries:
            hint = "No judge has been validated in this folder. Start with: judge validate RUN"
            return Document("Judge history", [Sentence(hint)])
        judges = list(dict.fromkeys(entry.judge for entry in self.entries))
        # A repeat holds as many human fails as passes, so its agreement is on another footing.
        plotted = [entry for entry in self.entries if entry.event != "repeat"]
        chart = LineChart(
            "Agreement with people",
            [f"{entry.at[:10]} {entry.event}" for entry in plotted],
            {j: [e.agreement if e.judge == j else None for e in plotted] for j in judges},
        )
        columns = ["Date", "Event", "Run", "Agreement", "Kappa", "Result"]
        sections = [
            Section(judge, [Table(columns, [_row(e) for e in self.entries if e.judge == judge])])
            for judge in judges
        ]
        return Document("Judge history", [chart, *sections])


def history(workspace: str | Path | None = None) -> History:
    """Every record, review and drift in the working folder, oldest first.

    Args:
        workspace: The working folder. By default, the one around the current folder.
    """
    folder = Workspace.at(workspace) if workspace else Workspace.current()
    filed: list[Record | Check] = [*records(folder), *checks(folder)]
    return History([_entry(each) for each in sorted(filed, key=lambda each: each.at)])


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
        return Entry(*about, "validation", filed.agreement, filed.kappa, kind)
    if filed.drifted:
        return Entry(*about, filed.kind, filed.agreement, None, "drifted")
    return Entry(
        *about, filed.kind, filed.agreement, None, "no drift" if filed.tests else "untested"
    )


def _row(entry: Entry) -> list[Cell]:
    figures = measured(entry.agreement), measured(entry.kappa, "number")
    return [entry.at[:10], entry.event, entry.run, *figures, entry.result]
