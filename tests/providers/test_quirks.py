"""What single providers do differently."""

import time
from itertools import pairwise

import pytest

from harness.errors import JudgeError
from harness.grading.credentials import key_advice, variable_prefixes
from tests.endpoint import items
from tests.providers import formats
from tests.providers.formats import CUT, PROVIDERS, chat, chat_error, claude, gemini, ollama
from tests.providers.server import Response

OPENAI = PROVIDERS["openai"].model
CLAUDE = PROVIDERS["anthropic"].model
GEMINI = PROVIDERS["gemini"].model
BEDROCK = PROVIDERS["bedrock"].model
PROXY = PROVIDERS["proxy"].model
OVER_BUDGET = "Budget has been exceeded! Current cost: 10.1, Max budget: 10.0"


@pytest.mark.parametrize(
    ("model", "response", "advice"),
    [
        (PROXY, chat_error(422, OVER_BUDGET, "422", type="budget_exceeded"), "is spent"),
        (PROXY, chat_error(429, OVER_BUDGET, "429", type="budget_exceeded"), "is spent"),
        (CLAUDE, formats.claude_error(400, "Your credit balance is too low."), "is spent"),
        (
            CLAUDE,
            formats.claude_error(400, "You have reached your specified API usage limits."),
            "is spent",
        ),
        (GEMINI, formats.gemini_quota("Day", "40000s"), "is spent"),
        (GEMINI, formats.gemini_quota("Day", "6s"), "is spent"),
        (GEMINI, formats.gemini_quota("Day"), "is spent"),
        ("openrouter/a/b", chat_error(402, "Insufficient credits.", 402), "is spent"),
        (
            BEDROCK,
            formats.bedrock_error(400, "Validation", "The provided model identifier is invalid."),
            "--model",
        ),
        ("ollama/x", Response(404, {"error": "model 'x' not found"}), "--model"),
        (OPENAI, Response(501, b"Unsupported method"), "--api-base"),
        ("claude-haiku-4-5", PROVIDERS["anthropic"].bad_key, "ANTHROPIC_API_KEY"),
    ],
)
def test_what_every_call_would_meet_stops_the_run(server, judge, model, response, advice):
    server.answers(response)
    with pytest.raises(JudgeError, match=advice):
        judge(model).run(items(5))
    assert len(server.asked_about_items) == 1


@pytest.mark.parametrize("name", ["openai", "azure", "anthropic", "gemini", "bedrock"])
def test_a_missing_key_is_named_without_a_call(judge, monkeypatch, server, name):
    provider = PROVIDERS[name]
    monkeypatch.delenv(provider.key_variable)
    for other in ("OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(other, raising=False)
    server.answers(provider.success)
    # Without its prefix, OpenAI's model is not taken for one on a server that needs no key.
    model = provider.model.removeprefix("openai/")
    with pytest.raises(JudgeError, match=provider.key_variable):
        judge(model, params={"aws_region_name": "us-west-1"} if name == "bedrock" else {}).grade(
            answer="x"
        )
    assert not server.requests


@pytest.mark.parametrize(
    ("model", "needed"),
    [
        (BEDROCK, "AWS_ACCESS_KEY_ID"),
        ("vertex_ai/gemini-2.5-flash", "GOOGLE_APPLICATION_CREDENTIALS"),
        ("claude-haiku-4-5", "ANTHROPIC_API_KEY"),
        ("claude-unlisted", "ANTHROPIC_API_KEY"),
        ("ollama_chat/x", "OLLAMA_API_KEY"),
    ],
)
def test_advice_and_ray_workers_get_the_providers_own_variables(model, needed):
    assert needed in key_advice(model)
    assert needed.startswith(variable_prefixes(model))
    assert not "OPENAI_API_KEY".startswith(variable_prefixes(model))


def test_vertex_without_googles_package_names_it(judge):
    try:
        import google.auth  # noqa: F401
    except ImportError:
        with pytest.raises(JudgeError, match="Install google-auth"):
            judge("vertex_ai/gemini-2.5-flash").grade(answer="x")
    else:
        pytest.skip("google-auth is installed")


@pytest.mark.parametrize(
    ("model", "response", "cost"),
    [
        (OPENAI, chat(service_tier="priority"), 0.00098),
        (OPENAI, chat(usage={"prompt_tokens_details": {"cached_tokens": 800}}), 0.00032),
        (OPENAI, chat(headers={"x-litellm-response-cost": "0.5"}), 0.5),
    ],
)
def test_a_dearer_or_cheaper_reply_after_plain_ones(server, judge, model, response, cost):
    server.answers(chat(), response)
    grader = judge(model)
    grader.grade(answer="plain")
    assert grader.grade(answer="x").replies[0].cost == pytest.approx(cost)


def test_a_write_to_the_providers_cache_costs_more(server, judge):
    written = {"prompt_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 1000}}
    server.answers(chat(), chat(usage=written))
    grader = judge("openai/gpt-6-luna")
    plain, dearer = (grader.grade(answer=text).replies[0].cost for text in "ab")
    assert dearer - plain == pytest.approx(1000 * (0.125 - 0.1) / 1e6)


def test_the_organization_is_sent(server, judge):
    server.answers(chat())
    judge(OPENAI, params={"organization": "org-made-up"}).grade(answer="x")
    assert server.requests[0].headers["openai-organization"] == "org-made-up"


def test_geminis_wait_is_kept(server, judge):
    server.answers(formats.gemini_quota("Minute", "0.3s"), gemini())
    assert judge(GEMINI).grade(answer="x").passed
    assert server.requests[1].at - server.requests[0].at >= 0.3


def test_a_schema_with_too_many_states_steps_down(server, judge):
    words = "The specified schema produces a constraint that has too many states for serving."
    server.answers(formats.gemini_error(400, "INVALID_ARGUMENT", words), gemini())
    assert judge(GEMINI).grade(answer="x").replies[0].sent["response_format"] == "json_object"


def test_an_error_inside_a_choice_is_asked_again(server, judge):
    failed = {"index": 0, "finish_reason": "error", "message": {"role": "assistant", "content": ""}}
    failed["error"] = {"code": 502, "message": "Provider disconnected"}
    server.answers(*[chat(choices=[failed])] * 4, chat())
    assert judge("openrouter/a/b").grade(answer="x").passed


def test_a_firewalls_page_fails_one_item(server, judge):
    server.answers(Response(403, b"<html>Blocked</html>", {"content-type": "text/html"}), chat())
    assert judge(OPENAI, concurrency=1).run(items(3)).failures == {"rejected": 1}


def test_a_full_window_is_not_paid_for_again(server, judge):
    server.answers(claude(CUT, "model_context_window_exceeded"))
    assert judge(CLAUDE).grade(answer="x").status == "prompt_too_long"
    assert len(server.requests) == 1


@pytest.mark.parametrize("route", ["ollama", "ollama_chat"])
def test_ollama_may_not_cut_a_prompt_and_its_cap_rises(server, judge, route):
    server.answers(ollama(CUT, "length"), ollama())
    assert judge(f"{route}/llama3.1").grade(answer="x").passed
    assert [request.body["truncate"] for request in server.requests] == [False, False]
    assert [request.body["options"]["num_predict"] for request in server.requests] == [384, 1536]


def test_ollama_gets_one_call_at_a_time(server, judge):
    def slowly(request):
        time.sleep(0.05)
        return ollama()(request)

    server.answers(slowly)
    assert judge("ollama_chat/llama3.1").run(items(4)).items.graded == 4
    starts = [request.at for request in server.requests]
    assert all(later - earlier >= 0.05 for earlier, later in pairwise(starts))


@pytest.mark.parametrize("model", ["ollama/llama-3", "ollama_chat/llama-3"])
def test_missing_usage_is_not_counted_with_a_downloaded_tokenizer(server, judge, model):
    said = {"response": formats.WHOLE, "message": {"role": "assistant", "content": formats.WHOLE}}
    server.answers(Response(200, {"model": "m", "done": True} | said))
    assert judge(model).grade(answer="x").passed
