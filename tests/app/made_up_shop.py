"""Made-up releases of a shop's assistant, graded by a scripted judge and labelled by a script."""

import json
import random

from harness.grading.wire import Completion
from tests.evidence.team import Team

RUBRIC = """\
name: shop
version: "1.0"
questions:
  - {id: grounded, text: "Do the records support every claim?"}
  - {id: complete, text: "Does it answer all that was asked?"}
"""
CASES = [
    ("How long do I have to return {}?", "Returns are accepted for {} days after delivery."),
    ("When does the price match on {} end?", "Prices are matched for {} days after purchase."),
    ("How long can you hold {} for me?", "A store holds a reserved item for {} days."),
]
GOODS = ["a tent", "hiking boots", "a stove", "a rain jacket", "a head torch", "a sleeping bag"]


def shop_rows(name, count, true_rate):
    chance = random.Random(name)
    for n in range(count):
        question, record = CASES[n % len(CASES)]
        days = 30 if chance.random() < true_rate else 45
        yield {
            "id": f"ticket-{n}",
            "market": ("us", "de", "uk", "fr")[n % 4],
            "question": question.format(GOODS[n // 3 % len(GOODS)]),
            "context": [record.format(30), "Every request needs the order number."],
            "answer": f"You have **{days} days**. To start:\n\n1. Open *Orders*\n"
            f"2. Choose order `A-{1000 + n}`\n3. Pick **Get help**",
        }


class ShopJudge:
    """Takes the place of the client."""

    price = None

    def __init__(self, definition):
        self.model = definition.model

    async def send(self, messages, params):
        is_wrong = "**45 days" in messages[-1]["content"]
        reason = "The answer says 45 days, but record 1 says 30." if is_wrong else "It says 30."
        reply = {
            "grounded": {"reason": reason, "verdict": "no" if is_wrong else "yes"},
            "complete": {"reason": "It gives the period and the steps.", "verdict": "yes"},
        }
        return Completion(json.dumps(reply), "stop", self.model, 9, 9, 0.0)


def shop_team(folder):
    team = Team(folder)
    team.rubric.write_text(RUBRIC)
    return team


def careful(row):
    return {
        "human.grounded": "no" if "45" in row["answer"][:20] else "yes",
        "human.complete": "yes",
    }
