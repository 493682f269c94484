"""What raters do by accident costs no label, on the served page and in the exported file alike."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import harness
from harness.api.labelling import start_task
from tests.evidence.team import answers, filled
from tests.labels.pages import chosen, hand_in, press, said, stored

LONG = "\n\n".join(f"Paragraph {number}." for number in range(80))


@pytest.fixture
def run(team):
    return team.grade([row | {"context": LONG} for row in answers("rc1", 0.7, 8)], "rc1")


@pytest.fixture(params=["served", "file"])
def form(request):
    return request.param


@pytest.fixture
def address(form, serve, export):
    def of(run, count):
        if form == "file":
            return export(run, "-n", count)
        task = start_task(run, "rater-1")
        task.draw(count)
        return serve(task)

    return of


def finish(page, run, form):
    if form == "file":
        hand_in(page, run)
    else:
        page.click("#finish")
        expect(page.locator("#end")).to_contain_text("are saved")
    return stored(run)


def test_a_double_click_a_stray_note_a_reload_and_an_early_finish(run, page, address, form):
    page.goto(address(run, 5))
    press(page, then="0 of 5")
    page.keyboard.type("says nothing useful", delay=20)  # without M, and S would skip
    expect(page.locator("#note")).to_have_value("says nothing useful")
    expect(chosen(page)).to_have_count(0)
    page.reload()
    expect(page.locator("#note")).to_have_value("says nothing useful")
    press(page, "y", "n", "Enter", then="1 of 5")

    page.dblclick("#skip", delay=80)
    press(page, then="2 of 5")
    press(page, "n", "n", "Enter", then="3 of 5")
    press(page, "u", then="2 of 5")  # which leaves the answers on the page, and Finish saves them
    assert finish(page, run, form) == [said(1, 0, "says nothing useful"), ({}, ""), said(0, 0)]


def test_each_tab_undoes_its_own_step(run, page, address, form):
    opened = address(run, 4)
    page.goto(opened)
    press(page, then="0 of 4")
    press(page, "n", "n", "Enter", then="1 of 4")
    other = page.context.new_page()
    other.goto(opened)
    press(other, then="1 of 4")
    expect(other.locator("#undo")).to_be_disabled()
    press(other, "a", "Enter", then="2 of 4")
    press(page, "u", then="1 of 4")
    expect(chosen(page)).to_contain_text(["no", "no"])
    assert finish(other, run, form) == [said(1, 1)]


def test_keys_wait_for_a_slow_save_and_a_failed_one_is_seen(run, page, serve):
    task = start_task(run, "rater-1")
    task.draw(4)
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(serve(task))
    press(page, then="0 of 4")
    held = []
    page.route("**/save", lambda route: held.append(route), times=1)
    press(page, "a", "Enter", "n", "y", "Enter", then="0 of 4")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    press(page, then="2 of 4")
    assert stored(run) == [said(1, 1), said(0, 1)]

    page.route("**/save", lambda route: route.abort())
    page.click("#rest")
    page.click("#save")
    expect(page.locator("#problem")).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") > 100
    expect(chosen(page)).to_have_count(2)


def test_items_are_rendered_and_a_phone_can_press_every_button(team, page, address):
    trace = json.loads(
        (Path(__file__).parents[2] / "examples/traces.jsonl").read_text().split("\n")[0]
    )
    rows = [
        {"id": "trace", "messages": trace["messages"][:-1]},
        {
            "id": "long",
            "question": "How?",
            "answer": f"Do **this**:\n\n```python\nprint(1)\n```\n\n{LONG}\n\n{LONG}",
            "context": [{"title": "Línea uno", "text": 'a "quoted"\nline'}, {"text": LONG}],
        },
    ]
    page.goto(address(team.grade(rows, "rc1"), 2))
    for done in range(2):
        press(page, then=f"{done} of 2")
        text = page.inner_text("#texts")
        assert not any(raw in text for raw in ('\\"', "\\n", "\\u", '{"', "**", "```"))
        if "How?" in text:
            expect(page.locator("#texts strong")).to_have_text("this")
            expect(page.locator("#texts pre")).to_have_text("print(1)")
            page.evaluate("scrollTo(0, 2000)")
            expect(page.locator(".records")).to_be_in_viewport(ratio=1)
            page.locator(".records").press("ArrowDown")
            expect(page.locator(".records")).not_to_have_js_property("scrollTop", 0)
            page.locator(".records").blur()
        else:
            expect(page.locator(".turn.user")).to_have_count(1)
            expect(page.locator(".tool .result")).to_contain_text(["euros", "refunded"])
        press(page, "a", "Enter", then=f"{done + 1} of 2")

    page.set_viewport_size({"width": 360, "height": 700})
    press(page, "ArrowLeft", then="2 of 2")
    expect(chosen(page)).to_have_count(2)
    boxes = [button.bounding_box() for button in page.locator("button:visible").all()]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_older_download_undoes_no_later_label(run, page, export, cli):
    page.goto(export(run, "-n", "2"))
    page.clock.set_fixed_time("2001-01-01")  # the rater's clock is wrong, and stands still
    press(page, "a", "Enter", then="1 of 2")
    hand_in(page, run)
    Path("page-rater-1.json").rename("older.json")
    page.click("#back")
    press(page, "n", "n", "Enter", then="1 of 2")
    assert hand_in(page, run).replaced == 1
    assert "out of date on 1 item" in cli("label", run, "--import", "older.json").stdout
    assert stored(run) == [said(0, 0)]

    corrected = {"id": json.loads(Path("older.json").read_text())[0]["id"], "human.right": "yes"}
    harness.store_labels(run, [corrected], rater="rater-1")
    assert harness.store_labels(run, "page-rater-1.json").outdated == 1
    assert stored(run) == [said(1, 0)]


def test_a_second_rater_sees_no_answer_of_the_first_after_a_rewording(team, page, address):
    rows = answers("rc1", 0.7, 4)
    team.label(team.grade(rows, "rc1"), 4, rater="rater-2")
    team.edit_rubric("polite", "courteous")
    page.goto(address(team.grade(rows, "reworded"), 4))
    press(page, then="0 of 4")
    expect(chosen(page)).to_have_count(0)


def test_a_name_in_any_case_is_one_rater_whose_overall_label_replaces_their_answers(run, cli):
    rows = harness.draw_labels(run, 8, rater="Rater-1")
    harness.store_labels(run, filled(rows, lambda row: "yes"))
    fail = [{"id": rows[0]["id"], "human": "no"}]
    assert harness.store_labels(run, fail, rater="rater-1").new == 1
    assert stored(run)[0] == ({"*": 0}, "")
    assert harness.report(run).human_agreement is None


def test_drawing_again_on_a_finished_sample_changes_no_figure(team, cli):
    run = team.grade(answers("rc1", 0.7, 80), "rc1")
    team.label(run, 20)
    before = harness.report(run, bar=0.5)
    result = cli("label", run, "--rater", "rater-1", "--export", "more.csv")
    assert "30 items for the rater rater-1 to label" in result.stderr
    after = harness.report(run, bar=0.5)
    assert (after.corrected_rate, after.gate) == (before.corrected_rate, before.gate)
