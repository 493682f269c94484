"""What the manual of 0.1.0 showed still works, apart from the changelog's upgrade steps."""

import inspect
import json
import re
import shlex
import shutil
import subprocess
from operator import attrgetter
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness import embedded
from harness.cli import main
from tests.endpoint import Request, completion, write_jsonl
from tests.formats.stored_folders import DATA
from tests.releases import fill, release, truth

MANUAL = DATA / "first-release-manual"
INTERFACE = json.loads((MANUAL / "interface.json").read_text())
PAGES = dict(
    re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", (MANUAL / "programs.md").read_text(), re.M | re.S)
)
ONLY_PARSED = re.compile(r"--batch|judge label (?!.*--(ex|im)port)")
"""These need a batch API, or a person at the page. Their own tests run them."""
TRUSTS_THE_RECORD = "trust_record: true\n"
"""The upgrade step for a gate on a run that has no labels of its own."""


def judge(request):
    if request.answer is None:
        return request.says("first")
    if "truly" in request.answer:
        return request.says(truth({"answer": request.answer}))
    return request.says("no" if re.search(r"\d", request.answer) else "yes")


@pytest.fixture
def folder(cli, endpoint, monkeypatch):
    """As that release's `judge init` left it, with one scripted judge behind every model."""

    def complete(name, body):
        return completion(request := Request(body, {}), judge(request))

    endpoint.script = judge
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setattr(embedded, "load", lambda name: None)
    monkeypatch.setattr(embedded, "complete", complete)
    cli("init")
    shutil.copy(MANUAL / "judge.yaml", ".")


def answers(name, count=12, **columns):
    return release(name, count, true_rate=0.95, context="A record.", **columns)


def files_of_releases(cli):
    settings = "model: openai/gpt-4.1-mini\nrubric: rubrics/correctness.yaml\n"
    Path("judge.yaml").write_text(settings + TRUSTS_THE_RECORD)
    for name in ("rc1", "rc2", "rc3", "answers"):
        answers(name, 130, reference="A good answer.")


def files_of_comparing(cli):
    for name in ("old", "new", "rc1", "rc2"):
        answers(name)
    for name in ("rc1", "rc2"):
        cli("run", f"{name}.jsonl", "--out", f"runs/{name}")
    Path("1.1.jinja").write_text("Be fair.\n{{ answer }}\n{{ reply_format }}")
    cli("run", "examples/lengths.jsonl", "--out", "runs/prompt-1.0")
    cli("run", "examples/lengths.jsonl", "--prompt", "1.1.jinja", "--out", "runs/prompt-1.1")


def files_of_files(cli):
    logged = {"request": {"text": "Hello?"}, "response": {"choices": [{"text": "Hi."}]}}
    write_jsonl("logs.jsonl", [logged | {"context": "A record."}])
    sheet = {"grade": [1, 0, 1], "Final label": [1, 0, 0], "status": "reviewed"}
    pd.DataFrame(sheet).to_excel("sheet.xlsx", index=False)
    Path("logs").mkdir()
    shutil.copy(DATA.parent / "inputs/data/inspect.eval", "logs/capitals.eval")
    Path("labels.csv").write_text("id,human\nperu,pass\n")


def files_of_labelling(cli):
    answers("rc1")
    cli("run", "rc1.jsonl", "--out", "runs/rc1")


def files_of_report_card(cli):
    files_of_labelling(cli)
    pd.DataFrame({"judge": [1, 1, 1, 0] * 20}).to_csv("verdicts.csv", index=False)
    labelled = {"id": range(100, 140), "judge": [1, 0] * 20, "human": [1, 0] * 20}
    pd.DataFrame(labelled).to_csv("labelled.csv", index=False)
    pd.DataFrame({"judge": [5, 4, 2], "human": [5, 3, 2]}).to_excel("scores.xlsx", index=False)


FILES = {
    "comparing": files_of_comparing,
    "cost": lambda cli: answers("answers"),
    "files": files_of_files,
    "labelling": files_of_labelling,
    "releases": files_of_releases,
    "report-card": files_of_report_card,
}


def fill_in(path):
    if path.endswith(".csv"):
        fill(path)
        return
    from openpyxl import load_workbook

    book = load_workbook(path)
    for heading, *cells in book.worksheets[0].columns:
        for cell in cells if str(heading.value).startswith("human") else ():
            cell.value = "yes"
    book.save(path)


def run_line(cli, line):
    program, *words = shlex.split(line, comments=True)
    if program != "judge":
        subprocess.run(line, shell=True, check=True)
        return
    if ONLY_PARSED.search(line):
        main.get_command(None, words[0]).make_context(words[0], words[1:])
        return
    if "--import" in words:
        fill_in(words[words.index("--import") + 1])
    result = cli(*words)
    stated = re.search(r"# exits (\d)", line)
    has_no_labels = line == "judge report runs/rc1 --bar 0.8 --html card.html"
    expected = int(stated[1]) if stated else 4 if has_no_labels else 0
    assert result.exit_code == expected, f"{line}\n{result.output}"


@pytest.mark.parametrize("page", PAGES)
def test_its_programs_run(page, folder, cli):
    if page in FILES:
        FILES[page](cli)
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page], re.M | re.S):
        if language == "python":
            exec(text, names := {})
            for test in [name for name in names if name.startswith("test_")]:
                names[test]()
        elif language == "yaml":
            Path("rubric.yaml").write_text(text)
            assert len(harness.Rubric.from_file("rubric.yaml").questions) == 2
        else:
            for line in re.findall(r"^(?:\$ |(?=judge ))(.*)", text, re.M):
                run_line(cli, line)


@pytest.mark.parametrize("command", INTERFACE["commands"])
def test_its_options_exist(command):
    options = {name for each in main.get_command(None, command).params for name in each.opts}
    assert options >= set(INTERFACE["commands"][command])


@pytest.mark.parametrize("name", INTERFACE["python"])
def test_its_arguments_exist_in_their_order(name):
    then = INTERFACE["python"][name]
    now = inspect.signature(attrgetter(name)(harness)).parameters
    assert [argument for argument in now if argument in then] == then


def test_its_json_keys_exist():
    rows = [{"id": n, "human": n % 2, "judge": n % 2} for n in range(20)]
    card = harness.report(rows).to_dict()
    assert card.keys() >= set(INTERFACE["json"]["report"])
    versions = ([row | {"prompt": version} for row in rows] for version in ("1.0", "1.1"))
    compared = harness.compare(*versions).to_dict()
    assert {*compared, *compared["comparisons"][0]} >= set(INTERFACE["json"]["compare"])
