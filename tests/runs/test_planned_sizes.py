"""A dry run adds up the sizes that planning kept, and renders no prompt again."""

import pytest

from harness import Judge, Rubric
from harness.grading.calls import CallMaker
from harness.inputs.items import read_items
from harness.runs.plan import planned

OWN_CRITERIA = Rubric(name="own", version="1", criteria="asks", pass_at=0.5)
SINGLES = [{"answer": "Größe " * n, "asks": ["Is it right?"] * n} for n in range(1, 9)]
PAIRS = [{"answer_a": "返金" * n, "answer_b": "no"} for n in range(1, 9)]


@pytest.mark.parametrize(
    ("kind", "rubric", "rows"), [("single", OWN_CRITERIA, SINGLES), ("pair", "preference", PAIRS)]
)
def test_each_queued_call_has_the_key_and_size_of_its_rendering(kind, rubric, rows, tmp_path):
    usual, other = (
        CallMaker(Judge("openai/gpt-4.1-mini", rubric=rubric, mode=mode).definition(kind))
        for mode in (None, "decision")
    )
    with planned(usual, read_items(rows), tmp_path, seed_for=lambda *_: 3, sample=5) as plan:
        for each in (plan, plan.for_another_judge(other)):
            calls = [(queued, queued.rendered()) for calls in each for queued in calls]
            assert len({call.id for _, call in calls}) == 5
            for queued, call in calls:
                assert (queued.call_id, queued.size) == (call.call_id, call.size)
