"""Which `human_` columns are raters."""

import pytest

from harness.inputs.columns import canonical


@pytest.mark.parametrize("name", ["human_paid", "human_chat", "human_standby", "human_2"])
def test_a_rater_whose_name_ends_like_a_record_keeping_word(name):
    assert canonical(name) == name


@pytest.mark.parametrize(
    "name", ["human_id", "human_raterId", "human_raterid", "human labelled at", "human_reviewedby"]
)
def test_a_column_about_the_label_is_no_rater(name):
    assert canonical(name) is None
