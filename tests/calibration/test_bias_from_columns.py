from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.interval_coverage import length_alarms, self_preference_alarms, table
from harness.calibration import (
    length_controlled_win_rate,
    position_bias,
    same_model,
    self_preference,
    verbosity_bias,
)
from harness.calibration.position import position_outcomes
from harness.stats import NoEstimate
from harness.verdicts.loading import read_verdicts

TWENTY = Path(__file__).parents[1] / "data/judge_vs_human.csv"


def both_orders(steady, first, second):
    orders = [("a", "a")] * steady + [("a", "b")] * first + [("b", "a")] * second
    return read_verdicts([{"judge_ab": ab, "judge_ba": ba} for ab, ba in orders])


def test_three_flips_in_twelve_settle_nothing():
    finding = position_bias(both_orders(9, 3, 0))
    score = finding.score
    assert (score.value, score.low, score.high) == pytest.approx((0.25, 0.09, 0.53), abs=0.005)
    assert finding.biased is None


def test_a_flip_score_of_35_is_unfit_whatever_its_direction():
    finding = position_bias(both_orders(650, 175, 175))
    assert (finding.score.value, finding.biased, finding.favours) == (0.35, False, None)
    assert "unfit for choosing between two prompts from one order" in finding.conclusion
    assert "both orders" in finding.remedy


@pytest.mark.parametrize(
    ("counts", "named", "other"),
    [((70, 25, 5), "first", "second"), ((70, 5, 25), "second", "first")],
)
def test_the_direction_is_named(counts, named, other):
    finding = position_bias(both_orders(*counts))
    assert (finding.biased, finding.favours) == (True, named)
    assert named in finding.conclusion
    assert other not in finding.conclusion


def test_a_judge_that_picks_the_first_or_ties_is_biased():
    rows = [{"judge_ab": "a", "judge_ba": "tie"}, {"judge_ab": "b", "judge_ba": "b"}] * 30
    assert position_bias(read_verdicts(rows)).favours == "first"


def test_single_answers_are_tested_by_position_against_labels():
    rows = [
        {"position": position, "human": row % 2, "judge": int(position == "2" or row % 2)}
        for position in ("10", "2")
        for row in range(40)
    ]
    finding = position_bias(read_verdicts(rows))
    assert (finding.score.value, finding.favours) == (pytest.approx(0.5), "first")


def test_the_twenty_items_show_length_bias_and_no_position_bias():
    verdicts = read_verdicts(TWENTY)
    finding = verbosity_bias(verdicts)
    assert (finding.score.value, finding.biased) == (pytest.approx(0.5), True)
    assert finding.remedy.startswith("Add this rule to the rubric")
    assert position_bias(verdicts).biased is None


def test_a_rule_that_the_rubric_holds_is_not_advised():
    verdicts = replace(read_verdicts(TWENTY), rules=("Length and confidence are not evidence.",))
    assert "Add this rule" not in verbosity_bias(verdicts).remedy


@pytest.mark.parametrize("alarms", [length_alarms, self_preference_alarms])
def test_answers_that_really_are_worse_raise_few_alarms_and_a_planted_bias_is_found(alarms):
    random = np.random.default_rng(0)
    by_test, by_gap = np.mean([alarms(random, 100, 0) for _ in range(100)], axis=0)
    assert by_test <= 0.07 < 0.4 < by_gap
    assert np.mean([alarms(random, 800, 0.2)[0] for _ in range(20)]) >= 0.9


@pytest.mark.parametrize(("size", "biased"), [(20, None), (400, False)])
def test_no_bias_is_claimed_only_with_enough_labels(size, biased):
    labels = np.arange(size) % 2.0
    assert verbosity_bias(table(judge=labels, human=labels, length=range(size))).biased is biased


def test_pairs_show_a_taste_for_the_longer_answer():
    rows = [
        {"human": human, "judge": longer, f"length_{longer}": 90, f"length_{shorter}": 30}
        for human in "ab"
        for longer, shorter in ("ab", "ba") * 10
    ]
    finding = verbosity_bias(read_verdicts(rows))
    assert (finding.score.value, finding.favours) == (pytest.approx(0.5), "longer")


def test_the_length_controlled_rate_takes_length_out_but_does_not_extrapolate():
    random = np.random.default_rng(0)
    log_ratio = random.normal(0.5, 0.5, 2000)
    wins = (random.logistic(size=2000) < 3 * log_ratio).astype(float)
    pairs = table("pair", judge=wins, human=np.nan, length_a=100 * np.exp(log_ratio), length_b=100)
    estimate = length_controlled_win_rate(pairs)
    assert estimate.low < 0.5 < estimate.high < 0.6 < wins.mean()
    with pytest.raises(NoEstimate, match="hardly overlap"):
        length_controlled_win_rate(replace(pairs, frame=pairs.frame.assign(length_b=50)))


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("openai/gpt-4o-2024-08-06", "GPT-4o", True),
        ("openrouter/openai/gpt-4-0613", "gpt4", True),
        ("bedrock/us.anthropic.claude-3-5-sonnet-20240620-v1:0", "claude-3.5-sonnet-latest", True),
        ("vertex_ai/claude-3-haiku@20240307", "claude-3-haiku", True),
        ("gemini/gemini-1.5-pro-002", "gemini-1.5-pro", True),
        ("openai:chat:gpt-4o", "gpt-4o", True),
        ("gpt-4o-mini", "gpt-4o", False),
        ("gpt-4.1", "gpt-4", False),
        ("ollama/llama3:8b", "llama3:70b", False),
        ("ollama/mistral:instruct", "ollama/phi:instruct", False),
        ("ollama/mistral:latest", "mistral", True),
    ],
)
def test_same_model(first, second, same):
    assert same_model(first, second) is same


def test_self_preference_needs_labels_or_a_second_judge():
    own = np.arange(200) < 100
    fair, model = np.arange(200) % 2.0, np.where(own, "lab/judge-2025-01-31", "other")
    verdicts = table(judge=np.maximum(fair, own), human=np.nan, model=model)
    unmeasured = self_preference(verdicts)
    assert (unmeasured.score, unmeasured.biased) == (None, None)
    assert "unmeasured" in unmeasured.conclusion

    second = table(judge=fair, human=np.nan)
    assert self_preference(verdicts, second).score is None  # the same model is no second judge
    shuffled = second.frame.sample(frac=1, random_state=0).reset_index(drop=True)
    found = self_preference(verdicts, replace(second, frame=shuffled, judge_model="third"))
    assert (found.score.value, found.favours) == (pytest.approx(0.5), "own")
    assert self_preference(replace(verdicts, judge_model="third")) is None


def test_self_preference_in_pairs():
    rows = [
        {"judge_model": "j", f"model_{own}": "j", f"model_{rival}": "x", "judge": own, "human": won}
        for own, rival in ("ab", "ba") * 15
        for won in "ab"
    ]
    finding = self_preference(read_verdicts(rows))
    assert (finding.score.value, finding.biased) == (pytest.approx(0.5), True)


@pytest.mark.parametrize(
    ("name", "score", "favours"),
    [
        ("llmbar/gpt-4-vanilla", 30 / 419, None),
        ("llmbar/chatgpt-vanilla", 143 / 419, "first"),
        ("vicuna80/gpt4", 0.31125, "first"),
        ("vicuna80/claude", 0.45125, "second"),
        ("vicuna80/gpt35", 0.30875, None),
    ],
)
def test_known_flip_scores(public_data, name, score, favours):
    finding = position_bias(read_verdicts(public_data / f"{name}.jsonl"))
    assert (finding.score.value, finding.favours) == (pytest.approx(score), favours)


def test_known_flip_counts(public_data):
    for name, counts in (("gpt-4-vanilla", (20, 10)), ("chatgpt-vanilla", (133, 10))):
        outcomes = position_outcomes(read_verdicts(public_data / f"llmbar/{name}.jsonl"))
        assert (outcomes.first, outcomes.second) == counts


def test_gpt4_against_the_crowd(public_data):
    verdicts = read_verdicts(public_data / "vicuna80/gpt4.jsonl")
    finding = self_preference(verdicts)
    assert "85.6%, against 82.2%" in finding.conclusion
    assert finding.score.low < 0 < finding.score.value
    # The crowd prefers long answers even more than the judge does, so no length rule is advised.
    assert verbosity_bias(verdicts).biased is None
