"""Drawing and counting a sample in which rows repeat or belong together."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from harness.stats.allocation import draw_order
from harness.stats.same_run import count_strata, draw_weights
from harness.stats.sequential import gate_decision, stratum_priors

PRIORS = stratum_priors(["pass"], 1, None)


def sample(counts, outcomes, labels, seed=0):
    """Draw from one stratum whose answers have these numbers of copies, and label one row each."""
    counts = np.array(counts)
    copies = np.repeat(np.arange(len(counts)), counts)
    order = draw_order(np.arange(len(counts), dtype=np.uint64), seed, counts, None)
    drawn = np.isin(np.arange(len(copies)), (np.cumsum(counts) - 1)[order[:labels]])
    human = np.where(drawn, np.array(outcomes, dtype=float)[copies], np.nan)
    return count_strata(np.zeros(len(copies), int), human, drawn, copies=copies)


def test_ten_answers_logged_ten_times_are_ten_labels():
    copies = np.arange(100) // 10
    strata = count_strata(np.zeros(100, int), np.ones(100), np.ones(100, bool), copies=copies)
    assert strata.labels == pytest.approx([10])
    assert gate_decision(strata, PRIORS, 0.8) == "undecided"


@pytest.mark.parametrize("labels", [15, 20, 50, 601])
def test_one_bad_answer_on_400_of_1000_rows_does_not_ship(labels):
    for seed in range(30):
        strata = sample([400] + [1] * 600, [0] + [1] * 600, labels, seed)
        assert gate_decision(strata, PRIORS, 0.8) != "ship"
        assert strata.rate == pytest.approx(0.6, abs=0.01)


@pytest.mark.parametrize("labels", [30, 100])
def test_copies_count_by_their_rows(labels):
    counts = [25] * 20 + [1] * 500
    outcomes = [1] * 220 + [0] * 300
    rates = [sample(counts, outcomes, labels, seed).rate for seed in range(200)]
    assert np.mean(rates) == pytest.approx(0.7, abs=0.012)


def test_a_canned_good_answer_does_not_stop_a_good_system():
    samples = [sample([300] + [1] * 700, [1] * 666 + [0] * 35, 60, seed) for seed in range(30)]
    assert np.mean([gate_decision(strata, PRIORS, 0.8) == "ship" for strata in samples]) >= 0.8


def test_weights_are_horvitz_thompsons_and_add_up_to_each_stratum():
    stratum = np.array([0, 0, 0, 0, 0, 1, 1, -1])
    copies = np.array([7, 7, 7, 1, 2, 3, 4, 5])
    drawn = np.array([1, 1, 0, 1, 0, 1, 0, 1], dtype=bool)
    weights = draw_weights(stratum, drawn, sizes=np.array([10, 6]), copies=copies)
    assert np.isnan(weights[[2, 4, 6, 7]]).all()
    assert weights[[0, 1, 3]].sum() == pytest.approx(10)
    assert weights[5] == pytest.approx(6)
    missed = 1 - 1 / weights[3]
    assert weights[:2] == pytest.approx([1.5 / (1 - missed**3)] * 2)


def in_groups(members, human):
    rows = np.arange(len(human))
    return count_strata(rows * 0, human, ~np.isnan(human), groups=rows // members)


def test_passing_labels_are_discounted_only_for_sharing_a_group():
    rows = np.arange(600)
    assert in_groups(20, np.where(rows % 20 == 0, 1, np.nan)).labels == pytest.approx([30])
    assert in_groups(20, np.where(rows < 60, 1, np.nan)).labels == pytest.approx([3])


def test_five_groups_that_may_be_good_by_luck_do_not_ship():
    human = (np.arange(500) % 50 > 0).astype(float)
    assert gate_decision(in_groups(100, human), PRIORS, 0.8) == "undecided"
    assert gate_decision(in_groups(5, human), PRIORS, 0.8) == "ship"


def test_the_order_follows_from_the_items_and_the_seed_alone():
    random = np.random.default_rng(0)
    keys = np.arange(2000, dtype=np.uint64)
    copies = random.integers(1, 4, 2000)
    groups = random.integers(0, 90, 2000)
    moved = random.permutation(2000)
    order = draw_order(keys, 1, copies, groups)
    assert (moved[draw_order(keys[moved], 1, copies[moved], 89 - groups[moved])] == order).all()
    turns = [np.argsort(draw_order(keys, seed, np.ones(2000), None)) for seed in (1, 2)]
    assert abs(spearmanr(*turns).statistic) < 0.07


def test_the_order_is_splitmix64s_in_plain_integers():
    def mix(bits):
        bits = (bits + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    expected = sorted(range(50), key=lambda key: mix(mix(key) ^ mix(7)))
    assert draw_order(np.arange(50, dtype=np.uint64), 7, np.ones(50), None).tolist() == expected


def test_items_come_first_in_proportion_to_their_copies():
    keys = np.arange(3, dtype=np.uint64)
    first = [draw_order(keys, seed, np.array([1, 3, 6]), None)[0] for seed in range(2000)]
    assert np.bincount(first) / 2000 == pytest.approx([0.1, 0.3, 0.6], abs=0.03)


def test_the_first_items_cover_every_group():
    groups = np.arange(400) // 20
    order = draw_order(np.arange(400, dtype=np.uint64), 0, np.ones(400), groups)
    assert len(set(groups[order[:20]])) == 20
