"""Times every command, and its Python call, on a small and a large run.

    python benchmarks/commands.py [ROWS ...]

The runs are graded beforehand by a stand-in that takes litellm's place, so no figure here includes
a model call. speed.py and scale.py time those.
"""

import contextlib
import json
import random
import sys
import time
from pathlib import Path
from unittest.mock import patch

from server import JUDGE, job, measure, print_header, print_row

import harness
from harness.api import probing
from harness.api.labelling import start_task
from harness.grading.wire import Completion
from harness.inputs.tables import read_rows
from harness.inputs.write_table import write_table
from harness.labels import sheets

SETTINGS = "model: openai/gpt-4.1-mini\n"


class StandIn:
    price = None

    def __init__(self, definition):
        self._questions, self._random = definition.rubric.questions, random.Random(definition.model)

    async def send(self, messages, params):
        said = self._random.choices(["yes", "no"], [96, 4], k=len(self._questions))
        reply = {
            question.id: {
                "reason": "The records bear this part of the answer out.",
                "verdict": word,
            }
            for question, word in zip(self._questions, said, strict=True)
        }
        return Completion(json.dumps(reply), "stop", "stand-in", 700, 110, 0.0004)


def fill(path):
    rows = [row.values | {"human": int(row.number % 5 > 0)} for row in read_rows(path)]
    write_table(Path(path), rows, list(rows[0]))


def export_sheet():
    task = start_task("runs/a", None)
    task.draw(100)
    sheets.export_sheet(task, Path("sheet.csv"))


def commands(judge):
    """Each command's words and its Python call, in an order in which they can run."""
    yield "run items.jsonl --out runs/a", lambda: judge.run("items.jsonl", out="runs/a")
    yield "run items.jsonl --dry-run", lambda: judge.dry_run("items.jsonl")
    yield "label runs/a -n 100 --export sheet.csv", export_sheet
    fill("sheet.csv")
    yield (
        "label runs/a --import sheet.csv",
        lambda: harness.store_labels("runs/a", "sheet.csv"),
    )
    yield "report runs/a", lambda: harness.report("runs/a")
    yield "report runs/a --html card.html", lambda: harness.report("runs/a").to_html()
    yield "export runs/a a.csv", lambda: harness.Run("runs/a").export("a.csv")
    yield "report a.csv", lambda: harness.report("a.csv")
    yield "compare runs/a runs/b", lambda: harness.compare("runs/a", "runs/b")
    yield "probe runs/a --dry-run", lambda: probing.dry_run("runs/a")
    yield "validate runs/a", lambda: harness.validate("runs/a")
    yield "history", harness.history


def main(sizes):
    print_header("Rows", "judge ...", "Seconds", "CPU seconds", "Python CPU seconds")
    for size in sizes:
        with job(size) as folder, contextlib.chdir(folder):
            Path("judge.yaml").write_text(SETTINGS)
            with patch("harness.api.running.direct_transport", StandIn):
                for out, model in (("runs/a", None), ("runs/b", "openai/gpt-4.1")):
                    harness.Judge.from_file(model=model).run("items.jsonl", out=out, progress=False)
            for words, call in commands(harness.Judge.from_file()):
                usage = measure([*JUDGE, *words.split()], folder)
                start = time.process_time()
                call()
                figures = usage.seconds, usage.own_cpu_seconds, time.process_time() - start
                print_row(f"{size:,}", f"`{words}`", *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main([int(word) for word in sys.argv[1:]] or [100, 100_000])
