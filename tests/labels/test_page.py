import json
import re
import subprocess
import sys
import threading
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import harness
from harness.api.labelling import start_task
from harness.app.labelling_page import make_page
from tests.endpoint import write_jsonl
from tests.releases import release

MARKUP = "<img src=x onerror=\"document.title='run'\"> looks good"


def lines():
    return [json.loads(line) for line in Path("labels/rater-1.jsonl").read_text().splitlines()]


@pytest.fixture
def serve():
    servers = []

    def start(run, count):
        task = start_task(run, "rater-1")
        task.draw(count)
        server, address = make_page(task)
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return address

    yield start
    for server in servers:
        server.shutdown()


def press(page, *keys, then):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#count")).to_have_text(then)


def test_labelling_by_keyboard_survives_a_kill(project, browser):
    release("rc1", 12, context=[MARKUP], model="secret-model")
    project.run("rc1")
    command = [
        sys.executable,
        "-m",
        "harness",
        "label",
        "runs/rc1",
        "-n",
        "4",
        "--rater",
        "rater-1",
    ]
    page = browser.new_page()

    def start(progress):
        process = subprocess.Popen([*command, "--no-browser"], stderr=subprocess.PIPE, text=True)
        page.goto(next(m[0] for line in process.stderr if (m := re.search(r"http\S+", line))))
        expect(page.locator("#count")).to_have_text(progress)
        return process

    process = start("0 of 4")
    try:
        shown = page.locator("#texts").inner_text()
        assert MARKUP in shown
        assert page.title() == "Labelling"
        assert not re.search("secret-model|Why right", page.content())
        press(page, "y", "Enter", then="0 of 4")  # one question is still open
        press(page, "n", "m", "s", "u", "Enter", "Enter", then="1 of 4")
        assert (lines()[0]["answers"], lines()[0]["note"]) == ({"right": 1, "kind": 0}, "su")
        press(page, "u", then="0 of 4")
        assert page.locator("#texts").inner_text() == shown
        press(page, "ArrowDown", "y", "Enter", then="1 of 4")
        press(page, "s", then="2 of 4")
    finally:
        process.kill()
        process.wait()
    press(page, "a", "Enter", then="2 of 4")
    expect(page.locator("#problem")).to_contain_text("not saved")

    process = start("1 of 4")  # the skipped item comes again, last
    try:
        press(page, "a", "Enter", then="2 of 4")
        press(page, "n", "n", "Enter", then="3 of 4")
        press(page, "s", then="4 of 4")
        page.keyboard.press("Enter")
        assert process.wait(20) == 0
    finally:
        process.kill()
    card = project.card("rc1")
    assert card["calibration_set"]["size"] == 3
    assert any("1 drawn item" in text for text in card["limitations"])


def test_the_page_stops_as_soon_as_the_decision_is_made(project, browser):
    release("rc1", 200, true_rate=1)
    project.run("rc1")
    task = start_task("runs/rc1", "rater-1")
    task.draw_for_bar(0.6)
    server, address = make_page(task)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    page = browser.new_page()
    page.goto(address)
    try:
        for done in range(40):
            expect(page.locator("#count")).to_contain_text(f"{done} ")
            is_over = page.locator("#end").is_visible()
            assert (harness.report("runs/rc1", bar=0.6).decision == "ship") == is_over
            if is_over:
                break
            page.keyboard.press("a")
            page.keyboard.press("Enter")
        expect(page.locator("#end")).to_contain_text("enough labels to decide")
    finally:
        server.shutdown()


def test_scores_and_pairs(project, browser, serve):
    project.edit_rubric('polite?"}', 'polite?", scale: [1, 10], pass_at: 5}')
    project.endpoint.script = lambda r: r.says("yes", kind=5) if r.answer else r.says("tie")
    release("rc1", 2)
    project.run("rc1")
    page = browser.new_page()
    page.goto(serve("runs/rc1", 2))
    press(page, then="0 of 2")
    press(page, "y", "1", "0", "Enter", then="1 of 2")
    press(page, "y", "1", "Enter", then="2 of 2")
    assert [line["answers"]["kind"] for line in lines()] == [10, 1]

    write_jsonl("p.jsonl", [{"answer_a": f"good {n}", "answer_b": f"bad {n}"} for n in range(6)])
    project.run("p")
    page.goto(serve("runs/p", 6))
    expect(page.locator("aside")).to_contain_text("pick the better answer")
    keys = []
    for n in range(6):
        press(page, then=f"{n} of 6")
        keys.append("1" if "good" in page.locator(".answer_a").inner_text() else "2")
        press(page, keys[-1], "t", "Enter", then=f"{n + 1} of 6")
    assert set(keys) == {"1", "2"}
    assert [line["answers"] for line in lines()[2:]] == [{"right": "a", "kind": "tie"}] * 6


def test_another_site_can_neither_read_nor_write(project, browser, serve):
    release("rc1", 3)
    project.run("rc1")
    address = serve("runs/rc1", 3)
    url = urlsplit(address)
    assert url.hostname == "127.0.0.1"

    def status(path, **headers):
        connection = HTTPConnection(url.netloc)
        connection.request("POST", path, "{}", {"Content-Type": "application/json"} | headers)
        return connection.getresponse().status

    assert status(f"{url.path}state") == 200
    assert status("/state") == status("/guess/state") == 404
    assert status(f"{url.path}state", Host="rebound.example") == 400
    assert status(f"{url.path}save") == 400

    page = browser.new_page()
    page.goto(project.endpoint.url)  # any other origin, even one that has learned the address
    attempt = """async (address) => {
        const body = JSON.stringify({row: 0, answers: {right: 1, kind: 1}});
        const json = {headers: {"Content-Type": "application/json"}};
        const tries = [json, {mode: "no-cors"}].map((options) =>
            fetch(address + "save", {method: "POST", body, ...options}).then((r) => r.text()));
        return (await Promise.allSettled(tries)).map((result) => result.value || "");
    }"""
    assert page.evaluate(attempt, address) == ["", ""]
    assert not list(Path("labels").glob("*.jsonl"))


def test_a_digit_that_extends_no_score_goes_to_the_next_question(project, browser, serve):
    project.edit_rubric('?"}', '?", scale: [1, 10], pass_at: 5}')
    project.endpoint.script = lambda request: request.says(5)
    release("rc1", 1)
    project.run("rc1")
    page = browser.new_page()
    page.goto(serve("runs/rc1", 1))
    press(page, then="0 of 1")
    press(page, "1", "7", "Enter", then="1 of 1")
    press(page, "u", then="0 of 1")
    page.locator("#finish").click()
    expect(page.locator("#end")).to_contain_text("are saved")
    assert lines()[0]["answers"] == lines()[-1]["answers"] == {"right": 1, "kind": 7}
