"""A remembered plan gives what the file gives, and is used only for the very same job."""

import base64
import logging
import os
import shutil
from pathlib import Path

import orjson
import pytest

import harness
from harness.runs import plan
from harness.storage import memo
from tests.evidence.team import LENIENT, USUAL, Judges, Team, answers

FILE = Path("answers.jsonl")
RUN = Path("runs/a")
MEMO = RUN / ".memo/plan.zip"


@pytest.fixture
def team(monkeypatch):
    monkeypatch.setattr(memo, "FEWEST_BYTES", 1)
    monkeypatch.setattr("harness.grading.client.Client", Judges())
    save(answers("a", 0.5, 12))
    return Team(Path.cwd())


@pytest.fixture
def readings(monkeypatch):
    """One entry for each time that all rows were checked."""
    made = []
    make = plan._plan
    monkeypatch.setattr(plan, "_plan", lambda *given: made.append(1) or make(*given))
    return made


def save(rows):
    FILE.write_bytes(b"".join(orjson.dumps(row) + b"\n" for row in rows))


def edit_unnoticed(path, old, new):
    before = path.stat()
    assert len(old) == len(new) and old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("options", [{}, {"sample": 5}, {"seed": 3}])
def test_a_remembered_plan_gives_the_same_run_and_estimate(team, readings, options):
    team.grade(FILE, "a", **options)
    before = {path: path.read_bytes() for path in RUN.glob("*.*") if path.is_file()}
    team.grade(FILE, "a", **options)
    assert {path: path.read_bytes() for path in before} == before
    other = team.grade(FILE, "b", **options)
    assert (other / "items.jsonl").read_bytes() == before[RUN / "items.jsonl"]
    shutil.rmtree(".judge")
    estimate = harness.Judge.from_file().dry_run(FILE, **options)
    assert len(readings) == 1
    shutil.rmtree("runs")
    assert harness.Judge.from_file().dry_run(FILE, **options) == estimate
    assert len(readings) == 2


def test_an_edit_that_keeps_size_and_time_is_graded(team):
    assert harness.Run(team.grade(FILE, "a")).to_pandas()["judge"].sum() > 0
    edit_unnoticed(FILE, b"looks good", b"looks poor")
    assert harness.Run(team.grade(FILE, "a")).to_pandas()["judge"].sum() == 0


def test_edited_items_of_the_run_are_made_again_from_the_file(team):
    team.grade(FILE, "a")
    before = (RUN / "items.jsonl").read_bytes()
    edit_unnoticed(RUN / "items.jsonl", b"looks good", b"looks poor")
    team.grade(FILE, "a")
    assert (RUN / "items.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    "options",
    [
        {"model": LENIENT},
        {"sample": 5},
        {"seed": 1},
        {"mapping": {"answer": "question", "question": "answer"}},
    ],
)
def test_another_job_gets_a_plan_of_its_own(team, readings, options):
    team.grade(FILE, "a")
    team.grade(FILE, "b", **options)
    assert len(readings) == 2


def test_another_endpoint_rubric_or_program_gets_a_plan_of_its_own(team, readings, monkeypatch):
    team.grade(FILE, "a")
    harness.Judge.from_file(api_base="http://127.0.0.1:1/v1").dry_run(FILE)
    harness.Judge.from_file(rubric="instructions").dry_run(FILE)
    monkeypatch.setattr(memo, "_program_hash", lambda: "newer")
    harness.Judge.from_file().dry_run(FILE)
    assert len(readings) == 4


def test_labels_have_their_say_each_time(team):
    run = team.grade(FILE, "a")
    for labels in (3, 6):
        team.label(run, 3)
        assert harness.Run(team.grade(FILE, "b", labelled=True)).items.total == labels


def test_a_function_is_asked_each_time(team):
    state = Path("state")
    question = {"id": "ok", "text": "Is it there?", "check": lambda _: os.access("state", os.F_OK)}
    judge = harness.Judge(USUAL, rubric=harness.Rubric(name="r", version="1", questions=[question]))
    assert judge.run(FILE, out=RUN).to_pandas()["judge"].sum() == 0
    state.touch()
    assert judge.run(FILE, out=RUN).to_pandas()["judge"].sum() == 12


def test_image_files_are_read_each_time(team):
    save([{"answer": "looks good", "picture": "a.png"}])
    question = {"id": "ok", "text": "Is it short?", "check": "answer | length < 99"}
    judge = harness.Judge(USUAL, rubric=harness.Rubric(name="r", version="1", questions=[question]))
    for ending in (b"one", b"two"):
        image = b"\x89PNG\r\n\x1a\n" + ending
        Path("a.png").write_bytes(image)
        judge.run(FILE, out=RUN, mapping={"images": "picture"}, progress=False)
        assert base64.b64encode(image) in (RUN / "items.jsonl").read_bytes()


def test_warnings_are_given_again(team, readings, caplog):
    rows = (f"Größe {n}?,Die Größe ist schön; looks good,{n % 2}\n" for n in range(12))
    Path("answers.csv").write_text("question,answer,wanted\n" + "".join(rows), "cp1252")
    question = {"id": "ok", "text": "Is it right?", "applies_if": "wanted == 1"}
    judge = harness.Judge(USUAL, rubric=harness.Rubric(name="r", version="1", questions=[question]))
    for _ in range(2):
        caplog.clear()
        with caplog.at_level(logging.WARNING, "harness"):
            judge.run("answers.csv", out=RUN, progress=False)
        assert "is not UTF-8" in caplog.text
        assert plan.left_out_note(6) in caplog.text
    assert len(readings) == 1


def test_a_file_that_changes_while_it_is_read_is_not_remembered(team, monkeypatch):
    make = plan._plan

    def make_and_edit(*given):
        made = make(*given)
        edit_unnoticed(FILE, b"looks good", b"looks poor")
        return made

    monkeypatch.setattr(plan, "_plan", make_and_edit)
    team.grade(FILE, "a")
    assert not MEMO.exists()


def test_a_damaged_memo_changes_nothing(team):
    team.grade(FILE, "a")
    shutil.rmtree(".judge")
    judge = harness.Judge.from_file()
    estimate = judge.dry_run(FILE)
    whole = MEMO.read_bytes()
    for place in range(0, len(whole), 53):
        MEMO.write_bytes(whole[:place] + bytes([whole[place] ^ 9]) + whole[place + 1 :])
        assert judge.dry_run(FILE) == estimate
    MEMO.write_bytes(whole[: len(whole) // 2])
    assert judge.dry_run(FILE) == estimate


def test_no_memo_holds_a_key(team):
    secret = "sk-0123456789abcdefghijklmnop"
    judge = harness.Judge.from_file(
        api_base=f"http://user:{secret}@127.0.0.1:9/{secret}?key={secret}",
        params={"extra_headers": {"Authorization": f"Bearer {secret}"}},
    )
    judge.run(FILE, out=RUN)
    memos = sorted(MEMO.parent.glob("*.zip"))  # not compressed
    assert [path.name for path in memos] == ["index.zip", "plan.zip"]
    assert not any(secret.encode() in path.read_bytes() for path in memos)
