"""The Judge Report Card. Its public fields are its JSON keys."""

from dataclasses import dataclass, field
from typing import Literal

from harness.calibration.bias import GroupRates
from harness.calibration.correction import Sensitivity
from harness.calibration.evidence import Basis, Origin
from harness.calibration.gate import Gate, Needed
from harness.calibration.measurements import KAPPA_TARGET, Measurements
from harness.calibration.position import PositionOutcomes
from harness.calibration.probability_bands import ProbabilityBand
from harness.calibration.rater_agreement import JudgeBesideRaters, RaterAgreement
from harness.calibration.splits import SplitGap
from harness.errors import ExitCode
from harness.render import Document, Printable
from harness.render.charts import Unit
from harness.render.item_parts import ShownItem
from harness.stats import Estimate
from harness.verdicts.counted_sample import Decision
from harness.verdicts.findings import CascadeSummary, Experiment, Finding, Validation
from harness.verdicts.rules import Kind
from harness.verdicts.table import Sampled

FORMAT_VERSION = 1
BIAS_TITLES = {
    "position_bias": "Position bias",
    "verbosity_bias": "Verbosity bias",
    "self_preference": "Self-preference",
    "confidence_bias": "Confidence bias",
}
"""The card's fields that hold a finding."""


@dataclass(frozen=True)
class Items:
    total: int
    graded: int
    failed: int
    """Items with no verdict."""


@dataclass(frozen=True)
class CalibrationSet:
    name: str
    size: int
    splits: dict[str, int]
    used: int
    """The labels behind the card's figures: held out, and part of the random sample."""
    unknown: int
    """Drawn items without a label, which count against the decision."""
    origin: Origin
    sampled: Sampled
    transferred: bool
    """The corrected rate assumes that TPR and TNR carry over from these labels."""


@dataclass(frozen=True)
class Variance:
    """Where the corrected rate's uncertainty comes from."""

    dominant: str
    shares: dict[str, float]
    """By source, in words, largest first."""
    more_items_help: bool
    conclusion: str


@dataclass(frozen=True)
class PairOutcomes:
    """The judge's verdicts, counted for answer a."""

    wins: int
    ties: int
    losses: int


@dataclass(frozen=True)
class Disagreement:
    id: str
    kind: Literal["false pass", "false fail", "different score", "different winner"]
    human: str
    judge: str
    split: str | None
    question: str | None
    answer: str | None
    """For a pair, answer a."""
    answer_b: str | None
    reason: str | None


@dataclass(frozen=True)
class QuestionFailures:
    question: str | None
    """None is the weighted score, which fails below the rubric's mark."""
    failed: int
    asked: int
    missed: int
    """Items that people failed on it, and the judge did not."""
    is_cause: bool
    """Whether failing it is enough to fail an item."""
    explained_by: tuple[str, ...]
    """The questions whose reasons say why it failed."""


@dataclass(frozen=True)
class Failures:
    """For pairs, the losses of answer a."""

    items: int
    """By the judge alone."""
    by_question: list[QuestionFailures]
    """The causes of failure come first, and among those the commonest."""
    missed: int
    """Items that people failed, and the judge did not."""
    first_missed: str | None
    flips: int
    """The ties that come of two orders with different verdicts."""


@dataclass(frozen=True)
class ItemToRead:
    id: str
    shown: ShownItem | None = None
    failed: list[str] = field(default_factory=list)
    """The ids of the questions that it fails."""
    reasons: dict[str, str] = field(default_factory=dict)
    """The judge's, by question. The key of one on the whole item is blank."""
    criteria: dict[str, str] = field(default_factory=dict)
    """The text of each of its own criteria that has one of those reasons, by id."""
    notes: dict[str, str] = field(default_factory=dict)
    """By rater. The key of a table's own note is blank."""
    is_cut: bool = False
    cause: str = ""
    """What made it fail."""
    score: str = ""
    """With the pass mark, in words."""


@dataclass(frozen=True)
class BarResult:
    name: str | None
    """A question or `score`. None is the plain bar, on the overall rate."""
    value: float
    is_mean: bool
    estimate: Estimate | None
    """The corrected rate or mean."""
    gate: Gate | None
    decision: Decision | None
    needed: Needed | None
    _unmeasured: str | None = None
    """Why error rates from other items give no figure for this bar."""

    @property
    def unit(self) -> Unit:
        return "number" if self.is_mean else "rate"


@dataclass(frozen=True, kw_only=True)
class SliceCard:
    column: str
    value: str | None
    """None for the rows that leave the column blank."""
    items: int
    labels: int
    observed_rate: Estimate | None
    corrected_rate: Estimate | None
    observed_mean_score: Estimate | None
    mean_score: Estimate | None
    agreement: Estimate | None
    decision: Decision | None
    """On every bar. None without one, and for a slice that is listed only because it lags."""
    bars: list[BarResult]
    lags: bool = False
    """It does worse than the other rows, beyond chance."""


@dataclass(frozen=True, kw_only=True)
class QuestionCard(Measurements):
    text: str
    required: bool
    is_check: bool = False
    limitations: list[str]


@dataclass(frozen=True, kw_only=True)
class Card(Measurements, Printable):
    """None is what could not be computed, and `limitations` says why."""

    name: str
    kind: Kind
    summary: str
    """The decision, or else the main result, in plain words."""
    decision: Decision | None
    """On every bar and every slice."""
    bar: float | None
    """The plain bar, on the overall rate. `gate` is its interval."""
    gate: Gate | None
    bars: list[BarResult]
    """Each bar on all the rows."""
    slices: list[SliceCard]
    rests_on: Basis
    """Where the corrected rate and the decision come from."""
    judge_model: str | None
    prompt_version: str | None
    fingerprint: str | None
    cost: float | None
    cascade: CascadeSummary | None
    items: Items
    pending: int
    """Those of the failed items that a stopped run has not reached."""
    population: int | None
    """The items in the file, when a random part of them was graded."""
    calibration_set: CalibrationSet | None
    validation: Validation
    kappa_target: float = KAPPA_TARGET
    raters: list[RaterAgreement]
    """Empty unless several people gave test labels."""
    judge_beside_raters: JudgeBesideRaters | None
    bootstrap_rate: Estimate | None
    """Only when asked for. It never decides."""
    variance: Variance | None
    sensitivity: Sensitivity | None
    needed: Needed | None
    split_gaps: list[SplitGap]
    win_rate: Estimate | None
    """The corrected win rate where labels allow it, and otherwise the observed one."""
    length_controlled_win_rate: Estimate | None
    pair_outcomes: PairOutcomes | None
    position_bias: Finding | None
    verbosity_bias: Finding | None
    self_preference: Finding | None
    confidence_bias: Finding | None
    position_outcomes: PositionOutcomes | None
    by_length: list[GroupRates]
    by_position: list[GroupRates]
    by_probability: list[ProbabilityBand]
    experiments: list[Experiment]
    questions: dict[str, QuestionCard]
    disagreement_count: int
    disagreements: list[Disagreement]
    """The first few of each kind, false passes first."""
    recommended_actions: list[str]
    limitations: list[str]
    format_version: int = FORMAT_VERSION
    _warnings: tuple[str, ...] = ()
    _options: tuple[str, ...] = ()
    _probes_behind: dict[str, Experiment]
    _failures: Failures
    _measured_judge: str | None = None
    """Whose agreement the card shows, where that is not the cascade as it graded these items."""
    _to_retry: int = 0
    """Items without a verdict that grading again may give one."""
    _may_ship: bool = True
    _cautions: tuple[str, ...] = ()
    """What changes the meaning of the summary, in a few words each."""
    _notes: tuple[str, ...] = ()
    """Those of the `limitations` that say how the source was read."""
    _failed_items: tuple[ItemToRead, ...] = field(default=(), repr=False)
    _disagreeing_items: tuple[ItemToRead, ...] = field(default=(), repr=False)
    _view_command: str = ""

    @property
    def warnings(self) -> tuple[str, ...]:
        """Those of the `limitations` that name a lagging slice, or doubt a pair's winner."""
        return self._warnings

    @property
    def options(self) -> tuple[str, ...]:
        """The words that state its bars and slices on the command line."""
        return self._options

    def probe_behind(self, field: str) -> Experiment | None:
        """The probe that gave the finding in `field`, such as "verbosity_bias", if one did."""
        return self._probes_behind.get(field)

    @property
    def agrees_like_a_rater(self) -> bool:
        """Whether the judge matches people as well as they match each other, and needs no more."""
        return bool(self.judge_beside_raters and self.judge_beside_raters.verdict == "as well")

    @property
    def exit_code(self) -> ExitCode:
        if not self.bars:
            return ExitCode.DONE
        if self.decision is None:
            return ExitCode.UNTRUSTED
        codes = {"ship": ExitCode.DONE, "hold": ExitCode.HOLD, "undecided": ExitCode.UNDECIDED}
        return codes[self.decision]

    def document(self) -> Document:
        from harness.card.layout import document

        return document(self)

    def short_document(self) -> Document:
        from harness.card.layout_short import document

        return document(self)

    def comment_document(self) -> Document:
        from harness.card.layout_short import COMMENT_ROW, document

        return document(self, COMMENT_ROW)
