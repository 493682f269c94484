"""A rater pages back and corrects, on the served page and in the exported file alike."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import harness
from harness.api.labelling import start_task
from tests.evidence.team import LENIENT, answers, filled
from tests.labels.pages import chosen, hand_in, press, said, stored

MARKUP = "</script><script>document.title='run'</script> ![x](http://127.0.0.1:9/x.png) <!--"


@pytest.fixture
def run(team):
    return team.grade([row | {"context": MARKUP} for row in answers("rc1", 0.7, 30)], "rc1")


@pytest.mark.parametrize("is_file", [False, True])
def test_one_label_is_corrected_and_the_others_stay(run, page, serve, export, is_file):
    task = start_task(run, "rater-1")
    task.draw(4)
    page.goto(export(run, "-n", "4") if is_file else serve(task))
    press(page, then="0 of 4")
    page.fill("#note", "too curt")
    press(page, "Escape", "y", "n", "Enter", then="1 of 4")
    press(page, "a", "Enter", "n", "n", "Enter", then="3 of 4")
    waiting = page.inner_text("#texts")

    press(page, "ArrowLeft", "ArrowLeft", "ArrowLeft", then="3 of 4")
    expect(page.locator("#note")).to_have_value("too curt")
    expect(chosen(page)).to_contain_text(["yes", "no"])
    press(page, "n", "ArrowRight", then="3 of 4")  # a slip, which leaving does not save
    expect(page.locator("#problem")).to_contain_text("not saved")
    press(page, "ArrowRight", then="3 of 4")
    expect(chosen(page)).to_contain_text(["yes", "yes"])

    press(page, "n", "Enter", then="3 of 4")
    expect(page.locator("#texts")).to_have_text(waiting, use_inner_text=True)
    press(page, "u", then="3 of 4")  # undoing a correction brings the first label back
    expect(chosen(page)).to_contain_text(["yes", "yes"])
    press(page, "ArrowDown", "n", "Enter", then="3 of 4")
    expect(page.locator("#earlier")).to_be_hidden()

    if is_file:
        assert hand_in(page, run).rater == "rater-1"
    assert stored(run) == [said(1, 0, "too curt"), said(1, 0), said(0, 0)]


def test_labels_of_earlier_days_are_listed_and_those_of_others_are_not(run, page, serve):
    rows = harness.draw_labels(run, 5, rater="rater-1")
    harness.store_labels(run, [row | {"human": "no"} for row in rows[:3]])
    theirs = [row | {"note": "of another rater"} for row in filled(rows[:3])]
    harness.store_labels(run, theirs, rater="rater-2")
    file = Path("labels/rater-1.jsonl")
    file.write_text(re.sub(r'"at":"[\d-]+T\d\d', '"at":"2020-03-04T12', file.read_text()))
    task = start_task(run, "rater-1")
    task.draw()
    page.goto(serve(task))
    press(page, then="3 of 5")
    press(page, "a", "Enter", then="4 of 5")

    page.click("#list")
    expect(page.locator("#labels button span")).to_have_text(
        ["right: yes · kind: yes", *["as a whole: fail"] * 3]
    )
    expect(page.locator("#labels h2").last).to_contain_text("March 2020")
    page.locator("#labels button").last.click()
    expect(page.locator("#texts")).to_contain_text(rows[0]["answer"])
    assert "another rater" not in page.content()
    press(page, "a", "Enter", then="4 of 5")
    expect(page.locator("#earlier")).to_be_hidden()
    assert [answers["*"] for answers, _ in stored(run)[:3]] == [1, 0, 0]


def test_the_file_keeps_progress_and_skips_and_loads_nothing(run, page, export):
    address = export(run, "-n", "3")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert MARKUP.partition(" ")[0] in page.inner_text("#texts")
    press(page, "a", "Enter", "n", "n", "Enter", then="2 of 3")
    assert page.title() == "Labelling"
    assert requests == [address]

    again = page.context.new_page()
    again.goto(export(run, "-n", "3"))
    press(again, then="2 of 3")
    again.fill("#note", "cannot tell")
    again.click("#skip")
    press(again, then="3 of 3")
    assert hand_in(again, run).new == 2
    assert stored(run) == [said(1, 1), said(0, 0), ({}, "cannot tell")]
    assert start_task(run, "rater-1").labelled.own.taken.sum() == 3
    before = Path("labels/rater-1.jsonl").read_text()
    hand_in(again, run)
    assert Path("labels/rater-1.jsonl").read_text() == before

    page.goto(export(run, "-n", "3", rater="rater-2"))
    expect(page.locator("#count")).to_contain_text("0 of")


def test_a_browser_without_storage_says_so_and_still_saves(run, page, export):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('denied'); }")
    page.goto(export(run, "-n", "2"))
    press(page, "a", "Enter", then="1 of 2")
    expect(page.locator("#problem")).to_contain_text("does not keep your progress")
    assert hand_in(page, run).new == 1


def test_the_file_is_the_same_whatever_the_judge_said(team, export):
    rows = answers("rc1", 0.5, 6)
    pages = []
    for options in ({}, {"model": LENIENT}):
        export(team.grade(rows, "rc1", **options), "-n", "6")
        page = Path("page.html").read_text()
        before, data, after = re.split(r'(?<=application/json">)(.*)(?=</script>)', page)
        items = sorted(json.loads(data)["items"], key=lambda item: item["id"])
        pages.append((before, items, after))
        shutil.rmtree("labels/draws")
        shutil.rmtree("runs/rc1")
    assert pages[0] == pages[1]


def test_a_pairs_records_move_with_its_answers(project, page, export):
    project.endpoint.script = lambda request: request.says("tie")
    for name in ("old", "new"):
        rows = [
            {"id": n, "question": "Why?", "answer": f"{name} {n}", "context": f"{name} record"}
            for n in range(6)
        ]
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    project.run("old", "--against", "new.jsonl")
    page.goto(export("runs/old", "-n", "6"))
    firsts = set()
    for done in range(6):
        first = page.inner_text(".answer_a .plain").split()[0]
        firsts.add(first)
        assert re.search(rf"first answer\s+{first} record", page.inner_text(".records"))
        page.fill("#note", f"first is {first}")
        press(page, "Escape", *("11" if first == "new" else "22"), "Enter", then=f"{done + 1} of 6")
    hand_in(page, "runs/old")
    assert firsts == {"old", "new"}
    assert [answers for answers, _ in stored("runs/old")] == [{"right": "b", "kind": "b"}] * 6
    book = start_task("runs/old", "rater-1").book
    assert {book.notes(content)["rater-1"] for content in book.items} == {
        "first is old (answer a was shown first)",
        "first is new (answer b was shown first)",
    }


def test_settling_shows_only_the_raters_own_answer_and_has_no_skip(run, page, serve):
    rows = harness.draw_labels(run, 4, rater="rater-1")
    harness.store_labels(run, filled(rows, lambda row: "yes"))
    opinions = filled(rows[:2], lambda row: "no") + filled(rows[2:], lambda row: "yes")
    harness.store_labels(run, opinions, rater="rater-2")
    task = start_task(run, "rater-2")
    task.draw_splits()
    page.goto(serve(task))
    expect(chosen(page)).to_contain_text(["no", "no"])
    expect(page.locator("#skip")).to_be_hidden()
    press(page, "s", "Enter", then="1 of 2")
    press(page, "u", then="0 of 2")
    press(page, "Enter", "y", "y", "Enter", then="2 of 2")
    assert len(harness.draw_labels(run, settle=True)) == 1


def test_a_page_is_not_what_is_imported(run, export, cli):
    export(run, "-n", "2")
    assert "Save file" in cli("label", run, "--import", "page.html").output


def test_the_page_opens_for_corrections_when_nothing_is_left(run, cli, monkeypatch):
    harness.store_labels(run, filled(harness.draw_labels(run, rater="rater-1")))
    served = []
    monkeypatch.setattr("harness.cli.label._serve", lambda task, *_: served.append(task))
    cli("label", run, "--rater", "rater-1", "--bar", "0.3")
    assert not served
    cli("label", run, "--rater", "rater-1")
    assert (served[0].queue, len(served[0].own_work())) == ([], 30)
