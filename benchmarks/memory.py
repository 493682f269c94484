"""Peak memory of each command over many items, litellm's child process included.

    python benchmarks/memory.py [ITEMS]

litellm makes the run's first 2,000 calls, to a local server, and a stand-in answers the rest.
scale.py measures a run whose calls are all real. Exits 1 if a peak is over 1 GB. A million items
need 12 GB of disk.
"""

import sys

from server import (
    JUDGE,
    MODEL,
    Server,
    job,
    measure,
    print_header,
    print_row,
    serving,
    stood_in,
)

LIMIT_MEGABYTES = 1024
REAL_CALLS = 2_000


def main(count: int) -> None:
    print_header("Items", "Command", "Peak MB", "CPU seconds")
    peaks = []
    with serving(Server()) as server, job(count) as folder:
        run = ["run", "items.jsonl", "--model", f"openai/{MODEL}", "--api-base", server.url]
        for name, words in {
            "dry run": [*JUDGE, *run, "--dry-run"],
            "run": stood_in(*run, "--out", "runs/a", real_calls=REAL_CALLS),
            "rerun": [*JUDGE, *run, "--out", "runs/a"],
            "card": [*JUDGE, "report", "runs/a", "--html", "card.html"],
            "export": [*JUDGE, "export", "runs/a", "a.csv"],
        }.items():
            usage = measure(words, folder)
            peaks.append(usage.peak_megabytes)
            print_row(f"{count:,}", name, f"{peaks[-1]:.0f}", f"{usage.cpu_seconds:.0f}")
    raise SystemExit(max(peaks) > LIMIT_MEGABYTES)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
