"""The gate on error rates that were measured on other answers."""

import numpy as np
import pytest

from harness.stats.confusion import LabelledTable
from harness.stats.transfer import Transfer

JUDGE = [1] * 90 + [0] * 10 + [1] * 15 + [0] * 85
HUMAN = [1] * 100 + [0] * 100
OBSERVED = [1] * 780 + [0] * 220


@pytest.mark.parametrize("weights", [None, [3 if verdict else 1 for verdict in JUDGE]])
def test_it_repeats_and_holds_the_plain_interval(weights):
    transfer = Transfer.of(OBSERVED, LabelledTable.of(JUDGE, HUMAN, weights=weights))
    low, high = transfer.shifted_interval()
    assert (low, high) == transfer.shifted_interval()
    assert low < transfer.interval()[0] - 0.03
    assert high >= transfer.interval()[1]


def test_it_covers_a_judge_that_has_grown_lenient():
    # At a true .72, TPR .95 and TNR .66 give the same observed .78.
    transfer = Transfer.of(OBSERVED, LabelledTable.of(JUDGE, HUMAN))
    assert transfer.shifted_interval()[0] < 0.72 < transfer.interval()[0]


def test_items_without_a_verdict_count_against_it():
    table = LabelledTable.of(JUDGE, HUMAN)
    low, high = Transfer.of(OBSERVED, table).shifted_interval()
    broken = Transfer.of(OBSERVED + [np.nan] * 250, table).shifted_interval()
    assert broken == pytest.approx((0.8 * low, 0.8 * high + 0.2))
