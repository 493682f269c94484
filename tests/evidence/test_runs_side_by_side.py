"""`compare`, `rank` and `history` on runs whose labels stopped once the bar was decided."""

import pytest

import harness
from tests.evidence.team import BAR, NOISY, answers


def label_until_decided(team, run):
    while harness.report(run, bar=BAR).decision in (None, "undecided"):
        team.label(run, 5, bar=BAR)
    return harness.report(run)


def test_a_short_sample_exposes_answers_that_fool_the_judge(team):
    old = team.grade(answers("old", 0.3, 200), "old")
    new = team.grade(answers("new", 0.3, 200, tnr=0.1), "new")
    cards = [label_until_decided(team, run) for run in (old, new)]
    assert min(card.calibration_set.used for card in cards) < 30
    rates = [card.corrected_rate.value for card in cards]
    (found,) = harness.compare(old, new).comparisons
    assert found.observed_difference.low > 0.4
    assert (found.correction, found.verdict) == ("own labels", "undecided")
    assert found.difference.value == pytest.approx(rates[1] - rates[0])
    ranked = {each.name: each.estimate.value for each in harness.rank(old, new).systems}
    assert ranked == pytest.approx({"old": rates[0], "new": rates[1]})


def test_a_short_sample_does_not_excuse_a_fall(team):
    old = team.grade(answers("old", 0.95), "old")
    new = team.grade(answers("new", 0.83), "new")
    for run in (old, new):
        team.label(run, 16)
    assert harness.compare(old, new).any_worse


def test_history_gives_each_runs_rate_as_its_card_does(team):
    first = team.grade(answers("first", 0.7, 100), "first")
    team.grade(answers("second", 0.9, 100), "nightly/second", NOISY)
    assert [(run.name, run.rests_on) for run in harness.history().runs] == [
        ("first", "none"),
        ("nightly/second", "none"),
    ]
    team.label(first, 30)
    history = harness.history()
    assert (history.runs[0].rests_on, history.runs[0].rate) == (
        "own",
        harness.report(first).corrected_rate,
    )
    assert harness.history() == history
    assert "uncorrected" in str(history)

    (first / "items.jsonl").write_text("")
    history = harness.history()
    assert ([run.name for run in history.runs], list(history.unread)) == (
        ["nightly/second"],
        ["runs/first"],
    )
