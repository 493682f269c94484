import pandas as pd
import pytest

from harness.errors import InputError
from harness.inputs.items import check_labels, content_hash, read_items
from harness.inputs.rubric import Question

QUESTIONS = [
    Question(id="grounded", text="?"),
    Question(id="tone", text="?", scale=(1, 5), pass_at=4),
]


def test_the_content_hash_never_changes():
    assert content_hash({"answer": "=1\r\x00", "context": ["a"]}) == (
        "fc27e4c112d86a34d14fd600e792d376"
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"answer": "a", "context": None, "reference": "", "model": "x"}, {"answer": "a"}),
        ({"answer": "a\r\nb"}, {"answer": "a\nb"}),
        ({"answer": 42, "reference": 42.0}, {"answer": "42", "reference": "42"}),
        ({"context": {"b": 1, "a": ["é"]}}, {"context": '{"a": ["\\u00e9"], "b": 1}'}),
        ({"context": ["a", "b"]}, {"context": "['a', 'b']"}),
        ({"answer": "'-5' he said"}, {"answer": "-5' he said"}),
    ],
)
def test_the_hash_ignores_what_a_format_changes(one, other):
    assert content_hash(one) == content_hash(other)


def test_the_hash_tells_texts_and_their_roles_apart():
    rows = [
        {"answer": "a"},
        {"answer": "A"},
        {"question": "a"},
        {"answer_a": "a", "answer_b": "b"},
        {"answer_a": "b", "answer_b": "a"},
    ]
    assert len(set(map(content_hash, rows))) == len(rows)


def test_a_list_context_survives_pandas():
    rows = [{"answer": "a", "context": ["it's", "b"]}]
    pd.DataFrame(rows).to_csv("a.csv")
    assert next(read_items("a.csv")).values == next(read_items(rows)).values


def test_identical_rows_get_distinct_ids():
    first, second = read_items([{"answer": ""}, {"answer": ""}])
    assert (first.id, second.id) == (first.content[:16], f"{first.content[:16]}-2")
    assert (second.values, second.kind) == ({"answer": "", "id": second.id}, "single")


def test_ids_stay_text():
    items = read_items({"id": key, "answer": 1} for key in ("007", 7, "NA"))
    assert [(item.id, item.values["answer"]) for item in items] == [
        ("007", "1"),
        ("7", "1"),
        ("NA", "1"),
    ]


def test_one_error_names_every_faulty_row():
    rows = [
        {"id": "a", "answer": "x"},
        {"id": "b", "answer": None},
        {"id": "a", "answer": "x"},
        {"id": "c", "answer_a": "x", "answer_b": "y"},
    ]
    pattern = r"(?s)row 2: answer is missing.*row 3: .*duplicate of row 1.*row 4: .*mixed"
    with pytest.raises(InputError, match=pattern):
        list(read_items(rows))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no rows"),
        ([{"reply": "a"}], "columns are reply.*--map answer=COLUMN"),
        ([{"answer_a": "a"}], "answer_b is missing"),
        ([{"messages": [{"role": "user", "content": "Hi"}]}], "assistant's turn"),
    ],
)
def test_nothing_to_grade(rows, message):
    with pytest.raises(InputError, match=message):
        list(read_items(rows))


def test_against_joins_by_id_in_any_order(caplog):
    old = [
        {"id": n, "question": "q", "answer": f"old {n}", "model": "m1", "human": 1} for n in "123"
    ]
    new = [{"id": n, "question": "q", "answer": f"new {n}", "model": "m2"} for n in "5421"]
    first, second = read_items(old, against=new)
    assert (second.id, second.kind) == ("2", "pair")
    assert first.values == {
        "id": "1",
        "question": "q",
        "answer_a": "old 1",
        "model_a": "m1",
        "answer_b": "new 1",
        "model_b": "m2",
    }
    assert "Left out 1 that only the first table has, and 2" in caplog.text


def test_against_joins_by_question_without_ids():
    old = [{"question": q, "answer": f"old {q}"} for q in "xy"]
    new = [{"question": q, "answer": f"new {q}"} for q in "yx"]
    assert [item.values["answer_b"] for item in read_items(old, against=new)] == ["new x", "new y"]


@pytest.mark.parametrize(
    ("other", "message"),
    [({"question": "another"}, "another question"), ({"id": "2"}, "share no id")],
)
def test_against_refuses_a_wrong_join(other, message):
    row = {"id": "1", "question": "q", "answer": "a"}
    with pytest.raises(InputError, match=message):
        list(read_items([row], against=[row | other]))


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ({"human": "maybe"}, "row 1, column human: 'maybe'.*pass or fail"),
        ({"human_2.tone": 6}, "from 1 to 5"),
        ({"human.grouned": "yes"}, "Did you mean 'grounded'"),
    ],
)
def test_labels_are_checked_against_the_rubric(label, message):
    good = {"answer": "a", "human": "Yes ", "human.Tone": "4", "human_notes": "looks fine"}
    check_labels(next(read_items([good])), QUESTIONS)
    with pytest.raises(InputError, match=message):
        check_labels(next(read_items([good | label])), QUESTIONS)
