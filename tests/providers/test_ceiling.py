"""--max-cost holds whatever the endpoint adds to the bill."""

import time

import pytest

from harness.errors import EXAMPLE_MODEL
from harness.grading import outage
from tests.endpoint import items
from tests.providers.formats import PROVIDERS, chat
from tests.providers.server import Response

DROPPED = Response(None)
CUT_SHORT = Response(200, b'{"choices": [', {"content-length": "999"})
PRICE = {"input": 0, "output": 10}
CAP = {"max_tokens": 1000}
"""At that price, a cent a call."""


def test_a_priority_tier_that_was_not_asked_for(server, judge):
    server.answers(chat(usage={"completion_tokens": 8500}, service_tier="priority"))
    run = judge(EXAMPLE_MODEL).run(items(8), max_cost=0.02)
    assert run.items.graded == 2
    assert 0.016 < run.manifest.spent <= 0.02


@pytest.mark.parametrize(
    "extra_body", [{"max_tokens": 3000}, {"max_completion_tokens": 3000}, {"n": 3}]
)
def test_a_cap_that_extra_body_overrides(server, judge, extra_body):
    server.answers(chat(usage={"completion_tokens": 3000}))
    params = CAP | {"extra_body": extra_body}
    run = judge("openai/mine", price=PRICE, params=params).run(items(8), max_cost=0.08)
    assert (run.items.graded, run.manifest.spent) == (2, pytest.approx(0.06))


@pytest.mark.parametrize("lost", [DROPPED, CUT_SHORT])
@pytest.mark.parametrize("model", ["openai/mine", "hosted_vllm/mine", "anthropic/mine"])
def test_a_lost_reply_keeps_its_worst_case(server, judge, model, lost):
    server.answers(lost)
    run = judge(model, price=PRICE, params=CAP).run(items(1), max_cost=0.025)
    assert ("--max-cost" in run.stopped, len(server.requests)) == (True, 2)


def test_an_outage_loses_nothing_under_a_roomy_ceiling(server, judge, monkeypatch):
    monkeypatch.setattr(outage, "OUTAGE_SECONDS", 30)

    def down_for_a_while(request):
        return DROPPED if time.monotonic() - server.requests[2].at < 1.2 else chat()(request)

    server.answers(chat(), chat(), down_for_a_while)
    run = judge(PROVIDERS["openai"].model, concurrency=2).run(items(6), max_cost=1)
    assert (run.items.graded, run.stopped) == (6, None)
