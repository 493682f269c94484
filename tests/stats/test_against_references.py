"""Each statistic against scikit-learn, SciPy or statsmodels, and the worked figures."""

import numpy as np
import pytest
import scipy.stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from harness import stats
from harness.stats.confusion import LabelledTable

HUMAN = [5, 4, 4, 2, 1, 3, 5, 4, 2, 3, 4, 5, 1, 2, 4, 3, 5, 4, 3, 2]
JUDGE = [5, 5, 4, 3, 2, 3, 5, 5, 2, 4, 4, 5, 2, 2, 5, 4, 5, 5, 3, 3]


def test_the_worked_weighted_kappa():
    assert stats.kappa(HUMAN, JUDGE, weights="quadratic").value == pytest.approx(0.84, abs=0.005)


@pytest.mark.parametrize("weights", [None, "quadratic"])
@pytest.mark.parametrize("levels", [(0, 1), (1, 2, 5), (1, 2, 3, 4, 5), tuple(range(101))])
def test_kappa_matches_scikit_learn_on_the_whole_scale(weights, levels):
    random = np.random.default_rng(0)
    human, other = random.choice(levels, (2, 80))
    judge, stands_for = np.where(random.random(80) < 0.6, human, other), random.uniform(1, 4, 80)
    expected = cohen_kappa_score(
        human, judge, labels=range(max(levels) + 1), weights=weights, sample_weight=stands_for
    )
    estimate = stats.kappa(human, judge, weights, label_weights=stands_for)
    assert estimate.value == pytest.approx(expected)
    assert estimate.low < expected < estimate.high


def test_kappa_with_one_class_is_undefined():
    for judge in ([1, 1, 1], [1, 0, 1]):
        with pytest.raises(stats.NoEstimate, match="undefined"):
            stats.kappa([1, 1, 1], judge)


def test_perfect_agreement_on_few_items_is_not_certain():
    estimate = stats.kappa([1, 0] * 10, [1, 0] * 10)
    assert (estimate.value, estimate.high) == (1, 1)
    assert estimate.low < 0.8


def test_one_judge_has_a_lower_kappa_at_a_higher_pass_rate():
    for rate, expected in ((0.5, 0.75), (0.95, 0.41)):
        shares = [rate * 0.9, rate * 0.1, (1 - rate) * 0.15, (1 - rate) * 0.85]
        estimate = stats.kappa([1, 1, 0, 0], [1, 0, 1, 0], label_weights=shares)
        assert estimate.value == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("value", "band"),
    [
        (-0.01, "poor"),
        (0.0, "slight"),
        (0.2, "slight"),
        (0.29, "fair"),
        (0.41, "moderate"),
        (0.7, "substantial"),
        (0.8, "substantial"),
        (0.81, "almost perfect"),
    ],
)
def test_kappa_bands(value, band):
    assert stats.kappa_band(value) == band


def test_recall_has_the_jeffreys_interval():
    table = LabelledTable.of([1] * 45 + [0] * 5 + [1] * 10 + [0] * 30, [1] * 50 + [0] * 40)
    for label, hits, size in ((1, 45, 50), (0, 30, 40)):
        estimate = table.recall(label)
        expected = proportion_confint(hits, size, method="jeffreys")
        assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("hits", "size"), [(3, 12), (0, 20), (20, 20), (780, 1000)])
def test_proportion_has_wilsons_interval(hits, size):
    estimate = stats.proportion([1] * hits + [0] * (size - hits) + [None])
    expected = proportion_confint(hits, size, method="wilson")
    assert (estimate.low, estimate.high, estimate.n) == pytest.approx((*expected, size))


def test_one_group_is_worth_one_row():
    grouped, single = stats.proportion([1] * 50, groups=["g"] * 50), stats.proportion([1])
    assert grouped.low == pytest.approx(single.low)


def test_difference_is_newcombes():
    gap = stats.difference(
        stats.proportion([1] * 46 + [0] * 4), stats.proportion([1] * 39 + [0] * 11)
    )
    expected = confint_proportions_2indep(46, 50, 39, 50, method="newcomb")
    assert (gap.low, gap.high) == pytest.approx(expected)


def test_mean_has_the_t_interval():
    excess = np.subtract(JUDGE, HUMAN)
    estimate = stats.mean(excess)
    expected = scipy.stats.ttest_1samp(excess, 0).confidence_interval()
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((0.5, *expected))


def test_a_run_of_zero_steps_is_not_certain():
    assert stats.mean([0] * 20, step=1).high > 0.1


@pytest.mark.parametrize(("one", "other"), [(20, 10), (133, 10), (0, 3), (4, 4)])
def test_sign_test(one, other):
    expected = scipy.stats.binomtest(one, one + other).pvalue
    assert stats.sign_test(one, other) == pytest.approx(expected)


@pytest.mark.parametrize("table", [[[3, 7], [9, 3]], [[0, 5], [5, 0]], [[60, 40], [7800, 2200]]])
def test_fisher_test(table):
    (hits, misses), (other_hits, other_misses) = table
    p_value = stats.fisher_test(hits, hits + misses, other_hits, other_hits + other_misses)
    assert p_value == pytest.approx(scipy.stats.fisher_exact(table).pvalue)


def test_mantel_test_of_two_levels_is_mantel_haenszel():
    tables = [[[12, 8], [5, 15]], [[18, 2], [14, 6]]]
    rows = [
        (outcome, exposure, stratum)
        for stratum, table in enumerate(tables)
        for (exposure, outcome), count in np.ndenumerate(table)
        for _ in range(count)
    ]
    expected = StratifiedTable(tables).test_null_odds(correction=False).pvalue
    assert stats.mantel_test(*np.array(rows).T).p_value == pytest.approx(expected)
