import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import stats

NAN = float("nan")


def labelled(tp, fn, fp, tn):
    """The judge's verdicts and the human labels of a confusion table."""
    return [1] * tp + [0] * fn + [1] * fp + [0] * tn, [1] * (tp + fn) + [0] * (fp + tn)


def run(tp=76, fn=8, fp=2, tn=14, passes=780, fails=220, no_verdict=0):
    judge, human = labelled(tp, fn, fp, tn)
    rest = [1] * passes + [0] * fails + [NAN] * no_verdict
    return judge + rest, human + [NAN] * len(rest)


def ends(estimate):
    return estimate.value, estimate.low, estimate.high


def width(estimate):
    return estimate.high - estimate.low


OBSERVED = [1] * 780 + [0] * 220


@pytest.mark.parametrize(
    ("observed", "tpr", "tnr", "expected"),
    [
        (0.78, 0.90, 0.85, 0.84),
        (0.78, 0.90, 0.80, 0.8286),
        (0.78, 0.90, 0.90, 0.85),
        (0.80, 0.95, 0.70, 0.7692),
        (0.78, 0.85, 0.85, 0.90),
        (0.78, 0.95, 0.85, 0.7875),
        (0.675, 0.90, 0.85, 0.70),
    ],
)
def test_rogan_gladen(observed, tpr, tnr, expected):
    assert stats.rogan_gladen(observed, tpr, tnr) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("rates", "reason"),
    [
        ((0.60, 0.55, 0.50), "2.00.*impossible"),
        ((0.6, 0.5, 0.5), "coin flip"),
        ((78, 1, 1), "0 to 1"),
    ],
)
def test_rogan_gladen_refuses_what_has_no_answer(rates, reason):
    with pytest.raises(ValueError, match=reason):
        stats.rogan_gladen(*rates)


def test_the_same_run_interval():
    assert ends(stats.corrected_rate(*run())) == pytest.approx((0.84, 0.781069, 0.890603), abs=1e-6)


def test_the_transfer_interval():
    estimate = stats.transferred_rate(OBSERVED, *labelled(90, 10, 15, 85))
    assert ends(estimate) == pytest.approx((0.84, 0.771650, 0.929563), abs=1e-6)


def test_lists_arrays_and_nullable_series_give_one_result():
    judge, human = run()
    with_none = [None if label != label else label for label in human]
    expected = stats.corrected_rate(np.array(judge), np.array(human))
    assert stats.corrected_rate(judge, with_none) == expected
    assert (
        stats.corrected_rate(pd.Series(judge) == 1, pd.Series(with_none, dtype="Int64")) == expected
    )


@pytest.mark.parametrize(
    ("judge", "human", "reason"),
    [
        ([1, 0], [1], "1 rows"),
        ([1, 4], [1, 0], "has 4"),
        (["pass"], [1], "numbers"),
        ([1, 0], [None, None], "no item has a human label"),
    ],
)
def test_bad_columns_are_named(judge, human, reason):
    with pytest.raises(ValueError, match=reason):
        stats.corrected_rate(judge, human)


def test_a_fifth_plus_every_failure_needs_its_weights():
    judge, human = run(tp=151, fn=84, fp=5, tn=136, passes=624, fails=0)
    known = slice(376)
    assert stats.corrected_rate(judge, human).value == pytest.approx(0.84, abs=0.002)
    weights = np.where(np.array(judge[known]) == 1, 5, 1)
    carried = stats.transferred_rate(judge, judge[known], human[known], weights=weights)
    assert carried.value == pytest.approx(0.84, abs=0.002)
    with pytest.raises(stats.NoEstimate, match="does not fit"):
        stats.transferred_rate(judge, judge[known], human[known])


def test_weights_that_vary_within_a_verdict_move_the_rate_and_cost_precision():
    judge, human = [1] * 40, [1] * 20 + [0] * 20
    weighted = stats.corrected_rate(judge, human, weights=[1] * 20 + [3] * 20)
    as_precise = stats.corrected_rate([1] * 32, [1] * 8 + [0] * 24)  # Kish: 80² / 200 = 32
    assert ends(weighted) == pytest.approx(ends(as_precise))


def test_a_label_with_no_weight_is_left_out():
    judge, human = run()
    weights = [1] * 100 + [NAN] * 1000
    extra = human[:100] + [0] * 1000
    assert stats.corrected_rate(judge, extra, weights=weights) == stats.corrected_rate(judge, human)


def test_items_with_no_verdict_may_all_be_fails_or_all_passes():
    calibration = labelled(90, 10, 15, 85)
    for whole, broken in (
        (stats.corrected_rate(*run()), stats.corrected_rate(*run(no_verdict=275))),
        (
            stats.transferred_rate(OBSERVED, *calibration),
            stats.transferred_rate(OBSERVED + [NAN] * 250, *calibration),
        ),
    ):
        assert broken.value == pytest.approx(whole.value)
        assert broken.low == pytest.approx(0.8 * whole.low, abs=0.001)
        assert broken.high == pytest.approx(0.8 * whole.high + 0.2, abs=0.001)


def test_a_verdict_with_no_label_spans_every_outcome():
    estimate = stats.corrected_rate(*run(tp=78, fn=0, fp=0, tn=0, passes=702))
    assert estimate.low < 0.78
    assert estimate.high == pytest.approx(1)


@pytest.mark.parametrize(
    ("passes", "table", "reason"),
    [
        (780, (90, 10, 0, 0), "failed none"),
        (780, (0, 0, 15, 85), "passed none"),
        (600, (55, 45, 50, 50), "coin flip"),
        (990, (80, 20, 15, 85), "does not fit"),
        (10, (90, 10, 30, 70), "does not fit"),
    ],
)
def test_a_transfer_with_no_honest_answer(passes, table, reason):
    with pytest.raises(stats.NoEstimate, match=reason):
        stats.transferred_rate([1] * passes + [0] * (1000 - passes), *labelled(*table))


def test_four_times_the_labels_halve_the_bootstrap_interval():
    few = stats.bootstrap_rate(OBSERVED, *labelled(90, 10, 15, 85))
    many = stats.bootstrap_rate(OBSERVED, *labelled(360, 40, 60, 340))
    assert few.value == pytest.approx(0.84)
    assert width(few) / width(many) == pytest.approx(2, abs=0.25)
    assert few == stats.bootstrap_rate(OBSERVED, *labelled(90, 10, 15, 85))


def test_only_the_bootstrap_collapses_for_a_flawless_judge():
    flawless = labelled(15, 0, 0, 15)
    assert width(stats.bootstrap_rate(OBSERVED, *flawless)) == pytest.approx(0)
    assert width(stats.transferred_rate(OBSERVED, *flawless)) > 0.1


def test_repeating_each_row_within_a_group_adds_no_precision():
    judge, human = run()
    groups = [f"g{row}" for row in range(len(judge)) for _ in range(5)]
    repeated = stats.corrected_rate(np.repeat(judge, 5), np.repeat(human, 5), groups=groups)
    assert ends(repeated) == pytest.approx(ends(stats.corrected_rate(judge, human)))


def test_rows_with_no_group_are_independent():
    judge, human = run()
    ungrouped = stats.corrected_rate(judge, human, groups=[None, NAN] * 550)
    assert ends(ungrouped) == pytest.approx(ends(stats.corrected_rate(judge, human)))


outcome = st.sampled_from([1, 0.5, 0, NAN])


@given(st.lists(st.tuples(outcome, outcome, st.integers(0, 5)), max_size=40))
def test_swapping_a_and_b_mirrors_the_interval(rows):
    judge, human, groups = np.array([(1, 1, 0), *rows]).T
    estimate = stats.corrected_rate(judge, human, groups=groups)
    mirrored = stats.corrected_rate(1 - judge, 1 - human, groups=groups)
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert ends(estimate) == pytest.approx(
        (1 - mirrored.value, 1 - mirrored.high, 1 - mirrored.low)
    )
