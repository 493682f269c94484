"""The same item gives the same hash and the same checks, however its file was saved."""

import csv
import json
from pathlib import Path

import pytest

import harness
from harness.inputs.items import read_items
from tests.endpoint import write_jsonl

TRACES = Path(__file__).parents[1] / "traces/data"
CHAT = [{"role": "user", "content": "Hello?"}, {"role": "assistant", "content": "Hi."}]


def write_csv(*rows):
    with Path("items.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return "items.csv"


def judge_of(endpoint, check):
    question = {"id": "quick", "text": "Quick?", "check": check}
    return endpoint.judge(rubric=harness.Rubric(name="r", version="1", questions=[question]))


def rate(run):
    return harness.report(run).observed_rate.value


@pytest.mark.parametrize(
    ("cell", "number"),
    [("1,5", 1.5), ("0,125", 0.125), ("1e3", 1000), ("2.5E-03", 0.0025), (" +7 ", 7), (".5", 0.5)],
)
def test_a_number_in_a_csv_file(endpoint, cell, number):
    path = write_csv(["answer", "seconds"], ["A.", cell])
    check = f"seconds <= {number} and seconds >= {number} and seconds | float == {number}"
    assert rate(judge_of(endpoint, check).run(path)) == 1


@pytest.mark.parametrize("check", ["seconds < 2", "seconds | float < 2", "seconds | int < 2"])
@pytest.mark.parametrize("cell", ["1,500", "timed out"])
def test_what_is_not_surely_a_number_passes_no_limit(endpoint, check, cell):
    with pytest.raises(harness.HarnessError, match=cell):
        judge_of(endpoint, check).run(write_csv(["answer", "seconds"], ["A.", cell]))


def test_a_column_in_another_letter_case(endpoint):
    judge = judge_of(endpoint, "seconds < 2")
    assert rate(judge.run(write_csv(["Answer", "Seconds"], ["A.", 1], ["A.", 3]))) == 0.5
    assert judge.grade(answer="A.", Seconds=1).passed


def test_each_answer_of_a_pair_has_its_own_values(endpoint):
    judge = judge_of(endpoint, "seconds < 2")
    pairs = [
        {"answer_a": "A.", "answer_b": "B.", "seconds_a": a, "seconds_b": b}
        for a, b in [(1, 3), (3, 1)]
    ]
    assert [judge.grade(**pair).winner for pair in pairs] == ["a", "b"]
    assert len(set(judge.run(pairs).index.contents)) == 2


def test_a_transcript_with_spaces_around_it():
    (padded,) = read_items(write_csv(["messages"], [f" {json.dumps(CHAT)} \n"]))
    (plain,) = read_items([{"messages": CHAT}])
    assert (padded.content, padded.values["answer"]) == (plain.content, "Hi.")


def test_a_mapped_system_prompt_is_shown_beside_a_plain_question(endpoint):
    rows = [{"question": "Hello?", "answer": "Hi.", "rules": "Answer in French."}]
    endpoint.judge(rubric="instructions").run(rows, mapping={"system": "rules"})
    assert "system: Answer in French." in endpoint.requests[0].prompt


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in reversed(value)}
    return list(map(reordered, value)) if isinstance(value, list) else value


def gemini_row():
    call = {"functionCall": {"name": "find", "args": {"city": "Oslo", "day": 3}}}
    result = {"functionResponse": {"name": "find", "response": {"rain": 1, "wind": 2}}, "index": 0}
    turns = [
        ("user", {"text": "Rain?"}),
        ("model", call),
        ("user", result),
        ("model", {"text": "Yes."}),
    ]
    return {
        "contents": [{"role": role, "parts": [part]} for role, part in turns],
        "tools": [{"name": "find", "description": "Finds the weather."}],
    }


@pytest.mark.parametrize("name", ["langchain", "responses-api", "request-response", None])
def test_the_order_of_a_transcripts_keys_is_no_part_of_its_hash(name):
    row = json.loads((TRACES / f"{name}.jsonl").read_text()) if name else gemini_row()
    path = write_jsonl("both.jsonl", [row | {"id": "1"}, reordered(row) | {"id": "2"}])
    assert len({item.content for item in read_items(path)}) == 1
