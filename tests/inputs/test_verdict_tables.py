import numpy as np
import pandas as pd
import pytest

from harness.errors import InputError
from harness.inputs.items import read_items
from harness.inputs.rubric import Question
from harness.inputs.values import parse_label
from harness.inputs.write_table import write_table
from harness.verdicts import loading
from harness.verdicts.loading import make_verdicts, read_verdicts

QUESTIONS = (
    Question(id="grounded", text="Grounded?"),
    Question(id="tone", text="Polite?", scale=(1, 5), pass_at=4),
    Question(id="brief", text="Brief?", required=False),
)


def table(header, *lines):
    return [dict(zip(header.split(), line.split(), strict=True)) for line in lines]


def column(verdicts, name):
    assert verdicts.frame[name].dtype == np.float64
    return [None if np.isnan(value) else value for value in verdicts.frame[name]]


@pytest.mark.parametrize(
    ("kind", "number", "spellings"),
    [
        ("single", 1, ["Yes", "PASS", "TRUE", True, 1, "1.0", "1,0", " pass. "]),
        ("single", 0, ["no", "Fail", False, 0.0, "0"]),
        ("single", None, [None, "", " ", "N/A", float("nan"), pd.NA]),
        ("pair", 1, ["A ", "model_a", "Answer A"]),
        ("pair", 0.5, ["Tie", "tie (bothbad)"]),
    ],
)
def test_label_spellings(kind, number, spellings):
    assert {parse_label(spelling, kind) for spelling in spellings} == {number}


@pytest.mark.parametrize(
    "arguments",
    [("maybe", "single"), (2, "single"), (1, "pair"), ("first", "pair"), (3.5, "single", (1, 5))],
)
def test_an_unclear_label_is_refused(arguments):
    with pytest.raises(ValueError, match="Write"):
        parse_label(*arguments)


def test_a_spreadsheet_of_verdicts(request):
    verdicts = read_verdicts(request.config.rootpath / "tests/data/judge_vs_human.csv")
    assert list(verdicts.frame) == ["id", "judge", "human", "length", "position"]
    assert (verdicts.frame.judge.sum(), verdicts.frame.human.sum()) == (15, 12)


def test_raters_decide_where_there_is_no_final_label():
    rows = table("judge human_1 human_2 human_3", "1 1 1 0", "1 1 0 -", "1 - - 0", "1 - - -")
    assert column(read_verdicts(rows), "human") == [1, 0.5, 0, None]
    rows[0]["human"] = "fail"
    assert column(read_verdicts(rows), "human") == [0, 0.5, 0, None]


def test_raters_on_a_scale_give_their_median():
    rows = table("judge human_1 human_2 human_3", "1 1 5 4", "2 1 3 -", "3 3 4 -", "3 - - -")
    assert column(read_verdicts(rows, scale=(1, 5), pass_at=4), "human") == [4, 2, 3.5, None]


def test_a_partly_labelled_row_is_unlabelled_overall():
    rows = table(
        "human.grounded human.tone human.brief", "yes 4 no", "yes 3 -", "no - -", "yes - -"
    )
    verdicts = make_verdicts(pd.DataFrame(rows).assign(judge=1.0), name="", questions=QUESTIONS)
    assert column(verdicts, "human") == [1, 0, None, None]


def test_fails_that_stop_at_the_first_no_are_kept_beside_unfinished_rows():
    lines = ["yes 4"] * 60 + ["no -"] * 30 + ["yes -"] * 40
    rows = pd.DataFrame(table("human.grounded human.tone", *lines)).assign(judge=1.0)
    labels = column(make_verdicts(rows, name="", questions=QUESTIONS), "human")
    assert labels == [1] * 60 + [0] * 30 + [None] * 40


def test_questions_come_from_column_names():
    rows = table("judge_x judge_y Human_x Human_y", "1 1 1 0", "1 0 1 1", "0 - - -")
    verdicts = read_verdicts(rows)
    assert [question.id for question in verdicts.questions] == ["x", "y"]
    assert (column(verdicts, "judge"), column(verdicts, "human")) == ([1, 0, None], [0, 1, None])


def test_a_pair_needs_both_orders():
    verdicts = read_verdicts(table("judge_ab judge_ba", "a a", "a b", "b b", "a -", "tie b"))
    assert (verdicts.kind, column(verdicts, "judge")) == ("pair", [1, 0.5, 0, None, 0.5])
    assert column(read_verdicts(table("judge", "A", "tie")), "judge") == [1, 0.5]


def test_in_one_order_the_answer_that_wins_more_questions_wins():
    header = "judge_ab.x judge_ab.y judge_ba.x judge_ba.y"
    verdicts = read_verdicts(table(header, "a tie a a", "a b a a"))
    assert (column(verdicts, "judge_ab"), column(verdicts, "judge")) == ([1, 0.5], [1, 0.5])
    assert column(verdicts, "judge.y") == [0.5, 0.5]


def test_a_row_that_is_not_graded_has_no_verdict():
    verdicts = read_verdicts(table("judge status", "1 graded", "0 timeout", "- OK"))
    assert column(verdicts, "judge") == [1, None, None]
    assert list(verdicts.frame.status) == ["graded", "timeout", "no verdict"]


def test_a_scale_is_inferred_only_when_all_its_scores_occur():
    assert read_verdicts(table("judge", *"12345")).scale == (1, 5)
    with pytest.raises(InputError, match="--scale"):
        read_verdicts(table("judge", *"1234"))


def test_scores_beside_pass_and_fail():
    rows = table("judge human", "4 pass", "3 fail")
    verdicts = read_verdicts(rows, scale=(1, 5), pass_at=4)
    assert (verdicts.scale, column(verdicts, "judge")) == (None, [1, 0])


def test_texts_give_lengths_and_the_ids_of_items(monkeypatch):
    monkeypatch.setattr(loading, "ROWS_WITH_TEXTS", 1)
    rows = [{"answer": "one two", "judge": 1, "human": label} for label in (None, None, 1)]
    for verdicts in (make_verdicts(pd.DataFrame(rows), name=""), read_verdicts(rows)):
        assert column(verdicts, "length") == [2, 2, 2]
        assert list(zip(verdicts.frame.id, verdicts.frame.content, strict=True)) == [
            (item.id, item.content) for item in read_items(rows)
        ]
    assert list(verdicts.frame.answer) == ["one two", None, "one two"]


def test_lengths_with_thousands_separators():
    rows = table("judge length", "1 1,200", "1 1.200", "1 12.0")
    assert column(read_verdicts(rows), "length") == [1200, 1200, 12]


def test_mixed_judges_are_noted():
    verdicts = read_verdicts(table("judge judge_model prompt", "1 x v1", "1 y v1"))
    assert verdicts.prompt_version == "v1"
    assert "mixes 2 judge models" in verdicts.notes[0]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_an_export_keeps_its_rubric_and_its_draw(suffix):
    rows = table("id judge.grounded judge.tone human label_weight", "1 1 4 1 2.5", "2 1 3 - -")
    rows[0] |= {f"rubric.{question.id}": question.model_dump_json() for question in QUESTIONS}
    rows[0] |= {"sampled": "by-verdict", "looks": 3}
    write_table(f"a.{suffix}", rows, list(rows[0]))
    verdicts = read_verdicts(f"a.{suffix}")
    assert (verdicts.questions, verdicts.sampled, verdicts.looks) == (QUESTIONS, "by-verdict", 3)
    assert (column(verdicts, "judge"), column(verdicts, "label_weight")) == ([1, 0], [2.5, None])


def test_labels_join_by_id():
    rows = table("id judge", "007 1", "7 1", "NA 0")
    labels = table("id human", "NA pass", "007 fail")
    assert column(read_verdicts(rows, labels=labels), "human") == [0, None, 1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (table("judge", "1", "maybe", "maybe"), {}, r"row 2, column judge \(and 1 more.*'maybe'"),
        (table("judge human", "5 6"), {"scale": (1, 5)}, "row 1, column human: .* 1 to 5"),
        (table("judge", "0", "1"), {"scale": (1, 5)}, "row 1, column judge: .* 1 to 5"),
        (table("judge", "3"), {"scale": (1, 5), "pass_at": 9}, "from 2 to 5"),
        (table("judge human", "3 pass"), {"scale": (1, 5)}, "--pass-at"),
        (table("judge.x", "3"), {"scale": (1, 5)}, "--pass-at"),
        (table("judge_ab judge_ba human", "a a 1"), {}, "a, b or tie"),
        (table("judge_ab", "a"), {}, "--map judge=judge_ab"),
        (table("id judge", "a 1", "a 0"), {}, "row 2: .*duplicate of row 1"),
        (table("id judge judge_model", "a 1 x", "a 0 y"), {}, "two judges"),
        ([{"id": "a", "judge": 1}, {"judge": 1}], {}, "row 2: no id"),
        (table("grade", "1"), {}, "--map judge=COLUMN"),
        (table("judge status", "1 open"), {}, "--map status="),
        (table("id judge", "a 1"), {"labels": table("id human", "b 1")}, "row 1: .*no id 'b'"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(rows, options, message):
    with pytest.raises(InputError, match=message):
        read_verdicts(rows, **options)


def test_public_data_gives_its_known_counts(public_data):
    frame = read_verdicts(public_data / "nq301/gpt-4.jsonl").frame
    assert pd.crosstab(frame.human, frame.judge).to_numpy().tolist() == [[582, 89], [137, 679]]
    frame = read_verdicts(public_data / "llmbar/gpt-4-vanilla.jsonl").frame
    assert (frame.judge == frame.human).sum() == 339
    stories = public_data / "hanna/coherence-chatgpt.jsonl"
    given = read_verdicts(stories, scale=(1, 5))
    derived = read_verdicts(stories, scale=(1, 5), pass_at=3, mapping={"human": ""})
    assert column(derived, "human") == column(given, "human")
