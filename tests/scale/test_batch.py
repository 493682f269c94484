"""--batch, through the real litellm, against a server written from OpenAI's API reference."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness.errors import InputError, JudgeError
from harness.grading.batch.ledger import Batch
from harness.grading.batch.uploader import BatchUploader
from harness.grading.replies import ReplyLog
from tests.endpoint import Error, Reply, completion, fair, items, write_jsonl
from tests.scale.batch_endpoint import EXPIRED, GARBLED, MISSING, BatchEndpoint

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    # litellm would load every certificate again for each file and batch request.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", ".")
    for name in (
        "batch.driver.FIRST_POLL",
        "batch.uploader.FIRST_WAIT",
        "batch.uploader.LISTING_DELAY",
    ):
        monkeypatch.setattr(f"harness.grading.{name}", 0.002)
    with BatchEndpoint() as server:
        yield server
        server.shutdown()


def grade(server, rows, max_cost=None, out="run", **judge):
    return server.judge(**judge).run(rows, out=out, batch=True, max_cost=max_cost, progress=False)


def logged(run):
    return list(ReplyLog(run.folder / "replies.jsonl"))


def bill(server):
    """Half of gpt-4.1-mini's $0.40 and $1.60."""
    return sum(u["prompt_tokens"] * 0.2 + u["completion_tokens"] * 0.8 for u in server.billed) / 1e6


def interrupt(monkeypatch, owner, method, at_call=1):
    """Ctrl-C, just before that call of the method."""
    original, calls = getattr(owner, method), []

    def interrupted(*args):
        calls.append(None)
        if len(calls) == at_call:
            raise KeyboardInterrupt
        return original(*args)

    monkeypatch.setattr(owner, method, interrupted)


def test_replies_are_matched_by_id_and_cost_half(server):
    run = grade(server, items(10))
    assert {r.id: r.outcome for r in logged(run)} == {f"i{n}": int(n % 5 > 0) for n in range(10)}
    assert run.manifest.spent == pytest.approx(bill(server))
    assert server.routes == ["upload", "create", "retrieve", "download"]
    assert not list(Path("run/batches").iterdir())


def test_a_line_asks_what_a_live_call_asks(server):
    grade(server, items(1), params={"seed": 3, "extra_body": {"top_k": 2}, "api_key": KEY})
    Path(".judge").rename("old")
    server.judge(params={"seed": 3, "extra_body": {"top_k": 2}}).run(items(1))
    in_batch, live = (request.body for request in server.requests)
    assert in_batch == {name: value for name, value in live.items() if name != "stream"}


def test_the_cache_is_shared_with_live_calls(server):
    server.judge().run(items(3))
    assert (grade(server, items(5)).items.graded, server.sizes) == (5, [2])
    assert (server.judge().run(items(5)).items.graded, len(server.requests)) == (5, 5)


def test_pairs_and_identical_items(server):
    run = grade(
        server,
        [{"id": name, "answer_a": "BAD", "answer_b": "good", "context": "c"} for name in "xy"],
    )
    assert [reply.outcome for reply in logged(run)] == ["b"] * 4


def test_it_splits_by_requests_and_by_bytes(server, monkeypatch):
    monkeypatch.setattr("harness.grading.batch.driver.MAX_REQUESTS", 4)
    grade(server, items(9))
    assert server.sizes == [4, 4, 1]
    monkeypatch.setattr("harness.grading.batch.packing.MAX_BYTES", 9000)
    assert grade(server, items(14), out="more").items.graded == 14
    uploads = [len(server.files[batch["input_file_id"]]) for batch in server.batches[3:]]
    assert 9000 / 2 < max(uploads) <= 9000 < sum(uploads)


@pytest.mark.parametrize(
    ("result", "status", "attempts"),
    [
        (Error(500), "server_error", 4),
        (EXPIRED, "expired", 3),
        (MISSING, "lost", 3),
        (GARBLED, "lost", 3),
        ("Fine.", "unreadable", 3),
        (Reply("", "length"), "truncated", 3),
        (Error(400, "maximum context length is 8192 tokens"), "prompt_too_long", 1),
    ],
)
def test_a_bad_line_is_asked_again_a_bounded_number_of_times(server, result, status, attempts):
    server.script = lambda r: result if "BAD" in r.answer else fair(r)
    run = grade(server, items(5))
    assert (run.failures, server.sizes) == ({status: 1}, [5] + [1] * (attempts - 1))
    server.script = fair
    assert (grade(server, items(5)).items.graded, server.sizes[attempts:]) == (5, [1])


def test_refused_parameters_step_down_once(server):
    def script(request):
        if request.body["response_format"]["type"] == "json_schema":
            return Error(400, "'response_format' of type 'json_schema' is not supported")
        return fair(request)

    server.script = script
    run = grade(server, items(4), model="openai/o3-mini")
    assert (run.items.graded, server.sizes) == (4, [4, 4])
    assert logged(run)[0].sent["response_format"] == "json_object"
    assert {"temperature", "max_tokens"}.isdisjoint(server.requests[0].body)


def test_a_full_queue_gets_smaller_batches(server):
    server.refuse = lambda lines: len(lines) > 3 and "token_limit_exceeded"
    assert (grade(server, items(12)).items.graded, server.sizes) == (12, [12, 6, 3, 3, 3, 3])


def test_the_ceiling_holds_and_is_nearly_used_up(server):
    server.script = lambda r: Reply(fair(r) + " " * 2000)
    run = grade(server, items(100), max_cost=0.02)
    assert 0.018 < bill(server) <= 0.02
    assert ("--max-cost" in run.stopped, set(run.failures)) == (True, {"pending"})
    assert (grade(server, items(100)).items.graded, len(server.requests)) == (100, 100)


@pytest.mark.parametrize(
    ("owner", "method", "at_call"),
    [
        (BatchUploader, "send", 1),
        (Batch, "save", 1),  # uploaded
        (Batch, "save", 2),  # created, but its id is not saved
        (BatchUploader, "status", 1),
        (Batch, "save", 3),  # downloaded
        (ReplyLog, "append", 4),
        (Batch, "remove", 1),
    ],
)
def test_a_stop_at_any_point_pays_and_counts_once(server, monkeypatch, owner, method, at_call):
    server.script = lambda r: (
        "Hmm." if "BAD" in r.answer and "unusable" not in r.prompt else fair(r)
    )
    interrupt(monkeypatch, owner, method, at_call)
    with pytest.raises(KeyboardInterrupt):
        grade(server, items(6))
    run = grade(server, items(6))
    assert server.sizes == [6, 2]
    assert Counter(reply.status for reply in logged(run)) == {"graded": 6, "unreadable": 2}
    assert run.manifest.spent == pytest.approx(bill(server))


def test_a_batch_that_was_noted_but_never_created_is_sent(server, monkeypatch):
    from harness.grading.client import BatchClient

    interrupt(monkeypatch, BatchClient, "create")
    with pytest.raises(KeyboardInterrupt):
        grade(server, items(3))
    assert (grade(server, items(3)).items.graded, server.sizes) == (3, [3])


@pytest.mark.slow
def test_a_kill_while_the_batch_is_created(server):
    rows = write_jsonl("a.jsonl", items(4))
    words = ["run", rows, *server.flags, "--batch", "--out", "run"]
    command = [sys.executable, "-c", "from harness.cli import main; main()", *words]
    with subprocess.Popen(command) as process:
        server.after = lambda route: process.kill() if route == "create" else None
    assert all(KEY not in path.read_text() for path in Path("run").rglob("*.json*"))
    server.page_size = 1  # and others in the account have sent batches since
    server.create({**server.batches[0], "id": "x", "input_file_id": server.store(b"", "")["id"]})
    assert (grade(server, rows).items.graded, server.routes.count("create")) == (4, 1)


@pytest.mark.parametrize("route", ["upload", "create", "retrieve", "download"])
def test_a_passing_error_never_sends_twice(server, route):
    server.after = lambda now: Error(502) if (now, server.routes.count(now)) == (route, 1) else None
    assert (grade(server, items(3)).items.graded, server.sizes) == (3, [3])


def test_an_open_batch_counts_against_the_next_ceiling(server, monkeypatch):
    interrupt(monkeypatch, BatchUploader, "status")
    with pytest.raises(KeyboardInterrupt):
        grade(server, items(20))
    assert (grade(server, items(30), max_cost=0.002).items.graded, server.sizes) == (20, [20])


def test_a_late_failure_does_not_undo_a_verdict(server, monkeypatch):
    interrupt(monkeypatch, BatchUploader, "status")
    with pytest.raises(KeyboardInterrupt):
        grade(server, items(3))
    Path("run/batches").rename("aside")
    server.judge().run(items(3), out="run")
    Path("aside").rename("run/batches")
    server.script = lambda r: "Hmm."
    assert (grade(server, items(3)).items.graded, server.sizes) == (3, [3])


def test_a_cancelled_batch_is_not_sent_again(server):
    server.after = lambda route: server.batches and server.batches[0].update(status="cancelled")
    assert ("cancelled" in grade(server, items(3)).stopped, server.sizes) == (True, [3])


@pytest.mark.parametrize("model", ["anthropic/claude-haiku-4-5", "ollama_chat/llama3"])
def test_a_provider_without_batches_is_refused(server, model):
    with pytest.raises(InputError, match="Leave out --batch"):
        grade(server, items(1), model=model)


@pytest.mark.parametrize(
    ("error", "fix"), [(Error(404), "Leave out --batch"), (Error(401, KEY), "OPENAI_API_KEY")]
)
def test_an_endpoint_that_refuses_names_the_fix(server, error, fix):
    server.after = lambda route: error
    with pytest.raises(JudgeError, match=fix) as raised:
        grade(server, items(1))
    assert KEY not in str(raised.value)


def test_an_unknown_model_stops_the_run(server):
    server.refuse = lambda lines: "model_not_found"
    with pytest.raises(JudgeError, match="--model"):
        grade(server, items(3))
    assert server.sizes == [3]


def test_the_command(server, cli):
    result = cli("run", write_jsonl("a.jsonl", items(5)), *server.flags, "--batch", "--json")
    assert (result.exit_code, json.loads(result.stdout)["observed_rate"]["value"]) == (0, 0.8)
    assert server.sizes == [5]


QUEUE_TAKEN = "token_limit_exceeded. Limit: 2,000,000 enqueued tokens."


def test_a_queue_that_other_jobs_fill_is_waited_for(server, monkeypatch):
    waits = []
    monkeypatch.setattr("harness.grading.loop.sleep", waits.append)
    server.refuse = lambda lines: len(server.sizes) <= 3 and QUEUE_TAKEN
    assert grade(server, items(12)).items.graded == 12
    assert set(server.sizes) == {12}
    assert [seconds for seconds in waits if seconds > 1][:2] == [10, 20]

    server.refuse = lambda lines: QUEUE_TAKEN
    with pytest.raises(JudgeError, match="queue stays full"):
        grade(server, items(20), out="other")


def test_a_model_without_chat_completions_is_refused(server):
    with pytest.raises(InputError, match="Leave out --batch"):
        grade(server, items(1), model="openai/gpt-5-pro")
    assert not server.sizes


def test_a_line_that_ran_out_of_tokens_gets_a_larger_cap(server):
    words = "Could not finish the message because max_tokens or model output limit was reached."
    server.script = lambda r: fair(r) if r.body["max_tokens"] > 1000 else Error(400, words)
    assert (grade(server, items(2)).items.graded, server.sizes) == (2, [2, 2])


def test_a_lines_cached_tokens_cost_less(server, monkeypatch):
    def with_cached_tokens(request, result):
        body = completion(request, result)
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": 200}
        return body

    monkeypatch.setattr("tests.scale.batch_endpoint.completion", with_cached_tokens)
    spent = grade(server, items(1)).manifest.spent
    assert spent == pytest.approx(bill(server) - 200 * (0.4 - 0.1) / 2e6)
