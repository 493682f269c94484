"""A made-up system and judge with known rates, and a rater who knows the truth."""

import csv
import json
import random
import re
from pathlib import Path

from tests.endpoint import Reply, write_jsonl

RUBRIC = """\
name: support
version: "1.0"
questions:
  - {id: right, text: "Is the answer right?"}
  - {id: kind, text: "Is it polite?"}
"""


def release(name, count=150, true_rate=0.8, **columns):
    """Each answer says what it truly is, and what the judge takes it for."""
    chance = random.Random(name)
    rows = []
    for n in range(count):
        good = chance.random() < true_rate
        passed = chance.random() < (0.93 if good else 0.1)
        answer = (
            f"{name} {n}: truly {'good' if good else 'bad'}, looks {'good' if passed else 'bad'}"
        )
        rows.append({"id": f"i{n}", "question": f"Question {n}?", "answer": answer, **columns})
    write_jsonl(f"{name}.jsonl", rows)
    return rows


def by_looks(request):
    return request.says("yes" if "looks good" in request.answer else "no")


def passes_all(request):
    return request.says("yes")


def renamed(request):
    return Reply(by_looks(request), model="gpt-4.1-mini-2026-01-01")


def read_sheet(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_sheet(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def truth(row):
    return "yes" if "truly good" in row["answer"] else "no"


def fill(path, opinion=truth):
    rows = read_sheet(path)
    for row in rows:
        said = opinion(row)
        row |= {name: said for name in row if re.match(r"human\.", name) and not row[name]}
    write_sheet(path, rows)
    return rows


class Project:
    """A working folder with a judge.yaml, driven through the command."""

    def __init__(self, cli, endpoint):
        self.cli, self.endpoint = cli, endpoint
        endpoint.script = by_looks
        Path("rubric.yaml").write_text(RUBRIC)
        settings = {"model": endpoint.flags[1], "api_base": endpoint.url, "rubric": "rubric.yaml"}
        Path("judge.yaml").write_text(json.dumps(settings | {"concurrency": 8}))

    def run(self, name, *flags, out=None):
        self.endpoint.requests.clear()
        return self.cli("run", f"{name}.jsonl", "--out", f"runs/{out or name}", *flags)

    def label(self, name, *flags, opinion=truth, rater="rater-1"):
        sheet = Path(f"{name}-{rater}.csv")
        common = ["label", f"runs/{name}", "--rater", rater]
        exported = self.cli(*common, *flags, "--export", sheet)
        assert exported.exit_code == 0, exported.output
        self.sheet = fill(sheet, opinion)
        imported = self.cli(*common, "--import", sheet)
        assert imported.exit_code == 0, imported.output
        return imported

    def card(self, name, *flags):
        result = self.cli("report", f"runs/{name}", "--json", *flags)
        assert result.stdout, result.stderr
        return json.loads(result.stdout) | {"exit": result.exit_code}

    def edit_rubric(self, old, new):
        Path("rubric.yaml").write_text(Path("rubric.yaml").read_text().replace(old, new))
