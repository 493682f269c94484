"""What a total can hide: a slice, a score, several models, or other items."""

import json

import numpy as np
import pytest
from scipy import stats

import harness
from harness.errors import InputError
from tests.comparison.tables import two_systems

LANGUAGES = ["de"] * 100 + ["en"] * 900


def german_fell():
    old = [1] * 81 + [0] * 19 + [1] * 600 + [0] * 300
    new = [1] * 49 + [0] * 51 + [1] * 750 + [0] * 150
    return two_systems(old, new, language=LANGUAGES)


def test_a_slice_that_fell_comes_first_and_fails_the_job(cli):
    for name, table in zip(("old.csv", "new.csv"), german_fell(), strict=True):
        table.to_csv(name, index=False)
    result = cli("compare", "old.csv", "new.csv", "--fail-on-worse", "--html", "page.html")
    assert result.exit_code == 1
    headline = "new is worse than old where language is de, in the judge's opinion."
    assert headline in result.stdout.splitlines()[:5]
    (found,) = json.loads(cli("compare", "old.csv", "new.csv", "--json").stdout)["comparisons"]
    assert found["verdict"] == "undecided"
    assert found["difference"]["low"] > 0
    german, english = found["slices"]
    assert (german["column"], german["value"], german["verdict"]) == ("language", "de", "worse")
    assert german["difference"]["value"] == pytest.approx(-0.32)
    assert english["verdict"] == "better"


def test_a_few_labels_do_not_excuse_a_slice_but_enough_can_clear_it():
    old, new = german_fell()
    few = [table.assign(human=table["judge"].where(table.index % 8 == 0)) for table in (old, new)]
    german = harness.compare(*few).comparisons[0].slices[0]
    assert (german.verdict, german.correction) == ("worse", None)
    cleared = harness.compare(old.assign(human=old["judge"]), new.assign(human=old["judge"]))
    assert cleared.comparisons[0].slices[0].correction == "own labels"
    assert not cleared.any_worse


def test_a_column_that_follows_the_outcome_fakes_no_fall():
    old, new = two_systems([1, 0] * 100, [0, 1] * 100)
    tables = (table.assign(finish=np.where(table["judge"], "stop", "cut")) for table in (old, new))
    assert not harness.compare(*tables).any_worse


def test_by_gives_every_value_and_names_a_missing_column():
    old, new = two_systems([1] * 120, [1] * 120, topic=[f"t{row // 2}" for row in range(120)])
    assert harness.compare(old, new).comparisons[0].slices == []
    found = harness.compare(old, new.drop(columns="topic"), by="topic").comparisons[0]
    assert len(found.slices) == 60
    with pytest.raises(InputError, match=r"no column .topics."):
        harness.compare(old, new, by="topics")


def test_a_column_of_any_type_can_hold_slices():
    columns = {"tags": [["a"], ["b"]] * 20, "tier": [1, None] * 20, "is_new": [True, False] * 20}
    (found,) = harness.compare(*two_systems([1] * 40, [1] * 40, **columns)).comparisons
    assert [each.column for each in found.slices] == [name for name in columns for _ in range(2)]
    assert [each.value for each in found.slices[2:4]] == ["(blank)", "1"]


def test_several_models_in_a_source_are_named_and_sliced():
    tables = two_systems([1] * 90, [1] * 75 + [0] * 15, model=np.repeat(list("abc"), 30))
    (found,) = harness.compare(*tables).comparisons
    assert "3 models" in found.warnings[0]
    assert [each.value for each in found.worse_slices] == ["c"]


def test_scores_that_fall_above_the_pass_mark_are_in_the_headline():
    old, new = two_systems([5, 4] * 20, [4, 3, 3, 3] * 10)
    result = harness.compare(old, new, scale=(1, 5), pass_at=3)
    (found,) = result.comparisons
    assert (found.difference.value, found.mean_score.difference.value) == (0, -1.25)
    assert "worse in mean score" in str(result)
    assert [each.observed_mean_score.value for each in result.versions] == [4.5, 3.25]
    (found,) = harness.compare(old, new, scale=(1, 5)).comparisons
    assert (found.verdict, found.difference.value) == ("worse", -1.25)


def test_a_mean_is_corrected_by_each_sides_labels():
    truth = np.random.default_rng(0).integers(1, 5, 400).astype(float)
    human = np.where(np.arange(400) % 4, np.nan, truth)
    result = harness.compare(*two_systems(truth, truth + 1, human=human), scale=(1, 5))
    (found,) = result.comparisons
    assert (found.observed_difference.value, found.correction) == (pytest.approx(1), "own labels")
    assert found.difference.low < 0 < found.difference.high < 0.5


def test_a_difference_of_means_is_close_to_students():
    random = np.random.default_rng(0)
    before, after = random.integers(1, 6, (2, 500))
    old, new = two_systems(before, after)
    for other, test in ((new, stats.ttest_rel), (new.assign(id=new["id"] + "x"), stats.ttest_ind)):
        found = harness.compare(old, other, scale=(1, 5)).comparisons[0].difference
        expected = test(after, before).confidence_interval()
        assert (found.low, found.high) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    "traffic",
    [
        lambda table: table.assign(id=table["id"] + "x"),
        lambda table: table.assign(question="Another " + table["question"]),
    ],
)
def test_other_items_are_compared_unpaired(traffic):
    old, new = german_fell()
    result = harness.compare(old, traffic(new))
    (found,) = result.comparisons
    assert (found.paired, found.fixed, found.items.shared) == (False, None, 0)
    assert found.difference.value == pytest.approx(0.118)
    assert [each.value for each in found.worse_slices] == ["de"]
    assert "unpaired" in str(result)


def test_unpaired_traffic_cannot_win_by_failed_calls():
    old, new = two_systems([1, 0] * 100, [1, None] * 100)
    (found,) = harness.compare(old, new.assign(id=new["id"] + "x")).comparisons
    assert found.verdict == "undecided"
    assert "no verdict" in found.conclusion
