"""A table's gate keeps its 3% at the rates where Jeffreys' interval does not."""

import numpy as np
import pytest
from scipy import stats

import harness
from harness.stats.same_run import Strata


@pytest.mark.parametrize(("passes", "labels"), [(50, 50), (44, 50), (3, 10), (270, 300)])
def test_one_stratum_gives_clopper_and_pearsons_end(passes, labels):
    strata = Strata([1000, 0], [labels, 0], [passes / labels, 0.5])
    exact = stats.binomtest(passes, labels, alternative="greater").proportion_ci(0.97)
    assert strata.exact_low(0.03) == pytest.approx(exact.low)


def test_fifty_passes_do_not_ship_a_bar_that_gives_them_one_time_in_thirteen():
    rows = [{"id": n, "judge": 1, "human": 1 if n < 50 else None} for n in range(1000)]
    assert 0.95**50 > 0.07
    assert harness.report(rows, bar=0.95).decision == "undecided"
    assert harness.report(rows, bar=0.93).decision == "ship"


def test_unknown_labels_and_strata_count_as_fails():
    known = Strata([500, 500], [50, 0], [1, 0.5], [0, 0]).exact_low(0.03)
    assert known == pytest.approx(0.03 ** (1 / 50) / 2)
    assert Strata([500, 500], [50, 0], [1, 0.5], [0.2, 0]).exact_low(0.03) < 0.4
    assert Strata(np.ones(2), np.zeros(2), [0.5, 0.5]).exact_low(0.03) == 0
