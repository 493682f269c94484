"""Pairs that a new file dropped, or whose calls failed, count against a bar and a rank."""

import numpy as np
import pytest

import harness
from harness.grading.wire import Completion
from harness.stats.bradley_terry import at_stake, bradley_terry
from harness.stats.tally import Tally
from tests.endpoint import Request, fair

BAR = 0.7


@pytest.fixture
def head_to_head(team, monkeypatch):
    async def send(transport, messages, params):
        return Completion(
            fair(Request({"messages": messages}, {})), "stop", transport.model, 9, 9, 0.0
        )

    def graded(new, old, name, labels=60):
        run = team.grade(new, name, against=old)
        team.label(run, labels, opinion=better_side)
        return run

    monkeypatch.setattr("tests.evidence.team._Transport.send", send)
    return graded


def better_side(row):
    first = next(row[name] for name in row if name.startswith("answer"))
    return "b" if "BAD" in first else "a"


def version(model, items, answer="fine"):
    return [
        {"id": n, "question": f"Q{n}?", "answer": f"{answer} {model} {n}", "model": model}
        | {"topic": "hard" if n >= 60 else "easy"}
        for n in items
    ]


def test_dropped_items_count_against_the_bar_and_added_ones_do_not(head_to_head):
    new = version("new", range(60))
    whole = harness.report(
        head_to_head(version("new", range(99)), version("old", range(60), "BAD"), "a"), bar=BAR
    )
    assert whole.decision == "ship"

    run = head_to_head(new, version("old", range(100), "BAD"), "b")
    harness.Run(run).export(export := run.with_suffix(".csv"))
    for source in run, export:
        card = harness.report(source, bar=BAR)
        assert (card.decision, card.win_rate) == ("undecided", whole.win_rate)
        assert card.gate.low == pytest.approx(0.6 * whole.gate.low)
        assert "lacks 40.0% of the items" in card.summary
        assert card.needed is None or card.needed.labels is None
    assert harness.report(run, bar=0.5).decision == "ship"


def test_a_slice_that_was_dropped_whole_is_not_cleared(head_to_head):
    run = head_to_head(version("new", range(60)), version("old", range(62), "BAD"), "a")
    assert harness.report(run, bar=BAR).decision == "ship"
    card = harness.report(run, bar=BAR, by="topic")
    assert {each.value: each.decision for each in card.slices} == {
        "easy": "ship",
        "hard": "undecided",
    }


def test_dropped_items_count_against_a_rank(head_to_head):
    run = head_to_head(version("new", range(40)), version("old", range(100), "BAD"), "a", 40)
    assert harness.rank(run).systems[0].worst_rank == 2


def pairs(model_a, model_b, wins, losses, failed=0):
    verdicts = ["a"] * wins + ["b"] * losses + [None] * failed
    return [
        {"id": f"{model_a}{model_b}{n}", "model_a": model_a, "model_b": model_b, "judge": verdict}
        for n, verdict in enumerate(verdicts)
    ]


@pytest.mark.parametrize(("failed", "worst_rank"), [(0, 1), (10, 1), (80, 2)])
def test_failed_calls_that_may_be_a_models_losses_give_it_no_sure_rank(failed, worst_rank):
    rows = pairs("x", "y", 100, 20, failed) + pairs("y", "z", 190, 10) + pairs("x", "z", 190, 10)
    best, *_, last = harness.rank(rows).systems
    assert (best.name, best.worst_rank) == ("x", worst_rank)
    assert (last.name, last.best_rank) == ("z", 3)


def test_what_is_at_stake_is_what_a_fit_with_those_losses_gives():
    sides = np.repeat([[0, 1], [1, 2], [0, 2]], 200, axis=0)
    outcomes = 1.0 * (np.arange(600) % 5 < 3)
    unknown = np.arange(600) < 50

    def fit(rows, values):
        return bradley_terry(*sides[rows].T, Tally.observed(values[rows]), np.arange(600)[rows])

    known = fit(~unknown, outcomes)
    falls, rises = at_stake(known, sides, 1.0 * ~unknown, 1.0 * unknown)
    lost = fit(slice(None), outcomes * ~unknown).win_rates.values - known.win_rates.values
    assert (falls[0], rises[1]) == pytest.approx((-lost[0], lost[1]), abs=0.005)
