"""Judges in this process that give recorded probabilities and verdicts, found by the answer."""

import json
import random
from collections import Counter

from harness import Judge
from harness.grading.wire import Cause, Completion, Fault
from harness.inputs.rubric import Rubric
from harness.inputs.settings import Price
from tests.endpoint import Request

CHEAP = "typesafe/jev-latest"
DEAR = "openai/gpt-6-luna"
COSTS = {CHEAP: 0.00001, DEAR: 0.001}
RUBRIC = Rubric(name="r", version="1", questions=[{"id": "correct", "text": "Is it right?"}])


def cascade(**options):
    return Judge(**{"model": DEAR, "first": CHEAP, "rubric": RUBRIC, "concurrency": 4} | options)


def simulated(count, agreement=lambda probability: probability):
    """By answer: the cheap judge's probability, and whether the dear one passes it."""
    rng = random.Random(count)
    probabilities = (rng.betavariate(0.4, 0.4) for _ in range(count))
    return {f"Answer {n}": (p, rng.random() < agreement(p)) for n, p in enumerate(probabilities)}


class Replay:
    """Takes the place of the client. A recorded None is a call that gets no verdict."""

    def __init__(self, recorded):
        self.recorded = recorded
        self.calls = Counter()
        self.rows = [{"id": f"i{n}", "answer": answer} for n, answer in enumerate(recorded)]

    def __call__(self, definition):
        return _Transport(self, definition.model)


class _Transport:
    def __init__(self, replay, model):
        self.replay = replay
        self.model = model
        self.price = Price(input=COSTS[model] * 2000, output=0)

    async def send(self, messages, params):
        request = Request({"messages": messages}, {})
        self.replay.calls[self.model] += 1
        said = self.replay.recorded[request.answer][self.model == DEAR]
        if said is None:
            raise Fault(Cause.FILTERED, "The reply was filtered.")
        if self.model == DEAR:
            text = request.says("yes" if said else "no")
        else:
            text = json.dumps([{"type": "predicate", "name": "correct", "probability": said}])
        return Completion(text, "stop", self.model, 500, 9, COSTS[self.model])
