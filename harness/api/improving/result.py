"""What `judge improve` found, or would take. The attributes are the JSON keys."""

from dataclasses import dataclass, field
from pathlib import Path

from harness.api.improving.choosing import Tried
from harness.comparison.contrasts import Comparison, Contrast
from harness.grading.progress import spend_text
from harness.render import (
    Bullets,
    Document,
    Figure,
    Figures,
    Headline,
    Part,
    Printable,
    Section,
    Sentence,
    Table,
)
from harness.render.text import count


@dataclass(frozen=True, kw_only=True)
class Improvement(Printable):
    judge: Path | None = None
    """The new settings file. None unless the test labels confirm a gain."""
    comparison: Contrast | None = None
    """Old against new on the test labels. None if no change got that far."""
    chosen: str | None = None
    tried: list[Tried]
    dev_labels: int
    test_labels: int
    spent: float | None
    """Dollars paid by this command. None is unknown."""
    stopped: str | None = None
    """Why it ended early, if it did."""
    notes: list[str] = field(default_factory=list)
    _whole_comparison: Comparison | None = None

    def document(self) -> Document:
        rows = [
            [each.name, f"{100 * each.dev_difference:+.1f}", f"{each.fixed:,}", f"{each.broken:,}"]
            for each in self.tried
        ]
        table = Table(["Change", "Points of agreement", "Fixed", "Broken"], rows)
        parts: list[Part] = [
            self._headline(),
            Section(f"Tried on {count(self.dev_labels, 'dev label')}", [table] if rows else []),
            *(self._whole_comparison.document().parts if self._whole_comparison else ()),
            Bullets(self.notes),
            Sentence(f"Spent: {spend_text(self.spent or 0.0, unpriced=self.spent is None)}."),
        ]
        return Document("Improving the judge", parts)

    def _headline(self) -> Headline:
        if self.judge:
            path = self.judge.as_posix()
            usage = f"Grade with it: judge run ITEMS --judge {path}"
            return Headline(f"A better judge is in {path}.", "good", usage)
        if self.stopped:
            detail = f"{self.stopped} The same command goes on from here."
            return Headline("Stopped early, so nothing was written.", "warning", detail)
        detail = "No change beat the judge on the dev labels, so the test labels were not used."
        if self.chosen:
            detail = f"The test labels do not confirm the best change on dev ({self.chosen})."
        return Headline("No gain was found, so nothing was written.", "warning", detail)


@dataclass(frozen=True, kw_only=True)
class ImprovementPlan(Printable):
    """The calls and dollars allow for testing the dearest change."""

    changes: list[str]
    dev_labels: int
    test_labels: int
    calls: int
    cost: tuple[float, float] | None
    """Low and high. None is unknown."""
    judge: None = None
    comparison: None = None

    def document(self) -> Document:
        price = "unknown"
        if self.cost:
            price = " to ".join(spend_text(amount, unpriced=False) for amount in self.cost)
        figures = [
            Figure("Changes to try", ", ".join(self.changes) or "none"),
            Figure("Labels", f"{self.dev_labels:,} dev and {self.test_labels:,} test"),
            Figure("Calls", f"up to {self.calls:,}", note="(before retries)"),
            Figure("Price", price),
        ]
        return Document("Dry run", [Figures(figures), Sentence("Nothing was called.")])
