"""The interval of a rate whose applicable items are known only in the sample."""

from functools import partial

import numpy as np
import pytest

from harness.stats.applicable import without_excused
from harness.stats.same_run import count_strata
from harness.stats.sequential import gate_interval


@pytest.mark.parametrize("labels", [(4, 56), (30, 30)])
def test_it_covers_the_rate_among_the_applicable(labels):
    random = np.random.default_rng(0)
    sizes = np.array([3000.0, 7000.0])
    applies = np.array([0.3, 0.8])
    passes = np.array([0.1, 0.95])
    truth = (sizes * applies) @ passes / (sizes @ applies)
    stratum = np.repeat([0, 1], labels)
    count = partial(count_strata, stratum, drawn=np.ones(60, dtype=bool), sizes=sizes)
    covered = []
    wrong_ships = []
    for _ in range(300):
        excused = random.random(60) > applies[stratum]
        strata = without_excused(count, 1.0 * (random.random(60) < passes[stratum]), excused)
        low, high = strata.interval()
        covered.append(low <= truth <= high)
        wrong_ships.append(gate_interval(strata, np.ones((2, 2)))[0] > truth)
    assert np.mean(covered) >= 0.93
    assert np.mean(wrong_ships) <= 0.025
