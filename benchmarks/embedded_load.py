"""The embedded judge beside busy processes: python -m benchmarks.embedded_load [BUSY] [THREADS]

It reads a prompt and writes a reply while BUSY processes spin, with one thread and with THREADS,
which should not exceed the cores. Each thread is due the share of a core that a busy process gets,
and the work is one thread's CPU time. `slowdown` is the time taken over the time due: 1 is in
proportion, whatever else the machine is doing. As a control, the threads then spin while they
wait. Linux only.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

import pandas as pd

from benchmarks.embedded_cost import cpu_seconds, cpu_seconds_of
from harness import embedded
from harness.embedded import engine

WORK = {"reading": {"words": 40, "reply": 1}, "writing": {"words": 1, "reply": 8}}
SPINNING = {"OMP_WAIT_POLICY": "ACTIVE", "GOMP_SPINCOUNT": "INFINITE"}
_requests = count()


@contextmanager
def busy_processes(how_many: int) -> Iterator[list[int]]:
    started = [subprocess.Popen([sys.executable, "-c", "while 1: pass"]) for _ in range(how_many)]
    try:
        yield [each.pid for each in started]
    finally:
        for each in started:
            each.kill()
            each.wait()


def ask(words: int, reply: int) -> None:
    text = f"{next(_requests)}{' river' * words}"  # the number keeps it out of the prefix cache
    request = {"messages": [{"role": "user", "content": text}], "ignore_eos": True}
    embedded.complete(embedded.DEFAULT_MODEL, request | {"max_tokens": reply})


def timed(work: str, how_many_busy: int) -> dict[str, float]:
    with busy_processes(how_many_busy) as busy:
        cpu_before = cpu_seconds()
        started = time.perf_counter()
        ask(**WORK[work])
        wall = time.perf_counter() - started
        share = sum(map(cpu_seconds_of, busy)) / len(busy) / wall
        return {"wall": wall, "CPU": cpu_seconds() - cpu_before, "share of a core": share}


def rows_for(threads: int, how_many_busy: int, name: str) -> list[dict[str, object]]:
    with patch.dict(os.environ, JUDGE_LOCAL_THREADS=str(threads)):
        ask(words=1, reply=1)
        setting = {"waiting": name, "threads": threads}
        rows = [setting | {"work": work} | timed(work, how_many_busy) for work in WORK]
    embedded.unload()
    return rows


def main(busy: int = 2, threads: int = 2) -> None:
    results = rows_for(1, busy, "asleep") + rows_for(threads, busy, "asleep")
    with patch.dict(engine.WAITING, SPINNING):
        results += rows_for(threads, busy, "spinning")
    table = pd.DataFrame(results)
    needed = table.groupby("work")["CPU"].transform("first")
    table["slowdown"] = table["wall"] * table["threads"] * table["share of a core"] / needed
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
