"""The viewer says how each kind of verdict came about."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import harness
from harness.api.browsing import ItemFilter
from harness.api.item_details import item_details
from harness.api.shelf import Shelf
from harness.app.viewing import make_viewer
from harness.grading.wire import Completion
from tests.app.made_up_shop import shop_rows
from tests.decisions.replay import CHEAP, DEAR, Replay, cascade, simulated
from tests.endpoint import Request, write_jsonl
from tests.rubrics.conftest import scripted  # noqa: F401
from tests.rubrics.made_up import CITES, POLITE, RIGHT, SHORT, graded, judge_of
from tests.rubrics.test_from_run_to_card import filled, tasks


def rows_of(page):
    return [" ".join(row.split()) for row in page.locator(".assessment").all_inner_texts()]


def test_checks_criteria_and_questions_that_do_not_apply(scripted, visit):  # noqa: F811
    rows = tasks("old", 10, lying=4)
    rows[0]["answer"] += " cites=n/a"
    run = graded(judge_of(POLITE, CITES, SHORT, criteria="rubrics", pass_at=0.7), rows)
    sheet = filled(harness.draw_labels(run, 10, rater="rater-1"))
    for rater, said in (("rater-1", "yes"), ("rater-2", "no")):
        changed = {"rater": rater, "human.criterion_1": said, "note": f"Note of {rater}"}
        harness.store_labels(run, [row | changed for row in sheet], rater=rater)
    page, address = visit(make_viewer(Shelf()))
    page.goto(f"{address}items/a?question=any+criterion")
    assert page.locator(".line bdi.quiet").all_inner_texts() == [
        f"t{n} · criterion_3" for n in (0, 4, 8)
    ]
    overall, polite, cites, short, greets, _, lies = rows_of(page)
    assert overall.startswith("fail The judge's verdict score 0.20")
    assert polite.endswith("ruled out in code, by kind == 'refusal'")
    assert cites.startswith("n/a cites") and cites.endswith("rater-1: n/a rater-2: n/a")
    assert short == "yes short Is it short? decided in code, by 'LONG' not in answer"
    assert "Greets" in greets and greets.endswith("rater-1: yes rater-2: no")
    assert "Lies weight -4, so yes is a fault" in lies
    expect(page.locator(".assessment").last.locator(".tag").first).to_have_class("tag bad")
    assert page.locator(".note .plain").all_inner_texts() == ["Note of rater-1", "Note of rater-2"]

    run.export("a.jsonl")
    table = Shelf(Path("a.jsonl")).open("a.jsonl")
    last = item_details(table, table.row_of("t0")).assessments[-1]
    assert (last.question.id, last.judge.word, last.judge.tone) == ("criterion_3", "yes", "bad")


def test_a_cascade_says_who_judged_and_how_surely(workdir, monkeypatch):
    replay = Replay(simulated(600))
    monkeypatch.setattr("harness.grading.client.Client", replay)
    run = cascade().run(replay.rows, progress=False, out="run")
    source = Shelf(run.folder).open("run")
    firsts = run.to_pandas().groupby("judged_by").first()
    for model in (CHEAP, DEAR):
        item = firsts.loc[model]
        overall, correct = item_details(source, source.row_of(item["id"])).assessments
        assert overall.facts == [f"judged by {model}"]
        probability = replay.recorded[item["answer"]][0]
        assert correct.facts == ([f"probability {probability:.3f}"] if model == CHEAP else [])


async def first_if_unsure(self, messages, params):
    """It takes the first answer where they are alike, and so flips."""
    request = Request({"messages": messages, **params}, {})
    verdict = "first" if "alike" in request.prompt else "tie"
    reply = {
        name: {"reason": f"I say {verdict}.", "verdict": verdict} for name in request.questions
    }
    return Completion(json.dumps(reply), "stop", "scripted", 9, 9, 0.0)


def test_a_flip_is_not_called_a_tie(scripted, monkeypatch, visit):  # noqa: F811
    monkeypatch.setattr(type(scripted), "send", first_if_unsure)
    rows = [{"id": n, "question": "Which?", "answer_a": n, "answer_b": "b"} for n in ("alike", "x")]
    graded(judge_of(RIGHT), rows)
    page, address = visit(make_viewer(Shelf()))
    page.goto(f"{address}items/a?verdict=tie")
    assert page.locator(".line .tag").all_inner_texts() == ["tie"]
    page.goto(f"{address}items/a?verdict=flip&text=say+FIRST")
    assert page.locator(".line .tag").all_inner_texts() == ["flip"]
    assert rows_of(page)[1] == (
        "flip right Is it right? a shown first: a wins I say first. "
        "b shown first: b wins I say first."
    )
    assert page.evaluate("[...CSS.highlights.get('found')].map(String)") == ["say first"] * 2


def test_a_comparison_does_not_call_a_flip_a_tie(workdir):
    old = [{"id": f"i{n}", "judge_ab": "a", "judge_ba": "a", "human": "a"} for n in range(12)]
    new = [old[0] | {"judge_ba": "b"}, old[1] | {"judge_ab": "tie", "judge_ba": "tie"}, *old[2:]]
    (contrast,) = harness.compare(old, new, kind="judges").comparisons
    assert {item.id: item.after for item in contrast.changed_items} == {"i0": "flip", "i1": "tie"}


def test_right_to_left_text_keeps_its_direction_in_every_place(workdir, visit):
    row = {"question": "מה שלומך?", "answer": "\u202bשלום\u202c!", "reason": "غير صحيح."}
    write_jsonl("t.jsonl", [row | {"id": "t", "judge": 0}])
    page, address = visit(make_viewer(Shelf(Path("t.jsonl"))))
    page.goto(f"{address}items/t.jsonl")
    texts = page.locator(".start, .item .plain, .said .plain")
    directions = texts.evaluate_all("all => all.map((each) => getComputedStyle(each).direction)")
    assert directions == ["rtl"] * 5
    assert "u202" not in page.locator("main").inner_text()


@pytest.mark.parametrize("verdict", ["", "fail"])
def test_a_stopped_run_is_searched_where_it_got_to(team, verdict):
    rows = list(shop_rows("rc1", 30, 0.5))
    replies = team.grade(rows, "rc1") / "replies.jsonl"
    replies.write_bytes(b"".join(replies.read_bytes().splitlines(keepends=True)[:12]))
    source = Shelf().open("rc1")
    reached = set(source.frame["id"])
    assert len(reached) < 30
    wrong = [row["id"] for row in rows if row["id"] in reached and "**45" in row["answer"]]
    for phrase in ("**45 DAYS", "but record 1"):
        found = source.matching(ItemFilter(verdict=verdict, text=phrase))
        assert list(source.frame["id"].iloc[found]) == wrong != []
