"""Compares gathered calls of `agrade` with `run`, on the same items and the same local server.

    python benchmarks/gathered.py [ITEMS [LATENCY_SECONDS ...]]

The two take turns, each time with a new judge and an empty cache. The figures are medians.
"""

import asyncio
import contextlib
import os
import statistics
import sys
import time
from pathlib import Path

import orjson
from server import MODEL, QUIET, Server, job, print_header, print_row, serving

import harness

ROUNDS = 15


def run(judge, rows):
    assert judge.run(rows, progress=False).items.graded == len(rows)


def gather(judge, rows):
    async def grade_all():
        return await asyncio.gather(*(judge.agrade(**row) for row in rows))

    assert all(verdict.passed for verdict in asyncio.run(grade_all()))


def timed(grade, url, count):
    """Items a second, and milliseconds of CPU an item."""
    with job(count) as folder, contextlib.chdir(folder):
        rows = list(map(orjson.loads, Path("items.jsonl").read_bytes().splitlines()))
        judge = harness.Judge(f"openai/{MODEL}", api_base=url)
        started = time.monotonic()
        cpu = time.process_time()
        grade(judge, rows)
        return count / (time.monotonic() - started), 1000 * (time.process_time() - cpu) / count


def main(count, latencies):
    os.environ.update(QUIET)
    print_header("Latency", "`run`, items/s", "CPU ms", "`agrade`, items/s", "CPU ms", "Ratio")
    for latency in latencies:
        with serving(Server(latency)) as server:
            timed(run, server.url, 64)  # imports and connections
            rounds = [
                (*timed(run, server.url, count), *timed(gather, server.url, count))
                for _ in range(ROUNDS)
            ]
        medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
        ratio = medians[2] / medians[0]
        print_row(f"{latency:g} s", *(f"{figure:.1f}" for figure in medians), f"{ratio:.0%}")


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 640
    main(size, [float(word) for word in sys.argv[2:]] or [0.5, 0.0])
