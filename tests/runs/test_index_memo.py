"""A remembered index equals the one that the run's files give, and follows every edit."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.errors import InputError
from harness.runs.index import Index
from harness.storage import journal, memo
from tests.evidence.team import Judges, Team, answers

OWN_QUESTIONS = """\
name: own
version: "1"
criteria: points
pass_at: 0.5
questions:
  - {id: short, text: "Is it short?", check: "answer | length < 29"}
"""


@pytest.fixture
def judges(monkeypatch):
    monkeypatch.setattr(memo, "FEWEST_BYTES", 1)
    scripted = Judges()
    monkeypatch.setattr("harness.grading.client.Client", scripted)
    return scripted


@pytest.fixture
def run(judges):
    return Team(Path.cwd()).grade(answers("a", 0.5, 12), "a")


def recalled(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(Index, "_read")
        return vars(harness.Run(folder).index)


def read_afresh(folder):
    shutil.rmtree(folder / ".memo")
    return vars(harness.Run(folder).index)


def described(attributes):
    """With the types, which equality would pass over."""
    return {
        name: repr((value.dtype, value.tolist()) if isinstance(value, np.ndarray) else value)
        for name, value in attributes.items()
    }


def edit_unnoticed(path, old, new):
    before = path.stat()
    assert len(old) == len(new) and old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("failing", ["3:", "a"])
@pytest.mark.parametrize("has_own_questions", [False, True])
def test_it_equals_what_the_files_give(judges, monkeypatch, failing, has_own_questions):
    team = Team(Path.cwd())
    if has_own_questions:
        team.rubric.write_text(OWN_QUESTIONS)
    judges.fails = lambda answer: failing in answer
    rows = answers("a", 0.5, 12)
    for n, row in enumerate(rows):
        row["human"] = [None, "pass", 0][n % 3]
        row["odd/name.npy"] = ["größe", 1.0, 2, True, None, [1]][n % 6]
        row["points"] = [{"text": f"Point {each}", "points": each + 1} for each in range(1 + n % 3)]
    folder = team.grade(rows, "a")
    assert described(recalled(folder, monkeypatch)) == described(read_afresh(folder))


def test_an_edited_reply_of_the_same_size_and_time_counts(run):
    assert harness.Run(run).to_pandas()["judge"].sum() > 0
    edit_unnoticed(run / "replies.jsonl", b'"outcome":1', b'"outcome":0')
    assert not harness.Run(run).index.verdicts[:, 0, 0].any()


def test_edited_items_of_the_same_size_and_time_count(run):
    edit_unnoticed(run / "items.jsonl", b'"id":"i3"', b'"id":"x3"')
    assert harness.Run(run).items.failed == 1


def test_another_runs_manifest_is_still_refused(run):
    edit_unnoticed(run / "run.json", harness.Run(run).manifest.items_digest.encode(), b"0" * 32)
    with pytest.raises(InputError, match="cut short or edited"):
        harness.report(run)


def test_a_damaged_memo_changes_nothing(run):
    opened = harness.Run(run)
    expected = described(read_afresh(run))
    path = run / ".memo/index.zip"
    whole = path.read_bytes()
    for place in range(0, len(whole), 7):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 9]) + whole[place + 1 :])
        assert (
            described(vars(Index(run / "items.jsonl", opened.manifest, opened.rubric))) == expected
        )


def test_a_folder_that_cannot_be_written_to_opens(run, monkeypatch):
    def refuse(path):
        raise PermissionError(path)

    monkeypatch.setattr(journal, "replacing", refuse)
    assert len(read_afresh(run)["ids"]) == 12
    assert not (run / ".memo/index.zip").exists()


def test_git_is_told_to_ignore_it(run):
    assert (run / ".memo/.gitignore").read_text() == "*\n"
