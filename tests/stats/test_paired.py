import numpy as np
import pytest
from scipy.stats import binom
from statsmodels.stats.multitest import multipletests

from harness.stats import Estimate, NoEstimate
from harness.stats.paired import (
    holm,
    mcnemar_test,
    paired_difference,
    transferred_difference,
)


def changes(fixed, broken, size):
    same = size - fixed - broken
    return [0] * fixed + [1] * (broken + same), [1] * fixed + [0] * broken + [1] * same


def judged(random, truth, tpr, tnr):
    return (random.random(len(truth)) < np.where(truth, tpr, 1 - tnr)).astype(float)


def drawn_by_verdict(random, verdicts, each):
    weights = np.full(len(verdicts), np.nan)
    for verdict in (0, 1):
        rows = np.flatnonzero(verdicts == verdict)
        weights[random.choice(rows, each, replace=False)] = len(rows) / each
    return weights


@pytest.mark.parametrize(("fixed", "broken"), [(3, 0), (41, 4), (7, 16), (1, 2), (520, 480)])
def test_mid_p_matches_the_binomial_distribution(fixed, broken):
    fewer, changed = min(fixed, broken), fixed + broken
    expected = 2 * binom.cdf(fewer, changed, 0.5) - binom.pmf(fewer, changed, 0.5)
    assert mcnemar_test(fixed, broken) == pytest.approx(expected)
    assert paired_difference(*changes(fixed, broken, 2000)).p_value == pytest.approx(expected)


def test_holm_matches_statsmodels():
    p_values = [0.04, 0.001, 0.3, 0.011, 0.012, 0.9]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_bonett_price_worked_on_paper():
    # 37/421 ± 1.96 * sqrt((47/421 - (37/421)²) / 421)
    difference = paired_difference(*changes(41, 4, 419)).difference
    assert difference.value == pytest.approx(37 / 419)
    assert (difference.low, difference.high) == pytest.approx((0.05709, 0.11868), abs=1e-5)


def test_a_missing_verdict_is_no_change():
    result = paired_difference([1, 1, np.nan, 0], [np.nan, 1, 1, 0])
    assert (result.difference.value, result.difference.n, result.p_value) == (0, 2, 1)


def test_repeating_each_row_in_a_group_adds_no_evidence():
    old, new = changes(6, 2, 40)
    once = paired_difference(old, new)
    repeated = paired_difference(
        np.repeat(old, 10), np.repeat(new, 10), groups=np.repeat(np.arange(40), 10)
    )
    assert repeated.p_value == pytest.approx(once.p_value)


def test_labels_drawn_by_verdict_do_not_favour_the_newcomer():
    """The old judge's failures hold most of its mistakes, so any other judge fixes many of them."""
    random = np.random.default_rng(0)
    weighted, unweighted = [], []
    for _ in range(200):
        truth = random.random(1500) < 0.9
        old, new = judged(random, truth, 0.85, 0.85), judged(random, truth, 0.85, 0.85)
        weights = drawn_by_verdict(random, old, 50)
        weighted.append(paired_difference(old == truth, new == truth, weights=weights))
        unweighted.append(paired_difference(old == truth, new == truth, weights=weights * 0 + 1))
    assert np.mean([result.p_value < 0.05 for result in unweighted]) > 0.5
    assert np.mean([result.p_value < 0.05 for result in weighted]) <= 0.06
    assert abs(np.mean([result.difference.value for result in weighted])) < 0.01


def test_the_planned_sample_decides_about_four_times_in_five():
    growth, planned = paired_difference(*changes(20, 12, 200)).growth_to_decide()
    draws = np.random.default_rng(0).multinomial(round(200 * growth), [0.1, 0.06, 0.84], 1000)
    assert planned == pytest.approx(0.04)
    assert 0.75 < np.mean([mcnemar_test(fixed, broken) < 0.05 for fixed, broken, _ in draws]) < 0.9


def test_transferred_differences_cover_the_truth():
    random = np.random.default_rng(0)
    carried = []
    for _ in range(300):
        before = random.random(1000) < 0.8
        after = np.where(random.random(1000) < 0.3, random.random(1000) < 0.6, before)
        old = judged(random, before, 0.9, 0.85)
        fair = judged(random, after, 0.9, 0.85)
        rates = [random.binomial(100, rate) / 100 for rate in (0.9, 0.85)]
        recalls = [Estimate(rate, rate - 0.07, rate + 0.07, 100, "") for rate in rates]
        carried.append(transferred_difference(paired_difference(old, fair), *recalls).difference)
    assert np.mean([found.low <= -0.06 <= found.high for found in carried]) >= 0.93


def test_a_judge_that_may_be_a_coin_corrects_nothing():
    recall = Estimate(0.55, 0.4, 0.7, 40, "")
    with pytest.raises(NoEstimate, match="coin flip"):
        transferred_difference(paired_difference(*changes(41, 4, 419)), recall, recall)
