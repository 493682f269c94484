"""What the first release paid for, in its cache or in a batch that is still open, is used."""

import json
import tarfile
from pathlib import Path

import harness
from tests.endpoint import items
from tests.formats.stored_folders import DATA
from tests.scale.test_batch import server

__all__ = ["server"]


def test_its_cache_and_its_open_batch_are_not_paid_for_again(server, monkeypatch):
    with tarfile.open(DATA / "format-1-paid-replies.tar.xz") as archive:
        archive.extractall(".", filter="data")
    server.store(Path("uploaded.jsonl").read_bytes(), "batch")
    server.batches.append(json.loads(Path("batch.json").read_text()))
    # Cache keys hold the address of the server of that day, and calls go to today's.
    then = harness.Run("runs/waiting").manifest.judge.endpoint
    monkeypatch.setattr("harness.grading.definition.url_for_hashing", lambda url: then)
    judge = server.judge(params={"seed": 7, "extra_headers": {"Authorization": "Bearer new"}})

    assert judge.run(items(5), out="runs/cached").items.graded == 5
    assert server.requests == []
    run = judge.run(items(10), out="runs/waiting", batch=True)
    assert (run.items.graded, harness.report(run).observed_rate.value) == (10, 0.8)
    assert (len(server.requests), server.sizes) == (5, [])
