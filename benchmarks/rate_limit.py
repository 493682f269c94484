"""`judge run` with its default settings, against a server that has a rate limit.

    python benchmarks/rate_limit.py

The share of the limit leaves out the first burst, which the server allows on top of its rate.
Exits 1 if a share is under 90% or an item is lost.
"""

import argparse
import itertools
import math

from server import (
    FixedWindow,
    Server,
    TokenBucket,
    job,
    judge_run,
    measure,
    print_header,
    print_row,
    serving,
)

TARGET = 0.9
LIMITS = {"bucket": TokenBucket, "window": FixedWindow}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=float, default=50, help="calls a second")
    parser.add_argument("--burst", type=float, default=1, help="seconds in a bucket or window")
    parser.add_argument("--seconds", type=float, default=40, help="the length of each case")
    parser.add_argument("--latency", type=int, nargs="+", default=[0, 200], metavar="MS")
    parser.add_argument("--only", nargs="+", choices=LIMITS, default=LIMITS)
    options = parser.parse_args()
    count = math.ceil(options.rate * options.seconds)
    print_header("Limit", "Retry-After", "Latency, ms", "Share of limit", "429s an item", "Lost")
    shares = []
    for kind, told, latency in itertools.product(options.only, (True, False), options.latency):
        limit = LIMITS[kind](options.rate, options.burst)
        with serving(Server(latency / 1000, limit, told)) as server, job(count) as folder:
            measure(judge_run(server.url), folder)  # it fails unless every item has its verdict
        seconds = server.admitted[-1] - server.admitted[0]
        shares.append((count - options.rate * options.burst) / seconds / options.rate)
        print_row(
            *(kind, "yes" if told else "no", latency, f"{shares[-1]:.0%}"),
            *(f"{server.refused / count:.2f}", count - len(server.admitted)),
        )
    raise SystemExit(min(shares) < TARGET)


if __name__ == "__main__":
    main()
