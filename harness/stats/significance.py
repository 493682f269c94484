"""Could chance alone have given this? A test is two-sided unless it says otherwise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, gammaln, ndtr

from harness.stats.arrays import Column, Floats, as_floats, as_groups, as_weights, rows_of
from harness.stats.effective_size import design_effect
from harness.stats.estimate import NoEstimate

BEYOND_CHANCE = 0.01
"""The level of a check that refuses something, and so must seldom raise a false alarm."""


@dataclass(frozen=True)
class Trend:
    z: float
    """Positive when the two columns rise together."""
    p_value: float


def sign_test(one_way: int, other_way: int) -> float:
    """The exact p-value that both ways are equally likely.

    Args:
        one_way: How many changes went one way. Leave ties out.
        other_way: How many went the other way.
    """
    if one_way == other_way:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(one_way, other_way), one_way + other_way, 0.5)))


def fisher_test(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """Fisher's exact p-value that two samples share one rate.

    Args:
        hits: How many items of the first sample have the outcome.
        size: How many items the first sample has.
        other_hits: How many items of the second sample have the outcome.
        other_size: How many items the second sample has.
    """
    chances, observed = _tables(hits, size, other_hits, other_size)
    return float(chances[chances <= chances[observed] * (1 + 1e-7)].sum())


def fisher_fall(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """Fisher's one-sided mid-p that the first rate is as high as the other."""
    chances, observed = _tables(hits, size, other_hits, other_size)
    return float(chances[:observed].sum() + chances[observed] / 2)


def fisher_rise(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """Fisher's one-sided exact p-value that the first rate is no higher than the other."""
    chances, observed = _tables(hits, size, other_hits, other_size)
    return float(chances[observed:].sum())


def _tables(hits: int, size: int, other_hits: int, other_size: int) -> tuple[Floats, int]:
    """The chance of each table with these totals, by its hits, and which one was observed."""
    total = hits + other_hits
    possible = np.arange(max(0, total - other_size), min(size, total) + 1)
    ways = _log_choose(size, possible) + _log_choose(other_size, total - possible)
    chances = np.exp(ways - ways.max())
    return chances / chances.sum(), hits - possible[0]


def mantel_test(
    outcomes: Column, exposure: Column, strata: Column, *, groups: Column | None = None
) -> Trend:
    """Mantel's (1963) test for a trend of `outcomes` with the rank of `exposure` within strata.

    With verdicts, lengths and human labels, it asks whether the judge follows length among answers
    that people rated alike. Rows with a missing value are left out.

    Args:
        outcomes: Each row's result, such as the judge's verdict.
        exposure: What might sway the result, such as the answer's length.
        strata: A number that is equal for rows to compare, such as the human label.
        groups: Each row's group. Rows of one group may be alike, and then count for less.
    """
    outcome = as_floats(outcomes, "outcomes")
    exposed = as_floats(exposure, "exposure", len(outcome))
    stratum = as_floats(strata, "strata", len(outcome))
    used = as_weights(None, outcome, exposed, stratum) > 0
    codes = rows_of(as_groups(groups, len(outcome)), used)
    outcome = outcome[used]
    exposed = exposed[used]
    stratum = stratum[used]
    products = np.zeros(len(outcome))
    variance = 0.0
    for level in np.unique(stratum):
        rows = stratum == level
        if (count := rows.sum()) > 1:
            centred = outcome[rows] - outcome[rows].mean()
            ranks = _midranks(exposed[rows]) / (count + 1) - 0.5
            products[rows] = centred * ranks
            variance += np.square(centred).sum() * np.square(ranks).sum() / (count - 1)
    if variance < 1e-12:
        raise NoEstimate("nothing varies within a stratum, so there is no trend to test")
    variance *= design_effect(products - products.mean(), codes)
    z = float(products.sum() / np.sqrt(variance))
    return Trend(z, float(2 * ndtr(-abs(z))))


def _midranks(values: Floats) -> Floats:
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[index])


def _log_choose(size: int, chosen: Column) -> Floats:
    return np.asarray(gammaln(size + 1) - gammaln(chosen + 1) - gammaln(size - chosen + 1))
