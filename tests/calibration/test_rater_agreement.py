"""Each rater's agreement, and the judge beside the raters."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score

import harness
from benchmarks.judge_beside_raters import Panel, rates
from tests.evidence.conftest import judges, team  # noqa: F401
from tests.evidence.team import answers, filled, is_good


def measured(source):
    card = harness.report(source)
    return card.raters, card.judge_beside_raters


def table(panel, size):
    return panel.sample(np.random.default_rng(1), size).drop(columns=["human", "group"])


@pytest.mark.parametrize(
    "panel", [Panel(0.1, by_verdict=True), Panel(0.1, raters=3), Panel(0.1, scale=True)]
)
def test_the_figures_are_scikit_learns(panel):
    frame = table(panel, 200)
    frame.loc[::4, frame.columns.str.match("human_[23]")] = np.nan
    frame["weight"] = frame.get("label_weight", 1.0)
    names = [name for name in frame if name.startswith("human_")]
    shared = frame.dropna()

    def expected(rows, pairs):
        first, second = (np.concatenate([rows[p[side]] for p in pairs]) for side in (0, 1))
        weights = np.tile(rows["weight"], len(pairs))
        cost = "quadratic" if panel.scale else None
        kappa = cohen_kappa_score(first, second, weights=cost, sample_weight=weights)
        return pytest.approx((accuracy_score(first, second, sample_weight=weights), kappa))

    def figures(match):
        return match.agreement.value, match.kappa.value

    raters, beside = measured(frame)
    assert beside.items == beside.judge.kappa.n == beside.raters.agreement.n == 150
    assert figures(beside.judge) == expected(shared, [(name, "judge") for name in names])
    assert figures(beside.raters) == expected(shared, list(combinations(names, 2)))
    gap = beside.judge.kappa.value - beside.raters.kappa.value
    assert beside.difference.value == pytest.approx(gap)
    assert (raters[0].name, raters[0].labels, raters[0].with_raters.kappa.n) == ("1", 200, 150)
    assert figures(raters[0].with_judge) == expected(frame, [("human_1", "judge")])
    others = [("human_1", name) for name in names[1:]]
    assert figures(raters[0].with_raters) == expected(shared, others)


def test_a_judge_that_falls_short_is_seldom_called_as_good():
    panel = Panel(0.16)
    said, covered = rates(panel, 150, 80, panel.true_difference())
    assert said <= 0.04
    assert covered >= 0.92


@pytest.mark.parametrize(
    ("judge_errs", "size", "verdict"),
    [(0.02, 200, "as well"), (0.0, 20, "unclear"), (0.3, 200, "worse")],
)
def test_the_verdict_needs_evidence(judge_errs, size, verdict):
    assert measured(table(Panel(judge_errs), size))[1].verdict == verdict


@pytest.mark.parametrize(("judge_errs", "as_well"), [(0.1, True), (0.3, False)])
def test_a_judge_as_good_as_a_rater_is_held_to_no_target(judge_errs, as_well):
    card = harness.report(table(Panel(judge_errs, raters_err=0.13), 600))
    assert card.kappa.value < 0.7
    for text in (str(card), card.to_markdown(), card.to_html()):
        words = " ".join(text.split())
        assert ("as well as they do with each other" in words) == as_well
        assert ("less than they do with each other" in words) != as_well
    assert "Agrees with other raters" in card.to_html()
    assert ("target 0.7" in card.to_html()) != as_well
    assert any("target of 0.7" in action for action in card.recommended_actions) != as_well


def test_a_judge_that_passes_everything_wins_nothing_by_its_plain_agreement():
    beside = measured(table(Panel(0, raters_err=0.25, rate=0.97), 2000).assign(judge=1))[1]
    assert beside.judge.agreement.value > beside.raters.agreement.value
    assert beside.verdict != "as well"


def test_answers_that_break_ties_count_in_no_figure():
    frame = table(Panel(0.1, settled=True), 200)
    raters, beside = measured(frame)
    assert (raters[:2], beside) == measured(frame.drop(columns="human_3"))
    assert raters[2].labels == raters[2].tie_breaks == frame["human_3"].count()
    assert raters[2].with_judge is raters[2].with_raters is None


def test_dev_labels_and_copies_are_no_evidence():
    frame = table(Panel(0.0), 200)
    assert measured(frame.assign(split="dev")) == ([], None)
    assert measured(frame.assign(split=["dev"] * 180 + ["test"] * 20))[1].items == 20
    copies = pd.concat([frame[:20].assign(answer=list("abcdefghijklmnopqrst"))] * 10)
    beside = measured(copies)[1]
    assert (beside.items, beside.verdict) == (20, "unclear")


def test_settling_and_corrections_change_no_figure_of_a_run_or_its_export(team, cli):  # noqa: F811
    run = team.grade(answers("rc1", 0.6, 60, tpr=0.8, tnr=0.8), "rc1")
    blank = harness.draw_labels(run, 60)
    harness.store_labels(run, filled(blank), rater="rater-2")
    careless = lambda row: "yes" if is_good(row) != row["id"].endswith("7") else "no"  # noqa: E731
    harness.store_labels(run, filled(blank, careless), rater="rater-1")
    raters, beside = measured(run)
    between = harness.report(run).questions["right"].human_kappa
    assert [each.name for each in raters] == ["rater-2", "rater-1"]
    assert beside.raters.agreement.value == pytest.approx(0.9)

    team.label(run, 3, rater="rater-3", settle=True)
    assert measured(run)[1] == beside
    as_judged = [{"id": row["id"], "human": "looks good" in row["answer"]} for row in blank]
    for rater in ("rater-1", "rater-2"):
        harness.store_labels(run, as_judged, rater=rater)
    cli("export", run, "out.csv")
    for source in (run, "out.csv"):
        assert harness.report(source).agreement.value == 1
        assert measured(source)[1] == beside
        assert harness.report(source).questions["right"].human_kappa == between


def test_on_public_data(public_data):
    raters, beside = measured(public_data / "nq301/gpt-4.jsonl")
    frame = pd.read_json(public_data / "nq301/gpt-4.jsonl", lines=True)
    frame = frame.dropna(subset=["judge", "human_1", "human_2"])
    between = cohen_kappa_score(frame["human_1"], frame["human_2"])
    assert beside.raters.kappa.value == pytest.approx(between, abs=0.002)
    assert raters[2].tie_breaks > 0.95 * raters[2].labels
    assert beside.verdict == "worse"

    beside = measured(public_data / "hanna/coherence-chatgpt.jsonl")[1]
    assert beside.raters.kappa.high < 0 < beside.difference.low
    assert beside.verdict == "unclear"


def test_a_random_part_stands_for_very_many_items(monkeypatch):
    frame = table(Panel(0.1), 3000)
    frame.loc[100:, "human_2"] = np.nan
    raters, beside = measured(frame)
    monkeypatch.setattr("harness.calibration.rater_agreement.MOST_ITEMS", 1000)
    fewer, same = measured(frame)
    assert same == beside
    assert (fewer[0].labels, fewer[0].with_judge.kappa.n) == (3000, 1100)
    assert fewer[0].with_judge.kappa.low < raters[0].with_judge.kappa.value
    assert fewer[0].with_judge.kappa.high > raters[0].with_judge.kappa.value
