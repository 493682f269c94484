"""A quick, seeded slice of benchmarks/fixed_samples.py and benchmarks/drift_alarms.py."""

import numpy as np

from benchmarks.drift_alarms import alarms
from benchmarks.fixed_samples import REFERENCE, width_and_coverage


def test_110_labels_give_an_interval_a_tenth_wide():
    width, coverage = width_and_coverage(np.random.default_rng(0), [110], 200)
    assert width <= 0.10
    assert coverage >= 0.92


def test_the_unattended_check_tells_a_change_from_noise():
    random = np.random.default_rng(0)
    assert alarms(random, REFERENCE, (1, 0), 150) >= 0.95
    assert alarms(random, (0.8, 0.75, 0.75), (0.75, 0.75), 150) <= 0.05
