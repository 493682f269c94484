"""On a scale, the threshold is applied to the chance of reaching the judge's own mark."""

import pytest

from harness.inputs.rubric import Rubric
from tests.decisions.test_probabilities import decider, score  # noqa: F401


@pytest.mark.parametrize(
    ("marks", "threshold", "passed", "probability"),
    [
        ({"pass_at": 2, "judge_pass_at": 3}, 0.9, False, 0.5),
        ({"pass_at": 3, "judge_pass_at": 2}, 0.7, True, 0.8),
    ],
)
def test_the_judges_mark_decides(decider, endpoint, marks, threshold, passed, probability):  # noqa: F811
    question = {"id": "tone", "text": "How polite?", "scale": [1, 3]} | marks
    endpoint.script = lambda _: {"tone": score(0.2, 0.3, 0.5)}
    judge = decider(rubric=Rubric(name="r", version="1", questions=[question]), threshold=threshold)
    verdict = judge.grade(answer="Hi")
    assert verdict.passed is passed
    assert verdict.questions["tone"].probability == probability
