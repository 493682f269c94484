"""What `judge probe` prints."""

from dataclasses import dataclass

from harness.card.layout_bias import RESULTS
from harness.card.layout_bias import experiment_parts as experiment_parts
from harness.probes.catalog import REPEAT, title_of
from harness.render import Bullets, Document, Part, Printable, Section, Table
from harness.render.text import Cell, count, measured
from harness.verdicts.findings import Experiment


@dataclass(frozen=True)
class Probed(Printable):
    run: str
    judge_model: str
    items: int
    """How many were sampled."""
    experiments: list[Experiment]
    skipped: dict[str, str]
    """Why each of the other probes has no result."""
    calls: int
    """Made by this command."""
    reused: int
    """Calls that an earlier command had made."""
    failed: int
    """Items with a call that has no verdict, because it failed or was never made."""
    failures: dict[str, int]
    """Failed calls by cause."""
    stopped: str | None

    def __getitem__(self, name: str) -> Experiment:
        return {experiment.name: experiment for experiment in self.experiments}[name]

    def document(self) -> Document:
        parts: list[Part] = [
            Table(["Probe", "Bias", "Score", "Items"], [_row(each) for each in self.experiments])
        ]
        parts += [Section(each.title, list(experiment_parts(each))) for each in self.experiments]
        remedies = dict.fromkeys(
            finding.remedy
            for each in self.experiments
            for finding in (each.finding, *each.questions.values())
            if finding.remedy
        )
        skipped = [f"{title_of(name)}: {why}." for name, why in self.skipped.items()]
        parts += [
            Section("What to do", [Bullets(list(remedies))] if remedies else []),
            Section("Not probed", [Bullets(skipped)] if skipped else []),
        ]
        subtitle = self.judge_model + (f", on {count(self.items, 'item')}" if self.items else "")
        return Document(f"Probes: {self.run}", parts, subtitle)


def _row(experiment: Experiment) -> list[Cell]:
    score = experiment.finding.score
    undecided = "noise floor" if experiment.name == REPEAT else "cannot tell"
    result = undecided if experiment.finding.biased is None else RESULTS[experiment.finding.biased]
    items = f"{score.n:,}" if score else ""
    return [experiment.title, result, measured(score, "number"), items]
