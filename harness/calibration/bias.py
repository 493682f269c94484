"""What every bias check shares: when a bias counts as found or ruled out, and how it is worded."""

import re
from dataclasses import dataclass

import numpy as np

from harness import stats
from harness.calibration.sample import Sample
from harness.stats import Estimate, NoEstimate
from harness.stats.arrays import Floats, Mask
from harness.stats.estimate import ALPHA, bounded
from harness.stats.significance import Trend

PRACTICAL_SIZE = 0.10
"""The smallest bias that matters in practice, as a change in a pass rate or a win rate."""


@dataclass(frozen=True)
class GroupRates:
    """People and the judge on one kind of answer. Without labels, the judge on all such answers."""

    name: str
    n: int
    human: Estimate | None
    judge: Estimate


def is_biased(effect: Estimate, significant: bool) -> bool | None:
    """True when chance is ruled out, False when an effect of practical size is, else None."""
    if significant:
        return True
    return False if max(-effect.low, effect.high) < PRACTICAL_SIZE else None


def points(change: float) -> str:
    """A change in a rate, without its sign: 0.123 is "12 points"."""
    size = abs(change) * 100
    number = f"{size:.1f}" if 0 < size < 0.95 else f"{size:.0f}"
    return f"{number} point{'' if number == '1' else 's'}"


def unproven(bias: str, biased: bool | None) -> str:
    """The closing sentence for a bias that was not found."""
    if biased is False:
        return f"A {bias} of {points(PRACTICAL_SIZE)} or more is ruled out."
    return f"These data neither show a {bias} nor rule out one of {points(PRACTICAL_SIZE)}."


def rule_remedy(rule: str, topic: str, rules: tuple[str, ...]) -> str:
    """Advise the rule, unless one of the rubric's rules already matches the pattern `topic`."""
    if any(re.search(topic, held, re.IGNORECASE) for held in rules):
        return (
            "The rubric already has a rule against this bias, and the judge does not keep it. "
            "Try another model or prompt, and check it with `judge compare`."
        )
    return f'Add this rule to the rubric: "{rule}"'


def group_rates(name: str, sample: Sample, judge: Floats, human: Floats) -> GroupRates:
    """`judge` and `human` are NaN outside the group."""
    if not sample.compared.any():
        rate = stats.proportion(judge, groups=sample.groups)
        return GroupRates(name, rate.n, None, rate)
    by_people, by_judge = (
        stats.proportion(
            within(values, sample.compared), groups=sample.groups, weights=sample.weights
        )
        for values in (human, judge)
    )
    return GroupRates(name, by_judge.n, by_people, by_judge)


def rates_by(sample: Sample, groups: dict[str, Mask]) -> list[GroupRates]:
    """Pass rates for each group that has something to count."""
    counted = sample.compared if sample.compared.any() else ~np.isnan(sample.judge)
    judge = sample.outcomes(sample.judge)
    human = sample.outcomes(sample.human)
    return [
        group_rates(name, sample, within(judge, rows), within(human, rows))
        for name, rows in groups.items()
        if sample.has_outcomes and (rows & counted).any()
    ]


def mean_excess(sample: Sample, excess: Floats) -> Estimate:
    """The mean of the judge's outcome minus a reference's, over the rows that have both."""
    mean = stats.mean(excess, groups=sample.groups, weights=sample.weights, step=1)
    return bounded(mean.value, (mean.low, mean.high), mean.n, mean.method, (-1, 1))


def excess_gap(sample: Sample, excess: Floats, these: Mask, those: Mask) -> Estimate:
    """How much more lenient than the reference the judge is on these rows than on those."""
    return stats.difference(*(mean_excess(sample, within(excess, rows)) for rows in (these, those)))


def trend(sample: Sample, judge: Floats, exposure: Floats, reference: Floats) -> Trend:
    """Mantel's test. A judge that never departs from the reference shows no trend."""
    try:
        return stats.mantel_test(judge, exposure, reference, groups=sample.groups)
    except NoEstimate:
        return Trend(0.0, 1.0)


def beyond_chance(p_value: float) -> bool:
    return p_value < ALPHA


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def within(values: Floats, rows: Mask) -> Floats:
    return np.where(rows, values, np.nan)
