"""A cascade of two chat models at one address, through the real litellm."""

import json
import math
from pathlib import Path

import pytest

import harness
from harness.grading import cluster
from harness.probes import probe
from tests import endpoint as mock
from tests.decisions.replay import RUBRIC
from tests.endpoint import MODEL, fair, items
from tests.scale.test_batch import server  # noqa: F401

SMALL = "openai/gpt-4.1-nano"
KEY = "sk-own-0123456789abcdef"


@pytest.fixture
def two_models(server, monkeypatch):  # noqa: F811
    """The small one is right, and unsure of every third item."""
    usual = mock.completion

    def completion(request, result):
        if not request.body.get("logprobs"):
            return usual(request, result)
        if request.answer is not None:
            word = "no" if "BAD" in request.answer else "yes"
        else:
            word = "second" if "BAD" in request.fenced("first") else "first"
        chances = {word: 0.99}
        if int(request.fenced("question").split()[-1].rstrip("?")) % 3 == 0:
            chances = dict.fromkeys(["yes", "no"] if request.answer else ["first", "second"], 0.5)
        top = [{"token": text, "logprob": math.log(p)} for text, p in chances.items()]
        body = usual(request, top[0]["token"])
        body["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        return body

    monkeypatch.setattr(mock, "completion", completion)
    monkeypatch.setattr("harness.runs.routing.calibration_size", lambda _: 60)
    server.script = fair
    return server


def cascade(endpoint, **options):
    return endpoint.judge(**{"first": SMALL, "rubric": RUBRIC, "match": 0.9} | options)


def is_right(run):
    passes = run.index.verdicts[:, 0, 0].tolist()
    return passes == [float(n % 5 > 0) for n in range(len(passes))]


def test_only_the_dear_judge_goes_through_batches(two_models):
    judge = cascade(two_models)
    rows = items(100)
    assert judge.dry_run(rows, batch=True).cost[1] < judge.dry_run(rows).cost[1]
    run = judge.run(rows, batch=True, progress=False)
    assert is_right(run)
    assert two_models.sizes == [60, run.index.judged_by.count(MODEL) - 60]
    assert SMALL in run.index.judged_by


@pytest.mark.slow
@pytest.mark.skipif(not cluster.find_spec("ray"), reason="Ray is not installed")
def test_both_judges_run_on_ray(two_models):
    run = cascade(two_models, concurrency=4).run(items(100), ray="local", progress=False)
    assert is_right(run)
    assert SMALL in run.index.judged_by


def test_pairs_are_probed_with_the_dear_judges_address_and_key(two_models):
    sides = [("Good.", "BAD."), ("BAD.", "Good.")]
    rows = [
        {"question": f"Question {n}?", "answer_a": sides[n % 2][0], "answer_b": sides[n % 2][1]}
        for n in range(80)
    ]
    settings = {"model": MODEL, "first": SMALL, "match": 0.9, "params": {"api_key": KEY}}
    Path("judge.yaml").write_text(json.dumps(settings | {"api_base": two_models.url}))
    run = harness.Judge.from_file(rubric=RUBRIC).run(rows, progress=False)
    assert SMALL in run.index.judged_by
    two_models.requests.clear()
    found = probe(run, probes=["position", "steering"], sample=12, progress=False)
    assert (found.failed, found["position"].finding.score.value) == (0, 0)
    models = [request.body["model"] for request in two_models.requests]
    assert 0 < models.count("gpt-4.1-mini") < models.count("gpt-4.1-nano") == 48
    assert all(f"Bearer {KEY}" in request.headers.values() for request in two_models.requests)
