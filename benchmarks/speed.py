"""judge-harness beside its peers, each grading the same items against a local server.

    python -m venv peers
    peers/bin/pip install pydantic-evals 'pydantic-ai-slim[openai]' inspect-ai deepeval
    python benchmarks/speed.py --peers-python peers/bin/python

Each client runs as a whole process, once on one item and once on all. The first run is its
start-up, and the figures for an item come from the difference. CPU and memory include
the client's child processes.
"""

import argparse
import re
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from server import (
    JUDGE,
    MODEL,
    Server,
    Usage,
    job,
    judge_run,
    measure,
    print_header,
    print_row,
    serving,
)

OWN = ("cli", "api", "litellm")
PEERS = ("pydantic-evals", "inspect-ai", "deepeval")


def command(client: str, url: str, options: argparse.Namespace) -> list[str]:
    if client == "cli":
        return judge_run(url, model=options.model)
    python = options.peers_python.absolute() if client in PEERS else sys.executable
    script = Path(__file__).resolve().parent / "peers" / f"run_{client.replace('-', '_')}.py"
    return [str(python), str(script), url, options.model]


def grade(
    client: str, count: int, latency: int, options: argparse.Namespace
) -> tuple[Usage, Server]:
    with serving(Server(latency / 1000)) as server, job(count) as folder:
        return measure_family(command(client, server.url, options), folder), server


def measure_family(words: list[str], folder: Path) -> Usage:
    """Adds up the peaks of a client's processes, of which Linux reports only the largest."""
    kilobytes: dict[str, int] = {}
    finished = threading.Event()

    def note_children(process: str) -> None:
        for listing in Path("/proc", process).glob("task/*/children"):
            for child in listing.read_text().split():
                status = Path("/proc", child, "status").read_text()
                if peak := re.search(r"VmHWM:\s*(\d+)", status):
                    kilobytes[child] = int(peak[1])
                note_children(child)

    def watch() -> None:
        while not finished.wait(0.1):
            with suppress(OSError):  # a process has just ended
                note_children("self")

    threading.Thread(target=watch, daemon=True).start()
    usage = measure(words, folder)
    finished.set()
    return replace(usage, peak_megabytes=max(usage.peak_megabytes, sum(kilobytes.values()) / 1024))


def side_by_side(options: argparse.Namespace) -> None:
    print_header(
        *("Client", "Latency, ms", "CPU ms an item", "Items a second", "Calls an item"),
        *("Prompt characters an item", "Peak MB", "Start-up CPU s"),
    )
    count = options.items
    for client in options.only:
        # The faster of two, since the first may have to compile or read from disk.
        starts = [grade(client, 1, 0, options)[0] for _ in range(2)]
        start_cpu = min(start.cpu_seconds for start in starts)
        start_seconds = min(start.seconds for start in starts)
        for latency in options.latency:
            usage, server = grade(client, count, latency, options)
            print_row(
                client,
                latency,
                f"{1000 * (usage.cpu_seconds - start_cpu) / (count - 1):.2f}",
                f"{(count - 1) / (usage.seconds - start_seconds):.0f}",
                f"{len(server.admitted) / count:.2f}",
                f"{server.prompt_characters / count:,.0f}",
                f"{usage.peak_megabytes:.0f}",
                f"{start_cpu:.1f}",
            )


def without_calls(options: argparse.Namespace) -> None:
    with serving(Server()) as server, job(options.items) as folder:
        run = judge_run(server.url, model=options.model)
        measure(run, folder)
        calls = len(server.admitted)
        print_header("Command", "Seconds", "CPU seconds", "Calls", "Starts litellm")
        for name, words in {
            "Rerun into the same folder": lambda _: run,
            "Rerun into a new folder, from the cache": lambda out: [*run, "--out", out],
            "judge --help": lambda _: [*JUDGE, "--help"],
        }.items():
            usage = measure(words("timed"), folder)
            traced = measure([sys.executable, "-X", "importtime", *words("traced")[1:]], folder)
            imports = "yes" if " harness.grading.client\n" in traced.errors else "no"
            times = f"{usage.seconds:.2f}", f"{usage.cpu_seconds:.2f}"
            print_row(name, *times, len(server.admitted) - calls, imports)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    everything = [*OWN, *PEERS, "rerun"]
    parser.add_argument("--items", type=int, default=5_000)
    parser.add_argument("--latency", type=int, nargs="+", default=[0, 200], metavar="MS")
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument("--model", default=MODEL, help="an unknown name has no price")
    parser.add_argument("--peers-python", type=Path, help="the Python that has the peers")
    options = parser.parse_args()
    if not options.peers_python and set(options.only) & set(PEERS):
        parser.error("the peers need --peers-python; --help says how to install them")
    rerun = "rerun" in options.only
    options.only = [client for client in options.only if client != "rerun"]
    if options.only:
        side_by_side(options)
        print()
    if rerun:
        without_calls(options)


if __name__ == "__main__":
    main()
