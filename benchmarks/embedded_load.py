"""The embedded judge beside busy processes: python -m benchmarks.embedded_load [BUSY] [THREADS...]

For each number of threads it reads a prompt and writes a reply while BUSY processes spin. A fair
scheduler would give each thread what it gives a busy process, so the fair time is one thread's CPU
time over that share. `slowdown` is the time taken over the fair time: 1 is in proportion, also
on a machine that has other work. Linux only.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import pandas as pd

from benchmarks.embedded_cost import cpu_seconds, cpu_seconds_of
from harness import embedded

WORK = {"reading": {"words": 40, "reply": 1}, "writing": {"words": 1, "reply": 8}}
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


def main(busy: str = "2", *more_threads: str) -> None:
    results = []
    for threads in dict.fromkeys(["1", *(more_threads or [str(os.cpu_count())])]):
        os.environ["JUDGE_LOCAL_THREADS"] = threads
        ask(words=1, reply=1)
        results += [{"work": w, "threads": int(threads)} | timed(w, int(busy)) for w in WORK]
        embedded.unload()
    table = pd.DataFrame(results)
    needed = table.groupby("work")["CPU"].transform("first")
    table["slowdown"] = table["wall"] * table["threads"] * table["share of a core"] / needed
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
