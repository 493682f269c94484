"""--ray, on a real local cluster."""

import os
import signal
import socket
import threading
from collections import Counter
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.grading import cluster
from harness.grading.replies import ReplyLog
from tests.endpoint import completion, fair, items

pytestmark = pytest.mark.skipif(not cluster.find_spec("ray"), reason="Ray is not installed")


@pytest.mark.slow
def test_a_killed_worker_loses_nothing_and_the_ceiling_holds(endpoint, monkeypatch, workdir):
    workers, lock, killed = [], threading.Lock(), []
    start = cluster.RayTransport.__init__

    def noting_workers(transport, definition):
        import ray

        start(transport, definition)
        pids = (link.actor.__ray_call__.remote(lambda _: os.getpid()) for link in transport._links)
        workers.extend(ray.get(list(pids)))
        session.append(Path(ray._private.worker.global_worker.node.get_session_dir_path()))

    def script(request):
        with lock:
            if len(endpoint.requests) > 60 and not killed:
                killed.append(workers[0])
                os.kill(workers[0], signal.SIGKILL)
        return fair(request)

    session = []
    monkeypatch.setattr(cluster.RayTransport, "__init__", noting_workers)
    endpoint.script = script
    judge = endpoint.judge(concurrency=32, price={"input": 0.4, "output": 1.6})
    rows = items(500)
    run = judge.run(rows, out="run", ray="local", max_cost=0.15)
    replies = list(ReplyLog(run.folder / "replies.jsonl"))
    usages = [completion(r, fair(r))["usage"] for r in endpoint.requests]
    paid = sum(u["prompt_tokens"] * 0.4 + u["completion_tokens"] * 1.6 for u in usages) / 1e6
    assert 0 < Counter(reply.status for reply in replies)["lost"] <= 32
    assert 0.06 < run.manifest.spent <= paid <= 0.15
    assert ("--max-cost" in run.stopped, set(run.failures)) == (True, {"pending"})

    key = os.environ["OPENAI_API_KEY"]
    assert f"Bearer {key}" in endpoint.requests[-1].headers.values()
    files = [path for top in (workdir, *session) for path in top.rglob("*") if path.is_file()]
    assert not [path for path in files if key.encode() in path.read_bytes()]

    run = judge.run(rows, out="run")
    verdicts = [(r.id, r.outcome) for r in ReplyLog(run.folder / "replies.jsonl") if r.said]
    assert sorted(verdicts) == sorted((f"i{n}", int(n % 5 > 0)) for n in range(500))


def test_a_cached_run_starts_no_cluster(endpoint, monkeypatch):
    endpoint.judge().run(items(2))
    monkeypatch.delattr(cluster, "_joined")
    assert endpoint.judge().run(items(2), out="again", ray="local").items.graded == 2


def test_an_address_that_does_not_answer_names_the_fix(endpoint):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "127.0.0.1"):
            with pytest.raises(InputError, match="HOST:PORT"):
                endpoint.judge().run(items(1), ray=address)
