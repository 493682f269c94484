"""No reply causes a traceback, a false cost or a terminal escape."""

import gzip
import json
from pathlib import Path

import pytest

from tests.endpoint import items, write_jsonl
from tests.providers.formats import PROVIDERS, WHOLE, chat, chat_error
from tests.providers.server import Response

OPENAI = PROVIDERS["openai"].model
HOSTILE = "\x1b[2J\x9b31m\x07 \ud83d"


@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)
@pytest.mark.parametrize("status", [200, 500])
def test_a_huge_reply_is_dropped_while_it_is_read(server, judge, provider, status, monkeypatch):
    monkeypatch.setattr("harness.grading.attempts.ATTEMPTS", {})
    sent = []

    def megabytes():
        for _ in range(100):
            sent.append(None)
            yield b" " * 10**6

    server.answers(Response(status, megabytes()))
    (reply,) = judge(provider.model).grade(answer="x").replies
    assert (reply.status, reply.cost) == ("unreadable", None)
    assert "larger than 8 MB" in reply.detail
    assert len(sent) < 50  # the sockets' buffers hold some


def test_the_cap_counts_what_a_reply_unpacks_to(server, judge):
    server.answers(Response(200, gzip.compress(b" " * 9 * 10**6), {"content-encoding": "gzip"}))
    assert "larger than 8 MB" in judge(OPENAI).grade(answer="x").error


@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)
@pytest.mark.parametrize("body", [b"<html>Welcome</html>", [], {}], ids=["page", "list", "empty"])
def test_a_reply_of_another_shape_is_no_verdict_and_no_outage(server, judge, provider, body):
    server.answers(Response(200, body))
    assert judge(provider.model).grade(answer="x").status == "unreadable"
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": -80_000_000},
        {"completion_tokens": -80_000_000},
        {"prompt_tokens": 10**30},
        {"completion_tokens": 10**400},
        {"cost": -5},
        {"cost": float("nan")},
        {"cost": 1e300},
        {"prompt_tokens_details": {"cached_tokens": 10**9}},
        {"prompt_tokens_details": {"cached_tokens": -(10**9)}},
    ],
)
def test_false_usage_keeps_the_verdict_and_is_not_booked(server, judge, usage):
    server.answers(chat(usage=usage))
    run = judge(OPENAI).run(items(1))
    assert run.items.graded == 1
    assert run.manifest.spent is None or 0 < run.manifest.spent < 0.001


@pytest.mark.parametrize(
    "response",
    [
        chat_error(400, HOSTILE),
        chat_error(401, HOSTILE, HOSTILE),
        Response(400, {"error": {"message": [HOSTILE], "details": 3, "metadata": 4}}),
        Response(429, {"error": {"message": HOSTILE}}, {"retry-after": "1e999"}),
        chat(model=HOSTILE),
        chat(HOSTILE, HOSTILE),
        chat(WHOLE.replace('"It is right."', json.dumps(HOSTILE)).replace("yes", "no")),
    ],
)
def test_no_escape_or_half_a_character_gets_through(server, cli, response):
    server.answers(response)
    Path("r.yaml").write_text("name: r\nversion: '1'\nquestions: [{id: correct, text: Right}]")
    words = ["--model", OPENAI, "--api-base", server.url, "--rubric", "r.yaml", "--out", "run"]
    result = cli("run", write_jsonl("a.jsonl", items(1)), *words)
    assert server.requests
    assert result.exit_code in (0, 2, 5)
    shown = result.stdout + result.stderr
    for path in Path("run").glob("replies.jsonl"):
        for line in path.read_text().splitlines():
            shown += json.dumps(json.loads(line) | {"text": None}, ensure_ascii=False)
    assert not any(mark in shown for mark in ("\x1b", "\\u001b", "\x9b", "\x07"))


@pytest.mark.parametrize(("word", "passed"), [("true", True), ("False", False)])
def test_a_boolean_in_quotes_is_read_at_once(server, judge, word, passed):
    server.answers(chat(WHOLE.replace("yes", word)))
    assert judge(OPENAI).grade(answer="x").passed is passed
    assert len(server.requests) == 1
