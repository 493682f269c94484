"""Raters of the help desk, who work in a sheet or in the offline page, and what each last said."""

import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from tests.evidence.desk import NOT_APPLICABLE
from tests.releases import read_sheet, write_sheet

CARELESS = "rater-2"
SLIPS = 0.1


@dataclass
class Handout:
    run: Path
    rater: str
    path: Path
    rows: list

    @property
    def is_page(self):
        return self.path.suffix == ".html"


class Raters:
    def __init__(self, cli, tickets):
        self.cli = cli
        self.tickets = tickets
        self.seen = defaultdict(dict)
        """By item and rater, the flaw that the rater last saw in it."""
        self.downloads = []
        """What the offline pages saved, each with its run."""

    def hand_out(self, run, rater, path, *drawing):
        """None if there is nothing to label."""
        result = self.cli("label", run, "--rater", rater, "--export", path, *drawing)
        assert result.exit_code == 0 or "no graded item left" in result.output, result.output
        if not path.exists():
            return None
        if path.suffix == ".csv":
            return Handout(run, rater, path, read_sheet(path))
        data = re.search(r'id="items"[^>]*>(.*?)</script>', path.read_text("utf-8"), re.S)
        return Handout(run, rater, path, json.loads(data[1])["items"])

    def send_back(self, handout, rows, *, carefully=False):
        """Label these rows of the handout, leave the others out, and import the file."""
        if not rows:
            return
        slips = 0 if carefully or handout.rater != CARELESS else SLIPS
        filled = []
        for row in rows:
            ticket = self.tickets[row["id"]]
            has_slipped = random.Random(f"slip {ticket.id}").random() < slips
            flaw = ticket.misread() if has_slipped else ticket.flaw
            self.seen[ticket.id][handout.rater] = flaw
            fill = _in_the_page if handout.is_page else _in_the_sheet
            filled.append(fill(row, ticket.answers(flaw)))
        path = handout.path
        if handout.is_page:
            path = path.with_name(f"download-{len(self.downloads)}.json")
            path.write_text(json.dumps(filled))
            self.downloads.append((handout.run, path))
        else:
            write_sheet(path, filled)
        self.store(handout.run, path)

    def store(self, run, path):
        result = self.cli("label", run, "--import", path)
        assert result.exit_code == 0, result.output


def _in_the_sheet(row, answers):
    asked = {f"human.{name}": said for name, said in answers.items()}
    return row | {name: said for name, said in asked.items() if name in row}


def _in_the_page(item, answers):
    """The row that the page's Save file writes."""
    row = {"id": item["id"], "check": item["check"], "note": item["note"]}
    row["labelled_at"] = datetime.now(UTC).isoformat()
    for question in item["questions"]:
        word = answers[question["id"]].replace(NOT_APPLICABLE, "n/a")
        row[f"human.{question['id']}"] = dict(question["options"])[word]
    return row
