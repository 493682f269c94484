"""Runs the console and Python blocks of the docs, against a scripted judge."""

import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import Rubric, embedded, report
from tests.endpoint import Request, completion
from tests.releases import fill, release, truth

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/README.md"]


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def judge(request):
    if request.answer is None:
        return request.says("first")
    if "truly" in request.answer:
        return request.says(truth({"answer": request.answer}))
    return request.says("no" if re.search(r"\d", request.answer) else "yes")


@pytest.fixture
def folder(cli, endpoint, monkeypatch):
    """As `judge init` leaves it, with one scripted judge behind every model's name."""

    def complete(name, body):
        return completion(request := Request(body, {}), judge(request))

    endpoint.script = judge
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setattr(embedded, "load", lambda name: None)
    monkeypatch.setattr(embedded, "complete", complete)
    cli("init")


def run_line(cli, line):
    words = shlex.split(line, comments=True)
    if words[0] != "judge":
        subprocess.run(line, shell=True, check=True)
        return
    if "--import" in words:
        fill(words[words.index("--import") + 1])
    result = cli(*words[1:])
    expected = re.search(r"# exits (\d)", line)
    assert result.exit_code == int(expected[1] if expected else 0), f"{line}\n{result.output}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console|python")], ids=lambda page: page.stem
)
def test_the_examples_run(page, folder, cli):
    if page.stem == "releases":
        Path("judge.yaml").write_text("model: openai/gpt-6-luna\nrubric: rubrics/correctness.yaml")
        for name in ("rc1", "rc2", "rc3", "nightly"):
            release(name, 130, true_rate=0.95, reference="A good answer.")
    for language, text in blocks(page, "console|python"):
        if language == "python":
            exec(text, {})
        for line in re.findall(r"^\$ (.*)", text, re.M):
            run_line(cli, line)
    if page.stem == "releases":
        assert report("runs/rc2").confidence_bias == report("runs/rc1").confidence_bias is not None
        Path("rc2.jsonl").rename("answers.jsonl")
        runpy.run_path(ROOT / "examples/test_release.py")["test_the_release_clears_the_bar"]()
        steps = yaml.safe_load((ROOT / "examples/github-actions.yml").read_text())["jobs"]["gate"]
        (gate,) = (s["run"] for s in steps["steps"] if s.get("run", "").startswith("judge"))
        run_line(cli, gate)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_links_lead_somewhere_and_flags_exist(page, cli):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for command, rest in re.findall(r"(?:^|\$ |`)judge ([a-z]+) ([^`#\n]*)", text, re.M):
        for flag in re.findall(r"(?<!\S)--[a-z-]+", rest):
            assert flag in cli(command, "--help").stdout, f"judge {command} {flag}"


def test_the_rubric_in_the_docs_is_valid():
    Path("r.yaml").write_text(blocks(ROOT / "docs/rubrics.md", "yaml")[0][1])
    assert [q.id for q in Rubric.from_file("r.yaml").questions] == ["grounded", "tone"]


def test_the_shell_completes_commands_and_flags(cli, monkeypatch):
    monkeypatch.setenv("_MAIN_COMPLETE", "bash_complete")
    for words, position, offered in [
        ("judge va", 1, "validate"),
        ("judge run --dr", 2, "--dry-run"),
    ]:
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(position))
        assert cli().stdout == f"plain,{offered}\n"
