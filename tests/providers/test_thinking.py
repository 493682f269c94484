"""Reasoning models grade at the first attempt, within the dry run's range and the ceiling."""

import json

import pytest

from harness.errors import EXAMPLE_MODEL, JudgeError
from tests.endpoint import items
from tests.providers.formats import PROVIDERS, chat, chat_error, claude, gemini

CLAUDE = PROVIDERS["anthropic"].model
REPLY_CAP = 384


@pytest.mark.parametrize(
    ("model", "params", "response", "room", "has_temperature"),
    [
        (EXAMPLE_MODEL, {}, chat(), 8192, False),
        (EXAMPLE_MODEL, {"reasoning_effort": "none"}, chat(), 0, True),
        ("azure/gpt-5-mini", {}, chat(), 8192, False),
        ("openrouter/openai/gpt-5-mini", {}, chat(), 8192, False),
        ("gemini/gemini-2.5-flash", {}, gemini(), 8192, True),
        ("gemini/gemini-3.5-flash", {}, gemini(), 8192, False),
        (CLAUDE, {}, claude(), 0, True),
        (CLAUDE, {"reasoning_effort": "low"}, claude(), 8192, False),
        (CLAUDE, {"thinking": {"type": "enabled", "budget_tokens": 20000}}, claude(), 20000, False),
        ("anthropic/claude-opus-4-7", {}, claude(), 0, False),
    ],
)
def test_the_first_attempt_fits(
    server, judge, caplog, model, params, response, room, has_temperature
):
    server.answers(response)
    verdict = judge(model, params=params).grade(answer="x")
    (request,) = server.requests
    assert verdict.passed
    assert verdict.replies[0].sent["max_tokens"] == REPLY_CAP + room
    assert ('"temperature": 0' in json.dumps(request.body)) == has_temperature
    assert "refuses" not in caplog.text


def test_a_cap_below_the_thinking_budget_stops_the_run(server, judge):
    server.answers(claude())
    params = {"thinking": {"type": "enabled", "budget_tokens": 2048}, "max_tokens": 1000}
    with pytest.raises(JudgeError, match=r"Check params.*budget_tokens"):
        judge(CLAUDE, params=params).run(items(5))


@pytest.mark.parametrize("model", [EXAMPLE_MODEL, "azure/gpt-5-mini"])
def test_a_400_for_the_cap_is_a_truncation_of_unknown_cost(server, judge, model):
    words = "Could not finish the message because max_tokens or model output limit was reached."
    server.answers(chat_error(400, words), chat())
    run = judge(model).run(items(1))
    first = json.loads((run.folder / "replies.jsonl").read_text().splitlines()[0])
    assert (run.items.graded, first["status"], first["cost"]) == (1, "truncated", None)
    assert server.requests[1].body["max_completion_tokens"] == 4 * (REPLY_CAP + 8192)


def test_the_cap_never_passes_the_models_limit(server, judge):
    server.answers(chat("{", "length"))
    assert judge("openai/gpt-4-turbo").grade(answer="x").status == "truncated"
    assert [request.body["max_tokens"] for request in server.requests] == [384, 1536, 4096]


def thinking_for(tokens):
    def respond(request):
        written = min(tokens, request.body["max_completion_tokens"])
        return chat(usage={"prompt_tokens": 400, "completion_tokens": written})(request)

    return respond


def test_the_dry_run_brackets_a_bill_with_thinking(server, judge):
    plan = judge(EXAMPLE_MODEL).dry_run(items(5))
    server.answers(thinking_for(8000))
    spent = judge(EXAMPLE_MODEL).run(items(5)).manifest.spent
    assert plan.cost[0] < spent < plan.cost[1]
    assert plan.thinking_tokens == 5 * 8192


def test_thinking_to_the_cap_cannot_pass_the_ceiling(server, judge):
    server.answers(thinking_for(10**6))
    run = judge(EXAMPLE_MODEL).run(items(30), max_cost=0.05)
    billed = len(server.requests) * (400 * 0.1 + (REPLY_CAP + 8192) * 0.5) / 1e6
    assert 0.04 < billed <= 0.05
    assert run.manifest.spent == pytest.approx(billed)


def test_a_retiring_model_gets_one_line(server, judge, caplog, monkeypatch):
    entry = {"litellm_provider": "openai", "deprecation_date": "2999-01-14", "successor_model": "b"}
    monkeypatch.setattr("harness.grading.listing._entries", lambda: {"a": entry})
    server.answers(chat())
    judge("openai/b").run(items(2))
    judge("openai/a").dry_run(items(2))
    judge("openai/a").run(items(2))
    line = "openai/a retires on 2999-01-14, by litellm's list. Its successor is b."
    assert [each for each in caplog.messages if "retire" in each] == [line]
