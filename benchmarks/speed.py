"""judge-harness beside its peers, each grading the same items against a local server.

    python -m venv peers
    peers/bin/pip install pydantic-evals 'pydantic-ai-slim[openai]' inspect-ai deepeval
    python benchmarks/speed.py --peers-python peers/bin/python

Each client runs as a whole process, once on one item and once on all. The first run is its
start-up, and the figures for an item come from the difference. CPU and memory include
the client's child processes.

`decision-mode` asks the same chat model for one word a question, and `decision-model` asks a
decision model. Dollars are at litellm's listed prices, without discounts for cached prompts. The
tokens are those of the messages, the schema's JSON and the server's reply, whose reasons are ten
words long. OpenAI's tokenizer counts them, also for the decision model.
"""

import argparse
import os
import sys
from pathlib import Path
from statistics import fmean

from server import (
    JUDGE,
    MODEL,
    QUIET,
    Server,
    Usage,
    job,
    judge_run,
    measure,
    print_header,
    print_row,
    serving,
)

DECISION_MODEL = "typesafe/jev-latest"
OWN = ("cli", "api", "decision-mode", "decision-model", "litellm")
PEERS = ("pydantic-evals", "inspect-ai", "deepeval")


def command(client: str, url: str, options: argparse.Namespace) -> list[str]:
    if client in ("cli", "decision-mode"):
        return judge_run(url, model=f"openai/{options.model}")
    if client == "decision-model":
        return judge_run(url, model=DECISION_MODEL)
    python = options.peers_python.absolute() if client in PEERS else sys.executable
    script = Path(__file__).resolve().parent / "peers" / f"run_{client.replace('-', '_')}.py"
    return [str(python), str(script), url, options.model]


def grade(
    client: str, count: int, latency: int, options: argparse.Namespace
) -> tuple[Usage, Server]:
    with serving(Server(latency / 1000)) as server, job(count) as folder:
        if client == "decision-mode":
            (folder / "judge.yaml").write_text(f"model: openai/{options.model}\nmode: decision\n")
        return measure(command(client, server.url, options), folder), server


def dollars(client: str, server: Server, count: int, options: argparse.Namespace) -> list[str]:
    """Tokens in and out for an item, and the price of 1,000 items."""
    os.environ.update(QUIET)
    import litellm

    model = DECISION_MODEL if client == "decision-model" else options.model
    calls_an_item = len(server.admitted) / count
    tokens_in, tokens_out = (
        calls_an_item * fmean(len(litellm.encode(MODEL, text)) for text in texts)
        for texts in zip(*server.calls, strict=True)
    )
    price = "unknown"
    if listed := litellm.model_cost.get(model):
        each = tokens_in * listed["input_cost_per_token"]
        each += tokens_out * listed["output_cost_per_token"]
        price = f"{1000 * each:.3f}"
    return [f"{tokens_in:,.0f} / {tokens_out:,.0f}", price]


def side_by_side(options: argparse.Namespace) -> None:
    print_header(
        *("Client", "Latency, ms", "CPU ms an item", "Items a second", "Calls an item"),
        *("Prompt characters an item", "Peak MB", "Start-up CPU s"),
        *("Tokens in / out an item", "Dollars for 1,000 items"),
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
                *dollars(client, server, count, options),
            )


def without_calls(options: argparse.Namespace) -> None:
    with serving(Server()) as server, job(options.items) as folder:
        run = judge_run(server.url, model=f"openai/{options.model}")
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
