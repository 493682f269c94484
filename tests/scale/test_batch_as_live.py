"""A batch sends what a live call sends, and its replies are read as live ones are."""

from pathlib import Path

import pytest

from harness.grading.batch.uploader import BatchUploader
from tests.endpoint import Error, completion, fair, items
from tests.grading.test_keys import KEY, PLACES, leaks
from tests.scale.test_batch import grade, logged, server

__all__ = ["server"]

WORDS = {"safety_identifier": "evals-team", "extra_body": {"instructions": "be strict please"}}


@pytest.mark.parametrize("place", [None, "data source", "query", "header", "in a text"])
def test_the_body_is_a_live_calls_and_no_file_holds_a_key(server, monkeypatch, place):
    params = PLACES[place](KEY) if place else WORDS
    send = BatchUploader.send

    def checked(*arguments):
        assert leaks(KEY) == []
        send(*arguments)

    monkeypatch.setattr(BatchUploader, "send", checked)
    grade(server, items(1), params=params)
    Path(".judge").rename("old")
    server.judge(params=params).run(items(1))
    in_batch, live = (request.body for request in server.requests)
    assert in_batch == {name: value for name, value in live.items() if name != "stream"}
    assert leaks(KEY) == []


@pytest.mark.parametrize(
    ("fields", "status", "batches"),
    [
        ({"usage": {"prompt_tokens": "x", "completion_tokens": 5}}, "graded", 1),
        ({"model": "half \ud83d"}, "graded", 1),
        ({"choices": [None]}, "unreadable", 3),
    ],
)
def test_a_malformed_reply(server, monkeypatch, fields, status, batches):
    monkeypatch.setattr("tests.scale.batch_endpoint.completion", lambda *a: completion(*a) | fields)
    run = grade(server, items(1))
    assert [reply.status for reply in logged(run)] == [status] * batches


def test_an_error_that_quotes_an_item_stops_nothing(server):
    quoting = Error(400, "Matched text: 'Reset your API key'")
    server.script = lambda request: quoting if "BAD" in request.answer else fair(request)
    run = grade(server, items(5))
    assert (run.stopped, dict(run.failures)) == (None, {"rejected": 1})
