"""A slice is one however it is spelled, and a ranking leaves no model out."""

import pytest

import harness
from harness.errors import InputError
from tests.evidence.team import answers
from tests.evidence.test_unreached_slices import exported, items

SPELLINGS = ["de", "DE", "de ", "de", "en", "en"]


def test_the_card_the_comparison_and_the_ranking_fold_case():
    rows = [{"id": n, "judge": n % 5 > 0, "model": SPELLINGS[n % 6]} for n in range(120)]
    assert [(each.value, each.items) for each in harness.report(rows).slices] == [
        ("de", 80),
        ("en", 40),
    ]
    assert {each.name: each.items for each in harness.rank(rows).systems} == {"de": 80, "en": 40}
    (found,) = harness.compare(rows, rows, kind="systems").comparisons
    assert [(each.value, each.items) for each in found.slices] == [("de", 80), ("en", 40)]


def test_a_spelling_outside_the_sample_is_no_slice_of_its_own(team):
    run = team.grade(items("language", ["de", "en"], "DE"), "a", sample=50, seed=2)
    team.label(run, 50, by="language")
    card = harness.report(run, bar=0.6, by="language")
    assert ([each.value for each in card.slices], card.decision) == (["de", "en"], "ship")


@pytest.mark.parametrize("usual", ["AB", [f"m{n}" for n in range(60)]])
def test_a_model_outside_the_sample_stops_the_ranking(team, usual):
    rows = items("model", usual, "0")
    run = team.grade(rows, "a", sample=50, seed=2)
    for source in run, exported(run):
        with pytest.raises(InputError, match="no verdicts for 0"):
            harness.rank(source)
    assert len(harness.rank(team.grade(rows, "a")).systems) == len(usual) + 1


def test_a_model_whose_pairs_all_failed_stops_the_ranking():
    rows = [{"id": n, "model_a": "A", "model_b": "B", "judge": "ab"[n % 2]} for n in range(20)]
    with pytest.raises(InputError, match="no verdicts for C"):
        harness.rank([*rows, {"id": "x", "model_a": "A", "model_b": "C", "judge": None}])


def test_items_that_the_tool_left_out_at_random_do_not_count_against_a_version(team):
    old = team.grade(answers("old", 0.6, 300), "old")
    new = team.grade(answers("new", 0.98, 300), "new", sample=80)
    assert harness.compare(old, new).comparisons[0].verdict == "better"
