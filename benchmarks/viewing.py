"""How long `judge view` takes to open its pages, and to filter items.

    python -m benchmarks.viewing [ITEMS]

Times are the server's CPU seconds, read from /proc, so this needs Linux. Each visit starts the
command afresh with nothing cached, and its first step counts from that start. The server works only
while it answers, so the steps add up to all that it does. Exits 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch
from urllib.request import urlopen

from harness.storage.workspace import Workspace
from tests.app.made_up_shop import ShopJudge, careful, shop_rows, shop_team
from tests.endpoint import write_jsonl

OPENING = 3.0
FILTERING = 0.3
SIDE_BY_SIDE = "compare?old=old&new=new"
VISITS = {
    "judge view runs/new": {
        "run/new": OPENING,
        "items/new?text=sleeping+bag": FILTERING,
        "items/new?text=nowhere": FILTERING,
        "items/new?text=e": FILTERING,
        "items/new": FILTERING,
        "items/new?verdict=fail": FILTERING,
        "items/new?question=grounded&slice=market=de&page=20": FILTERING,
        "items/new?people=disagree": FILTERING,
        "run/new?bar=0.8&by=market": FILTERING,
    },
    "judge view": {
        "": OPENING,
        "?read=new": OPENING,  # the page asks for each large run's rate by itself
        "?read=old": OPENING,
        "?again": FILTERING,
        SIDE_BY_SIDE: OPENING,
        f"{SIDE_BY_SIDE}&change=fixed&page=20": FILTERING,
        "run/new": OPENING,
    },
    "judge view .": {"": OPENING, SIDE_BY_SIDE: OPENING},
    "judge view table.jsonl": {
        "run/table.jsonl": OPENING,
        "items/table.jsonl?text=sleeping+bag": FILTERING,
        "items/table.jsonl?verdict=fail": FILTERING,
    },
}


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def visit(folder, typed, steps):
    print(typed)
    Workspace.at(folder).cache.with_name("rates.json").unlink(missing_ok=True)
    command = [sys.executable, "-m", "harness", *typed.split()[1:], "--no-browser"]
    met = True
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            address = process.stdout.readline().strip()
            before = 0.0
            for path, target in steps.items():
                urlopen(address + path).read()
                seconds = cpu_seconds(process) - before
                before += seconds
                met &= seconds <= target
                print(f"  /{path:56}{seconds:6.2f} s   target {target}", flush=True)
        finally:
            process.terminate()
    return met


def measure(folder):
    met = [visit(folder, typed, steps) for typed, steps in VISITS.items()]
    print(f"Targets {'met' if all(met) else 'MISSED'}")
    return 0 if all(met) else 1


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        with patch("harness.grading.client.Client", ShopJudge):
            team = shop_team(folder)
            team.grade(list(shop_rows("old", count, 0.8)), "old")
            team.label(team.grade(list(shop_rows("new", count, 0.85)), "new"), 100, opinion=careful)
        verdicts = (
            row | {"judge": int("**30" in row["answer"]), "reason": "Record 1 says 30."}
            for row in shop_rows("table", count, 0.8)
        )
        write_jsonl(Path(folder) / "table.jsonl", verdicts)
        return measure(folder)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100_000))
