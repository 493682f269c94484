"""A run stops only for what every call would meet, and says the right fix."""

import pytest

from harness.errors import JudgeError
from tests.endpoint import items
from tests.litellm_version import IS_OLD_LITELLM
from tests.providers.formats import PROVIDERS, chat, chat_error

MODEL = PROVIDERS["openai"].model


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize(
    "words", ["Reset your API key", "Your credit balance", "That model does not exist"]
)
def test_an_error_that_quotes_an_item_fails_only_that_item(server, judge, words, place):
    refusal = chat_error(400, f"Violated a guardrail. Matched text: '{words}'")
    server.answers(lambda request: refusal if words in str(request.body) else chat()(request))
    rows = items(4)
    rows[place]["answer"] = words
    for _ in range(2):  # the second time, no other item is left to ask about
        run = judge(MODEL, concurrency=1).run(rows, out="run")
        assert (run.items.graded, run.stopped, dict(run.failures)) == (3, None, {"rejected": 1})
    assert run.manifest.spent == pytest.approx(len(server.requests[:-2]) * 0.00056)


def test_credit_that_runs_out_midway_stops_the_run(server, judge):
    server.answers(chat(), chat(), chat_error(400, "Your credit balance is too low."))
    run = judge(MODEL, concurrency=1).run(items(9))
    assert ("is spent" in run.stopped, len(server.requests)) == (True, 4)


@pytest.mark.skipif(IS_OLD_LITELLM, reason="its error says no more than `Connection error`")
def test_a_password_in_the_address_gets_advice_that_works(server, judge):
    server.answers(chat())
    with pytest.raises(JudgeError, match="extra_headers") as raised:
        judge(MODEL, api_base=server.url.replace("//", "//me:opensesame@")).grade(answer="x")
    assert "opensesame" not in str(raised.value)
    login = "Basic bWU6b3BlbnNlc2FtZQ=="
    judge(MODEL, params={"extra_headers": {"Authorization": login}}).grade(answer="x")
    assert [request.headers["authorization"] for request in server.requests] == [login]
