import math

import numpy as np
import pytest
from scipy.stats import binom

from harness.stats.cascade_cut import calibration_size, sureness_cut


@pytest.mark.parametrize("match", [0.9, 0.95, 0.99])
@pytest.mark.parametrize("worst", [0.15, 0.5])
def test_the_promise_is_kept_nine_times_in_ten(match, worst):
    """Sureness is uniform, and mismatches fall from `worst` to 0 as it rises."""
    rng = np.random.default_rng(0)
    lost = []
    for _ in range(1000):
        sureness = rng.random(calibration_size(match))
        agrees = rng.random(len(sureness)) > worst * (1 - sureness)
        cut = np.clip(sureness_cut(sureness, agrees, match), 0, 1)
        lost.append(worst * (1 - cut) ** 2 / 2)
    assert np.mean(np.array(lost) <= 1 - match) >= 0.9
    assert np.mean(lost) > 0.4 * min(1 - match, worst / 2)


def test_the_cut_is_at_the_first_mismatch_that_a_binomial_test_does_not_allow():
    assert binom.cdf(5, 200, 0.05) <= 0.1 < binom.cdf(6, 200, 0.05)
    sureness = np.arange(200.0)
    assert sureness_cut(sureness, sureness % 10 != 0, 0.95) == 140
    assert sureness_cut(sureness, sureness >= 5, 0.95) == -math.inf


@pytest.mark.parametrize("agreement", [0.0, 0.3, 0.5])
@pytest.mark.parametrize("levels", [1, 1000])
def test_a_confident_wrong_judge_keeps_nothing(agreement, levels):
    rng = np.random.default_rng(0)
    cuts = [
        sureness_cut(rng.integers(levels, size=200) * 1.0, rng.random(200) < agreement, 0.95)
        for _ in range(300)
    ]
    assert np.mean(np.isinf(cuts)) >= 0.98
    assert -math.inf not in cuts


@pytest.mark.parametrize("size", [0, 44])
def test_too_few_items_show_nothing(size):
    assert sureness_cut(np.ones(size), np.ones(size, bool), 0.95) == math.inf
