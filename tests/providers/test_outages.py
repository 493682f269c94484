"""Waits are a hundredth of the real ones here, so 1.2 seconds stand for two minutes."""

import time

import pytest

from harness.errors import JudgeError
from harness.grading import outage
from harness.grading.wire import Cause, Fault
from tests.endpoint import items
from tests.providers.formats import PROVIDERS, chat
from tests.providers.server import Response

OPENAI = PROVIDERS["openai"]
DROPPED = Response(None)
REAL_OUTAGE_SECONDS = outage.OUTAGE_SECONDS


@pytest.mark.parametrize(
    ("failure", "answered_before"), [(OPENAI.overload, 0), (OPENAI.rate_limit, 2), (DROPPED, 2)]
)
def test_an_outage_loses_nothing(server, judge, failure, answered_before, monkeypatch):
    monkeypatch.setattr(outage, "OUTAGE_SECONDS", 30)  # a busy machine must not end the patience

    def down_for_a_while(request):
        is_down = time.monotonic() - server.requests[answered_before].at < 1.2
        return failure if is_down else chat()(request)

    server.answers(*[chat()] * answered_before, down_for_a_while)
    run = judge(OPENAI.model, concurrency=2).run(items(6))
    assert (run.items.graded, run.stopped) == (6, None)


def test_the_patience_is_over_two_minutes_and_is_spent_once(monkeypatch, caplog):
    clock = [1000.0]
    monkeypatch.setattr(outage, "monotonic", lambda: clock[0])
    monkeypatch.setattr(outage, "OUTAGE_SECONDS", REAL_OUTAGE_SECONDS)
    watch = outage.Outage()

    def is_excused(after):
        failed_before = clock[0]
        clock[0] += after
        return watch.excuses(Fault(Cause.SERVER, "Overloaded"), failed_before)

    assert all(is_excused(after=10) for _ in range(15))
    assert not any(is_excused(after=10) for _ in range(50))
    assert caplog.text.count("No call gets through") == 1
    clock[0] += 1
    watch.answered()
    clock[0] += 1
    assert is_excused(after=1)


def test_a_call_that_fails_while_others_get_through_is_not_excused():
    watch = outage.Outage()
    failed_before = time.monotonic() - 1
    watch.answered()
    assert not watch.excuses(Fault(Cause.SERVER, "Failed"), failed_before)


def test_an_address_that_never_answered_is_not_waited_for(server, judge):
    server.answers(DROPPED)
    with pytest.raises(JudgeError, match="Cannot reach"):
        judge(OPENAI.model).grade(answer="x")
    assert len(server.requests) == 4
