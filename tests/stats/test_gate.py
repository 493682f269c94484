"""The gate that may be read after every label."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from scipy import optimize
from scipy.stats import betabinom, binom

from benchmarks.gate_errors import SETTINGS, false_ships
from benchmarks.labelling import labels_used
from benchmarks.simulated_labelling import plain_counter, row_counter
from benchmarks.simulated_releases import Release, Setting
from harness.stats.same_run import Strata, count_strata
from harness.stats.sequential import (
    DOUBT,
    THRESHOLD,
    allocate_for_bar,
    gate_decision,
    gate_interval,
    labels_to_decide,
    stratum_priors,
)

GOOD_RECORD = stratum_priors(["fail", "pass"], 0.8625, (0.9, 0.85))  # a true rate of .95
NO_LABELS = Strata([690, 4310], [0, 0], [0.5, 0.5])


def flat(count):
    return stratum_priors(["other"] * count, 0.5, None)


@pytest.mark.parametrize(("passes", "labels"), [(45, 50), (3, 20), (160, 200)])
def test_one_stratum_is_the_beta_binomial_test(passes, labels):
    priors = np.array([[7.0, 2.0]])
    foretold = (1 - DOUBT) * betabinom.pmf(passes, labels, 7, 2)
    foretold += DOUBT * betabinom.pmf(passes, labels, 0.5, 0.5)
    for end in gate_interval(Strata([1000], [labels], [passes / labels]), priors):
        assert foretold / binom.pmf(passes, labels, end) == pytest.approx(THRESHOLD, rel=1e-3)


@pytest.mark.parametrize("passes", [(4, 9, 38), (1, 12, 40), (0, 5, 30)])
def test_both_ends_are_equally_unlikely_by_scipys_constrained_optimiser(passes):
    shares = np.array([0.2, 0.1, 0.7])
    labels = np.array([15, 12, 40])

    def loss(rates):
        return -binom.logpmf(passes, labels, rates).sum()

    def likelihood_lost_at(bar):
        best = optimize.minimize(
            loss,
            np.full(3, bar),
            method="SLSQP",
            bounds=[(1e-9, 1 - 1e-9)] * 3,
            constraints={"type": "eq", "fun": lambda rates: shares @ rates - bar},
            tol=1e-10,
        )
        return best.fun - loss(passes / labels)

    ends = gate_interval(Strata(shares * 1e12, labels, passes / labels), flat(3))
    at_low, at_high = map(likelihood_lost_at, ends)
    assert at_low == pytest.approx(at_high, abs=2e-3)
    assert np.log(THRESHOLD) < at_low < np.log(THRESHOLD) + 4


def test_the_decision_is_what_the_interval_says():
    random = np.random.default_rng(0)
    decisions = set()
    for _ in range(100):
        labels = random.choice([0, 1, 8, 90], 3)
        rates = random.choice([0, 0.4, 0.9, 1], 3)
        strata = Strata(random.integers(90, 900, 3), labels, rates, random.choice([0, 0.1], 3))
        low, high = gate_interval(strata, flat(3))
        assert 0 <= low <= strata.rate <= high + 1e-12 <= 1 + 1e-9
        for bar in (0.2, 0.8):
            expected = "ship" if low >= bar else "hold" if high < bar else "undecided"
            assert gate_decision(strata, flat(3), bar) == expected
            decisions.add(expected)
    assert len(decisions) == 3


def test_no_labels_reject_no_bar_whatever_the_record_says():
    assert gate_interval(NO_LABELS, GOOD_RECORD) == (0, 1)


def test_unknown_labels_fail_at_the_low_end_and_pass_at_the_high_end():
    def counted(blank):
        human = np.array([1] * 68 + [0] * 7 + [blank] * 25, dtype=float)
        return count_strata(np.zeros(100, int), human, np.ones(100, bool), sizes=np.array([1000]))

    assert counted(np.nan).rate == pytest.approx(68 / 75)
    for interval in (Strata.interval, lambda strata: gate_interval(strata, flat(1))):
        expected = np.array([interval(counted(0))[0], interval(counted(1))[1]])
        assert interval(counted(np.nan)) == pytest.approx(expected)


def test_a_stratum_without_labels_may_be_anything():
    low, high = gate_interval(Strata([750, 250], [700, 0], [1, 1]), flat(2))
    assert 0.7 < low < 0.75
    assert high == 1


def test_counts_stored_as_json_give_the_same_gate():
    strata = Strata([200, 800], [12, 40], [0.5, 0.95], [0.1, 0])
    stored = json.dumps({name: values.tolist() for name, values in asdict(strata).items()})
    rebuilt = Strata(**json.loads(stored))
    assert gate_interval(rebuilt, GOOD_RECORD) == gate_interval(strata, GOOD_RECORD)


@pytest.mark.parametrize("error_rates", [None, (1, 1), (0.5, 0.5), (0, 0), (1, 0.001)])
@pytest.mark.parametrize("observed", [0, 1, np.nan])
def test_any_record_gives_proper_priors(observed, error_rates):
    names = ["fail", "pass", "a", "tie", "b", "none", "dev"]
    assert (stratum_priors(names, observed, error_rates) > 0).all()


def test_no_stratum_starves_and_none_is_overdrawn():
    sizes = np.array([3.0, 4950, 47, 0])
    strata = Strata(sizes, np.zeros(4), np.full(4, 0.5))
    priors = stratum_priors(["fail", "pass", "none", "dev"], 0.99, (0.9, 0.85))
    assert allocate_for_bar(strata, priors, 0.8, np.zeros(4), sizes, 5).tolist() == [1, 3, 1, 0]
    assert allocate_for_bar(strata, priors, 0.8, np.zeros(4), sizes, 400)[2] >= 3
    assert allocate_for_bar(strata, priors, 0.8, sizes - [1, 2, 0, 0], sizes, 9).sum() == 3


def test_the_first_sheet_decides_about_four_times_in_five():
    rows = labels_to_decide(NO_LABELS, GOOD_RECORD, 0.8, 5000)
    assert 40 <= rows <= 60
    labels = allocate_for_bar(NO_LABELS, GOOD_RECORD, 0.8, np.zeros(2), NO_LABELS.items, rows)
    passes = np.random.default_rng(0).binomial(labels, GOOD_RECORD[:, 0] / [8, 30], (300, 2))
    samples = [Strata(NO_LABELS.items, labels, row / labels) for row in passes]
    ships = [gate_decision(sample, GOOD_RECORD, 0.8) == "ship" for sample in samples]
    assert 0.7 <= np.mean(ships) <= 0.92


def test_the_plan_knows_what_is_out_of_reach_decided_or_unknown():
    def plan(strata, room=900, rate=None):
        expected = None if rate is None else np.array([rate])
        return labels_to_decide(strata, flat(1), 0.8, room, expected_rates=expected)

    sample = Strata([1000], [40], [0.9])
    assert plan(sample) < plan(Strata([1000], [40], [0.9], [0.2]))
    assert plan(sample, room=10) is None
    assert plan(sample, rate=0.8) is None
    assert plan(Strata([1000], [100], [0.99])) == 0
    assert plan(Strata([1000], [0], [0.5]), rate=0.4) < 30


@pytest.mark.parametrize("name", ["100 items", "the same with a good record"])
def test_a_system_at_the_bar_seldom_ships(name):
    # 0.05 is two and a half standard errors over the 3% that is allowed.
    assert false_ships(np.random.default_rng(0), SETTINGS[name], 500) <= 0.05


def test_a_good_system_ships_in_about_36_labels():
    labels, _ = labels_used(np.random.default_rng(0), Setting(0.95), 150)
    assert labels.mean() <= 38


def test_the_benchmarks_quick_counts_are_the_tools_own():
    releases = [Release(np.random.default_rng(0), Setting(no_verdict=0.1))]
    taken = np.array([[7.0, 20, 0]])
    quick = asdict(plain_counter(releases)(taken))
    for name, values in asdict(row_counter(releases)(taken)).items():
        assert quick[name] == pytest.approx(values)
