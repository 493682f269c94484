"""data/ holds what inspect-ai 0.3.299 and deepeval 4.3.1 wrote for a mock model.

inspect.json is without its events and tracebacks.
"""

import json
from pathlib import Path

import pytest

from harness.verdicts.loading import read_verdicts

DATA = Path(__file__).parent / "data"


def by_id(verdicts, column="judge"):
    return dict(zip(verdicts.frame.id, verdicts.frame[column].fillna(-1), strict=True))


def test_inspect_json():
    verdicts = read_verdicts(DATA / "inspect.json", labels=[{"id": "spain", "human": "no"}])
    assert by_id(verdicts) == {"france": 1, "spain": 0, "peru": -1, "crash": -1}
    assert by_id(verdicts, "human") == {"france": 1, "spain": 0, "peru": -1, "crash": -1}
    assert by_id(verdicts, "question")["spain"] == "system: Be brief.\n\nuser: Capital of Spain?"
    assert verdicts.judge_model == "mockllm/grader"


def test_inspect_archive_with_two_scorers_and_two_epochs():
    verdicts = read_verdicts(DATA / "inspect.eval")
    once = {"france": 1, "spain": 0, "peru": -1}
    assert by_id(verdicts) == once | {f"{key}#2": value for key, value in once.items()}
    assert by_id(verdicts, "group")["spain#2"] == "spain"
    assert [question.id for question in verdicts.questions] == ["model_graded_qa", "includes"]


def test_deepeval():
    verdicts = read_verdicts(DATA / "deepeval.json")
    assert by_id(verdicts) == {"france": 1, "test_case_1": 0, "test_case_2": -1}
    assert by_id(verdicts, "judge.tone")["test_case_1"] == 1
    assert "the judge is down" in by_id(verdicts, "status")["test_case_2"]
    assert verdicts.judge_model == "mock-judge"


def graded(passed, reason="Because.", kind="llm-rubric", **more):
    return {"pass": passed, "reason": reason, "assertion": {"type": kind}, **more}


def result(index, *parts, failure=1):
    passed = bool(parts) and parts[-1]["pass"]
    return {
        "testIdx": index,
        "promptIdx": 0,
        "prompt": {"raw": "Why?"},
        "response": {"output": "So."},
        "success": passed,
        "failureReason": 0 if passed else failure,
        "error": None if passed else "It failed.",
        "gradingResult": {"pass": passed, "componentResults": parts} if parts else None,
    }


@pytest.mark.parametrize("name", ["results.json", "results.jsonl"])
def test_promptfoo(name):
    results = [
        result(1, graded(False)),
        result(0, graded(True)),
        result(2, failure=2),
        result(3, graded(False, metadata={"graderError": True})),
        result(4, graded(False, "Could not extract JSON from llm-rubric response")),
        result(5, graded(False), graded(True, kind="human")),
    ]
    Path("results.json").write_text(json.dumps({"results": {"version": 3, "results": results}}))
    Path("results.jsonl").write_text("\n".join(map(json.dumps, results)))
    verdicts = read_verdicts(name)
    assert list(by_id(verdicts).items()) == [
        (f"test-{number}", verdict) for number, verdict in enumerate([1, 0, -1, -1, -1, 0], 1)
    ]
    assert by_id(verdicts, "human")["test-6"] == 1
