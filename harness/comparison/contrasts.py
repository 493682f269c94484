"""The result of a comparison. Its attributes are its JSON keys."""

from dataclasses import dataclass, field
from typing import Literal

from harness.render import Document, Printable
from harness.stats import Estimate
from harness.verdicts.findings import Finding

FORMAT_VERSION = 1

ComparisonKind = Literal["judges", "systems"]
Conclusion = Literal["better", "worse", "undecided"]
Correction = Literal["own labels", "shared error rates"]


@dataclass(frozen=True, kw_only=True)
class Version:
    """One source. Judges are measured on the labelled items that all of them graded."""

    name: str
    judge_model: str | None
    prompt_version: str | None
    items: int
    failed: int
    """Items with no verdict."""
    cost: float | None
    observed_rate: Estimate | None
    corrected_rate: Estimate | None = None
    observed_mean_score: Estimate | None = None
    mean_score: Estimate | None = None
    agreement: Estimate | None = None
    kappa: Estimate | None = None
    tpr: Estimate | None = None
    tnr: Estimate | None = None
    findings: dict[str, Finding] = field(default_factory=dict)


@dataclass(frozen=True)
class SharedCounts:
    shared: int
    compared: int
    """The shared items behind the difference."""
    no_verdict: int
    """Shared items that either side has no verdict for."""
    only_in_baseline: int
    only_in_this: int


@dataclass(frozen=True)
class ChangedItem:
    id: str
    change: Literal["broken", "fixed", "differs"]
    split: str | None
    human: str | None
    before: str
    after: str
    texts: dict[str, str]
    """What was graded and both reasons, by caption."""


@dataclass(frozen=True, kw_only=True)
class MeasuredChange:
    difference: Estimate
    observed_difference: Estimate
    correction: Correction | None
    p_value: float
    """Corrected for the number of such changes, and of comparisons."""
    verdict: Conclusion


@dataclass(frozen=True, kw_only=True)
class ScoreChange(MeasuredChange):
    """The change in a mean score, in the units of its scale."""


@dataclass(frozen=True, kw_only=True)
class SliceChange(MeasuredChange):
    column: str
    value: str
    items: int
    asked: bool
    """False where the column was looked through without `--by`."""
    first_judge_differs: bool = False
    """The items that both judges of a cascade graded show that the first may hide a fall here."""


@dataclass(frozen=True)
class UncomparedSlice:
    column: str
    value: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class QuestionChange(MeasuredChange):
    """In the pass rate or, for a scale with no pass mark, in the mean score."""

    fixed: int | None
    broken: int | None
    is_score: bool
    mean_score: ScoreChange | None = None
    """Beside the pass rate of a scale."""


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """One source against the baseline: in agreement for judges, in its `measure` for systems."""

    name: str
    paired: bool = True
    """False when the sources share no items, and are compared as independent samples."""
    difference: Estimate | None = None
    fixed: int | None = None
    broken: int | None = None
    p_value: float | None = None
    """Corrected for the number of comparisons."""
    verdict: Conclusion = "undecided"
    conclusion: str = ""
    raw_p_value: float | None = None
    more_items: int | None = None
    """When undecided, about how many more would decide it. The conclusion says of what kind."""
    items: SharedCounts
    split: Literal["test"] | None = None
    """Set when the figures leave out the dev split."""
    dev_difference: Estimate | None = None
    chosen_on_dev: bool = False
    disagreement: Estimate | None = None
    """How often two judges give different verdicts."""
    observed_difference: Estimate | None = None
    """For systems, the difference before any correction by labels."""
    correction: Correction | None = None
    mean_score: ScoreChange | None = None
    """Beside a pass rate, where the answers also have scores."""
    slices: list[SliceChange] = field(default_factory=list)
    uncompared_slices: list[UncomparedSlice] = field(default_factory=list)
    questions: dict[str, QuestionChange] = field(default_factory=dict)
    changes: dict[str, list[str]] = field(default_factory=dict)
    """Between two judges: a unified diff of `prompt`, `rubric` and `parameters`."""
    changed_count: int = 0
    changed_items: list[ChangedItem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def worse_slices(self) -> list[SliceChange]:
        """The largest fall first."""
        worse = (each for each in self.slices if each.verdict == "worse")
        return sorted(worse, key=lambda each: each.difference.value)


@dataclass(frozen=True, kw_only=True)
class Comparison(Printable):
    kind: ComparisonKind
    reason: str
    """Why the sources were taken for that kind."""
    measure: Literal["agreement", "pass rate", "win rate", "mean score"]
    baseline: str
    comparisons: list[Contrast]
    versions: list[Version]
    notes: list[str]
    format_version: int = FORMAT_VERSION

    @property
    def any_worse(self) -> bool:
        """Whether any source is worse than the baseline, in total or in a slice."""
        return any(each.verdict == "worse" or each.worse_slices for each in self.comparisons)

    def document(self) -> Document:
        from harness.comparison.document import document

        return document(self)
