"""A run uses one working folder's labels and records, wherever the command is given."""

import shutil
from pathlib import Path

import pytest

import harness
from harness.api.sources import load_source
from tests.endpoint import items
from tests.releases import fill, release


@pytest.fixture
def elsewhere(tmp_path_factory):
    return tmp_path_factory.mktemp("elsewhere")


def label(cli, run, count):
    assert cli("label", run, "-n", count, "--export", "s.csv").exit_code == 0
    fill("s.csv")
    assert cli("label", run, "--import", "s.csv").exit_code == 0


@pytest.mark.parametrize("where", ["runs/rc1", "archive/2027/rc1", "outside"])
def test_the_card_and_the_store_are_the_same_from_any_folder(
    project, workdir, elsewhere, monkeypatch, where
):
    release("rc1", 60)
    run = elsewhere / "out/rc1" if where == "outside" else workdir / "runs/rc1"
    project.cli("run", "rc1.jsonl", "--out", run)
    if where != "outside":
        (workdir / where).parent.mkdir(parents=True, exist_ok=True)
        run = run.rename(workdir / where)
    label(project.cli, run, 20)
    at_home = harness.report(run).to_dict()

    for folder in (elsewhere, run):
        monkeypatch.chdir(folder)
        card = harness.report(run).to_dict()
        assert card["corrected_rate"] == at_home["corrected_rate"] is not None
    monkeypatch.chdir(elsewhere)
    label(project.cli, run, 10)
    assert not (elsewhere / "labels").exists()
    monkeypatch.chdir(workdir)
    assert harness.report(run).calibration_set.used == 30


def test_a_command_in_a_subfolder_uses_the_working_folder(project, workdir, monkeypatch):
    release("rc1", 5)
    Path("data").mkdir()
    monkeypatch.chdir("data")
    assert project.cli("run", "../rc1.jsonl").exit_code == 0
    assert len(list(workdir.glob("runs/*/run.json"))) == 1
    assert not list(Path().iterdir())


def test_a_copied_working_folder_keeps_to_itself(project, workdir, elsewhere, monkeypatch):
    release("rc1", 30)
    project.run("rc1")
    shutil.copytree(workdir, elsewhere / "clone")
    label(project.cli, elsewhere / "clone/runs/rc1", 10)
    assert (elsewhere / "clone/labels").is_dir()
    assert not (workdir / "labels").exists()


def test_python_names_the_working_folder(endpoint, workdir, elsewhere):
    judge = endpoint.judge(workspace=elsewhere)
    run = judge.run(items(3))
    judge.grade(answer="An answer.")
    assert run.workspace.root == run.folder.resolve().parents[1] == elsewhere
    assert not list(workdir.iterdir())


def test_verdicts_keep_the_items_other_columns(endpoint):
    run = endpoint.judge().run(items(2, topic="refunds", cost=3, trace={"steps": 2}, prompt="v9"))
    verdicts = load_source(run)
    assert verdicts.frame[["topic", "cost"]].to_numpy().tolist() == [["refunds", 3]] * 2
    assert verdicts.prompt_version == "1.0"
    texts = verdicts.texts(["i1"])["i1"]
    assert (texts["answer"], texts["trace"]) == ("Answer 1 is good.", {"steps": 2})
    assert texts["reason.numbers"] == "Why numbers."


@pytest.mark.parametrize(("is_home", "calls"), [(False, 3), (True, 6)])
def test_a_project_that_has_only_graded_keeps_its_cache_in_a_subfolder(
    endpoint, workdir, monkeypatch, is_home, calls
):
    if is_home:
        monkeypatch.setenv("HOME", str(workdir))
    endpoint.judge().run(items(3))
    Path("notebooks").mkdir()
    monkeypatch.chdir("notebooks")
    endpoint.judge().run(items(3), out="again")
    assert (len(endpoint.requests), Path(".judge").exists()) == (calls, is_home)
