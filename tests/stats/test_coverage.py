"""A quick, seeded slice of benchmarks/interval_coverage.py."""

import numpy as np
import pytest

from benchmarks import interval_coverage as coverage
from harness import stats
from harness.stats.same_run import Strata


@pytest.mark.parametrize("design", [coverage.same_run_counts, coverage.transfer_counts])
def test_a_slice_of_the_grid(design):
    covered = coverage.grid(design, coverage.GRID[::11])["formula"]
    assert covered.min() >= coverage.WORST_TARGET
    assert covered.mean() >= coverage.MEAN_TARGET


def test_counts_give_the_interval_that_rows_give():
    judge = [0] * 22 + [1] * 78 + [0] * 220 + [1] * 780
    human = [1] * 8 + [0] * 14 + [1] * 76 + [0] * 2 + [None] * 1000
    counts = Strata(np.array([[242.0, 858]]), np.array([[22.0, 78]]), np.array([[8 / 22, 76 / 78]]))
    estimate = stats.corrected_rate(judge, human)
    assert np.ravel(counts.interval()) == pytest.approx([estimate.low, estimate.high])


@pytest.mark.parametrize(
    "design",
    [
        coverage.drawn_by_an_older_judge,
        coverage.transfer_from_a_draw_by_verdict,
        coverage.whole_groups_labelled,
        coverage.win_rate,
        coverage.kappa,
        coverage.length_controlled_win_rate,
    ],
)
def test_other_designs_cover(design):
    # 0.90 is three standard errors under 0.95 at this many samples.
    assert coverage.coverage(design, (0.84, 0.9, 0.85, 100), 170)["covered"] >= 0.90


def test_ignoring_groups_would_not_cover():
    design = coverage.whole_groups_labelled_and_groups_ignored
    assert coverage.coverage(design, (0.84, 0.9, 0.85, 100), 170)["covered"] < 0.85


def test_the_reference_judge_needs_at_most_140_random_labels_for_a_width_of_a_tenth():
    low, high, _ = coverage.same_run_counts(
        np.random.default_rng(0), 2000, 0.84, 0.9, 0.85, 140, 5000
    )
    assert np.mean(high - low) <= 0.10
