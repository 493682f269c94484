from dataclasses import replace

import numpy as np
import pytest

import harness
from harness.api.sources import load_source
from harness.errors import InputError
from harness.verdicts.findings import Experiment, Finding, Validation
from tests.comparison.tables import judged, two_systems

OLD = [1] * 20 + [0] * 3 + [1] * 77
NEW = [0] * 20 + [1] * 3 + [1] * 77


def contrast(*sources):
    result = harness.compare(*sources)
    assert result.kind == "systems"
    return result.comparisons[0]


def with_labels(table, truth, rows):
    return table.assign(human=np.where(table.index.isin(rows), truth, np.nan))


def test_regressions_are_listed_first_with_both_answers():
    found = contrast(*two_systems(OLD, NEW))
    assert (found.verdict, found.fixed, found.broken, found.correction) == ("worse", 3, 20, None)
    assert found.difference.value == pytest.approx(-0.17)
    assert [item.change for item in found.changed_items] == ["broken"] * 20 + ["fixed"] * 3
    assert found.changed_items[0].texts == {
        "Question": "i0?",
        "Answer before": "the old answer",
        "Answer after": "the new answer",
    }
    assert any("judge's opinion alone" in note for note in found.notes)


def test_each_rubric_question_has_its_own_difference():
    old, new = (
        table.assign(
            **{
                "judge.grounded": table["judge"],
                "judge.polite": 1,
                "reason.grounded": "Why.",
                "reason.polite": "Fine.",
            }
        )
        for table in two_systems(OLD, NEW)
    )
    found = contrast(old, new)
    questions = found.questions
    assert found.changed_items[0].texts["Reason after"] == "grounded: Why."
    assert {name: (each.verdict, each.broken) for name, each in questions.items()} == {
        "grounded": ("worse", 20),
        "polite": ("undecided", 0),
    }


def test_labels_on_both_sides_expose_answers_that_only_fool_the_judge():
    random = np.random.default_rng(0)
    truth = random.random(2000) < 0.6
    old, new = two_systems(judged(random, truth, 0.9, 0.9), judged(random, truth, 0.95, 0.4))
    assert contrast(old, new).verdict == "better"
    found = contrast(with_labels(old, truth, range(150)), with_labels(new, truth, range(100, 250)))
    assert (found.verdict, found.correction) == ("undecided", "own labels")
    assert found.difference.low < 0 < found.difference.high < found.observed_difference.low
    assert "labels do not confirm" in found.warnings[0]
    assert "labelled items of each version" in found.conclusion


def test_labels_on_one_side_undo_the_shrinkage_and_state_the_assumption():
    random = np.random.default_rng(0)
    luck = random.random(3000)
    before, after = luck < 0.5, luck < 0.8
    old, new = two_systems(judged(random, before, 0.8, 0.8), judged(random, after, 0.8, 0.8))
    found = contrast(with_labels(old, before, range(400)), new)
    assert (found.verdict, found.correction) == ("better", "shared error rates")
    assert found.observed_difference.high < found.difference.low < 0.3 < found.difference.high
    assert "same TPR and TNR" in found.notes[0]


def test_a_useless_or_drifted_judge_names_no_winner():
    old, new = two_systems([0, 1] * 100, [1] * 200)
    assert contrast(old, new).verdict == "better"
    coin = contrast(old.assign(human=[1, 1, 0, 0] * 50), new)
    drifted = contrast(old, replace(load_source(new), validation=Validation("drifted")))
    assert (coin.verdict, drifted.verdict) == ("undecided", "undecided")
    assert "coin" in coin.conclusion and "drifted" in drifted.conclusion


def test_it_warns_of_an_unprobed_judge_and_of_a_bias_that_favours_the_winner():
    old, new = two_systems(NEW, OLD)
    (unprobed,) = contrast(old, new).warnings
    assert "has not been probed" in unprobed
    padding = Experiment("verbosity", "Verbosity", Finding(None, True, "Found.", favours="longer"))
    probed = replace(load_source(old), experiments=(padding,))
    assert contrast(probed, new).warnings == []
    (biased,) = contrast(probed, new.assign(answer="word " * 50)).warnings
    assert "favours the winner" in biased and "50 words on average against 3" in biased


def test_items_drawn_by_one_versions_verdicts_are_refused():
    old, new = two_systems(OLD, NEW)
    with pytest.raises(InputError, match="only labelled items"):
        harness.compare(old.assign(human=OLD, label_weight=1 + 9 * old["judge"]), new)


def test_only_a_split_of_every_item_holds_the_system_to_its_test_part():
    found = contrast(*two_systems(NEW, OLD, split=["dev"] * 50 + ["test"] * 50))
    assert (found.verdict, found.split, found.items.compared) == ("undecided", "test", 50)
    partial = contrast(*two_systems(NEW, OLD, split=["dev"] * 25 + ["test"] * 25 + [None] * 50))
    assert (partial.verdict, partial.items.compared) == ("better", 100)
