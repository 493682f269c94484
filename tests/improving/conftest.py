import json
import math
import re

import pytest

from harness.grading.wire import Completion, Token
from harness.inputs.settings import Price
from tests.endpoint import Request
from tests.evidence.team import Team

PRICE_OF_A_CALL = 0.001


class Scripted:
    """Takes the place of the client.

    `script` gets the model and the request, and gives a reply or the probability of yes.
    """

    price = Price(input=1, output=1)

    def __init__(self):
        self.requests = []
        self.script = None

    def __call__(self, definition):
        return _Transport(self, definition)

    def grading(self):
        return [each for each in self.requests if "rule_1" not in each.questions]


class _Transport:
    price = Scripted.price

    def __init__(self, judge, definition):
        self.judge = judge
        self.definition = definition

    async def send(self, messages, params):
        request = Request({"messages": messages}, {"api_base": self.definition.api_base})
        self.judge.requests.append(request)
        text = self.judge.script(self.definition.model, request)
        tokens = ()
        if isinstance(text, float):
            tokens = (Token("yes", (("yes", math.log(text)), ("no", math.log(1 - text)))),)
            text = "yes"
        return Completion(
            text, "stop", self.definition.model, 900, 9, PRICE_OF_A_CALL, tokens=tokens
        )


def by_looks(request):
    return request.says("yes" if "looks good" in request.answer else "no")


def by_truth(request):
    return request.says("yes" if "truly good" in request.answer else "no")


def rules(request, *texts):
    """A reply to the call that asks for new rules."""
    said = {name: {"reason": "None.", "verdict": "no"} for name in request.questions}
    for name, text in zip(request.questions, texts, strict=False):
        said[name] = {"reason": text, "verdict": "yes"}
    return json.dumps(said)


def is_in_own_prompt(request):
    return len(re.findall(re.escape(request.answer), request.prompt)) > 1


@pytest.fixture
def judge(monkeypatch):
    scripted = Scripted()
    scripted.script = lambda model, request: by_looks(request)
    monkeypatch.setattr("harness.grading.client.Client", scripted)
    return scripted


@pytest.fixture
def team(judge, workdir):
    return Team(workdir)
