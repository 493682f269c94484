"""Verbosity bias against human labels, and the win rate with length taken out."""

import numpy as np

from harness import stats
from harness.calibration import bias
from harness.calibration.sample import Sample
from harness.stats import Estimate, NoEstimate
from harness.stats.arrays import Floats, Mask
from harness.verdicts.findings import Finding
from harness.verdicts.table import Verdicts

LENGTH_RULE = "Length is not evidence: a longer answer is no better and no worse for being longer."
LENGTH_TOPIC = r"\b(length|longer|verbos\w*)\b"


def verbosity_bias(verdicts: Verdicts) -> Finding | None:
    """Whether the judge follows length among answers that people rated alike.

    The score is how much more lenient than people the judge is on long answers than on short
    ones; for pairs, its win rate for the longer answer minus theirs. That gap also opens when long
    answers really are worse, so Mantel's test decides. None without labels or lengths.
    """
    sample = Sample.held_out(verdicts)
    judge = sample.outcomes(sample.judge)
    excess = judge - sample.outcomes(sample.human)
    try:
        if sample.pairs:
            length = _a_minus_b(sample)
            gap = bias.mean_excess(sample, bias.within(excess * np.sign(length), length != 0))
        else:
            length = sample.column("length")
            short, long = _halves(sample)
            gap = bias.excess_gap(sample, excess, long, short)
    except NoEstimate:
        return None
    test = bias.trend(sample, judge, length, sample.human)
    biased = bias.is_biased(gap, bias.beyond_chance(test.p_value))
    size, more = bias.points(gap.value), "more" if gap.value >= 0 else "less"
    measured = (
        f"The longer answer wins {size} {more} often with the judge than with people."
        if sample.pairs
        else f"Relative to people, the judge is {size} {more} lenient on long answers than on "
        "short ones."
    )
    favours = "longer" if test.z > 0 else "shorter"
    leans = (
        f"Among answers that people rated alike, it favours the {favours} ones "
        f"({bias.p_text(test.p_value)})."
    )
    if biased and test.z * gap.value <= 0:
        doubt = (
            "The two point different ways, as they do when length goes with a quality that the "
            "labels miss. Only a padding probe can settle it."
        )
        return Finding(gap, None, f"{measured} {leans} {doubt}")
    if not biased:
        if not gap.low <= 0 <= gap.high:
            measured += (
                " Among answers that people rated alike its verdict does not clearly follow "
                "length, so the gap may come from a real difference in quality."
            )
        return Finding(gap, biased, f"{measured} {bias.unproven('length bias', biased)}")
    remedy = bias.rule_remedy(LENGTH_RULE, LENGTH_TOPIC, verdicts.rules)
    return Finding(gap, True, f"{measured} {leans}", remedy, favours)


def rates_by_length(sample: Sample) -> list[bias.GroupRates]:
    """Pass rates of short and long answers, or win rates of a pair's shorter and longer one."""
    try:
        if not sample.pairs:
            short, long = _halves(sample)
            return bias.rates_by(sample, {"short answers": short, "long answers": long})
        longer = np.sign(_a_minus_b(sample))
        longer[longer == 0] = np.nan
        return [
            bias.group_rates(
                name, sample, 0.5 + side * (sample.judge - 0.5), 0.5 + side * (sample.human - 0.5)
            )
            for name, side in (("shorter answer", -longer), ("longer answer", longer))
        ]
    except NoEstimate:
        return []


def length_controlled_win_rate(verdicts: Verdicts) -> Estimate:
    """Answer a's win rate with the judge if both answers were equally long.

    Raises NoEstimate, with the reason, rather than extrapolate.
    """
    sample = Sample.whole(verdicts)
    lengths = sample.column("length_a"), sample.column("length_b")
    return stats.equal_length_rate(sample.judge, *lengths, groups=sample.groups)


def _a_minus_b(sample: Sample) -> Floats:
    return sample.column("length_a") - sample.column("length_b")


def _halves(sample: Sample) -> tuple[Mask, Mask]:
    """Short is below the median of the labelled answers, or at it when none is below."""
    length = sample.column("length")
    known = length[sample.compared] if sample.compared.any() else length
    known = known[~np.isnan(known)]
    if not len(known) or np.ptp(known) == 0:
        raise NoEstimate("the answers' lengths are unknown or all the same")
    median = np.median(known)
    if median == known.min():
        return length <= median, length > median
    return length < median, length >= median
