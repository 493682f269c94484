"""Calls give up what the endpoint refuses, and not what a refusal quotes from an item."""

import pytest

from tests.endpoint import Error, fair, items
from tests.scale.test_batch import grade, server

__all__ = ["server"]

QUOTED = "the schema of the temperature system"


@pytest.fixture(params=["live", "batch"])
def graded(request):
    """Takes a script and rows, and returns the run and the requests."""
    is_live = request.param == "live"
    judge = request.getfixturevalue("endpoint" if is_live else "server")

    def run(script, rows):
        judge.script = script
        result = judge.judge(concurrency=1).run(rows) if is_live else grade(judge, rows)
        return result, judge.requests

    return run


def roles(request):
    return [message["role"] for message in request.body["messages"]]


def is_whole(request):
    has_schema = request.body.get("response_format", {}).get("type") == "json_schema"
    return has_schema and request.body.get("temperature") == 0


def test_a_refusal_that_quotes_an_item_changes_no_other_call(graded):
    def script(request):
        is_refused = QUOTED in request.answer
        return Error(400, f"Invalid input: {request.answer}") if is_refused else fair(request)

    run, requests = graded(script, items(8) + [{"answer": f"{QUOTED} {n}"} for n in range(4)])
    others = [request for request in requests if QUOTED not in request.answer]
    assert (run.items.graded, run.items.failed, len(others)) == (8, 4, 8)
    assert all(is_whole(request) and roles(request) == ["system", "user"] for request in others)


@pytest.mark.parametrize(
    "refusal",
    [
        "System role not supported",
        "Developer instruction is not enabled for models/gemma-3-27b-it",
        "Conversation roles must alternate user/assistant/user/assistant/...",
    ],
)
def test_a_refused_system_message_opens_the_users(graded, refusal):
    def script(request):
        is_refused = "system" in roles(request)
        return Error(400, f"{refusal}: {request.answer}") if is_refused else fair(request)

    run, requests = graded(script, items(3, answer="The schema holds the temperature."))
    assert run.items.graded == 3
    assert all(map(is_whole, requests))
    assert roles(requests[-1]) == ["user"]
    assert requests[-1].prompt.startswith(requests[0].body["messages"][0]["content"])
