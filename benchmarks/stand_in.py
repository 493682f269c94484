"""`judge`, with made-up verdicts in place of a model's, since a million real calls take an hour.

    python benchmarks/stand_in.py REAL_CALLS run items.jsonl ...

The first REAL_CALLS calls go to the model, so that litellm's child process is there to be
measured. It works with any checkout that is on the path.
"""

import json
import random
import re
import sys
from functools import partial
from unittest.mock import patch

from harness.cli import main
from harness.grading.client import Client
from harness.grading.wire import Completion

REASON = "The records bear this part of the answer out."
QUESTION = re.compile(r'"(\w+)": \{"reason": "<one line>", "verdict": "<(\w+) or (\w+)')


class StandIn:
    price = None

    def __init__(self, real_calls, definition):
        self._real_calls = real_calls
        self._client = Client(definition) if real_calls else None
        self._random = random.Random(definition.model)

    async def send(self, messages, params):
        if self._real_calls:
            self._real_calls -= 1
            return await self._client.send(messages, params)
        reply = {
            name: {"reason": REASON, "verdict": usual if self._random.random() < 0.96 else rare}
            for name, usual, rare in QUESTION.findall(messages[0]["content"])
        }
        return Completion(json.dumps(reply), "stop", "stand-in", None, 110, 0.0004)


if __name__ == "__main__":
    with patch("harness.grading.client.Client", partial(StandIn, int(sys.argv[1]))):
        main(sys.argv[2:])
