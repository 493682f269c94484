import json
import re

import pytest

from harness.grading.wire import Completion
from tests.endpoint import Request


class ScriptedJudge:
    """Reads its verdicts from the answer: `polite=no` fails that question, and the rest pass."""

    price = None

    def __init__(self):
        self.requests = []

    async def send(self, messages, params):
        request = Request({"messages": messages, **params}, {})
        self.requests.append(request)
        said = dict(re.findall(r"(\w+)=([\w/]+)", request.answer or ""))
        default = "yes" if request.answer is not None else "tie"
        reply = {q: {"reason": "Why.", "verdict": said.get(q, default)} for q in request.questions}
        return Completion(json.dumps(reply), "stop", "scripted", 9, 9, 0.0)


@pytest.fixture
def scripted(monkeypatch, workdir):
    judge = ScriptedJudge()
    monkeypatch.setattr("harness.grading.caller.Caller.connect", _connect_to(judge))
    (workdir / "labels").mkdir()
    (workdir / "runs").mkdir()
    return judge


def _connect_to(judge):
    def connect(caller):
        caller._transport = judge
        caller.is_connected = True

    return connect
