"""Writes data/first-release.tar.xz: transcripts that release 21ee1df graded and had labelled.

Run it with a checkout of that release first in PYTHONPATH, and this checkout after it:
    python -P tests/traces/write_first_release.py tests/traces/data/first-release.tar.xz
"""

import json
import os
import sys
import tarfile
import tempfile
from pathlib import Path

from click.testing import CliRunner

from harness.cli import main
from tests.endpoint import Endpoint, write_jsonl
from tests.releases import Project, release


def call(key, shop):
    arguments = json.dumps({"shop": shop})
    return {"id": key, "type": "function", "function": {"name": "stock", "arguments": arguments}}


def transcript(row, order):
    return [
        {"role": "user", "content": row["question"]},
        {"role": "assistant", "tool_calls": [call("c1", "東京"), call("c2", "York")]},
        *({"role": "tool", "tool_call_id": key, "content": "3"} for key in order),
        {"role": "assistant", "content": row["answer"]},
    ]


def cli(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def without_owner(entry):
    if ".judge" not in entry.name and not entry.name.endswith("judge.yaml"):
        return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)
    return None


def write(target):
    os.environ["OPENAI_API_KEY"] = "sk-test-0123456789abcdef"
    with Endpoint() as endpoint, tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        team = Project(cli, endpoint)
        # The release read all of the first file. Of the second it lost the system prompt and ids.
        files = {"whole": (["c1", "c2"], {}), "partly": (["c2", "c1"], {"system": "Be brief."})}
        for name, (order, columns) in files.items():
            rows = [{"messages": transcript(row, order)} | columns for row in release(name, 40)]
            write_jsonl(f"{name}.jsonl", rows)
            team.run(name)
            team.label(name, "-n", 20, rater="model-labelled")
        with tarfile.open(target, "w:xz") as archive:
            archive.add(".", filter=without_owner)


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
