"""Writes tests/data/format-1-folders, by using release 21ee1df as its users did.

Run it with a checkout of that release as the only entry of PYTHONPATH:
    python -P tests/formats/write_format_1.py tests/data/format-1-folders
"""

import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from click.testing import CliRunner

from harness.cli import main
from tests.endpoint import Endpoint, fair, write_jsonl
from tests.releases import Project, by_looks, fill, release, truth, write_sheet

RATER = "model-labelled"
FIGURES = ("observed_rate", "corrected_rate", "tpr", "tnr", "kappa", "agreement")
STORIES = []


def story(tell):
    STORIES.append(tell)
    return tell


def cli(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def must(*words):
    result = cli(*words)
    assert result.exit_code == 0, result.output


def label(team, name, *flags, opinion=truth, rater=RATER):
    team.label(name, *flags, opinion=opinion, rater=rater)


def graded(team, name="rc1", count=120, true_rate=0.8, flags=()):
    rows = release(name, count, true_rate)
    team.run(name, *flags)
    return rows


def flawed(team, name, count=120):
    """The judge passes every answer, and three in five are good."""
    rows = release(name, count, 0.6)
    for row in rows:
        row["answer"] = row["answer"].replace("looks bad", "looks good")
    write_jsonl(f"{name}.jsonl", rows)
    team.run(name)
    return rows


def import_rows(rows):
    write_sheet("own.csv", [{"id": row["id"], "human": truth(row)} for row in rows])
    must("label", "runs/rc1", "--import", "own.csv", "--rater", RATER)


def having(words, rows):
    return [row for row in rows if words in row["answer"]]


@story
def validated(team):
    graded(team, true_rate=0.7)
    label(team, "rc1", "-n", 100)
    must("validate", "runs/rc1")


@story
def probed_and_exported(team):
    graded(team, count=40)
    label(team, "rc1", "-n", 25)
    must("probe", "runs/rc1", "--only", "verbosity", "--sample", 10)
    must("validate", "runs/rc1")
    must("export", "runs/rc1", "export.csv")


@story
def several_rounds(team):
    graded(team)
    for count in (20, 20, 15):
        label(team, "rc1", "-n", count)


@story
def unfinished_round(team):
    graded(team)
    label(team, "rc1", "-n", 30)
    left = iter(range(30))
    label(team, "rc1", "-n", 30, opinion=lambda row: truth(row) if next(left) < 10 else "")


@story
def round_not_begun(team):
    graded(team)
    label(team, "rc1", "-n", 30)
    must("label", "runs/rc1", "-n", 20, "--rater", RATER, "--export", "waiting.csv")


@story
def first_sheet_out(team):
    graded(team)
    must("label", "runs/rc1", "-n", 40, "--rater", RATER, "--export", "waiting.csv")


@story
def dev_labels(team):
    graded(team)
    label(team, "rc1", "-n", 20, "--split", "dev")
    label(team, "rc1", "-n", 40)


@story
def two_raters(team):
    graded(team)
    label(team, "rc1", "-n", 40)
    label(team, "rc1", rater=f"{RATER}-2")


@story
def raters_disagree(team):
    flawed(team, "rc1")
    must("label", "runs/rc1", "-n", 60, "--rater", RATER, "--export", "first.csv")
    shutil.copy("first.csv", "second.csv")
    fill("first.csv")
    fill("second.csv", lambda row: "yes")
    must("label", "runs/rc1", "--import", "first.csv", "--rater", RATER)
    must("label", "runs/rc1", "--import", "second.csv", "--rater", f"{RATER}-2")


@story
def pairs(team):
    team.endpoint.script = fair
    sides = [("good", "BAD"), ("good", "BAD"), ("BAD", "good"), ("good", "good")] * 15
    rows = [
        {"id": f"i{n}", "question": f"Q {n}?", "answer_a": f"A {n} {a}", "answer_b": f"B {n} {b}"}
        for n, (a, b) in enumerate(sides)
    ]
    write_jsonl("rc1.jsonl", rows)
    team.run("rc1")

    def better(row):
        first, second = ("BAD" in cell for name, cell in row.items() if name.startswith("answer"))
        return "tie" if first == second else "b" if first else "a"

    label(team, "rc1", "-n", 30, opinion=better)
    must("validate", "runs/rc1")


@story
def part_graded(team):
    graded(team, flags=("--sample", 70))
    label(team, "rc1", "-n", 40)


@story
def passed_review(team):
    validated(team)
    graded(team, "rc2")
    label(team, "rc2", "--review")
    must("validate", "runs/rc2")


@story
def failed_review(team):
    validated(team)
    flawed(team, "rc2")
    label(team, "rc2", "--review", "-n", 40)


@story
def validated_after_failed_review(team):
    failed_review(team)
    cli("validate", "runs/rc2")
    flawed(team, "rc3")


@story
def old_labels_validated_after_failed_review(team):
    failed_review(team)
    team.edit_rubric('"1.0"', '"1.1"')
    team.run("rc1", out="again")
    must("validate", "runs/again")
    flawed(team, "rc3")


@story
def changed_judge(team):
    validated(team)
    team.edit_rubric('"1.0"', '"1.1"')
    graded(team, "rc2")


@story
def judge_tuned_on_the_sample(team):
    flawed(team, "rc1", 300)
    label(team, "rc1", "-n", 50)
    caught = {row["answer"] for row in having("truly bad", team.sheet)}
    team.endpoint.script = lambda asked: asked.says("no" if asked.answer in caught else "yes")
    team.edit_rubric('"1.0"', '"1.1"')
    team.run("rc1", out="rc2")
    label(team, "rc2", "-n", 10)


@story
def mended_answers(team):
    rows = flawed(team, "rc1", 300)
    label(team, "rc1", "-n", 60)
    failed = {row["answer"] for row in having("truly bad", team.sheet)}
    for row in rows:
        if row["answer"] in failed:
            row["answer"] = row["answer"].replace("truly bad", "truly good")
    write_jsonl("rc2.jsonl", rows)
    team.run("rc2")
    label(team, "rc2", "-n", 20)


@story
def full_stop_added(team):
    validated(team)
    rows = flawed(team, "rc2")
    label(team, "rc2", "-n", 60)
    rows[0]["answer"] += "."
    write_jsonl("rc3.jsonl", rows)
    team.run("rc3")


@story
def imported(team):
    import_rows(graded(team)[:50])


@story
def thumbs_up_imported(team):
    rows = flawed(team, "rc1", 200)
    label(team, "rc1", "-n", 30)
    import_rows(having("truly good", rows))
    label(team, "rc1", "-n", 5)


@story
def complaints_imported(team):
    rows = flawed(team, "rc1", 200)
    import_rows(having("truly bad", rows)[:70])
    label(team, "rc1", "-n", 60)


@story
def split_column(team):
    rows = release("rc1", 80, 0.3) + release("held-out", 60, 1)
    for n, row in enumerate(rows):
        row |= {"id": f"i{n}", "split": "train" if n < 80 else "validation"}
    write_jsonl("rc1.jsonl", rows)
    team.run("rc1")
    label(team, "rc1", "-n", 45)


@story
def dev_column(team):
    rows = release("rc1", 80, 0.3) + release("held-out", 60, 1)
    for n, row in enumerate(rows):
        row |= {"id": f"i{n}", "split": "dev" if n < 80 else "test"}
    write_jsonl("rc1.jsonl", rows)
    team.run("rc1")
    label(team, "rc1", "-n", 45)


@story
def labels_in_the_file(team):
    rows = release("rc1", 120)
    write_jsonl("rc1.jsonl", [row | {"human": truth(row)} for row in rows[:30]] + rows[30:])
    team.run("rc1")
    label(team, "rc1", "-n", 20)


@story
def copies(team):
    rows = release("rc1", 12, 0.7) * 12
    write_jsonl("rc1.jsonl", [row | {"id": f"i{n}"} for n, row in enumerate(rows)])
    team.run("rc1")
    label(team, "rc1", "-n", 100)
    must("validate", "runs/rc1")
    flawed(team, "rc2")


def failing_on_bad_answers(team):
    rows = release("rc1", 200, 0.65)
    for row in rows:
        row["answer"] = row["answer"].replace("looks bad", "looks good")
    write_jsonl("rc1.jsonl", rows)
    broken = {row["answer"] for row in having("truly bad", rows[30:])}
    team.endpoint.script = lambda asked: "?" if asked.answer in broken else by_looks(asked)
    team.run("rc1")
    team.endpoint.script = by_looks


@story
def retried(team):
    failing_on_bad_answers(team)
    label(team, "rc1", "-n", 50)
    team.run("rc1")
    label(team, "rc1", "-n", 10)


@story
def retried_after_review(team):
    failing_on_bad_answers(team)
    label(team, "rc1", "--review", "-n", 100)
    team.run("rc1")
    label(team, "rc1", "-n", 5)


@story
def hard_items_blank(team):
    flawed(team, "rc1")
    label(team, "rc1", "-n", 80, opinion=lambda row: "yes" if truth(row) == "yes" else "")


@story
def merged_clones(team):
    graded(team)
    label(team, "rc1", "-n", 80)
    Path("labels").rename("theirs")
    label(team, "rc1", "-n", 20, rater=f"{RATER}-2")
    shutil.copytree("theirs", "labels", dirs_exist_ok=True)
    shutil.rmtree("theirs")


@story
def stopped_at_the_first_no(team):
    flawed(team, "rc1")
    must("label", "runs/rc1", "-n", 80, "--rater", RATER, "--export", "sheet.csv")
    rows = fill("sheet.csv")
    write_sheet("sheet.csv", [r | {"human.right": ""} if truth(r) == "no" else r for r in rows])
    must("label", "runs/rc1", "--import", "sheet.csv", "--rater", RATER)
    team.edit_rubric('polite?"', 'polite?", required: false')
    team.run("rc1", out="rc2")


@story
def folder_reused(team):
    validated(team)
    graded(team, "rc2")
    label(team, "rc2", "--review")
    flawed(team, "rc3")
    shutil.rmtree("runs/rc3")
    team.run("rc3", out="rc2")
    label(team, "rc2", "-n", 30, rater=f"{RATER}-2")


def figures(team, run):
    card = team.card(run.name, "--bar", 0.8)
    lines = (run / "items.jsonl").read_text("utf-8").splitlines()
    return {name: card[name] and card[name]["value"] for name in FIGURES} | {
        "labels": card["calibration_set"] and card["calibration_set"]["used"],
        "graded": card["items"]["graded"],
        "status": card["validation"]["status"],
        "exit": card["exit"],
        "true_rate": sum("truly good" in line for line in lines) / len(lines),
    }


def without_owner(entry):
    if ".judge" not in entry.name and not entry.name.endswith("judge.yaml"):
        return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)
    return None


def write(target):
    os.environ["OPENAI_API_KEY"] = "sk-test-0123456789abcdef"
    target.mkdir(exist_ok=True)
    said = {}
    with Endpoint() as endpoint, tempfile.TemporaryDirectory() as scratch:
        for tell in STORIES:
            (folder := Path(scratch, tell.__name__)).mkdir()
            os.chdir(folder)
            tell(team := Project(cli, endpoint))
            said[folder.name] = {r.name: figures(team, r) for r in sorted(Path("runs").iterdir())}
            with tarfile.open(target / f"{folder.name}.tar.xz", "w:xz") as archive:
                archive.add(".", filter=without_owner)
            (target / "figures.json").write_text(json.dumps(said, indent=1) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
