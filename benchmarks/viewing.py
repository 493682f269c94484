"""How long `judge view` takes to open a run, and to filter its items.

    python -m benchmarks.viewing [ITEMS]

Times are the server's CPU seconds, read from /proc, so this needs Linux. Opening counts from the
start of the command to the run's overview. Exits 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch
from urllib.request import urlopen

from tests.app.made_up_shop import ShopJudge, shop_rows, shop_team

OPENING = 3.0
FILTERING = 0.3
STEPS = {
    "run/large": OPENING,
    "items/large": FILTERING,
    "items/large?verdict=fail": FILTERING,
    "items/large?question=grounded&slice=market=de&page=20": FILTERING,
    "items/large?people=disagree": FILTERING,
    "prepare-search/large": None,  # once, as the search box is first entered
    "items/large?text=sleeping+bag": FILTERING,
    "items/large?text=nowhere": FILTERING,
}


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(run):
    command = [sys.executable, "-m", "harness", "view", run, "--no-browser"]
    met = True
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            before = 0.0
            for path, target in STEPS.items():
                urlopen(address + path).read()
                seconds = cpu_seconds(process) - before
                before += seconds
                met &= target is None or seconds <= target
                print(f"{path:58}{seconds:6.2f} s   target {target or 'none'}", flush=True)
        finally:
            process.terminate()
    print(f"Targets {'met' if met else 'MISSED'}")
    return 0 if met else 1


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        with patch("harness.grading.client.Client", ShopJudge):
            run = shop_team(folder).grade(list(shop_rows("large", count, 0.85)), "large")
        return measure(run)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100_000))
