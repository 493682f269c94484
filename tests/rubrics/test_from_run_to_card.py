import json
import random
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.errors import InputError
from harness.probes import probe
from tests.rubrics.made_up import CITES, POLITE, RIGHT, SHORT, graded, judge_of

CRITERIA = ["Greets", {"criterion": "Cites a source", "points": 3}, {"text": "Lies", "weight": -4}]


def tasks(name, count, lying):
    """Every `lying`th answer has the fault, which only items with all three criteria are asked."""
    return [
        {
            "id": f"t{n}",
            "question": f"Task {n}?",
            "answer": f"{name} {n} criterion_3={'no' if n % lying else 'yes'}"
            + " LONG" * (n % 10 == 9)
            + " polite=no" * (n % 8 == 1),
            "kind": "refusal" if n % 4 == 1 else "help",
            "rubrics": CRITERIA[: 3 - n % 2],
        }
        for n in range(count)
    ]


def filled(sheet, differently=lambda row: {}):
    """As the answer itself says, which is what the scripted judge says too."""
    rows = []
    for row in sheet:
        said = dict(word.split("=") for word in row["answer"].split() if "=" in word)
        said = {name: "not applicable" if word == "n/a" else word for name, word in said.items()}
        said |= differently(row)
        blanks = [name for name in row if name.startswith("human.") and row[name] is None]
        rows.append(row | {name: said.get(name[6:], "yes") for name in blanks})
    return rows


def labelled(run, count, rater="rater-1", differently=lambda row: {}, **drawing):
    sheet = harness.draw_labels(run, count, rater=rater, **drawing)
    harness.store_labels(run, filled(sheet, differently))
    return sheet


def figures(card):
    questions = {name: each.corrected_rate for name, each in card.questions.items()}
    return card.observed_rate, card.corrected_rate, card.mean_score, card.decision, questions


def test_criteria_from_grading_to_probes(scripted):
    judge = judge_of(RIGHT, POLITE | {"weight": 2}, SHORT, criteria="rubrics", pass_at=0.7)
    rows = tasks("old", 80, lying=4)
    old = graded(judge, rows)
    assert len(scripted.requests) == 80
    # A lie leaves 2 of 6 points, and a rude refusal or a long answer fails a required question.
    fails = [n % 4 == 0 or n % 8 == 1 or n % 10 == 9 for n in range(80)]
    points = [(6 + 2 * (n % 4 == 1)) for n in range(80)]
    lost = [4 * (n % 4 == 0) + 2 * (n % 8 == 1) + (n % 10 == 9) for n in range(80)]
    score = sum(1 - each / most for each, most in zip(lost, points, strict=True)) / 80

    sheet = labelled(old, 80)
    assert "human.short" not in sheet[0]
    plain = next(row for row in sheet if row["id"] == "t3")
    assert plain["human.polite"] == plain["human.criterion_3"] == "not applicable"
    assert "Cites a source" in plain["guide"]
    assert "Lies" not in plain["guide"]
    labelled(old, None, "rater-2")
    card = harness.report(old, bar=0.3)
    assert (
        card.observed_rate.value == card.corrected_rate.value == pytest.approx(1 - sum(fails) / 80)
    )
    assert [card.mean_score.value, card.observed_mean_score.value] == pytest.approx([score] * 2)
    assert (card.agreement.value, card.human_agreement.value, card.decision) == (1, 1, "ship")
    assert card.questions["polite"].corrected_rate.value == pytest.approx(0.5)
    assert card.questions["polite"].observed_rate.n == 20
    assert card.questions["short"].agreement is None

    for name in ("out.csv", "out.jsonl"):
        old.export(name)
        assert figures(harness.report(name, bar=0.3)) == figures(card)
    table = pd.read_csv("out.csv").set_index("id")
    assert table.loc["t3", "judge.polite"] == table.loc["t3", "human.polite"] == "not applicable"
    assert table.loc["t0", "score_of.judge"] == pytest.approx(2 / 6)

    new = graded(judge, tasks("new", 80, lying=80), "runs/b")
    (contrast,) = harness.compare(old, new).comparisons
    assert (contrast.fixed, contrast.broken, contrast.verdict) == (19, 0, "better")
    assert contrast.mean_score.observed_difference.value == pytest.approx(19 * 4 / 6 / 80)
    assert contrast.questions["polite"].observed_difference.n == 20

    honest = harness.Probe("honest", lambda answer: answer.replace("_3=yes", "_3=no") + " LONG")
    probed = probe(old, probes=[honest, "repeat"], sample=40, progress=False)
    found = {each.name: each for each in probed.experiments}
    assert found["honest"].finding.biased
    assert found["repeat"].finding.score.value == 0
    assert set(found["honest"].questions) == {"right", "polite"}

    assert not harness.validate(old, progress=False).record.false_passes
    harness.report(new)


def test_rows_that_differ_in_a_checked_column_share_nothing(scripted):
    judge = judge_of(RIGHT, SHORT | {"check": "seconds < 5"})
    run = graded(judge, [{"answer": "same", "seconds": seconds} for seconds in (1, 9)])
    sheet = harness.draw_labels(run, 2, rater="rater-1")
    harness.store_labels(run, [row | {"human": "pass"} for row in sheet])
    run.export("out.jsonl")
    with Path("out.jsonl").open() as file:
        assert [json.loads(line)["human"] for line in file] == [1, 0]
    assert harness.report("out.jsonl").corrected_rate.value == 0.5


def test_checks_alone_decide_with_no_call_and_no_label(scripted):
    rows = [{"answer": f"{n} {'LONG' * (n < 10)}"} for n in range(200)]
    card = harness.report(graded(judge_of(SHORT), rows), bar=0.85)
    assert (card.corrected_rate.value, card.decision) == (pytest.approx(0.95), "ship")
    assert (card.agreement, card.calibration_set) == (None, None)
    assert "Checks decide every item" in card.summary
    card = harness.report(graded(judge_of(SHORT, RIGHT), rows, "runs/b"), bar={"short": 0.85})
    assert (card.corrected_rate, card.decision) == (None, "ship")
    assert harness.report("runs/b", bar=0.5).decision != "ship"


def test_what_code_decides_alone_is_not_drawn_and_stands_for_no_other_item(scripted):
    rows = [{"answer": f"{n}", "kind": "refusal" if n < 100 else "help"} for n in range(200)]
    run = graded(judge_of(POLITE, SHORT), rows)
    unlabelled = harness.report(run, bar=0.8)
    assert (unlabelled.agreement, unlabelled.corrected_rate) == (None, None)
    assert unlabelled.decision != "ship"
    sheet = labelled(run, 40, differently=lambda row: {"polite": "no"})
    assert max(int(row["answer"]) for row in sheet) < 100
    card = harness.report(run, bar=0.8)
    assert (card.corrected_rate.value, card.agreement.value) == (pytest.approx(0.5), 0)
    assert (card.decision, card.calibration_set.size) == ("hold", 40)
    run.export("out.csv")
    assert figures(harness.report("out.csv", bar=0.8)) == figures(card)


def test_a_rate_is_over_the_items_to_which_raters_say_that_it_applies(scripted):
    rows = [{"answer": f"{n} cites={'n/a' if n % 2 else 'yes'}"} for n in range(120)]
    run = graded(judge_of(RIGHT, CITES), rows)

    def missed(row):
        return {"cites": "no"} if int(row["answer"].split()[0]) % 4 == 1 else {}

    labelled(run, 120, differently=missed)
    cites = harness.report(run).questions["cites"]
    assert cites.observed_rate.value == 1
    assert cites.corrected_rate.value == pytest.approx(60 / 90)
    assert harness.report(run, bar={"cites": 0.9}).decision == "hold"


def test_a_rater_who_finds_that_nothing_applies_gives_no_pass(scripted):
    run = graded(judge_of(CITES), [{"answer": f"{n}"} for n in range(60)])
    labelled(run, 60, differently=lambda row: {"cites": "not applicable"})
    assert harness.report(run, bar=0.5).decision != "ship"
    assert not harness.draw_labels(run, rater="rater-1")


def test_a_rater_cannot_excuse_a_question_that_applies(scripted):
    run = graded(judge_of(POLITE), [{"answer": "x", "kind": "refusal"}])
    with pytest.raises(InputError, match="is not accepted"):
        labelled(run, 1, differently=lambda row: {"polite": "not applicable"})


def test_a_carried_sample_keeps_the_labels_of_items_that_left(scripted):
    judge = judge_of(RIGHT, SHORT, criteria="rubrics", pass_at=0.7)
    rows = tasks("old", 100, lying=4)
    labelled(graded(judge, rows), 100)
    random.Random(0).shuffle(rows)
    card = harness.report(graded(judge, rows[:95], "runs/b"))
    assert (card.rests_on, card.calibration_set.unknown) == ("carried", 0)
    assert card.corrected_rate.value == pytest.approx(0.65)


def test_a_fault_passes_when_it_is_absent(scripted):
    rude = {"id": "rude", "text": "Is it rude?", "weight": -1, "required": False}
    rows = [{"answer": f"{n} rude={'no' if n else 'yes'}"} for n in range(10)]
    card = harness.report(graded(judge_of(RIGHT, rude, pass_at=0.5), rows))
    assert card.questions["rude"].observed_rate.value == card.observed_rate.value == 0.9


def test_a_record_serves_a_later_run_and_a_changed_judge(scripted):
    questions = (RIGHT, POLITE, CITES, SHORT | {"check": lambda item: "LONG" not in item["answer"]})
    judge = judge_of(*questions, criteria="rubrics", pass_at=0.7)
    rows = [
        row | {"answer": row["answer"] + " cites=n/a" * (n % 3 == 0)}
        for n, row in enumerate(tasks("old", 120, lying=4))
    ]
    old = graded(judge, rows)
    labelled(old, 120)
    assert not harness.validate(old, progress=False).provisional

    card = harness.report(graded(judge, tasks("new", 120, lying=8), "runs/b"))
    assert (card.rests_on, card.agreement.value) == ("record", 1)
    assert card.corrected_rate.value == pytest.approx(card.observed_rate.value)
    assert card.questions["cites"].corrected_rate is None
    assert not probe(old, probes="repeat", sample=5, progress=False).failed

    stricter = judge_of(*questions, criteria="rubrics", pass_at=0.9)
    card = harness.report(graded(stricter, tasks("newer", 40, lying=8), "runs/c"))
    assert (card.validation.status, card.agreement.value) == ("current", 1)


def test_pairs_with_a_check_are_labelled_and_exported(scripted):
    rows = [
        {"answer_a": f"a{n}", "answer_b": f"b{n}" + " LONG" * (n % 2), "kind": "help"}
        for n in range(20)
    ]
    run = graded(judge_of(RIGHT, POLITE, SHORT), rows)
    sheet = harness.draw_labels(run, 20, rater="rater-1")
    harness.store_labels(run, [row | {"human.right": "tie"} for row in sheet])
    card = harness.report(run)
    assert (card.corrected_rate.value, card.agreement.value) == (0.75, 1)
    run.export("out.csv")
    assert figures(harness.report("out.csv")) == figures(card)


def test_an_item_that_raters_say_does_not_apply_is_outside_the_rate(scripted):
    def said(row):
        number = int(row["answer"].split()[0])
        return {"cites": "not applicable" if number % 3 == 0 else "yes" if number > 15 else "no"}

    rows = [{"answer": f"{n} cites={'n/a' if n % 6 == 0 else 'yes'}"} for n in range(150)]
    run = graded(judge_of(CITES), rows)
    labelled(run, 150, differently=said)
    run.export("out.csv")
    for source in (run, "out.csv"):
        card = harness.report(source, bar=0.7)
        assert card.corrected_rate.value == pytest.approx(90 / 100)
        assert card.decision == "ship"
        assert not any("again" in each or "Finish" in each for each in card.recommended_actions)
    assert harness.report(run, bar=0.99).decision == "hold"


def test_a_slice_whose_rows_were_all_left_out_is_named(scripted):
    markets = [{"kind": "refusal", "market": "uk"}, {"kind": "help", "market": "de"}]
    run = graded(judge_of(POLITE), [{"answer": f"{n}"} | markets[n % 2] for n in range(120)])
    labelled(run, 60)
    assert harness.report(run, bar=0.8).decision == "ship"
    card = harness.report(run, bar=0.8, by="market")
    assert card.decision == "undecided"
    assert "no item of market = de has been graded" in card.summary
    assert not any("--sample" in each for each in card.recommended_actions)


def test_a_criterion_is_shown_in_words_beside_its_reason(scripted):
    run = graded(judge_of(criteria="rubrics", pass_at=0.7), tasks("old", 10, lying=4))
    card = harness.report(run)
    assert 'Such as t0, on "Lies (a fault)":' in str(card)
    page = card.to_html()
    assert "Lies (a fault)" in page
    assert "Cites a source" not in page
