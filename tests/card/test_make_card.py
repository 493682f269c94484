import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import stats
from harness.calibration import AmbiguousSampling
from harness.calibration.position import RECORD_ORDER_RULE
from harness.card import make_card
from harness.errors import InputError
from harness.inputs.rubric import Question
from harness.verdicts.findings import Experiment, Finding, Validation
from harness.verdicts.loading import make_verdicts, read_verdicts
from harness.verdicts.table import Verdicts

TWENTY = Path(__file__).parents[1] / "data/judge_vs_human.csv"
NAN = float("nan")
FOLDER = Path("runs/rc1")


def rows(tp=0, fn=0, fp=0, tn=0, passes=0, fails=0, no_verdict=0, **columns):
    cells = [(1, 1), (0, 1), (1, 0), (0, 0), (1, NAN), (0, NAN), (NAN, NAN)]
    repeated = np.repeat(cells, [tp, fn, fp, tn, passes, fails, no_verdict], axis=0)
    return pd.DataFrame(repeated, columns=["judge", "human"]).assign(**columns)


def table(*parts, name="table.csv", **known):
    return replace(make_verdicts(pd.concat(parts, ignore_index=True), name=name), **known)


def ends(estimate):
    return estimate.value, estimate.low, estimate.high


def mentions(sentences, words):
    return any(words in sentence for sentence in sentences)


LABELLED, UNLABELLED = rows(76, 8, 2, 14), rows(passes=780, fails=220)
BALANCED = rows(90, 10, 15, 85)


def test_the_twenty_item_example():
    card = make_card(read_verdicts(TWENTY))
    assert (card.agreement.value, card.kappa.value) == pytest.approx((0.75, 0.44), abs=0.005)
    assert (card.false_passes, card.false_fails, card.kappa_band) == (4, 1, "moderate")
    assert (card.false_pass_rate.value, card.false_fail_rate.value) == pytest.approx((0.5, 1 / 12))
    assert [
        (g.name, g.n, g.human.value, g.judge.value) for g in card.by_length + card.by_position
    ] == [
        ("short answers", 10, 0.6, 0.5),
        ("long answers", 10, 0.6, 1.0),
        ("position A", 10, 0.5, 0.7),
        ("position B", 10, 0.7, 0.8),
    ]
    assert [each.id for each in card.disagreements] == ["q17", "q18", "q19", "q20", "q06"]
    assert mentions(card.recommended_actions, "Length is not evidence")
    assert mentions(card.limitations, "Fewer than 100")
    assert (card.decision, card.exit_code) == (None, 0)


def test_the_twenty_items_after_a_length_rule():
    verdicts = read_verdicts(TWENTY)
    verdicts.frame.loc[16:18, "judge"] = 0
    card = make_card(verdicts)
    assert (card.agreement.value, card.by_length[1].judge.value) == pytest.approx((0.9, 0.7))
    assert not mentions(card.recommended_actions, "Length is not evidence")


def test_the_worked_scale():
    human = [5, 4, 4, 2, 1, 3, 5, 4, 2, 3, 4, 5, 1, 2, 4, 3, 5, 4, 3, 2]
    judge = [5, 5, 4, 3, 2, 3, 5, 5, 2, 4, 4, 5, 2, 2, 5, 4, 5, 5, 3, 3]
    scores = pd.DataFrame({"human": human, "judge": judge})
    card = make_card(read_verdicts(scores, scale=(1, 5), pass_at=4))
    figures = card.agreement.value, card.weighted_kappa.value, card.generosity.value
    assert figures == pytest.approx((0.5, 0.84, 0.5), abs=0.005)
    assert (card.tpr.value, card.tnr.value, card.false_passes) == pytest.approx((1, 0.8, 2))
    assert mentions(card.recommended_actions, "0.50 points higher")

    without_mark = read_verdicts(scores, scale=(1, 5))
    assert make_card(without_mark).corrected_rate is None
    with pytest.raises(InputError, match="--pass-at"):
        make_card(without_mark, bar=0.8)


@pytest.mark.parametrize(
    ("bar", "decision", "code"), [(0.77, "ship", 0), (0.8, "undecided", 3), (0.9, "hold", 1)]
)
def test_the_interval_decides(bar, decision, code):
    card = make_card(table(LABELLED, UNLABELLED), bar=bar)
    assert ends(card.corrected_rate) == pytest.approx((0.84, 0.781069, 0.890603), abs=1e-6)
    assert (card.decision, card.exit_code) == (decision, code)
    assert card.summary.startswith(decision.capitalize())


@pytest.mark.parametrize("bar", [80, -0.1, NAN])
def test_a_bar_is_a_rate(bar):
    with pytest.raises(InputError, match="0 to 1"):
        make_card(table(LABELLED), bar=bar)


def test_a_transfer_with_its_sensitivity():
    card = make_card(table(UNLABELLED), calibration=table(BALANCED), bar=0.8, bootstrap=True)
    assert ends(card.corrected_rate) == pytest.approx((0.84, 0.771650, 0.929563), abs=1e-6)
    assert list(vars(card.sensitivity).values()) == pytest.approx(
        [0.9, 0.7875, 0.8286, 0.85, "tpr"], abs=5e-5
    )
    assert card.variance.dominant.startswith("TPR")
    assert mentions(card.limitations, "carry over")
    assert (card.decision, card.bootstrap_rate.value) == ("undecided", pytest.approx(0.84))


def test_the_bootstrap_never_decides():
    flawless = table(rows(tp=15, tn=15))
    card = make_card(table(UNLABELLED), calibration=flawless, bar=0.75, bootstrap=True)
    assert card.bootstrap_rate.low > 0.75
    assert card.decision == "undecided"


@pytest.mark.parametrize(
    ("graded", "labels", "reason"),
    [
        (rows(passes=600, fails=400), rows(55, 45, 50, 50), "coin flip"),
        (rows(passes=990, fails=10), rows(80, 20, 15, 85), "does not fit"),
        (UNLABELLED, rows(90, 10), "failed none"),
        (UNLABELLED, UNLABELLED, "no item has a human label"),
        (UNLABELLED.assign(judge_model="m-2025"), BALANCED.assign(judge_model="m-2024"), "stale"),
    ],
)
def test_no_honest_rate_means_no_decision(graded, labels, reason):
    card = make_card(table(graded), calibration=table(labels), bar=0.5)
    assert (card.corrected_rate, card.decision, card.exit_code) == (None, None, 4)
    assert reason in card.summary
    assert mentions(card.limitations, reason)


def test_labels_drawn_by_verdict_are_ambiguous_until_named_and_then_weighted():
    verdicts = table(rows(151, 84, 5, 136, passes=624))
    with pytest.raises(AmbiguousSampling, match="--sampled by-verdict"):
        make_card(verdicts)
    card = make_card(verdicts, sampled="by-verdict")
    figures = card.observed_rate.value, card.tpr.value, card.tnr.value
    assert figures == pytest.approx((0.78, 0.9, 0.85), abs=0.01)
    assert card.corrected_rate.value == pytest.approx(stats.rogan_gladen(*figures))
    later = make_card(table(UNLABELLED), calibration=verdicts, sampled="by-verdict")
    assert later.corrected_rate.value == pytest.approx(card.corrected_rate.value)


def test_a_sheet_drawn_by_verdict_is_weighted_only_by_the_table_that_it_came_from():
    whole = rows(151, 84, 5, 136, passes=624, id=[f"item-{n}" for n in range(1000)])
    sheet, graded = table(whole.dropna()), table(whole.drop(columns="human"))
    card = make_card(graded, calibration=sheet, sampled="by-verdict")
    assert card.corrected_rate.value == pytest.approx(0.84, abs=0.002)
    other = make_card(table(UNLABELLED), calibration=sheet, sampled="by-verdict")
    assert other.corrected_rate is None


def test_labels_drawn_by_label_carry_over_to_the_unlabelled_rows():
    card = make_card(table(BALANCED, UNLABELLED), sampled="by-label")
    assert ends(card.corrected_rate) == pytest.approx((0.84, 0.771650, 0.929563), abs=1e-6)
    assert make_card(table(BALANCED), sampled="by-label").corrected_rate is None
    assert make_card(table(BALANCED)).corrected_rate.value == pytest.approx(0.5)


def test_planned_looks_widen_the_gate_and_not_the_estimate():
    card = make_card(table(LABELLED, UNLABELLED, looks=4), bar=0.78)
    assert card.gate.low < 0.78 < card.corrected_rate.low
    assert (card.decision, card.gate.confidence) == ("undecided", 0.9875)


def test_labels_outside_the_draw_stay_out_of_the_rates_and_are_still_listed():
    drawn, picked = LABELLED.assign(label_weight=11.0), rows(fp=30)
    card = make_card(table(drawn, picked, rows(passes=750, fails=220), sampled="by-verdict"))
    assert (card.corrected_rate.value, card.false_passes) == (pytest.approx(0.84), 2)
    assert (card.calibration_set.used, card.disagreement_count) == (100, 40)


@pytest.mark.parametrize(
    ("status", "own", "origin", "code"),
    [
        ("current", False, "record", 3),
        ("current", True, "own", 0),
        ("stale", True, "own", 0),
        ("stale", False, None, 4),
        ("missing", False, None, 4),
        ("drifted", False, None, 4),
        ("drifted", True, "own", 0),
    ],
)
def test_the_validation_status_gates_the_record(status, own, origin, code):
    parts = [LABELLED, UNLABELLED] if own else [UNLABELLED]
    run = table(*parts, folder=FOLDER, validation=Validation(status), calibration=table(BALANCED))
    card = make_card(run, bar=0.7)
    assert (card.calibration_set and card.calibration_set.origin, card.exit_code) == (origin, code)
    assert make_card(run, bar=0.5, trust_record=True).exit_code == (4 if code == 4 else 0)
    if status == "drifted" and not own:
        assert card.recommended_actions[0].endswith("judge validate runs/rc1")


def test_items_with_no_verdict_keep_a_run_from_shipping():
    for calibration in (None, table(BALANCED)):
        broken = table(LABELLED, UNLABELLED, rows(no_verdict=150))
        card = make_card(broken, calibration=calibration, bar=0.75)
        assert (card.decision, card.items.failed) == ("undecided", 150)
        assert card.variance.dominant == "the items with no verdict"


def test_the_advised_labels_would_settle_the_bar():
    card = make_card(table(LABELLED, rows(passes=7800, fails=2200), folder=FOLDER), bar=0.8)
    assert card.recommended_actions[0].endswith("judge label runs/rc1 --bar 0.8")
    random, ships = np.random.default_rng(0), []
    for _ in range(100):
        tp, fn, fp, tn = random.multinomial(card.needed.labels, [0.76, 0.08, 0.02, 0.14])
        more = pd.concat([LABELLED, rows(tp, fn, fp, tn, 7800 - tp - fp, 2200 - fn - tn)])
        ships.append(stats.corrected_rate(more.judge, more.human).low >= 0.8)
    assert 0.7 <= np.mean(ships) <= 0.95


def test_more_items_are_advised_when_they_are_the_bottleneck():
    card = make_card(table(rows(tp=42, tn=8)), bar=0.75)
    assert (card.needed.labels, card.variance.more_items_help) == (None, True)
    assert mentions(card.recommended_actions, f"Grading about {card.needed.items:,} more items")


def test_a_rate_on_the_bar_cannot_be_settled():
    card = make_card(table(LABELLED, UNLABELLED, population=50_000), bar=0.84)
    assert (card.needed.labels, card.needed.items) == (None, None)
    assert mentions(card.limitations, "Grading the rest would hardly narrow")


@pytest.mark.parametrize(
    ("dev", "test", "flagged"),
    [
        (rows(92, 8, 15, 85), rows(78, 22, 15, 85), "beyond chance"),
        (rows(23, 2, 3, 17), rows(39, 11, 3, 17), "move the corrected rate"),
        (rows(10, 0, 3, 17), rows(8, 2, 3, 17), "over 15 points"),
        (rows(92, 8, 15, 85), rows(90, 10, 15, 85), None),
    ],
)
def test_the_figures_come_from_test_and_the_gap_is_flagged(dev, test, flagged):
    card = make_card(table(dev.assign(split="dev"), test.assign(split="test")))
    assert card.tpr.value == pytest.approx(test.judge[test.human == 1].mean())
    assert card.calibration_set.splits == {"dev": len(dev), "test": len(test)}
    gap = card.split_gaps[0]
    assert flagged in gap.reason if flagged else not gap.flagged


def test_a_small_gap_that_would_change_the_decision_is_flagged():
    labels = table(rows(90, 10, 15, 85, split="dev"), rows(84, 16, 15, 85, split="test"))
    card = make_card(table(UNLABELLED), calibration=labels, bar=0.8)
    assert "from ship to undecided" in card.split_gaps[0].reason


def test_dev_labels_alone_measure_the_judge_and_decide_nothing():
    card = make_card(table(LABELLED.assign(split="dev"), UNLABELLED), bar=0.7)
    assert (card.decision, card.split_gaps) == (None, [])
    assert mentions(card.limitations, "all from the dev split")


def test_a_question_takes_the_weights_of_the_overall_draw():
    frame = rows(151, 84, 5, 136, passes=624)
    frame["judge.tone"], frame["human.tone"] = 1.0, frame.human
    frame["judge.facts"], frame["human.facts"] = frame.judge, frame.human.where(frame.human == 0)
    questions = make_card(table(frame), sampled="by-verdict").questions
    assert questions["tone"].corrected_rate.value == pytest.approx(0.84, abs=0.002)
    assert questions["facts"].corrected_rate is None  # labelled only where the item failed


def test_a_disagreement_carries_the_answer_and_the_reason():
    row = {
        "answer": "It grew 12%.",
        "judge": 1,
        "human": 0,
        "judge.facts": 1,
        "reason.facts": "Fine.",
    }
    card = make_card(read_verdicts([row] * 60 + [{**row, "judge": 0, "human": 1}]))
    first, last = card.disagreements[0], card.disagreements[-1]
    assert (first.kind, first.answer, first.reason) == (
        "false pass",
        "It grew 12%.",
        "facts: Fine.",
    )
    assert (last.kind, len(card.disagreements), card.disagreement_count) == ("false fail", 26, 61)


def test_pairs_are_gated_on_the_corrected_win_rate():
    cells = [("a", "a")] * 30 + [("a", "b")] * 30 + [("b", "b")] * 20 + [("tie", "tie")] * 20
    cells += [(judge, None) for judge, _ in cells * 5]
    labelled = read_verdicts(pd.DataFrame(cells, columns=["judge", "human"]))
    card = make_card(labelled, bar=0.5)
    assert (card.observed_rate.value, card.win_rate.value) == pytest.approx((0.7, 0.4))
    assert (card.agreement.value, card.decision) == (pytest.approx(0.7), "hold")
    unlabelled = make_card(replace(labelled, frame=labelled.frame.assign(human=NAN)), bar=0.5)
    assert (unlabelled.win_rate.value, unlabelled.exit_code) == (pytest.approx(0.7), 4)


def test_what_a_note_or_a_probe_says_does_not_move_it_on_the_card():
    run = replace(read_verdicts(TWENTY), notes=("Warning: a note.",))
    alike = Finding(None, None, make_card(run).verbosity_bias.conclusion)
    card = make_card(replace(run, experiments=(Experiment("mine", "Mine", alike),)))
    assert "- Warning: a note." in card.to_markdown()
    assert "see the mine probe" not in card.to_html()


@pytest.mark.parametrize(("rules", "advised"), [((), True), ((RECORD_ORDER_RULE,), False)])
def test_the_rule_on_the_order_of_records_is_advised_until_the_rubric_has_it(rules, advised):
    probe = Experiment("record_order", "Record order", Finding(None, True, "Found.", "Add it."))
    card = make_card(table(LABELLED, rules=rules, experiments=(probe,)))
    assert ("Add it." in card.recommended_actions) == advised
    assert "see the record order probe" in card.to_html()


def test_experiments_take_over_their_fields_and_add_their_remedies():
    found = {
        name: Finding(None, True, name, f"Mend {name}.")
        for name in ("verbosity", "confidence", "steering", "record_order")
    }
    experiments = tuple(Experiment(name, name.title(), each) for name, each in found.items())
    run = replace(read_verdicts(TWENTY), folder=FOLDER, notes=("A note.",))
    run.frame.pop("position")
    card = make_card(replace(run, experiments=experiments))
    assert (card.verbosity_bias, card.confidence_bias) == (found["verbosity"], found["confidence"])
    assert card.position_bias.remedy == "Mend record_order."
    assert {each.remedy for each in found.values()} <= set(card.recommended_actions)
    assert "A note." in card.limitations
    assert not mentions(card.recommended_actions, "judge probe")
    assert mentions(make_card(run).recommended_actions, "judge probe runs/rc1")


@given(
    data=st.data(),
    kind=st.sampled_from(["binary", "scale", "marked scale", "pair"]),
    sampled=st.sampled_from(["random", "by-verdict", "by-label"]),
    size=st.integers(1, 25),
    transfer=st.booleans(),
)
def test_any_table_gives_one_sound_card(data, kind, sampled, size, transfer):
    random = np.random.default_rng(data.draw(st.integers(0, 10**6)))
    levels = {"binary": [0, 1], "pair": [0, 0.5, 1]}.get(kind, [1, 3, 5])
    choices = dict.fromkeys(
        ["judge", "human", "human_1", "human_2", "judge.q", "human.q"], (*levels, NAN)
    )
    choices |= dict.fromkeys(["length", "length_a", "length_b", "label_weight"], (1, 2, 30, NAN))
    choices |= dict.fromkeys(["group", "position", "model", "model_a"], ("j", "x", "y", None))
    choices |= {"split": ("dev", "test", None)}
    if kind == "pair":
        choices |= dict.fromkeys(["judge_ab", "judge_ba"], (*levels, NAN))
    frame = pd.DataFrame(
        {
            name: random.choice(random.choice(values, random.integers(1, 6)), size)
            for name, values in choices.items()
            if name in ("judge", "human") or random.random() < 0.6
        }
    ).assign(id=list(map(str, range(size))))
    scale, pass_at = (1, 5) if "scale" in kind else None, 3 if kind == "marked scale" else None
    question = Question(id="q", text="q", scale=scale, pass_at=pass_at, required=False)
    verdicts = Verdicts(
        "t",
        "pair" if kind == "pair" else "single",
        frame,
        (question,),
        scale,
        pass_at,
        judge_model="j",
    )
    options = {
        "calibration": verdicts if transfer else None,
        "sampled": sampled,
        "bar": None if kind == "scale" else 0.5,
        "bootstrap": True,
    }
    with np.errstate(all="raise", under="ignore"):
        card = make_card(verdicts, **options)
    assert card == make_card(verdicts, **options)  # NaN anywhere would differ from itself
    assert json.loads(card.to_json())["items"]["total"] == size
    assert card.corrected_rate or mentions(card.limitations, "There is no")
    assert card.decision in (None, "undecided") or card.corrected_rate


def test_nq301(public_data):
    card = make_card(read_verdicts(public_data / "nq301/gpt-4.jsonl"))
    assert (card.items.failed, card.confusion.counts) == (3, [[679, 137], [89, 582]])
    figures = card.kappa, card.tpr, card.tnr, card.human_agreement, card.human_kappa
    expected = [0.6951, 0.8321, 0.8674, 0.8685, 0.7347]
    assert [figure.value for figure in figures] == pytest.approx(expected, abs=5e-5)
    assert not mentions(card.limitations, "barely agree")


def test_hanna(public_data):
    card = make_card(read_verdicts(public_data / "hanna/coherence-chatgpt.jsonl", scale=(1, 5)))
    figures = card.agreement.value, card.weighted_kappa.value, card.generosity.value
    assert figures == pytest.approx((0.1032, 0.2078, -1.604), abs=5e-4)
    assert mentions(card.limitations, "no better than chance")
