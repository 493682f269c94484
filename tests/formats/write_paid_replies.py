"""Writes tests/data/format-1-paid-replies.tar.xz: a cache and an open batch of release 21ee1df.

Run it with a checkout of that release as the only entry of PYTHONPATH:
    python -P tests/formats/write_paid_replies.py tests/data/format-1-paid-replies.tar.xz
"""

import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import harness
from tests.endpoint import items
from tests.scale.batch_endpoint import BatchEndpoint, Error

PARAMS = {"seed": 7, "extra_headers": {"Authorization": "Bearer replaced-since"}}


def without_owner(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def write(target):
    os.environ["OPENAI_API_KEY"] = "sk-test-0123456789abcdef"
    with BatchEndpoint() as server, tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        judge = server.judge(params=PARAMS)
        judge.run(items(5), out="cached")
        shutil.rmtree("cached")
        server.ready = False
        server.after = lambda route: Error(401) if route == "retrieve" else None
        try:
            judge.run(items(10), out="runs/waiting", batch=True)
        except harness.HarnessError:
            (requests,) = server.files.values()
            Path("uploaded.jsonl").write_bytes(requests)
            Path("batch.json").write_text(json.dumps(server.batches[0]))
        with tarfile.open(target, "w:xz") as archive:
            archive.add(".", filter=without_owner)


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
