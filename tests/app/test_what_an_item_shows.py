"""The viewer, both labelling pages and the card show an item once, whole, and as it was judged."""

import json
import re
from html import unescape
from pathlib import Path

import pytest
from werkzeug.test import Client

import harness
from harness.api.browsing import ItemFilter, OpenSource
from harness.api.item_changes import item_changes
from harness.api.item_details import item_details, item_lines
from harness.api.labelling import start_task
from harness.api.shelf import Shelf
from harness.app.blind_items import page_items
from harness.app.offline import export_page
from harness.app.viewing import make_viewer
from harness.inputs.shipped import ROOT
from harness.render import LineChart
from harness.render.drawing import SERIES, svg
from harness.stats import Estimate
from harness.validation.run_rates import RunRate, rate_parts
from tests.endpoint import write_jsonl
from tests.rubrics.conftest import scripted  # noqa: F401
from tests.rubrics.made_up import RIGHT, SHORT, graded, judge_of
from tests.traces.test_reading_transcripts import ASK, FORMATS

pytestmark = pytest.mark.usefixtures("scripted")
TRACE = json.loads((ROOT / "examples" / "traces.jsonl").read_text().splitlines()[0])
ALWAYS_FAILS = {"id": "never", "text": "Is it blank?", "check": "answer == ''"}


def words(page):
    return " ".join(unescape(re.sub("<[^>]+>", " ", page)).split())


def viewed(path, source=None):
    server, address = make_viewer(Shelf(source))
    server.server_close()
    return Client(server.app).get(address + path).text


def lines_of(run, **wanted):
    source = OpenSource(run.folder)
    return item_lines(source, source.matching(ItemFilter(**wanted)), wanted.get("question", ""))


TRANSCRIPTS = {name: (row, ASK, "Be brief.") for name, row in FORMATS.items()}
TRANSCRIPTS |= {
    f"{name} with tools": (FORMATS[name] | {"tools": TRACE["tools"]}, ASK, "Be brief.")
    for name in ("chat", "anthropic", "gemini")
}
TRANSCRIPTS["the example"] = (TRACE, "Please refund order 41.", "Never refund more than")


@pytest.mark.parametrize(("row", "asked", "system"), TRANSCRIPTS.values(), ids=TRANSCRIPTS)
def test_a_transcript_is_shown_once(row, asked, system):
    run = graded(judge_of(RIGHT, ALWAYS_FAILS), [row])
    task = start_task(run, "rater-1")
    task.queue = [0]
    (served,) = page_items(task, [0])
    export_page(task, Path("offline.html"))
    offline = re.search(r'"html": ?("(?:[^"\\]|\\.)*")', Path("offline.html").read_text())[1]
    app = viewed("items/a").partition("<article")[2].partition("As it was logged")[0]
    card = harness.report(run).to_html().partition('<div class="item">')[2]
    for page in map(words, (app, served["html"], json.loads(offline), card)):
        assert page.count(asked) == page.count(system) == 1
        assert page.count("Count the lamps in a shop.") == ("tools" in row)
        assert "tools on offer:" not in page and "[call" not in page
    (line,) = lines_of(run)
    assert line.preview == served["preview"]
    assert line.preview.startswith(asked)


def marked(old, new):
    changes = item_changes(old, new).marked
    return {
        caption: [[text.strip() for text, differs in side if differs] for side in sides]
        for caption, sides in changes.items()
    }


def test_side_by_side_marks_what_changed_in_a_trace():
    changed = json.loads(json.dumps(TRACE))
    changed["messages"][4]["tool_calls"][0]["function"]["arguments"] = '{"order": 99}'
    for name, row in (("old", TRACE), ("new", changed)):
        graded(judge_of(RIGHT), [row], f"runs/{name}")
    page = viewed("compare?old=old&new=new")
    assert re.findall("<(del|ins)>(.*?)</", page) == [("del", "41"), ("ins", "99")]
    assert "Look an order up" not in page


def test_side_by_side_marks_changed_questions_and_records():
    old = {
        "question": "In 2 days?",
        "context": ["a " * 900 + "30"],
        "reference": "r",
        "answer": "A",
    }
    new = old | {"question": "In 3 days?", "context": ["a " * 900 + "45"]}
    assert marked(old, new) == {
        "Question": [["2"], ["3"]],
        "Records": [["30"], ["45"]],
        "Answer": [[], []],
    }
    assert item_changes(old, new).asked == ""
    assert item_changes(old, old).asked == "In 2 days?"


@pytest.mark.parametrize("criteria", [{}, {"criteria": "rubrics"}])
def test_the_headline_is_what_made_an_item_fail(criteria):
    optional = {"id": "warm", "text": "Is it warm?", "required": False, "weight": 2}
    answers = {"check": "LONG warm=no", "score": "warm=no", "required": "right=no"}
    rows = [{"id": name, "question": "Q", "answer": text} for name, text in answers.items()]
    rows = [row | {"rubrics": [{"text": "Greets", "weight": 0.001}]} for row in rows]
    run = graded(judge_of(optional, RIGHT, SHORT, pass_at=0.6, **criteria), rows)
    expected = {
        "check": "It fails the check short: 'LONG' not in answer",
        "score": "It falls short: score 0.50, pass mark 0.6.",
        "required": "Why.",
    }
    lines = lines_of(run)
    assert {line.id: line.reason for line in lines} == expected
    assert lines[0].failed == ["short", "warm"]
    card = words(harness.report(run).to_html())
    assert f"check (short; warm; score 0.25, pass mark 0.6) {expected['check']}" in card
    assert f"score (warm; score 0.50, pass mark 0.6) {expected['score']}" in card
    assert item_details(OpenSource(run.folder), 0).assessments[0].facts == [
        "score 0.25, pass mark 0.6"
    ]


def test_an_optional_question_gives_its_reason_only_when_asked_for():
    optional = {"id": "warm", "text": "Is it warm?", "required": False}
    run = graded(judge_of(optional, RIGHT), [{"question": "Q", "answer": "warm=no"}])
    assert [line.reason for line in lines_of(run) + lines_of(run, question="warm")] == ["", "Why."]


def test_records_say_whose_they_are():
    new, old = (
        [
            {"id": n, "question": f"Q{n}", "context": [f"{side}REC"], "answer": f"{side}ANS"}
            for n in range(8)
        ]
        for side in ("NEW", "OLD")
    )
    run = judge_of(RIGHT).run(new, against=old, out="runs/a", progress=False)
    page = words(viewed("items/a"))
    assert "Records of answer a NEWREC Records of answer b OLDREC" in page
    assert "context_by_side" not in page
    firsts = set()
    for item in page_items(start_task(run, "rater-1"), range(8)):
        pattern = r"First answer (...)ANS .* Records of the first answer \1REC"
        firsts.add(re.search(pattern, words(item["html"]))[1])
    assert firsts == {"NEW", "OLD"}


def test_the_overview_has_the_cards_cautions():
    rows = [
        {"id": n, "judge": n % 2 if n > 2 else None, "human_1": n % 2, "human_2": n // 2 % 2}
        for n in range(80)
    ]
    write_jsonl("t.jsonl", rows)
    cautions = harness.report("t.jsonl")._cautions
    page = words(viewed("run/t.jsonl", Path("t.jsonl")))
    assert "3 of 80 items have no verdict" in page and "raters barely agree" in page
    assert all(each in page for each in cautions)


def test_the_list_of_runs_counts_failed_calls():
    answers = ["fine", "right=garbled", "right=no"]
    graded(judge_of(RIGHT), [{"question": "Q", "answer": answer} for answer in answers])
    assert "3 items 1 with no verdict" in words(viewed(""))


def test_a_colour_means_the_same_in_every_trend():
    rate = Estimate(0.5, 0.4, 0.6, 9, "made up")
    kinds = [("pass rate", "own"), ("pass rate", "none"), ("win rate", "none")]
    runs = [
        RunRate("2027-01-01", f"runs/rc{n}", "j", "j", 9, measure, rate, rate, basis, 0)
        for n, (measure, basis) in enumerate(kinds)
    ]
    passes, wins = (part for part in rate_parts(runs) if isinstance(part, LineChart))
    colours = [[each for each in SERIES if each in svg(chart)] for chart in (passes, wins)]
    assert colours == [[SERIES[0], SERIES[4]], [SERIES[4]]]
    assert "Own labels" not in svg(wins)
    assert passes.title.endswith("share a judge and a colour")
