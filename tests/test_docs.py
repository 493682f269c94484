"""Runs the manual's examples against a scripted judge, and checks its reference pages."""

import re
import runpy
import shlex
import subprocess
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from harness import Rubric, embedded, report
from harness.api.improving.result import Improvement
from harness.card.model import Card
from harness.comparison.contrasts import Comparison, Contrast
from harness.comparison.ranking.standings import Ranking, Standing
from harness.inputs.rubric import Question
from harness.inputs.settings import Settings
from harness.probes.result import Probed
from harness.validation.judge_history import History
from harness.validation.run_rates import RunRate
from tests import command_reference
from tests.endpoint import Request, completion
from tests.releases import fill, release, truth

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/README.md"]


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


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
    if page.stem == "tutorial":
        Path("judge.yaml").write_text("model: openai/gpt-6-luna\nrubric: rubrics/retrieval.yaml")
        release("answers", 300, true_rate=0.98, context=["A record."])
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
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        assert not heading or heading in anchors(target), f"{file}#{heading}"
    for command, rest in re.findall(r"(?:^|\$ |`)judge ([a-z]+) ([^`#\n]*)", text, re.M):
        for flag in re.findall(r"(?<!\S)--[a-z-]+", rest):
            assert flag in cli(command, "--help").stdout, f"judge {command} {flag}"


def test_the_rubrics_in_the_docs_are_valid():
    asked = []
    for _, text in blocks(ROOT / "docs/rubrics.md", "yaml"):
        Path("r.yaml").write_text(text)
        asked += [question.id for question in Rubric.from_file("r.yaml").questions]
    assert asked == ["grounded", "tone", "polite", "looked_up"]


def test_the_page_of_commands_is_up_to_date():
    written = command_reference.PAGE.read_text("utf-8")
    assert written == command_reference.reference(), "Run python -m tests.command_reference"


def test_the_page_of_settings_lists_exactly_the_keys_that_are_read():
    text = (ROOT / "docs/settings.md").read_text("utf-8")
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", text, re.M))
    keys = {key for model in (Settings, Rubric, Question) for key in model.model_fields}
    assert set(re.findall(r"`(\w+)`", first_cells)) == keys


@pytest.mark.parametrize(
    "result",
    [Card, Comparison, Contrast, Ranking, Standing, Improvement, Probed, History, RunRate],
    ids=lambda result: result.__name__,
)
def test_the_page_of_json_names_every_key(result):
    text = (ROOT / "docs/json.md").read_text("utf-8")
    keys = [field.name for field in fields(result) if not field.name.startswith("_")]
    assert [key for key in keys if f"`{key}`" not in text] == []


def test_the_manual_stays_short():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    assert sum(len(page.read_text("utf-8").split()) for page in pages) <= 20_000


def test_the_shell_completes_commands_and_flags(cli, monkeypatch):
    monkeypatch.setenv("_MAIN_COMPLETE", "bash_complete")
    for words, position, offered in [
        ("judge va", 1, "validate"),
        ("judge run --dr", 2, "--dry-run"),
    ]:
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(position))
        assert cli().stdout == f"plain,{offered}\n"
