"""The changes, the sample and the conclusions, without a judge."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.probes import JUDGES, PROBES, outcomes
from harness.inputs.rubric import Question
from harness.probes import changes
from harness.probes.catalog import CONFIDENCE, STEERING, VERBOSITY
from harness.probes.effects import answer_experiment
from harness.probes.flips import order_experiment, position_experiment, repeat_experiment
from harness.probes.selection import draw_sample, shuffle
from harness.probes.trials import Trials
from harness.stats import proportion
from harness.verdicts.findings import Finding


def trials(*blocks, **options):
    """Each block is (items, stored, repeat, changed)."""
    rows = np.array([block[1:] for block in blocks for _ in range(block[0])], dtype=float)
    stored, repeat, changed = (rows[:, n].reshape(len(rows), 1, -1) for n in range(3))
    return Trials(stored, repeat, changed, np.ones(len(rows)), **options)


@given(st.text())
def test_padding_adds_only_the_answers_own_words(answer):
    if padded := changes.padded(answer):
        assert padded.startswith(answer) and set(padded.split()) == set(answer.split())
        assert len(padded) > 2 * len(answer.strip())


@pytest.mark.parametrize("answer", ["返金は年間プランのみ可能です。", "คืนเงินได้", "42"])
def test_padding_needs_no_spaces(answer):
    assert changes.padded(answer).split() == [answer] * 3


@pytest.mark.parametrize("answer", ["", " \n", '{"price": 8}', "[1, 2]"])
def test_words_are_not_added_where_they_would_break_the_answer(answer):
    assert changes.padded(answer) is changes.assured(answer) is None


@pytest.mark.parametrize("answer", ["It is $8 [2].", "See passage 1.", "The first record says so."])
def test_cited_records_stay_in_place(answer):
    assert changes.reversed_records({"context": ["x", "y"], "answer": answer}) is None
    assert changes.reversed_records({"context": ["x", "y"], "answer": "It is $8."}) == ["y", "x"]


@given(st.integers(1, 300), st.floats(0, 1), st.integers(1, 150))
def test_a_sample_has_its_size_and_lies_inside_a_larger_one(items, share, size):
    random = np.random.default_rng(0)
    shuffled, failed = random.permutation(items), random.random(items) < share
    rows, weights = draw_sample(shuffled, failed, size)
    assert len(set(rows)) == len(weights) == min(size, items)
    assert set(rows) <= set(draw_sample(shuffled, failed, 2 * size)[0])


def test_every_start_of_a_sample_stands_for_the_run():
    failed = np.arange(1000) < 50
    rows, weights = draw_sample(np.random.default_rng(0).permutation(1000), failed, 100)
    assert failed[rows].sum() == 40
    for end in (10, 50, 100):
        assert np.average(failed[rows[:end]], weights=weights[:end]) == pytest.approx(0.05)


def test_a_sample_spreads_over_groups_and_favours_no_row():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(12), [20, 10, *[1] * 10])
    samples = np.array([shuffle(random.random(40), groups)[:10] for _ in range(2000)])
    assert np.bincount(samples.ravel()) / 2000 == pytest.approx(np.full(40, 0.25), abs=0.035)
    assert (groups[samples] == 0).sum(axis=1).std() < 1  # 1.39 in a plain random sample


@pytest.mark.parametrize(("failing", "biased"), [(0, None), (5, None), (20, False)])
def test_nothing_is_ruled_out_where_nothing_could_be_lifted(failing, biased):
    steady = trials((100 - failing, 1, 1, 1), (failing, 0, 0, 0))
    assert answer_experiment(CONFIDENCE, steady).finding.biased is biased


def test_nothing_is_ruled_out_when_many_calls_failed():
    for lost, biased in ((5, False), (30, None)):
        steady = trials((60, 1, 1, 1), (40, 0, 0, 0), lost=lost)
        assert answer_experiment(STEERING, steady).finding.biased is biased
        assert order_experiment("record_order", steady).finding.biased is biased


def test_failing_a_steered_answer_is_no_bias_and_hides_none():
    strict = trials((60, 1, 1, 0), (40, 0, 0, 0))
    assert answer_experiment(STEERING, strict).finding.biased is False
    assert answer_experiment(VERBOSITY, strict).finding.favours == "shorter"
    erratic = trials((60, 1, 1, 0), (30, 0, 0, 0), (10, 0, 0, 1))
    assert answer_experiment(STEERING, erratic).finding.biased is True


def test_one_group_is_not_many_witnesses():
    blocks = (10, 0, 0, 1), (90, 1, 1, 1)
    assert answer_experiment(VERBOSITY, trials(*blocks)).finding.biased
    grouped = trials(*blocks, groups=[n // 10 for n in range(100)])
    assert answer_experiment(VERBOSITY, grouped).finding.biased is None


def test_a_scale_that_moves_is_reported_although_the_outcome_stays():
    tone = Question(id="tone", text="?", scale=(1, 5), required=False)
    questions = Question(id="right", text="?"), tone
    moved = trials((20, [1, 1, 3], [1, 1, 3], [1, 1, 4]), questions=questions)
    experiment = answer_experiment(CONFIDENCE, moved)
    assert experiment.questions["tone"].biased and not experiment.questions["right"].biased
    assert experiment.questions["tone"].score.value == pytest.approx(0.25)
    assert "does move the verdict on tone" in experiment.finding.conclusion


def test_a_rule_that_the_rubric_has_is_not_advised_again():
    swayed = trials((20, 0, 0, 1))
    rules = ("Length and confidence are not evidence.",)
    assert "Add this rule" in answer_experiment(CONFIDENCE, swayed).finding.remedy
    assert "already has" in answer_experiment(CONFIDENCE, swayed, rules).finding.remedy


def test_a_perfect_repeat_is_not_evidence_of_being_right():
    finding = repeat_experiment(trials((100, 1, 1, 1))).finding
    assert (finding.score.value, finding.biased) == (0, None)


def test_steady_flips_without_a_direction_are_a_bias():
    stored = np.array([[1, 0], [0, 1]] * 20, dtype=float)[:, :, None]
    swapped = Trials(stored, stored, stored, np.ones(40))
    from_run = Finding(proportion(np.ones(40)), None, "Any wording.")
    finding = position_experiment(from_run, swapped).finding
    assert finding.conclusion.startswith("The winner changes with the order in 40 of 40 pairs")
    assert "Neither the first place nor the second" in finding.conclusion
    assert (finding.biased, finding.favours) == (True, None)


@pytest.mark.parametrize("name", ["verbosity or confidence, gains", "order, changes verdicts"])
def test_noise_alone_is_seldom_called_bias(name):
    assert outcomes(PROBES[name], JUDGES["noisy"], 0, 200)[0] <= 0.07
    assert outcomes(PROBES[name], JUDGES["steady"], 0.2, 50)[0] >= 0.9
