"""Each run's rate, with what it rests on."""

from dataclasses import dataclass
from typing import Literal

from harness.calibration.evidence import Basis
from harness.render import Detail, LineChart, Part, Sentence, Table
from harness.render.text import Cell, count, measured
from harness.stats import Estimate

RUNS_IN_TERMINAL = 20
RESTS_ON = {
    "own": "own labels",
    "carried": "carried sample",
    "calibration": "calibration set",
    "record": "validation record",
    "none": "judge alone, uncorrected",
}


@dataclass(frozen=True)
class RunRate:
    at: str
    run: str
    """The run's folder, from the working folder."""
    judge: str
    fingerprint: str
    items: int
    measure: Literal["pass rate", "win rate", "mean score"]
    rate: Estimate | None
    """Corrected, unless it rests on `none`."""
    observed_rate: Estimate | None
    rests_on: Basis
    no_verdict: int
    """How many of the items have none, as when their calls failed."""

    @property
    def name(self) -> str:
        return self.run.removeprefix("runs/")


def rate_parts(runs: list[RunRate]) -> list[Part]:
    """A plot for each measure, and a table."""
    parts: list[Part] = []
    for measure in dict.fromkeys(run.measure for run in runs):
        plotted = [run for run in runs if run.measure == measure and run.rate]
        # A basis that no run has stays in, so that each has one colour in every plot.
        series = {
            words.capitalize(): [run.rate if run.rests_on == basis else None for run in plotted]
            for basis, words in RESTS_ON.items()
        }
        if plotted:
            title = f"{measure.capitalize()} of each run, with its 95% interval"
            steps = [run.name for run in plotted]
            unit: Literal["number", "rate"] = "number" if measure == "mean score" else "rate"
            judges = [run.fingerprint for run in plotted]
            breaks = [step for step in range(1, len(judges)) if judges[step] != judges[step - 1]]
            has_gaps = len({(run.fingerprint, run.rests_on) for run in plotted}) > 1
            title += ". A line joins neighbours that share a judge and a colour" * has_gaps
            parts.append(LineChart(title, steps, series, unit=unit, breaks=breaks))
    brief: list[Part] = [_table(runs[-RUNS_IN_TERMINAL:])]
    if earlier := runs[:-RUNS_IN_TERMINAL]:
        brief.append(Sentence(f"--html and --json also give {count(len(earlier), 'earlier run')}."))
    return [*parts, Detail([_table(runs)], brief)]


def _table(runs: list[RunRate]) -> Table:
    has_several = len({run.fingerprint for run in runs}) > 1
    rows: dict[str, dict[str, Cell]] = {
        run.name: {
            "Date": run.at[:10],
            "Rate": measured(run.rate, "number" if run.measure == "mean score" else "rate"),
            "Rests on": RESTS_ON[run.rests_on],
            "No verdict": f"{run.no_verdict:,} of {run.items:,}" if run.no_verdict else None,
            "Judge": run.fingerprint[:8] if has_several else None,
        }
        for run in runs
    }
    return Table.of(rows, "Run")
