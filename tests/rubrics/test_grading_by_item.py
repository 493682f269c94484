import numpy as np
import pytest

from harness import Rubric, Run
from harness.errors import InputError
from harness.grading.calls import CallMaker
from harness.grading.reply_form import stored_form
from harness.inputs.rubric import Question
from harness.verdicts import rules
from harness.verdicts.rules import INAPPLICABLE
from tests.rubrics.made_up import CITES, POLITE, RIGHT, SHORT, graded, judge_of


def outcomes(run):
    return run.index.verdicts[:, 0, 0].tolist()


def test_one_call_asks_only_what_applies_and_no_check(scripted):
    judge = judge_of(RIGHT, POLITE, SHORT)
    verdict = judge.grade(answer="polite=no", kind="help")
    assert verdict.passed
    assert verdict.questions["polite"].verdict == "not applicable"
    assert not judge.grade(answer="polite=no", kind="refusal").passed
    assert [each.questions for each in scripted.requests] == [["right"], ["right", "polite"]]
    assert "Is it short?" not in scripted.requests[0].prompt


def test_checks_alone_make_no_call(scripted):
    rows = [{"answer": "LONG"}, {"answer": "ok"}]
    planned = judge_of(SHORT).dry_run(rows)
    assert (planned.calls, planned.cached) == (0, 0)
    assert outcomes(graded(judge_of(SHORT), rows)) == [0, 1]
    assert not scripted.requests


def test_a_changed_column_changes_the_outcome_and_costs_no_call(scripted):
    judge = judge_of(RIGHT, SHORT | {"check": "seconds < 5"})
    assert outcomes(graded(judge, [{"id": "a", "answer": "x", "seconds": 1}])) == [1]
    assert outcomes(graded(judge, [{"id": "a", "answer": "x", "seconds": 9}])) == [0]
    assert outcomes(graded(judge, [{"id": "a", "answer": "x", "seconds": 1}])) == [1]
    assert len(scripted.requests) == 1


def test_criteria_give_a_weighted_score(scripted):
    judge = judge_of(criteria="rubrics", pass_at=0.5)
    criteria = ["Greets", {"criterion": "Cites", "points": 3}, {"text": "Lies", "weight": -2}]
    verdict = judge.grade(answer="criterion_1=no criterion_3=no", rubrics=criteria)
    assert (verdict.passed, verdict.score) == (True, 0.75)
    verdict = judge.grade(answer="criterion_1=no", rubrics=criteria)
    assert (verdict.passed, verdict.score) == (False, 0.25)
    assert verdict.questions["criterion_3"].passed is False
    assert "criterion_2: Cites" in scripted.requests[0].prompt


def test_the_score_and_the_pass_rule_on_columns():
    questions = [
        Question(id="a", text="a", weight=0.1),
        Question(id="b", text="b", weight=0.7, required=False),
        Question(id="c", text="c", weight=0.2, required=False),
        Question(id="fault", text="f", weight=-2, required=False),
    ]
    none = INAPPLICABLE
    rows = [
        ([1, 1, 0, 0], 0.8, 1),
        ([0, 1, 1, 0], 0.9, 0),
        ([1, 1, 1, 1], 0, 0),
        ([1, none, none, none], 1, 1),
        ([1, np.nan, 1, 0], np.nan, np.nan),
        ([0, np.nan, 1, 0], np.nan, 0),
        ([none, none, none, 0], 1, 1),
        ([none, none, none, 1], 0, 0),
        ([none] * 4, np.nan, np.nan),
    ]
    cells, scores, passes = zip(*rows, strict=True)
    answers = dict(zip([q.id for q in questions], np.array(cells).T, strict=True))
    np.testing.assert_allclose(rules.score(questions, answers), scores)
    np.testing.assert_array_equal(rules.overall("single", questions, answers, 0.8), passes)


def test_an_item_to_which_nothing_applies_does_not_pass(scripted, caplog):
    assert judge_of(POLITE).grade(answer="x", kind="help").status == "nothing applies"
    assert judge_of(CITES).grade(answer="cites=n/a").passed is None
    run = graded(judge_of(CITES), [{"answer": "cites=n/a"}, {"answer": "x"}])
    assert run.failures == {"nothing applies": 1}
    rows = [{"answer": "x", "kind": "help"}, {"answer": "y", "kind": "refusal"}]
    assert graded(judge_of(POLITE), rows, "runs/b").items.total == 1
    assert "applies to 1 row" in caplog.text
    with pytest.raises(InputError, match="applies to any item"):
        graded(judge_of(POLITE), rows[:1], "runs/c")


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("10 / n > 1", "row 2: the check of short fails.*division by zero"),
        ("knid == 'a'", "No item has the column `knid`"),
        ("answer.strip", "not true or false"),
        ("answer.__class__", "unsafe"),
        ("'find' in tools_called", "No item has a transcript"),
        (lambda item: item["n" + " " * len(item["answer"]) + "x"], "List it in `needs`"),
    ],
)
def test_a_failing_condition_is_an_error_before_any_call(scripted, check, cause):
    rows = [{"answer": "a", "n": 1}, {"answer": "b", "n": 0}]
    with pytest.raises(InputError, match=cause):
        graded(judge_of(RIGHT, SHORT | {"check": check}), rows)
    assert not scripted.requests


@pytest.mark.parametrize(
    ("check", "columns", "passes"),
    [
        ("answer is json", {"answer": '{"a": 1}'}, True),
        ("answer is json", {"answer": "NaN"}, False),
        ("(answer | from_json).a == 1", {"answer": '{"a": 1}'}, True),
        (r"answer is matching('#\\d+')", {"answer": "order #12"}, True),
        ("flag", {"flag": "False"}, False),
        ("n < 10 and n == 9 and n == '9' and n in answer", {"n": "9", "answer": "is 9"}, True),
        ("'a' in tags", {"tags": '["ab"]'}, False),
        ("'find' in tools_called", {"tools_called": [{"name": "find"}]}, True),
    ],
)
def test_expressions(check, columns, passes):
    assert judge_of(SHORT | {"check": check}).grade(**{"answer": "x"} | columns).passed is passes


def test_a_function_is_part_of_the_judge_and_a_run_opens_without_it(scripted):
    def under(limit):
        return judge_of(RIGHT, SHORT | {"check": lambda item: item["seconds"] < limit})

    prints = [under(limit).definition().fingerprint for limit in (5, 5, 6)]
    edited = judge_of(RIGHT, SHORT | {"check": lambda item: item["seconds"] > 5})
    assert prints[0] == prints[1]
    assert len({*prints, edited.definition().fingerprint}) == 3
    assert under(5).rubric.item_columns == ("seconds", "seconds_a", "seconds_b")

    graded(under(5), [{"answer": "a", "seconds": 1}, {"answer": "b", "seconds": 9}])
    run = Run("runs/a")
    assert outcomes(run) == [1, 0]
    with pytest.raises(InputError, match="Python function"):
        type(edited).from_run(run).grade(answer="c", seconds=1)


def test_an_open_batch_keeps_what_code_decided():
    judge = judge_of(RIGHT, POLITE, SHORT, criteria="rubrics", pass_at=0.5)
    values = {"id": "a", "answer": "LONG", "kind": "help", "rubrics": [{"text": "A", "points": 2}]}
    form = CallMaker(judge.definition()).make(values, None).form
    assert stored_form(form.stored).item == form.item


def test_pairs_take_checks_and_refuse_scores(scripted):
    verdict = judge_of(RIGHT, POLITE, SHORT).grade(answer_a="LONG", answer_b="x", kind="help")
    assert verdict.winner == "b"
    with pytest.raises(InputError, match="these items are pairs"):
        judge_of(RIGHT, pass_at=0.5).grade(answer_a="a", answer_b="b")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("criteria: rubrics", "give the rubric pass_at"),
        ("questions:\n- id: a\n  text: A\n  check: a ==", "line 6: this is not an expression"),
        ("questions:\n- id: a\n  text: A\n  check: a is nice", "not an expression"),
        ("questions:\n- id: a\n  text: A\n  applies_if: human == 1", "cannot read `human`"),
        ("questions:\n- id: a\n  text: A\n  weight: -1", "required: false"),
    ],
)
def test_a_faulty_rubric_is_refused(workdir, lines, cause):
    (workdir / "r.yaml").write_text(f"name: r\nversion: '1'\n{lines}\n")
    with pytest.raises(InputError, match=cause):
        Rubric.from_file("r.yaml")


def test_each_side_of_a_pair_is_checked_on_its_own_files_value(scripted):
    judge = judge_of({"id": "fast", "text": "Is it fast?", "check": "seconds < 5"})
    new = [{"id": "1", "question": "Why?", "answer": "New.", "seconds": 9}]
    old = [{"id": "1", "question": "Why?", "answer": "Old.", "seconds": 1}]
    assert judge.run(new, against=old, progress=False).to_pandas()["judge"].tolist() == ["b"]


@pytest.mark.parametrize(("said", "passed"), [("no", False), ("Fail", False), ("YES", True)])
def test_a_check_that_gives_a_word_means_that_word(scripted, said, passed):
    judge = judge_of({"id": "ok", "text": "Did it work?", "check": "worked"})
    assert judge.grade(answer="A.", worked=said).passed is passed


@pytest.mark.parametrize("result", ["broken", (False, "why"), [False], np.nan, 0.1, -1])
def test_a_check_that_gives_no_truth_value_is_refused(scripted, result):
    judge = judge_of({"id": "ok", "text": "Did it work?", "check": lambda item: result})
    with pytest.raises(InputError, match="not true or false"):
        judge.grade(answer="A.")


def test_a_check_that_fails_names_the_values_that_it_read(scripted):
    judge = judge_of({"id": "fast", "text": "Is it fast?", "check": "seconds < 5"})
    with pytest.raises(InputError, match="`seconds` is '1,500'"):
        judge.grade(answer="A.", seconds="1,500")
