"""The in-memory table that a run or a table of verdicts becomes. Every statistic reads this."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from harness.inputs.few_values import Unreached
from harness.inputs.rubric import Question
from harness.verdicts.counted_sample import CountedSample
from harness.verdicts.findings import CascadeSummary, Experiment, Validation
from harness.verdicts.rules import Kind

if TYPE_CHECKING:
    import pandas as pd  # slow to load, and a dry run needs none of it

Sampled = Literal["random", "by-verdict", "by-label", "carried-over", "undrawn"]
"""The last two are for labels that were drawn from another set, and that were never drawn."""
Instruction = str | Mapping[str, Any]
"""Free text that a judge is given, or one of its rubric's examples."""
COPY_OF = "copy_of"
"""The column that numbers the distinct items, where some rows are copies of others."""
STRATUM = "label_stratum"
"""The column of each row's stratum in a recorded draw, as it was frozen."""

PENDING = "pending"
"""The status of an item whose turn had not come when its run stopped."""


@dataclass(frozen=True)
class Verdicts:
    """One row an item, on a RangeIndex, with the documented column names.

    `id`, `judge` and `human` are always there; any other column may be absent.

    Verdict and label columns are float64, and NaN means none. They are `judge`, `human`,
    `human_<rater>`, and for pairs `judge_ab` and `judge_ba`, each also with `.<question>`.
    A single answer has 1 for a pass and 0 for a fail, or its score on a scale. A pair has
    A_WINS, TIE or B_WINS, and its `judge` is the winner that both orders name, else a tie.

    `length`, `length_a` and `length_b` are float64. `id`, `group`, `split`, `position`, `status`,
    the model columns, `reason` and `reason.<question>` are text. `content` is the hash of what
    was graded, where the texts are known. The items' other columns, such as `topic`, are there too
    when they hold numbers or short texts. `texts` gives what the frame is too small for.

    `probability.<question>` is float64, from a judge that gives probabilities. `judged_by` names
    the model whose verdict a cascade kept. `first_judge_gap` is its first judge's verdict less the
    second's, on the random items that both graded and of which the first was sure.

    `first_label.human_<rater>` is what that rater said first, where they have since changed it.

    `label_weight` is there when the labels come from a recorded draw. It is the number of items
    that a drawn row stands for, whether or not it has its label yet, and NaN on any other row.
    """

    name: str
    kind: Kind
    frame: "pd.DataFrame"
    questions: tuple[Question, ...] = ()
    scale: tuple[int, int] | None = None
    """Set when `judge` and `human` themselves are scores."""
    pass_at: float | None = None
    criteria: tuple[Question, ...] = ()
    """One for each place in the items' own lists of criteria. `by_item` has their columns."""
    pass_score: float | None = None
    """The rubric's `pass_at`: the lowest weighted score that passes."""
    sampled: Sampled | None = None
    """How the labelled rows were drawn, when that is known."""
    looks: int = 1
    """How many readings of a table's labels share the gate's error rate."""
    samples: tuple[CountedSample, ...] = ()
    """From recorded draws: the set's own sample, then those of other sets, the nearest first."""
    part_of: tuple[CountedSample, ...] = ()
    """For some rows of a source, such as one model's: the `samples` of the whole."""
    sampled_at: datetime | None = None
    """When the set's own sample was drawn."""
    is_as_exported: bool = False
    """An export to which nobody has added a label or a column."""
    ambiguity: str | None = None
    """Why the labels in a run's items file do not look like a random sample."""
    judge_model: str | None = None
    prompt_version: str | None = None

    # Only a run knows the rest.
    rater_names: dict[str, str] = field(default_factory=dict)
    """Whose labels each numbered column holds, such as `human_1`."""
    folder: Path | None = None
    criteria_column: str | None = None
    """Where each item lists its own criteria."""
    fingerprint: str | None = None
    definition: dict[str, str] = field(default_factory=dict)
    """The judge as text, for diffs: `prompt`, `rubric` and `parameters`."""
    rules: tuple[str, ...] = ()
    instructions: tuple[Instruction, ...] = ()
    """What the user told the judge. An item that these hold cannot test it."""
    cost: float | None = None
    """Dollars that the replies cost when they were first paid for. None is unknown."""
    population: int | None = None
    """The number of items in the file, when the run graded a random part of them."""
    pending: int = 0
    """Items that a stopped run has not reached. They have no row, as the rest is a fair sample."""
    cascade: CascadeSummary | None = None
    unreached: Unreached = field(default_factory=dict)
    """The slices of the file that a sample or a stopped run has no row of."""
    dropped: float = 0.0
    """With --against: the old answers that have no new one, for each pair of the file."""
    experiments: tuple[Experiment, ...] = ()
    validation: Validation = field(default_factory=Validation)
    calibration: "Verdicts | None" = None
    """The labelled set of the judge's validation record, with this judge's verdicts."""
    notes: tuple[str, ...] = ()
    """Limitations found while loading, which the card repeats."""
    read_texts: Callable[[list[str]], Iterable[dict[str, Any]]] | None = None
    """For a run, whose texts stay on disk: reads those of some ids, in order."""
    read_items: Callable[[list[str]], Iterable[dict[str, Any]]] | None = None
    """For a run: the same without the judge's reasons, which is much quicker."""
    read_notes: Callable[[str], dict[str, str]] | None = None
    """For a run: each rater's note on the item with this `content`."""

    def texts(self, ids: Iterable[str]) -> dict[str, dict[str, Any]]:
        """The columns of a few items, with what was graded and the judge's reasons, by id."""
        rows = self.frame[self.frame["id"].isin(list(ids))]
        if self.read_texts:
            return dict(zip(rows["id"], self.read_texts(list(rows["id"])), strict=True))
        known = zip(rows.to_dict("records"), rows.notna().to_dict("records"), strict=True)
        cells = ({str(k): v for k, v in row.items() if has[k]} for row, has in known)
        return dict(zip(rows["id"], cells, strict=True))
