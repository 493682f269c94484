"""Time and peak memory of `judge run` as the items grow, with and without a local Ray.

    python benchmarks/scale.py

Each figure is of the whole command, start-up and card included. Memory is that of all
its processes, litellm's and Ray's too. The driver's CPU is that of the command's own process.
"""

import argparse

from server import Server, job, judge_run, measure, print_header, print_row, serving

MODES = {"alone": [], "ray": ["--ray", "local"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--only", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--concurrency", default="64")
    options = parser.parse_args()
    print_header(
        *("Items", "Mode", "Seconds", "Items a second"),
        *("Driver CPU ms an item", "With litellm's process", "Peak MB"),
    )
    for count in options.items:
        for mode in options.only:
            with serving(Server()) as server, job(count) as folder:
                words = judge_run(server.url, "--concurrency", options.concurrency, *MODES[mode])
                usage = measure(words, folder)
            print_row(
                f"{count:,}",
                mode,
                f"{usage.seconds:.0f}",
                f"{count / usage.seconds:.0f}",
                f"{1000 * usage.own_cpu_seconds / count:.2f}",
                "" if mode == "ray" else f"{1000 * usage.cpu_seconds / count:.2f}",
                f"{usage.peak_megabytes:.0f}",
            )


if __name__ == "__main__":
    main()
