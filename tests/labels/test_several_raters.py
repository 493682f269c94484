"""Sheets that change hands, labels that are given whole, and one rater in two clones."""

import shutil
import subprocess

import pytest

import harness
from harness.errors import InputError
from tests.evidence.team import answers, filled


@pytest.fixture
def run(team):
    return team.grade(answers("rc1", 1, 20, tpr=1), "rc1")


def typed(run, rows, word, rater):
    harness.store_labels(run, [{"id": row["id"], "human": word} for row in rows], rater=rater)


def rate(run):
    return harness.report(run).corrected_rate.value


def test_a_sheet_is_not_stored_again_under_another_name(team, run):
    sheet = harness.draw_labels(run, 20, rater="rater-1")
    harness.store_labels(run, filled(sheet[:10]))
    for rows in (sheet[:10], sheet):
        with pytest.raises(InputError, match="made for rater-1, who already has these labels"):
            harness.store_labels(run, filled(rows), rater="rater-2")
    assert not (team.folder / "labels" / "rater-2.jsonl").exists()
    assert harness.store_labels(run, filled(sheet), rater="Rater-1").made_for == []
    own = harness.store_labels(run, filled(sheet, lambda row: "no"), rater="rater-2")
    assert (own.new, own.made_for) == (20, ["rater-1"])


def test_an_overall_label_that_replaces_answers_reopens_nothing(team, run):
    typed(run, team.label(run, 20)[:1], "no", "rater-1")
    assert harness.draw_labels(run, rater="rater-1") == []
    assert rate(run) == pytest.approx(19 / 20)


def test_a_pass_settles_a_split_on_a_required_question(team, run):
    sheet = team.label(run, 20, opinion=lambda row: {"human.right": "no", "human.kind": "yes"})
    typed(run, sheet, "yes", "rater-2")
    assert set(harness.Run(run).to_pandas()["human.right"]) == {0}
    team.label(run, rater="rater-3", settle=True)
    assert set(harness.Run(run).to_pandas()["human.right"]) == {1}
    assert harness.draw_labels(run, rater="rater-4", settle=True) == []


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_git_merges_one_raters_clones_and_the_later_label_stands(team, run):
    def git(*words):
        who = ["-c", "user.name=rater-1", "-c", "user.email=rater-1@example.invalid"]
        subprocess.run(["git", *who, *words], cwd=team.folder, check=True, capture_output=True)

    sheet = team.label(run, 20)
    git("init", "-b", "one")
    git("add", "labels")
    git("commit", "-m", "Label")
    git("branch", "two")
    typed(run, sheet[:2], "no", "rater-1")
    git("commit", "-am", "Fail two")
    git("checkout", "two")
    typed(run, sheet[2:3], "no", "rater-1")
    git("commit", "-am", "Fail a third")
    git("merge", "one", "-m", "Merge")  # which puts the earlier lines last
    assert rate(run) == pytest.approx(17 / 20)
    typed(run, sheet[:1], "yes", "rater-1")
    path = team.folder / "labels" / "rater-1.jsonl"
    path.write_text("".join(reversed(path.read_text().splitlines(keepends=True))))
    assert rate(run) == pytest.approx(18 / 20)


def test_a_conflict_marker_is_named(team, run):
    team.label(run, 20)
    path = team.folder / "labels" / "rater-1.jsonl"
    path.write_text(f"<<<<<<< HEAD\n{path.read_text()}=======\n>>>>>>> other\n")
    with pytest.raises(InputError, match=r"line 1: this is a git conflict marker\. Keep the rec"):
        harness.report(run)
