"""The result of a ranking, and what it shows. Its attributes are its JSON keys."""

from dataclasses import dataclass
from typing import Literal

from harness.render import (
    Bullets,
    Document,
    Headline,
    IntervalChart,
    Part,
    Printable,
    Sentence,
    Table,
)
from harness.render.charts import Unit
from harness.render.text import Cell, count, measured, number
from harness.stats import Estimate

MOST_NAMED = 4
CASCADE_NOTE = "A lead counts only if it outlasts what a cascade's first judge may have added."


@dataclass(frozen=True, kw_only=True)
class Standing:
    name: str
    estimate: Estimate
    best_rank: int
    worst_rank: int
    corrected: bool
    """False when the estimate is the judge's opinion alone. It is the same for every system."""
    observed: Estimate
    items: int
    labels: int
    strength: float | None = None
    """For pairs: the Bradley-Terry strength, in log-odds."""
    pass_at_k: Estimate | None = None
    """By the judge: the share of questions on which any of k samples passes."""
    pass_all_k: Estimate | None = None
    """The same for all k samples, known as pass^k."""

    @property
    def ranks(self) -> str:
        is_settled = self.best_rank == self.worst_rank
        return f"{self.best_rank}" if is_settled else f"{self.best_rank} to {self.worst_rank}"


@dataclass(frozen=True, kw_only=True)
class Ranking(Printable):
    measure: Literal["pass rate", "mean score", "win rate"]
    systems: list[Standing]
    """Best first."""
    k: int | None = None
    """The number of samples of a question behind pass@k and pass^k."""
    warnings: list[str]
    notes: list[str]
    format_version: int = 1

    def document(self) -> Document:
        unit: Unit = "number" if self.measure == "mean score" else "rate"
        basis = "Corrected" if self.systems[0].corrected else "Observed"
        title = f"{basis} {self.measure}"
        rows = {system.name: self._cells(system, title, unit) for system in self.systems}
        plotted = [(f"{each.name}, rank {each.ranks}", each.estimate) for each in self.systems]
        parts: list[Part] = [
            self._headline(),
            *(Sentence(text, "warning") for text in self.warnings),
            IntervalChart(f"{title}, with its 95% interval", plotted, unit=unit),
            Table.of(rows, "System"),
            Bullets(self.notes),
        ]
        return Document(f"Ranking of {count(len(self.systems), 'system')}", parts)

    def _cells(self, system: Standing, title: str, unit: Unit) -> dict[str, Cell]:
        return {
            "Rank": system.ranks,
            title: measured(system.estimate, unit),
            "Items": f"{system.items:,}",
            "Labels": f"{system.labels:,}" if system.corrected else None,
            f"pass@{self.k}": _share(system.pass_at_k),
            f"pass^{self.k}": _share(system.pass_all_k),
        }

    def _headline(self) -> Headline:
        leaders = [system.name for system in self.systems if system.best_rank == 1]
        is_corrected = all(system.corrected for system in self.systems)
        opinion = "" if is_corrected else ", in the judge's opinion"
        detail = "All the ranges of ranks hold together with 95% confidence."
        if self.systems[0].worst_rank == 1:
            tone: Literal["good", "neutral"] = "good" if is_corrected else "neutral"
            return Headline(f"{leaders[0]} is the best{opinion}.", tone, detail)
        who = ", ".join(leaders) if len(leaders) <= MOST_NAMED else count(len(leaders), "system")
        return Headline(
            f"No system is shown to be the best{opinion}.",
            "warning",
            f"Still in the running: {who}. {detail}",
        )


def _share(estimate: Estimate | None) -> Cell:
    return number(estimate.value) if estimate else None
