"""A version is not better for the items that it lacks, or for giving a slice another name."""

import pytest

import harness
from tests.comparison.tables import two_judges, two_systems
from tests.comparison.test_hidden_slices import traffic
from tests.comparison.test_slices_and_scores import LANGUAGES, german_fell


def compared(old, new, **options):
    (found,) = harness.compare(old, new, **options).comparisons
    return found


@pytest.mark.parametrize("by", [(), "language"])
def test_dropping_a_slices_failures_hides_no_fall(by):
    old, new = german_fell()
    found = compared(old, new[(new["language"] == "en") | (new["judge"] == 1)], by=by)
    assert found.verdict == "undecided"
    assert "Where language is de, table 2 lacks enough items" in found.conclusion


def test_dropping_failures_wins_no_total():
    old, new = two_systems([1, 0, 1, 1] * 50, [0, 1, 1, 1] * 50)
    found = compared(old, new[new["judge"] == 1])
    assert (found.verdict, found.fixed) == ("undecided", 50)
    assert "lacks 50 items" in found.conclusion


def test_a_judge_does_not_win_by_dropping_its_mistakes():
    old, new = two_judges(40, 40, 400)
    assert compared(old, new[new["judge"] == new["human"]]).verdict == "undecided"
    old, new = two_judges(200, 40, 1000, language=["en"] * 200 + LANGUAGES[:800])
    found = compared(old, new[new["judge"] == new["human"]])
    assert (found.verdict, found.conclusion[:20]) == ("undecided", "Where language is de")


def test_a_few_missing_items_leave_a_clear_gain():
    old, new = two_systems([1, 0] * 500, [1] * 1000, language=LANGUAGES)
    assert compared(old, new[new.index % 20 > 0]).verdict == "better"


def test_a_judge_needs_no_verdict_on_unlabelled_items():
    old, new = two_judges(40, 0, 1000, language=["de", "de", "en", "en"] * 250)
    old["human"] = old["human"].where(old.index < 200)
    assert compared(old, new[:200], sampled="random").verdict == "better"


@pytest.mark.parametrize(
    "slices",
    [
        {"german": (49, 100), "en": (850, 900)},
        {"de-DE": (49, 100), "en-US": (850, 900)},
        {"en": (899, 1000)},
    ],
    ids=["one renamed", "all renamed", "merged"],
)
def test_other_items_under_other_names_hide_no_fall(slices):
    old = traffic("old", de=(81, 100), en=(600, 900))
    found = compared(old, traffic("new", **slices))
    assert (found.verdict, found.difference.low > 0) == ("undecided", True)


def test_a_renamed_column_is_known_by_its_values():
    old = traffic("old", de=(81, 100), en=(600, 900))
    new = traffic("new", de=(49, 100), en=(850, 900)).rename(columns={"language": "lang"})
    assert [each.value for each in compared(old, new).worse_slices] == ["de"]


def test_other_days_and_a_rare_value_leave_a_gain():
    old = traffic("old", mon=(300, 500), tue=(300, 500))
    assert compared(old, traffic("new", wed=(400, 500), thu=(400, 500))).verdict == "better"
    old = traffic("old", de=(6, 10), en=(1200, 2000))
    assert compared(old, traffic("new", en=(90, 100))).verdict == "better"


@pytest.mark.parametrize("is_dropped", [True, False])
def test_no_system_ranks_first_by_lacking_its_failures(is_dropped):
    rows = [
        {"id": n, "model": m, "judge": n % 5 != k} for k, m in enumerate("AB") for n in range(500)
    ]
    hidden = [row | {"judge": row["judge"] or None} for row in rows[:500]]
    hidden = [row for row in hidden if row["judge"] or not is_dropped]
    ranking = harness.rank(hidden + rows[500:])
    assert [(each.best_rank, each.worst_rank) for each in ranking.systems] == [(1, 2), (1, 2)]
    few_gone = [row | {"judge": True} for row in rows[10:500]]
    assert harness.rank(few_gone + rows[500:]).systems[0].worst_rank == 1
