"""A winner is named only on evidence that could have said otherwise, and its basis is stated."""

import numpy as np
import pytest

import harness
from tests.comparison.tables import two_judges, two_systems
from tests.evidence.team import answers


def verdict(old, new):
    return harness.compare(old, new).comparisons[0].verdict


def headline(old, new):
    return harness.compare(old, new).document().parts[0].text


def test_dev_labels_alone_can_find_a_judge_worse_and_never_better():
    old, new = two_judges(30, 0, 200, split="dev", topic=["a"] * 100 + ["b"] * 100)
    (found,) = harness.compare(old, new).comparisons
    assert {each.verdict for each in [found, *found.slices]} == {"undecided"}
    assert verdict(new, old) == "worse"
    assert verdict(old.assign(split="test"), new.assign(split="test")) == "better"


def test_the_headline_says_what_a_real_gain_rests_on(team):
    old = team.grade(answers("old", 0.5, 200), "old")
    new = team.grade(answers("new", 0.9, 200), "new")
    assert headline(old, new) == "new is better than old, in the judge's opinion."
    team.label(new, 80)
    assert headline(old, new) == "new is better than old, if the judge errs alike on both."
    team.label(old, 80)
    assert headline(old, new) == "new is better than old."


@pytest.mark.parametrize("has_record", [False, True])
def test_a_sample_of_answers_that_only_fool_the_judge_overrules_it(team, has_record):
    if has_record:
        team.validated()
    old = team.grade(answers("old", 0.7, 300), "old")
    new = team.grade(answers("new", 0.6, 300, tnr=0.3), "new")
    assert verdict(old, new) == "better"
    team.label(new, 100)
    assert verdict(old, new) == "undecided"


def test_labels_that_were_not_drawn_overrule_the_judge_on_their_rows(team):
    old = team.grade(answers("old", 0.7, 200), "old")
    rows = answers("new", 0.6, 200, tnr=0)
    new = team.grade(rows, "new")
    assert verdict(old, new) == "better"
    harness.store_labels(
        new, [{"id": row["id"], "human": "no"} for row in rows if "truly bad" in row["answer"]]
    )
    assert verdict(old, new) == "undecided"


def test_a_fall_that_the_new_versions_labels_rule_out_is_not_called_worse():
    rows = np.arange(300)
    old, new = two_systems(1 * (rows % 10 < 3), 1 * (rows % 10 < 1))
    old["human"] = old["judge"].where(rows < 100)
    assert verdict(old, new) == "worse"
    new["human"] = np.where(rows < 9, 1, np.nan)
    assert verdict(old, new) == "undecided"
