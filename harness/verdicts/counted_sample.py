"""A random sample of a set's items, counted: all that a rate and its gate need to know of it."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from harness.stats.estimate import ALPHA
from harness.stats.same_run import Strata
from harness.stats.sequential import THRESHOLD, gate_interval, labels_to_decide

Decision = Literal["ship", "hold", "undecided"]
SampleOrigin = Literal["drawn", "file", "imported"]
"""The tool drew the items, or their labels came in the items' own file, or from another table."""
Interval = tuple[float, float]
FOR_GATE = "gate:"
MOST_CHANGED = 0.5
"""A sample of a set that differs by more than this share could decide next to nothing."""
PRIOR_IN_PLANS = 4
"""The labels that a prior is worth in a forecast, so that a wrong record soon stops steering it."""


class Picking(BaseModel):
    """Second looks that were chosen by what the first rater had said."""

    first: str
    second: str | None
    """None where the first rater corrected their own labels."""
    disputed: int
    """Items on which they differ. A label that this changed counts as not known."""
    waiting: int
    """Items that were passed over, or that nobody has confirmed."""
    picked: list[tuple[str, str]] = []
    corrected: list[str] = []
    """These two are as in `Rechecks`, so that slices and exports doubt the same labels."""

    @property
    def finding(self) -> str:
        if self.second:
            return f"Second opinions from {self.second} follow what {self.first} had said"
        return f"The corrections that {self.first} made to their own labels go one way"

    def warning_on(self, source: str) -> str:
        """Where sources are compared."""
        return (
            f"In {source}: {self.finding}. Each label that this changed is not known, and the "
            "estimate takes the first answer."
        )


class CountedSample(BaseModel):
    model_config = ConfigDict(frozen=True)

    run: str
    """Where it was drawn."""
    origin: SampleOrigin
    strata: list[str]
    counts: dict[str, dict[str, list[float]]]
    """The fields of a `Strata` for each rate and mean: `human`, `human.tone`, `score.tone`.
    Where there are groups, those after FOR_GATE also allow for a group that was missed."""
    labels: int
    unknown: int
    """Drawn items that were skipped, left blank or need asking again."""
    picking: Picking | None = None
    room: int
    """Items that could still be drawn."""
    changed: float | None = None
    """For a sample of another set: the share of rows that were added, changed or removed."""
    changed_in_score: float = 0.0
    """The further share that differs in optional checks, which move the score and not the rate."""
    newly_failing: float = 0.0
    """The share that has begun to fail a deciding check. The counts follow those rows."""
    dropped: float = 0.0
    """As in `Verdicts`. They are outside the rate, and count against the decision."""
    priors: list[tuple[float, float]] | None = None
    """Set when the decision may be read after every label."""
    looks: int = 1
    """Otherwise, how many readings share the error rate."""
    chances: int = 1
    """For a slice: the number of slices, any of which could hold the release."""

    @property
    def is_own(self) -> bool:
        return self.changed is None

    @property
    def unknown_share(self) -> float:
        """Of the drawn items, those without a label and those whose label was picked."""
        disputed = self.picking.disputed if self.picking else 0
        return (self.unknown + disputed) / max(self.labels + self.unknown, 1)

    @property
    def is_asked_whole(self) -> bool:
        """Whether the tool handed out items, and so put every question to the raters."""
        return self.origin == "drawn" or self.priors is not None

    def about(self, key: str) -> Self | None:
        """The same sample, with the counts under `key` as its own. None if it has none."""
        if key not in self.counts:
            return None
        names = (lead for lead in ("", FOR_GATE) if lead + key in self.counts)
        counts = {f"{lead}human": self.counts[lead + key] for lead in names}
        # The priors are guesses at rates, and say nothing of a mean.
        is_rate = key.startswith("human")
        priors = self.priors and (self.priors if is_rate else [(1.0, 1.0)] * len(self.priors))
        changed = self.changed
        if changed is not None and key == "score":
            changed = min(changed + self.changed_in_score, 1.0)
        return self.model_copy(update={"counts": counts, "priors": priors, "changed": changed})

    def strata_of(self, column: str = "human") -> Strata:
        return Strata(**{name: np.array(values) for name, values in self.counts[column].items()})

    def gate_strata(self) -> Strata:
        return self.strata_of(key if (key := f"{FOR_GATE}human") in self.counts else "human")

    def gate(self) -> Interval:
        """The interval that decides."""
        return self.gate_on(self.gate_strata())

    def gate_on(self, strata: Strata) -> Interval:
        """The same, if the counts were these."""
        if self.priors is None:
            low, _ = strata.interval(ALPHA / self.looks)
            _, high = strata.interval(ALPHA / self.looks / self.chances)
            # Jeffreys' end errs 2.5% of the time on average, and up to 8% at some true rates.
            return self.at_worst((min(low, strata.exact_low(1 / THRESHOLD), key=float), high))
        return self.at_worst(gate_interval(strata, np.array(self.priors), self.chances))

    def labels_to_decide(self, bar: float, priors: list[tuple[float, float]]) -> int | None:
        """How many more labels would probably decide on `bar`. None if too many."""
        counts = self.gate_strata()
        # The unknown items are asked again first, so they are labels to come like any others.
        known = Strata(counts.items, counts.labels, counts.rates)
        betas = np.array(priors)
        guessed = PRIOR_IN_PLANS * betas[:, 0] / betas.sum(axis=1)
        expected = (known.labels * known.rates + guessed) / (known.labels + PRIOR_IN_PLANS)
        room = self.room + self.unknown
        if self.dropped:  # the rest must clear the bar, or miss it, by enough to cover those
            rate = float(np.average(expected, weights=known.items))
            side = decide(with_dropped((rate, rate), self.dropped), bar)
            if side == "undecided":
                return None
            bar = bar * (1 + self.dropped) - self.dropped * (side == "hold")
        labels = labels_to_decide(known, betas, bar, room, expected_rates=expected)
        return None if labels is None else max(labels, self.unknown, 1)

    def at_worst(self, interval: tuple[object, object]) -> Interval:
        """With all that the sample cannot speak for."""
        return with_dropped(self.widened(interval), self.dropped)

    def widened(self, interval: tuple[object, object]) -> Interval:
        """The rows that differ from the sample's own set may all fail, or all pass."""
        low, high = np.array(interval, dtype=float).tolist()
        changed = self.changed or 0
        return max(low - changed, 0.0), min(high + changed, 1.0)


def with_dropped(interval: Interval, dropped: float) -> Interval:
    """The `dropped` items, so many for each that is there, may all be lost or all be won."""
    low, high = interval
    return low / (1 + dropped), (high + dropped) / (1 + dropped)


def as_counts(strata: Strata) -> dict[str, list[float]]:
    stored = (name for name in vars(strata) if name != "offset" or strata.offset.any())
    return {name: getattr(strata, name).tolist() for name in stored}


def decide(interval: Interval, bar: float) -> Decision:
    low, high = interval
    return "ship" if low >= bar else "hold" if high < bar else "undecided"
