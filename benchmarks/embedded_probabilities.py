"""Real probabilities: python -m benchmarks.embedded_probabilities ROWS.jsonl OUT.csv

The rows have `group`, `human` and GPT-4's verdict as `judge`. Questions are graded in random order,
each with all its answers, so the table is a fair sample at any moment. The same command resumes.
Then: python -m benchmarks.cascade OUT.csv 500 p.embedded
"""

import csv
import json
import sys
from pathlib import Path

from benchmarks.embedded_cost import SHOWN
from harness import Judge
from harness.grading.calls import draw

COLUMNS = ("id", "group", "human", "judge.gpt-4", "p.embedded")
PATIENCE = 24 * 3600
"""Seconds for one item, since this may run at the lowest priority."""


def main(path: str, out: str) -> None:
    rows = [json.loads(line) for line in Path(path).read_text().splitlines()]
    rows.sort(key=lambda row: draw(0, row["group"]))
    judge = Judge(rubric="correctness", mode="decision", timeout=PATIENCE)
    with Path(out).open("a+", buffering=1, newline="") as file:
        table = csv.writer(file)
        if not file.tell():
            table.writerow(COLUMNS)
        file.seek(0)
        done = {row["id"] for row in csv.DictReader(file)}
        for row in rows:
            if row["id"] not in done:
                verdict = judge.grade(**{name: row[name] for name in SHOWN})
                probability = verdict.questions["correct"].probability
                table.writerow([row["id"], row["group"], row["human"], row["judge"], probability])


if __name__ == "__main__":
    main(*sys.argv[1:])
