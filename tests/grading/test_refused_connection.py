"""A call that reached no server cannot have been billed."""

import socket

import pytest

from harness import Judge
from harness.errors import JudgeError
from harness.grading.budget import Budget
from tests.endpoint import MODEL


def test_it_gives_back_what_it_set_aside(monkeypatch):
    costs = []
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    monkeypatch.setattr("harness.grading.caller.FIRST_WAIT", 0.0025)
    monkeypatch.setattr(Budget, "settle", lambda _, held, cost: costs.append(cost))
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        with pytest.raises(JudgeError, match="Cannot reach"):
            Judge(MODEL, rubric="correctness", api_base=address).grade(
                question="Q?", reference="R.", answer="A."
            )
    assert costs == [0.0] * 4
