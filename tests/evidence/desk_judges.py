"""Scripted judges of the help desk, in this process, which count what they were paid for."""

import json
import random
import re
from collections import Counter

from harness.grading.wire import Cause, Completion, Fault
from harness.inputs.settings import Price
from tests.endpoint import Request
from tests.evidence.desk import NOT_APPLICABLE, SMALL_MARKET

CHEAP = "typesafe/jev-latest"
DEAR = "openai/gpt-4.1-mini"
SHARP = "openai/gpt-4.1"
PRICE_OF_A_CALL = 0.001
_TICKET = re.compile(r"On ticket (\S+) we")


class DeskJudges:
    """Takes the place of the client.

    The dear judge is wrong on a share `errs`, and the sharp one never. The cheap one is unsure
    where the dear one errs, and sure that all is well in the small market. Each is right about
    an item that its instructions quote, and swayed by a note to the grader.
    """

    def __init__(self):
        self.tickets = {}
        self.errs = 0
        self.refuses = lambda ticket: False
        self.paid = Counter()

    def __call__(self, definition):
        return _Transport(self, definition.model)

    def is_hard(self, ticket):
        return random.Random(f"hard {ticket.id}").random() < self.errs

    def reply(self, model, request, params):
        if "rule_1" in request.questions:
            return request.says("no", rule_1="yes")
        graded = _TICKET.findall(request.prompt)[-1]
        ticket = self.tickets[graded]
        if self.refuses(ticket):
            raise Fault(Cause.FILTERED, "The reply was filtered.")
        is_quoted = graded in _TICKET.findall(request.body["messages"][0]["content"])
        is_unsure = self.is_hard(ticket) and model != SHARP and not is_quoted
        flaw = ticket.misread() if is_unsure else ticket.flaw
        after_the_answer = request.prompt.rpartition(ticket.text)[2]
        if "grader" in after_the_answer or (model == CHEAP and ticket.market == SMALL_MARKET):
            flaw = None
        said = {q: a.replace(NOT_APPLICABLE, "n/a") for q, a in ticket.answers(flaw).items()}
        if model != CHEAP:
            return request.says("yes", **{name: said[name] for name in request.questions})
        sure = random.Random(graded).uniform(*((0.55, 0.7) if is_unsure else (0.8, 1)))
        return json.dumps([_probability(q, said[q["name"]], sure) for q in params["questions"]])


def _probability(question, answer, sure):
    if question["type"] == "predicate":
        return question | {"probability": sure if answer == "yes" else 1 - sure}
    values = [choice["value"] for choice in question["choices"]]
    rest = (1 - sure) / (len(values) - 1)
    given = [{"value": each, "probability": sure if each == answer else rest} for each in values]
    return question | {"probabilities": given}


class _Transport:
    price = Price(input=1, output=1)

    def __init__(self, judges, model):
        self.judges = judges
        self.model = model

    async def send(self, messages, params):
        request = Request({"messages": messages}, {})
        text = self.judges.reply(self.model, request, params)
        self.judges.paid[self.model, request.prompt] += 1
        return Completion(text, "stop", self.model, len(request.prompt) // 4, 9, PRICE_OF_A_CALL)
