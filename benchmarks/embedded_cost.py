"""What an item costs the embedded judge: python -m benchmarks.embedded_cost ROWS.jsonl [N] [MODE]

Grades N random rows with the `correctness` rubric, with reasons or with the MODE `decision`. CPU
time includes the child that runs llama.cpp. The first item also pays for the system prompt.
"""

import json
import os
import random
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from harness import Judge, embedded
from harness.embedded import engine

SHOWN = ("id", "question", "reference", "answer")


def cpu_seconds_of(pid: int) -> float:
    """Linux only."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cpu_seconds() -> float:
    """Of this process and the models that it runs."""
    models = (worker._process.pid for worker in engine._workers.values())
    return time.process_time() + sum(map(cpu_seconds_of, models))


def main(path: str, count: str = "12", mode: str | None = None) -> None:
    everything = [json.loads(line) for line in Path(path).read_text().splitlines()]
    sample = random.Random(0).sample(everything, int(count))
    rows = [{name: row[name] for name in SHOWN} for row in sample]
    complete = embedded.complete
    calls = []

    def measured(name, request):
        before = cpu_seconds()
        response = complete(name, request)
        timings = response["timings"]
        calls.append(
            {
                "CPU seconds": cpu_seconds() - before,
                "tokens from the cache": timings["cache_n"],
                "tokens read": timings["prompt_n"],
                "tokens written": timings["predicted_n"],
            }
        )
        return response

    options = {"mode": mode} if mode else {}
    measuring = patch("harness.embedded.complete", measured)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), measuring:
        Judge(rubric="correctness", **options).run(rows, progress=False)
    table = pd.DataFrame(calls)
    summary = pd.DataFrame({"first call": table.iloc[0], "mean of the rest": table[1:].mean()})
    print(summary.round(2).to_string())
    print(f"{len(rows)} items, {len(calls)} calls, {cpu_seconds():.1f} CPU seconds with start-up")


if __name__ == "__main__":
    main(*sys.argv[1:])
