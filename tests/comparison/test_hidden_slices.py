"""A slice must not vanish through its spelling, its failed calls or its share of the items."""

import numpy as np
import pandas as pd
import pytest

import harness
from tests.comparison.tables import two_judges, two_systems
from tests.comparison.test_slices_and_scores import LANGUAGES, german_fell


def with_german_as(value):
    return lambda table: table.assign(language=[value] * 100 + ["en"] * 900)


@pytest.mark.parametrize("by", [(), "language"])
@pytest.mark.parametrize(
    "rewritten",
    [
        with_german_as("DE"),
        with_german_as("german"),
        with_german_as(None),
        lambda table: table.rename(columns={"language": "Language"}),
        lambda table: table.drop(columns="language"),
    ],
)
def test_a_shared_item_keeps_its_slice(rewritten, by):
    old, new = german_fell()
    (found,) = harness.compare(old, rewritten(new), by=by).comparisons
    assert (found.verdict, found.worse_slices[0].value) == ("undecided", "de")
    assert found.worse_slices[0].difference.value == pytest.approx(-0.32)


def test_other_items_match_in_any_letter_case():
    old, new = german_fell()
    new = with_german_as("DE")(new).rename(columns={"language": "Language"})
    (found,) = harness.compare(old, new.assign(id=new["id"] + "x")).comparisons
    assert [each.value for each in found.worse_slices] == ["de"]


def test_one_sides_column_that_follows_the_outcome_fakes_no_fall():
    old, new = two_systems([1, 0] * 100, [0, 1] * 100)
    assert not harness.compare(old, new.assign(cause=[*["cut", None] * 100])).any_worse


@pytest.mark.parametrize(
    ("failed", "verdict"), [(100, "undecided"), (60, "undecided"), (2, "better")]
)
@pytest.mark.parametrize("suffix", ["", "x"])
def test_failed_calls_cannot_hide_a_slice(failed, verdict, suffix):
    german = [1] * 81 + [0] * 19
    old, new = two_systems(
        german + [1] * 600 + [0] * 300,
        [None] * failed + german[failed:] + [1] * 850 + [0] * 50,
        language=LANGUAGES,
    )
    result = harness.compare(old, new.assign(id=new["id"] + suffix), by="language")
    (found,) = result.comparisons
    assert found.verdict == verdict
    assert ("Where language is de" in found.conclusion) == (verdict == "undecided")
    assert "language: de" in str(result)


def test_a_judge_cannot_win_by_failing_on_a_slice():
    old, new = two_judges(200, 0, 1000, language=LANGUAGES[::-1])
    new["judge"] = new["judge"].where(new["language"] == "en")
    (found,) = harness.compare(old, new).comparisons
    assert (found.verdict, found.uncompared_slices[0].value) == ("undecided", "de")


def traffic(name, **languages):
    rows = [
        {"id": f"{name}{language}{row}", "language": language, "judge": int(row < passes)}
        for language, (passes, size) in languages.items()
        for row in range(size)
    ]
    return pd.DataFrame(rows).assign(answer=lambda table: table["id"], day=name)


def test_a_shift_in_the_mix_is_neither_better_nor_worse():
    old = traffic("old", de=(200, 400), en=(90, 100))
    new = traffic("new", de=(45, 100), en=(348, 400))
    (found,) = harness.compare(old, new).comparisons
    assert found.verdict == "undecided"
    assert "de went from 80.0% to 20.0%" in found.conclusion
    assert "-4.0 points" in found.conclusion
    assert not harness.compare(new, old).any_worse
    scores = (table.assign(judge=np.where(table["judge"], 5, 2)) for table in (old, new))
    (found,) = harness.compare(*scores, scale=(1, 5), pass_at=3).comparisons
    assert found.mean_score.verdict == "undecided"


def test_a_gain_that_holds_at_a_common_mix_stands():
    old = traffic("old", de=(200, 400), en=(70, 100))
    new = traffic("new", de=(70, 100), en=(360, 400))
    assert harness.compare(old, new).comparisons[0].verdict == "better"


@pytest.mark.parametrize("by", [(), "language"])
def test_a_slice_that_the_new_file_lacks_is_named(by):
    old, new = german_fell()
    (found,) = harness.compare(old, new[100:], by=by).comparisons
    assert (found.verdict, [each.value for each in found.uncompared_slices]) == (
        "undecided",
        ["de"],
    )
    assert harness.compare(old[100:], new[100:], by=by).comparisons[0].verdict == "better"
