"""The same seven cases in each provider's format, through the real litellm."""

import json
import sys

import pytest

from harness.errors import JudgeError
from tests.endpoint import items
from tests.providers.formats import KEY, PROVIDERS, chat

each_provider = pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)


@each_provider
def test_success(server, judge, provider):
    server.answers(provider.success)
    verdict = judge(provider.model).grade(answer="Paris is in France.")
    (request,) = server.requests
    (reply,) = verdict.replies
    assert verdict.passed
    assert request.path.partition("?")[0].endswith(provider.path)
    assert KEY in f"{request.path} {request.headers}"
    assert "Paris is in France." in json.dumps(request.body)
    assert '"enum": ["yes", "no"]' in json.dumps(request.body)
    assert provider.cap(request.body) == reply.sent["max_tokens"]
    assert (reply.input_tokens, reply.output_tokens) == (1000, 100)
    assert reply.cost == pytest.approx(provider.cost)


@each_provider
def test_a_refusal_fails_its_item_alone(server, judge, provider):
    attempts = 3 if provider.refused_as == "unreadable" else 1
    server.answers(*[provider.refusal] * attempts, provider.success)
    run = judge(provider.model, concurrency=1).run(items(2))
    assert (run.failures, run.stopped) == ({provider.refused_as: 1}, None)
    assert len(server.requests) == attempts + 1


@each_provider
def test_a_truncation_gets_a_larger_cap(server, judge, provider):
    server.answers(provider.truncation, provider.success)
    assert judge(provider.model).grade(answer="x").passed
    first, second = (provider.cap(request.body) for request in server.requests)
    assert second == 4 * first


@each_provider
@pytest.mark.parametrize(
    ("case", "status"), [("rate_limit", "rate_limit"), ("overload", "server_error")]
)
def test_a_struggling_provider_is_asked_again(server, judge, provider, case, status, monkeypatch):
    failure = getattr(provider, case)
    server.answers(*[failure] * 5, provider.success)
    run = judge(provider.model).run(items(1))
    assert (run.items.graded, len(server.requests)) == (1, 6)
    assert run.manifest.spent == pytest.approx(provider.cost)

    monkeypatch.setattr("harness.grading.outage.OUTAGE_SECONDS", 0)
    monkeypatch.setattr("harness.grading.caller.FIRST_WAIT", 0)
    server.answers(failure)
    assert judge(provider.model).grade(answer="x").status == status


@each_provider
def test_a_bad_key_stops_the_run_at_once(server, judge, provider):
    server.answers(provider.bad_key)
    with pytest.raises(JudgeError, match=provider.key_variable) as raised:
        judge(provider.model).run(items(20))
    assert len(server.asked_about_items) == 1
    assert KEY not in str(raised.value)


@each_provider
def test_an_overflow_fails_without_a_retry(server, judge, provider):
    server.answers(provider.overflow)
    (reply,) = judge(provider.model).grade(answer="x").replies
    assert (reply.status, reply.cost, len(server.requests)) == ("prompt_too_long", 0, 1)


def test_the_guard_blocks_a_look_up_in_litellms_process(server, judge, guard):
    server.answers(chat())
    by_name = server.url.replace("127.0.0.1", "localhost")  # unguarded, this would be answered
    with pytest.raises(JudgeError, match="Cannot reach"):
        judge("openai/m", api_base=by_name).grade(answer="x")
    assert (set(guard.take_refusals()), server.requests) == ({"localhost"}, [])


def test_the_guard_covers_this_process_too(guard):
    with pytest.raises(OSError, match="may not contact"):
        sys.audit("socket.getaddrinfo", "localhost", 0, 0, 0, 0)
    assert guard.take_refusals() == ["localhost"]
