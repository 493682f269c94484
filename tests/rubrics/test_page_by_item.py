import threading

from playwright.sync_api import expect

import harness
from harness.api.labelling import start_task
from harness.app.labelling_page import make_page
from tests.rubrics.made_up import CITES, POLITE, SHORT, graded, judge_of


def test_the_page_asks_each_item_its_own_questions(scripted, browser):
    rows = [
        {"answer": "first", "kind": "refusal", "rubrics": []},
        {"answer": "second", "kind": "help", "rubrics": ["Greets", {"text": "Lies", "weight": -1}]},
    ]
    run = graded(judge_of(CITES, POLITE, SHORT, criteria="rubrics", pass_at=0.5), rows)
    task = start_task(run, "rater-1")
    task.draw(2)
    server, address = make_page(task)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    page = browser.new_page()
    try:
        page.goto(address)
        for done, row in enumerate(list(task.queue)):
            expect(page.locator("#count")).to_have_text(f"{done} of 2")
            own = ["Greets", "Lies"] if row else [POLITE["text"]]
            expect(page.locator("#questions p")).to_have_text([CITES["text"], *own])
            page.keyboard.press("x")
            page.click("#rest")
            if row:  # "Yes to the rest" finds no fault
                expect(page.locator("#save")).to_be_disabled()
                page.locator("#questions > div").last.get_by_role("button", name="no").click()
            page.click("#save")
        expect(page.locator("#count")).to_have_text("2 of 2")
    finally:
        server.shutdown()
    assert task.own_answers(0) == {"cites": "not applicable", "polite": 1}
    assert task.own_answers(1) == {"cites": "not applicable", "criterion_1": 1, "criterion_2": 0}
    assert harness.report(run).corrected_rate.value == 1
