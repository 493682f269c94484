"""A release gate as a pytest test. It needs judge.yaml, and labels from `judge label --bar`.

Where nobody can label, pass `trust_record=True` to `report`.
"""

import harness

ANSWERS = "answers.jsonl"
BAR = 0.8


def test_the_release_clears_the_bar():
    run = harness.Judge.from_file().run(ANSWERS, max_cost=20)
    card = harness.report(run, bar=BAR)
    assert card.decision == "ship", card.summary
