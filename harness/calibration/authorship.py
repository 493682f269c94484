"""Self-preference: does the judge favour the answers that it wrote itself?"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.calibration import bias
from harness.calibration.sample import Sample
from harness.stats import Estimate, NoEstimate
from harness.stats.arrays import Floats, Mask
from harness.stats.significance import Trend
from harness.verdicts.findings import Finding
from harness.verdicts.table import Verdicts

_PROVIDER = re.compile(
    r"^(?:.*/)?(?:(?:openai|anthropic|azure|bedrock|google|vertex|ollama|chat|messages):)*"
    r"(?:[a-z]+\.(?=[a-z]))*"
)
_VERSION = re.compile(
    r"(?:[-@_:](?:\d{4}-\d\d-\d\d|\d{8}|\d{4}|\d\d-\d\d|0\d\d|latest|preview|v\d+:\d+))+$"
)
OTHER_JUDGE = "Grade with a judge model that wrote none of the answers."


def same_model(first: str, second: str) -> bool:
    """Provider prefixes, dates and punctuation aside: openai/gpt-4o-2024-08-06 is GPT-4o."""
    return _bare(first) == _bare(second)


def self_preference(verdicts: Verdicts, second: Verdicts | None = None) -> Finding | None:
    """The judge's leniency to its own answers, against human labels or else a second judge.

    None when the judge is not known to have written any answer.
    """
    whole = Sample.whole(verdicts)
    if not _own_side(whole).any():
        return None
    sample = Sample.held_out(verdicts)
    references = [("people", sample, sample.outcomes(sample.human))]
    if second is not None and not same_model(second.judge_model or "", verdicts.judge_model or ""):
        references.append(("the second judge", whole, _verdicts_of(second, verdicts)))
    for name, rows, reference in references:
        try:
            return _measured(rows, reference, name)
        except NoEstimate:
            continue
    if not whole.pairs and _own_side(whole).all():
        lacking = "no answer by another model to compare them with"
    else:
        lacking = "neither enough human labels nor a second judge to compare it with"
    conclusion = (
        f"The judge wrote {np.count_nonzero(_own_side(whole)):,} of the answers, and there is "
        f"{lacking}. The risk of self-preference is there, and unmeasured."
    )
    return Finding(None, None, conclusion)


def _bare(model: str) -> str:
    name = _VERSION.sub("", _PROVIDER.sub("", model.strip().casefold()))
    return re.sub(r"[\W_]", "", name)


def _wrote(sample: Sample, column: str) -> Mask:
    judge = sample.verdicts.judge_model
    if not judge or not sample.has(column):
        return np.zeros(len(sample.weights), dtype=bool)
    codes, names = pd.factorize(sample.texts(column))
    return np.array([*(same_model(name, judge) for name in names), False])[codes]


def _own_side(sample: Sample) -> Floats:
    """1 for the judge's own answer. In a pair: 1 when only a is its own, and -1 when only b is."""
    if sample.pairs:
        return np.asarray(_wrote(sample, "model_a").astype(float) - _wrote(sample, "model_b"))
    return _wrote(sample, "model").astype(float)


def _outcomes(sample: Sample) -> Floats:
    """A pair's two orders are averaged, which keeps the lean that a forced tie would hide."""
    both = (sample.column("judge_ab") + sample.column("judge_ba")) / 2
    return np.where(np.isnan(both), sample.outcomes(sample.judge), both)


def _verdicts_of(second: Verdicts, verdicts: Verdicts) -> Floats:
    outcomes = pd.Series(_outcomes(Sample.whole(second)), index=second.frame["id"])
    return np.asarray(outcomes.reindex(verdicts.frame["id"]), dtype=float)


def _measured(sample: Sample, reference: Floats, name: str) -> Finding:
    judge, side = _outcomes(sample), _own_side(sample)
    if sample.pairs:
        judge, reference = (
            bias.within(0.5 + side * (outcomes - 0.5), side != 0) for outcomes in (judge, reference)
        )
        gap, test = bias.mean_excess(sample, judge - reference), _mirrored(sample, judge, reference)
        by_reference = bias.mean_excess(sample, bias.within(reference, ~np.isnan(judge))).value
        measured = (
            f"The judge gives its own answers a win rate of {by_reference + gap.value:.1%}, "
            f"against {by_reference:.1%} from {name}."
        )
    else:
        others = (side == 0) & sample.texts("model").notna().to_numpy()
        gap = bias.excess_gap(sample, judge - reference, side == 1, others)
        test = bias.trend(sample, judge, bias.within(side, others | (side == 1)), reference)
        measured = (
            f"Relative to {name}, the judge is {bias.points(gap.value)} "
            f"{'more' if gap.value >= 0 else 'less'} lenient on its own answers than on others."
        )
    return _conclude(gap, test, measured)


def _mirrored(sample: Sample, judge: Floats, reference: Floats) -> Trend:
    """Test each pair from both sides: as the judge's own answer, and as its rival."""
    groups = np.arange(len(judge)) if sample.groups is None else sample.groups
    return bias.trend(
        replace(sample, groups=np.tile(groups, 2)),
        np.concatenate([judge, 1 - judge]),
        np.repeat([1.0, 0.0], len(judge)),
        np.concatenate([reference, 1 - reference]),
    )


def _conclude(gap: Estimate, test: Trend, measured: str) -> Finding:
    # Each check alone can be fooled: the gap by a noisy judge, and the test by noisy labels.
    significant = gap.low > 0 and test.z > 0 and bias.beyond_chance(test.p_value)
    biased = bias.is_biased(replace(gap, low=max(gap.low, 0)), significant)
    if not biased:
        return Finding(gap, biased, f"{measured} {bias.unproven('self-preference', biased)}")
    conclusion = f"{measured} It favours its own answers ({bias.p_text(test.p_value)})."
    return Finding(gap, True, conclusion, OTHER_JUDGE, "own")
