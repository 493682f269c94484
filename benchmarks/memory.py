"""Peak memory of one `judge run` over many items, card included.

    python benchmarks/memory.py [ITEMS]

A stand-in answers in place of litellm's child process, since a million real calls take an hour.
That process is left out of the figure.
"""

import contextlib
import resource
import sys
from unittest.mock import patch

from commands import StandIn
from server import job

from harness.cli import main

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with (
        job(count) as folder,
        contextlib.chdir(folder),
        patch("harness.api.running.direct_transport", StandIn),
        contextlib.suppress(SystemExit),
    ):
        main(["run", "items.jsonl", "--model", "openai/gpt-4.1-mini"])
    usage = resource.getrusage(resource.RUSAGE_SELF)
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{count:,} items: {usage.ru_maxrss / 1024:.0f} MB, {seconds:.0f} CPU seconds")
