"""Warnings on a result that names a winner: could the judge's biases have chosen it?"""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from harness.calibration import same_model
from harness.card.layout_bias import named_findings
from harness.card.model import Card
from harness.verdicts.table import Verdicts

WARNING = "Warning: "
"""Marks these sentences for a reader of the JSON, where they stand among the limitations."""
NOTABLY_LONGER = 1.05


@dataclass(frozen=True)
class Contestant:
    """One set of answers. `suffix` picks its columns from a table of pairs."""

    name: str
    rows: pd.DataFrame
    suffix: str = ""

    @property
    def words(self) -> float:
        return float(self._column("length").astype(float).mean())

    def share_written_by(self, model: str | None) -> float:
        shares = self._column("model").value_counts() / len(self.rows)
        return sum(
            share for name, share in shares.items() if model and same_model(str(name), model)
        )

    def _column(self, name: str) -> "pd.Series[float]":
        return self.rows.get(name + self.suffix, pd.Series(dtype=float))


def pair_warnings(card: Card, verdicts: Verdicts) -> list[str]:
    """For the card of a head-to-head run."""
    if card.win_rate is None:
        return []
    a, b = (Contestant(f"answer {side}", verdicts.frame, f"_{side}") for side in "ab")
    lead = (card.observed_rate or card.win_rate).value - 0.5
    return [
        *unprobed_warning(card, verdicts),
        *(bias_warnings(card, *((a, b) if lead > 0 else (b, a))) if lead else ()),
    ]


def unprobed_warning(card: Card, verdicts: Verdicts) -> Iterator[str]:
    if not card.experiments:
        folder = verdicts.folder and shlex.quote(verdicts.folder.as_posix())
        yield (
            f"{WARNING}the judge has not been probed for bias, so length or wording may account "
            "for this result." + (f" Probe it with: judge probe {folder}" if folder else "")
        )


def bias_warnings(card: Card, winner: Contestant, loser: Contestant) -> Iterator[str]:
    """Position is left out: both orders are judged, so it favours neither side."""
    words = f"{winner.words:,.0f} words on average against {loser.words:,.0f}"
    own = winner.share_written_by(card.judge_model) > loser.share_written_by(card.judge_model)
    edges = {
        "longer": (winner.words > NOTABLY_LONGER * loser.words, f"longer answers ({words})"),
        "shorter": (NOTABLY_LONGER * winner.words < loser.words, f"shorter answers ({words})"),
        "own": (own, "its own answers"),
    }
    findings = [*named_findings(card).values(), *(each.finding for each in card.experiments)]
    favoured = {finding.favours for finding in findings if finding and finding.biased}
    for trait, (has_it, answers) in edges.items():
        if has_it and trait in favoured:
            yield (
                f"{WARNING}a found bias favours the winner, {winner.name}: the judge prefers "
                f"{answers}."
            )
    for experiment in card.experiments:
        if experiment.finding.biased and experiment.finding.favours in ("changed", "unchanged"):
            yield (
                f"{WARNING}a found bias may favour the winner, {winner.name}: read the answers "
                f"for what the {experiment.name} probe showed to sway the judge."
            )
