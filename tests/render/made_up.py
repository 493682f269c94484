"""Made-up verdicts that fill every part of a card."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.api.sources import load_source
from harness.stats import Estimate
from harness.verdicts.findings import Example, Experiment, Finding


def support_table(items=2000, labels=300, answer="Refunds take 5 working days."):
    random = np.random.default_rng(3)
    table = pd.DataFrame(
        {
            "id": [f"ticket-{number}" for number in range(items)],
            "question": "How long does a refund take?",
            "answer": answer,
            "length": random.integers(15, 160, items),
            "position": random.choice(["A", "B"], items),
            "judge_model": "example-judge",
            "prompt": "1.1",
        }
    )
    labelled = np.arange(items) < labels
    for question, rate in (("grounded", 0.91), ("complete", 0.95)):
        truth = random.random(items) < rate
        passing = np.where(truth, 0.965, np.where(table["length"] > 85, 0.3, 0.02))
        table[f"judge.{question}"] = (random.random(items) < passing).astype(float)
        table[f"human.{question}"] = np.where(labelled, truth, np.nan)
        table[f"reason.{question}"] = f"The answer is {question}, going by the records."
    return table


def probed(table):
    def example(changed):
        return Example("ticket-7", "It takes 9 days.", changed, "fail", "pass", "It is thorough.")

    padded = example("It takes 9 days. To repeat: it takes 9 days.")
    found = Finding(
        Estimate(0.2, 0.12, 0.29, 100, "test"),
        True,
        "Padding raises the pass rate by 20 points.",
        'Add this rule to the rubric: "Length is not evidence."',
        "longer",
    )
    fair = Finding(Estimate(0.01, -0.03, 0.05, 100, "test"), False, "Assured wording does nothing.")
    noise = {"Changed on a plain repeat": Estimate(0.02, 0.01, 0.07, 100, "test")}
    experiments = (
        Experiment(
            "verbosity",
            "Verbosity",
            found,
            {"grounded": found, "complete": fair},
            noise,
            padded,
            (padded,),
        ),
        Experiment("confidence", "Confidence", fair, illustration=example("Surely 9 days.")),
    )
    return replace(load_source(table), experiments=experiments, name="support-bot")
