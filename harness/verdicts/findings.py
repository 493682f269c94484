"""What is known about a judge beyond its verdicts: bias findings and its validation status."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from harness.stats.estimate import Estimate

DEV_LABELS = 50
"""How many to ask for, to tune a judge on."""
ENOUGH_LABELS = 100
"""Fewer do not validate a judge."""


@dataclass(frozen=True)
class Finding:
    """`biased` is False only when the interval rules out an effect of practical size."""

    score: Estimate | None
    biased: bool | None
    conclusion: str
    remedy: str | None = None
    favours: str | None = None
    """Which way a found bias leans: `first`, `second`, `longer`, `shorter`, `own`, `changed`."""


@dataclass(frozen=True)
class Example:
    """An item that a probe changed, with the judge's verdict and reason before and after."""

    id: str
    original: str
    changed: str
    before: str
    after: str
    reason: str


@dataclass(frozen=True)
class Experiment:
    """The result of one probe."""

    name: str
    title: str
    finding: Finding
    questions: dict[str, Finding] = field(default_factory=dict)
    figures: dict[str, Estimate] = field(default_factory=dict)
    """Supporting figures by their caption, such as the flips of a plain repeat."""
    illustration: Example | None = None
    """What the change looks like, whether or not a verdict moved."""
    examples: tuple[Example, ...] = ()


@dataclass(frozen=True)
class CascadeSummary:
    """What a cascade did in one run.

    Attributes:
        first: The cheap judge's model.
        target: The share of verdicts that had to equal the dear judge's.
        calibration_items: How many random items both judges graded, to set the cut.
        escalated: The share of the items that the dear judge graded, those included.
        match: The share of verdicts that equal the dear judge's at that cut, on those items.
        added_passes: The share of them that would pass although the dear judge fails them.
            None for pairs.
        saved: Dollars, against the dear judge alone. None if a price is unknown.
        decided_by: What the provider calls the first judge. Empty if none of its verdicts stands.
        first_failed: On how many items the first judge's calls failed.
    """

    first: str
    target: float
    calibration_items: int
    escalated: float
    match: Estimate
    added_passes: Estimate | None
    saved: float | None
    decided_by: tuple[str, ...] = ()
    first_failed: int = 0


def deciding_first(cascade: CascadeSummary | None) -> tuple[str, ...]:
    """The provider's names for a first judge that decided some items. One model has none."""
    return cascade.decided_by if cascade else ()


def same_first_judge(then: Sequence[str], now: Sequence[str]) -> bool:
    """What was measured on a cascade holds only where the same first judge decides, or none."""
    return not (then or now) or not set(then).isdisjoint(now)


NONE_TRUSTED = "No judge of these questions is trusted"
"""Part of the detail of a record that newer labels refuted. An export keeps only that text."""


@dataclass(frozen=True)
class Validation:
    status: Literal["current", "missing", "stale", "drifted"] = "missing"
    detail: str | None = None
    """Why, and what to do about it."""
    _labels_since: datetime | None = None
    """Set when newer labels refuted the record: only labels from then on can validate a judge."""
    _predates_record: bool = False
    """The run was graded before a drift that the record follows, so validating cannot help it."""

    @property
    def what_happened(self) -> str:
        """Why the status is `drifted`, which it can be while the judge is unchanged."""
        if NONE_TRUSTED in (self.detail or ""):
            return "newer labels disagree with the judge's validation record"
        return "the judge has drifted since it was validated"
