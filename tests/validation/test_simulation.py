"""A quick, seeded slice of benchmarks/labelling.py."""

import numpy as np

from benchmarks.labelling import REFERENCE, alarms, false_ships, width_and_coverage
from harness.labels.draws import PLANNED_LOOKS


def test_labelling_until_it_decides_seldom_ships_a_system_at_the_bar():
    assert false_ships(np.random.default_rng(0), REFERENCE, PLANNED_LOOKS, 200) <= 0.03


def test_110_labels_give_an_interval_a_tenth_wide():
    width, coverage = width_and_coverage(np.random.default_rng(0), [110], 200)
    assert width <= 0.10
    assert coverage >= 0.92


def test_the_unattended_check_tells_a_change_from_noise():
    random = np.random.default_rng(0)
    assert alarms(random, REFERENCE, (1, 0), 150) >= 0.95
    assert alarms(random, (0.8, 0.75, 0.75), (0.75, 0.75), 150) <= 0.05
