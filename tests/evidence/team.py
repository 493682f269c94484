"""A team with scripted judges in this process, and answers that say what they truly are."""

import random
from pathlib import Path

import harness
from harness.grading.wire import Cause, Completion, Fault
from tests.endpoint import Request
from tests.releases import RUBRIC, truth

BAR = 0.8
USUAL = "openai/gpt-4.1-mini"
NOISY = "openai/gpt-4o-mini"
LENIENT = "openai/gpt-4.1-nano"
FAILS_TOO = "Fail these:"
"""In a rubric's rule, before the answers that the judge must fail."""


def answers(name, true_rate, count=400, *, tpr=0.95, tnr=0.9):
    """Exactly `true_rate` are good. A low `tnr` is a mistake that the judge does not see."""
    good = round(count * true_rate)
    kinds = [("good", "good" if n < tpr * good else "bad") for n in range(good)]
    kinds += [("bad", "bad" if n < tnr * (count - good) else "good") for n in range(count - good)]
    random.Random(name).shuffle(kinds)
    return [
        {"id": f"i{n}", "question": f"Question {n}?", "answer": f"{name} {n}: {words};"}
        for n, kind in enumerate(kinds)
        for words in ["truly {}, looks {}".format(*kind)]
    ]


def is_good(row):
    return truth(row) == "yes"


def true_rate(rows):
    return sum(map(is_good, rows)) / len(rows)


def mended(row):
    return row | {"answer": row["answer"].partition(":")[0] + ": mended, truly good, looks good;"}


def reworded(row):
    return row | {"answer": row["answer"] + "."}


def filled(rows, opinion=truth):
    """An opinion is one word for every question, a word for each, or None for a blank row."""
    sheet = []
    for row in rows:
        said = opinion(row)
        blanks = [name for name in row if name.startswith("human.") and row[name] is None]
        sheet.append(row | (said if isinstance(said, dict) else dict.fromkeys(blanks, said)))
    return sheet


def holds_truth(interval, rows):
    return interval.low - 1e-9 <= true_rate(rows) <= interval.high + 1e-9


class Judges:
    """Takes the place of the client. Calls on the answers for which `fails` is true go wrong."""

    def __init__(self):
        self.fails = lambda answer: False
        self.passes_all = False
        self.calls = 0

    def __call__(self, definition):
        return _Transport(self, definition.model)


class _Transport:
    price = None

    def __init__(self, judges, model):
        self.judges = judges
        self.model = model

    async def send(self, messages, params):
        request = Request({"messages": messages}, {})
        answer = request.answer
        self.judges.calls += 1
        if self.judges.fails(answer):
            raise Fault(Cause.FILTERED, "The reply was filtered.")
        passes = "looks good" in answer or self.model == LENIENT or self.judges.passes_all
        if self.model == NOISY and random.Random(answer).random() < 0.25:
            passes = not passes
        if FAILS_TOO in request.prompt and request.prompt.count(answer) > 1:
            passes = False
        return Completion(request.says("yes" if passes else "no"), "stop", self.model, 9, 9, 0.0)


class Team:
    """One working folder, driven through the public API."""

    def __init__(self, folder):
        self.folder = Path(folder)
        for name in ("labels", "runs"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        self.rubric = self.folder / "rubric.yaml"
        self.rubric.write_text(RUBRIC)
        (self.folder / "judge.yaml").write_text(f"model: {USUAL}\nrubric: rubric.yaml\n")

    def grade(self, rows, out, model=USUAL, **options):
        judge = harness.Judge(model, rubric=self.rubric, workspace=self.folder, concurrency=4)
        return judge.run(rows, out=self.folder / "runs" / out, progress=False, **options).folder

    def label(self, run, n=None, *, opinion=truth, rater="rater-1", **drawing):
        sheet = filled(harness.draw_labels(run, n, rater=rater, **drawing), opinion)
        if sheet:
            harness.store_labels(run, sheet)
        return sheet

    def validated(self):
        """File a record of the usual judge, on a release whose mistakes it sees."""
        run = self.grade(answers("first", 0.7), "first")
        self.label(run, 150)
        assert not harness.validate(run, progress=False).provisional
        return self

    def edit_rubric(self, old, new):
        assert old in self.rubric.read_text()
        self.rubric.write_text(self.rubric.read_text().replace(old, new))

    def merge(self, other):
        """As git merges: new files are added, and lines are added to a rater's file."""
        for name in ("labels", "validations"):
            for theirs in filter(Path.is_file, (other.folder / name).rglob("*")):
                ours = self.folder / theirs.relative_to(other.folder)
                ours.parent.mkdir(parents=True, exist_ok=True)
                if not ours.exists():
                    ours.write_bytes(theirs.read_bytes())
                elif ours.suffix == ".jsonl":
                    lines = (ours.read_bytes() + theirs.read_bytes()).splitlines(keepends=True)
                    ours.write_bytes(b"".join(dict.fromkeys(lines)))
                else:
                    assert ours.read_bytes() == theirs.read_bytes(), f"{ours} conflicts"
