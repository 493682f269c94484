"""--dry-run, --max-cost and --sample, and what a call is recorded to cost."""

import asyncio
import json
import threading
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.grading.pace import Pace
from tests import endpoint as scripted
from tests.endpoint import Reply, completion, fair, items, write_jsonl


def bill(endpoint):
    """At gpt-4.1-mini's $0.40 and $1.60."""
    usages = [completion(r, fair(r))["usage"] for r in endpoint.requests]
    return sum(u["prompt_tokens"] * 0.4 + u["completion_tokens"] * 1.6 for u in usages) / 1e6


def test_a_dry_run_calls_and_stores_nothing_and_brackets_the_bill(endpoint):
    plan = endpoint.judge().dry_run(items(10))
    assert (plan.calls, plan.cached, endpoint.requests, list(Path().iterdir())) == (10, 0, [], [])
    assert "Answer 0 is BAD." in plan.prompt[-1]["content"]
    assert endpoint.judge().dry_run(items(10), batch=True).cost[1] == plan.cost[1] / 2
    endpoint.judge().run(items(10))
    assert plan.cost[0] < bill(endpoint) < plan.cost[1]


def test_a_dry_run_leaves_out_what_is_cached(endpoint):
    endpoint.judge().run(items(3))
    plan = endpoint.judge().dry_run(items(5))
    assert (plan.calls, plan.cached) == (2, 3)
    assert endpoint.judge().dry_run([{"answer_a": "a", "answer_b": "b", "context": "c"}]).calls == 2


def test_a_dry_run_counts_copies_once_unless_a_batch_sends_them_all(endpoint):
    rows = [{"id": n, "answer": f"Answer {n % 4}", "context": "c"} for n in range(10)]
    judge = endpoint.judge(concurrency=1)
    plan = judge.dry_run(rows)
    assert judge.dry_run(rows, batch=True).calls == 10
    judge.run(rows)
    assert (plan.calls, plan.cached, len(endpoint.requests)) == (4, 6, 4)


def test_a_dry_run_checks_the_last_row(endpoint):
    with pytest.raises(InputError, match="row 4"):
        endpoint.judge().dry_run([*items(3), {"id": "last", "answer": None}])


def test_an_unknown_price_is_never_zero(endpoint, cli):
    words = "run", write_jsonl("a.jsonl", items(2)), "--model", "openai/my-own"
    words += "--api-base", endpoint.url
    shown = cli(*words, "--dry-run").stdout
    assert ("unknown" in shown, "$0" in shown) == (True, False)
    result = cli(*words, "--max-cost", 1)
    assert (result.exit_code, "price:" in result.stderr, endpoint.requests) == (2, True, [])
    Path("judge.yaml").write_text("price: {input: 1, output: 2}")
    assert json.loads(cli(*words, "--dry-run", "--json").stdout)["cost"][0] > 0
    assert cli(*words, "--max-cost", 1).exit_code == 0


def test_64_calls_in_flight_at_their_dearest_cannot_pass_the_ceiling(endpoint):
    all_in_flight = threading.Barrier(64, timeout=20)

    def dearest(request):
        if 1 < endpoint.requests.index(request) + 1 <= 65:
            all_in_flight.wait()
        padded = fair(request).ljust(4 * request.body["max_tokens"])
        return Reply(padded, prompt_tokens=len(request.prompt))

    endpoint.script = dearest
    run = endpoint.judge(price={"input": 0.4, "output": 1.6}).run(items(200), max_cost=0.2)
    paid = sum(len(r.prompt) * 0.4 + r.body["max_tokens"] * 1.6 for r in endpoint.requests) / 1e6
    assert not all_in_flight.broken
    assert 0.197 < paid <= 0.2
    assert run.manifest.spent == pytest.approx(paid)


def test_the_ceiling_is_per_command_and_the_run_resumes(endpoint, cli):
    words = "run", write_jsonl("a.jsonl", items(100)), *endpoint.flags, "--out", "run"
    result = cli(*words, "--max-cost", 0.025)
    assert (result.exit_code, "--max-cost 0.025" in result.stderr) == (5, True)
    assert 0.020 < bill(endpoint) <= 0.025  # a call can cost $0.005 at worst
    assert cli(*words, "--max-cost", 0.025).exit_code == 0
    assert len({r.answer for r in endpoint.requests}) == len(endpoint.requests) == 100
    assert json.loads(Path("run/run.json").read_text())["spent"] == pytest.approx(bill(endpoint))


def test_a_stopped_run_does_not_favour_cheap_items(endpoint):
    rows = [
        {"id": str(n), "answer": f"{n} " + "long " * (n % 2 * 600), "context": "c"}
        for n in range(100)
    ]
    assert set(endpoint.judge().run(rows, max_cost=0.015).failures) == {"pending"}


def test_a_ceiling_of_zero_allows_only_the_cache(endpoint):
    endpoint.judge().run(items(2))
    assert (endpoint.judge().run(items(2), out="again", max_cost=0).items.graded) == 2
    assert "--max-cost" in endpoint.judge().run(items(3), max_cost=0).stopped
    assert len(endpoint.requests) == 2


def test_a_sample_is_random_repeatable_and_can_grow(endpoint):
    def sampled(size, seed, rows):
        return set(endpoint.judge().run(rows, sample=size, seed=seed).index.ids)

    rows = items(200)
    first = sampled(10, 0, rows)
    assert len(first) == 10
    assert max(int(name[1:]) for name in first) > 100
    assert first == sampled(10, 0, rows[::-1]) < sampled(15, 0, rows)
    assert len(endpoint.requests) == 15
    assert sampled(10, 1, rows) != first


def test_the_fixed_part_of_the_prompt_comes_first(endpoint):
    endpoint.judge().run(items(2))
    first, second = (request.body["messages"][0] for request in endpoint.requests)
    assert first == second
    assert "grounded" in first["content"]


def test_tokens_from_the_providers_cache_cost_less(endpoint, monkeypatch):
    def with_cached_tokens(request, result):
        body = completion(request, result)
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": 200}
        return body

    monkeypatch.setattr(scripted, "completion", with_cached_tokens)
    cost = endpoint.judge().grade(answer="x").replies[0].cost
    assert cost == pytest.approx(bill(endpoint) - 200 * (0.4 - 0.1) / 1e6)


def test_the_pace_follows_a_rate_limit_and_recovers(monkeypatch):
    clock = [100.0]

    async def sleep(seconds):
        clock[0] += seconds

    async def call_for(seconds, limit):
        answered, refused, end = [], 0, clock[0] + seconds
        while clock[0] < end:
            await pace.wait()
            clock[0] += 0.002
            if len(answered) < limit or int(answered[-limit]) < int(clock[0]):
                answered.append(clock[0])
                pace.answered()
            else:
                refused += 1
                pace.refused()
        return len(answered) / seconds, refused / seconds

    monkeypatch.setattr("harness.grading.pace.monotonic", lambda: clock[0])
    monkeypatch.setattr("harness.grading.pace.sleep", sleep)
    pace = Pace()
    answered, refused = asyncio.run(call_for(60, limit=40))
    assert (answered > 38, refused < 14) == (True, True)
    assert asyncio.run(call_for(20, limit=1000))[0] > 350
