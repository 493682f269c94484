"""Position bias, as far as a table's columns show it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness import stats
from harness.calibration import bias
from harness.calibration.sample import Sample
from harness.stats import Estimate, NoEstimate
from harness.stats.arrays import Floats, Mask
from harness.verdicts.findings import Finding
from harness.verdicts.table import Verdicts

BOTH_ORDERS = "Keep judging both orders, and count a pair as a tie when the two disagree."
RECORD_ORDER_RULE = "Read every record: their order means nothing."
MOST_POSITIONS = 10


@dataclass(frozen=True)
class PositionOutcomes:
    """What became of the pairs that were judged in both orders."""

    consistent: int
    first: int
    """The answer shown first won both times."""
    second: int
    tie_or_first: int
    """One order gave a tie, and the other went to the answer shown first."""
    tie_or_second: int


def position_outcomes(verdicts: Verdicts) -> PositionOutcomes | None:
    lean = _lean(Sample.whole(verdicts))
    counts = [int((lean == level).sum()) for level in (0, 1, -1, 0.5, -0.5)]
    return PositionOutcomes(*counts) if any(counts) else None


def position_bias(verdicts: Verdicts) -> Finding | None:
    """For pairs, the flip score and its direction. For single answers, `position` against labels.

    None when the columns do not allow it.
    """
    try:
        if outcomes := position_outcomes(verdicts):
            return _from_both_orders(Sample.whole(verdicts), outcomes)
        return _against_labels(Sample.held_out(verdicts))
    except NoEstimate:
        return None


def rates_by_position(sample: Sample) -> list[bias.GroupRates]:
    positions = _positions(sample).items()
    return bias.rates_by(sample, {f"position {name}": rows for name, rows in positions})


def flips_conclusion(flips: Estimate, direction: str) -> str:
    """What a flip score means, closed by the sentence `direction` on which place is favoured."""
    changed = round(flips.value * flips.n)
    sentences = [
        f"The winner changes with the order in {changed:,} of {flips.n:,} pairs "
        f"({flips.value:.0%}).",
        fitness_for_one_order(flips),
        direction,
    ]
    return " ".join(filter(None, sentences))


def fitness_for_one_order(flips: Estimate) -> str:
    """Whether a judge with this flip score can choose between two prompts from one order."""
    if flips.low > bias.PRACTICAL_SIZE:
        return "That makes it unfit for choosing between two prompts from one order."
    if flips.value > bias.PRACTICAL_SIZE:
        return (
            "That would be unfit for choosing between two prompts from one order, but so few "
            "pairs do not settle it."
        )
    return ""


def _lean(sample: Sample) -> Floats:
    """1 when the answer shown first won both times, -1 for the second, 0 for a steady verdict."""
    return sample.column("judge_ab") - sample.column("judge_ba")


def _from_both_orders(sample: Sample, outcomes: PositionOutcomes) -> Finding:
    lean = _lean(sample)
    flips = stats.proportion(np.ceil(np.abs(lean)), groups=sample.groups)
    effect = bias.mean_excess(sample, lean)
    first = outcomes.first + outcomes.tie_or_first
    second = outcomes.second + outcomes.tie_or_second
    p_value = stats.sign_test(first, second)
    # The sign test takes the pairs of one group for independent, and the interval does not.
    across_groups = sample.groups is None or not effect.low <= 0 <= effect.high
    biased = bias.is_biased(effect, bias.beyond_chance(p_value) and across_groups)
    favours = "first" if first > second else "second"
    direction = (
        f"The judge prefers the answer shown {favours}: {max(first, second):,} of those changes "
        f"go its way, and {min(first, second):,} the other way "
        f"({bias.p_text(p_value)})."
        if biased
        else bias.unproven("position bias", biased)
    )
    remedy = BOTH_ORDERS if biased or flips.value > bias.PRACTICAL_SIZE else None
    if biased is False and remedy:
        direction = "The changes favour neither place, so they are noise and not a preference."
    conclusion = flips_conclusion(flips, direction)
    return Finding(flips, biased, conclusion, remedy, favours if biased else None)


def _positions(sample: Sample) -> dict[str, Mask]:
    """The rows of the earliest positions, in order: 2 comes before 10, and A before B."""
    if not sample.has("position"):
        return {}
    codes, names = pd.factorize(sample.texts("position"))
    order = sorted((name.zfill(9) if name.isdigit() else name, name) for name in names if name)
    return {name: codes == names.get_loc(name) for _, name in order[:MOST_POSITIONS]}


def _against_labels(sample: Sample) -> Finding:
    positions = _positions(sample)
    if len(positions) < 2:
        raise NoEstimate("there is no second position")
    (name, first), *later = positions.items()
    others = np.logical_or.reduce([rows for _, rows in later])
    judge = sample.outcomes(sample.judge)
    gap = bias.excess_gap(sample, judge - sample.outcomes(sample.human), first, others)
    test = bias.trend(sample, judge, bias.within(first.astype(float), first | others), sample.human)
    biased = bias.is_biased(gap, bias.beyond_chance(test.p_value))
    elsewhere = f"position {later[0][0]}" if len(later) == 1 else "the later positions"
    measured = (
        f"Relative to people, the judge is {bias.points(gap.value)} "
        f"{'more' if gap.value >= 0 else 'less'} lenient in position {name} than in {elsewhere}."
    )
    if not biased:
        return Finding(gap, biased, f"{measured} {bias.unproven('position bias', biased)}")
    favours = "first" if test.z > 0 else "second"
    conclusion = (
        f"{measured} Among answers that people rated alike, it prefers those shown "
        f"{'first' if test.z > 0 else 'second or later'} ({bias.p_text(test.p_value)})."
    )
    remedy = "Randomize the order in which answers are shown, or grade each answer on its own."
    return Finding(gap, True, conclusion, remedy, favours)
