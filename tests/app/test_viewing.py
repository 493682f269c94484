"""`judge view` in a real browser."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

from playwright.sync_api import expect

import harness
from harness.api.labelling import start_task
from harness.api.shelf import EXAMPLE, Shelf
from harness.app.labelling_page import make_page
from harness.app.viewing import make_viewer
from harness.render.text import interval
from tests.app.made_up_shop import careful, shop_rows
from tests.endpoint import write_jsonl

PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


def test_a_run_leads_to_its_failures_and_to_what_changed(team, visit):
    old, new = (list(shop_rows(name, 24, 0.7)) for name in ("rc1", "rc2"))
    team.grade(old, "rc1")
    run = team.grade(new, "rc2")
    wrong = [row for row in new if "**45" in row["answer"]]
    page, address = visit(make_viewer(Shelf()))
    page.get_by_role("link", name="rc2").click()
    page.get_by_role("link", name=f"{len(wrong)} failed").click()
    expect(page.locator(".line")).to_have_count(len(wrong))
    page.keyboard.press("j")
    expect(page.locator(".detail h1")).to_have_text(wrong[1]["id"] + " fail")
    expect(page.locator(".assessments")).to_contain_text("record 1 says 30")

    team.label(run, 24, opinion=lambda row: careful(row) | {"human.grounded": "yes", "note": "Ok"})
    page.goto(f"{address}items/rc2?people=false+fail&slice=market=us&text=RECORD+1")
    assert page.locator(".line").count() == sum(row["market"] == "us" for row in wrong) > 0
    expect(page.locator(".assessments")).to_contain_text("rater-1: pass")
    expect(page.locator(".note")).to_contain_text("Ok")

    page.goto(f"{address}compare?old=rc1&new=rc2&change=broke")
    expect(page.locator(".headline")).to_contain_text("rc2")
    broke = sum(row in wrong and row != before for before, row in zip(old, new, strict=True))
    assert page.locator("del").all_inner_texts() == ["30 "] * broke
    assert page.locator("ins").all_inner_texts() == ["45 "] * broke != []

    page.goto(f"{address}run/rc2?bar=0.3&by=market")
    card = harness.report(run, bar=0.3, by="market")
    expect(page.locator(".headline")).to_contain_text(card.summary)
    expect(page.locator(".rates .interval").first).to_have_text(interval(card.gate))
    page.locator("#slices a").first.click()
    expect(page.locator(".line")).to_have_count(6)

    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("", "run/rc2", "items/rc2", "items/rc2?id=ticket-1", "compare?old=rc1&new=rc2"):
        assert page.goto(address + path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    for path in ("run/rc3", "run/rc2?bar=high", "items/rc2?id=none", "items/rc2?verdict=odd"):
        assert page.goto(address + path).status == 400
        expect(page.get_by_role("alert")).to_be_visible()
    assert page.goto(f"{address}compare?old=rc1&new=rc3").status == 400
    expect(page.get_by_label("Before")).to_have_value("rc1")


def test_a_transcript_is_laid_out_and_its_text_neither_runs_nor_loads(visit):
    answer = f"**שלום** <script>document.title='ran'</script> ![a](far.png) [b](far) ![c]({PIXEL})"
    call = {"id": "c1", "function": {"name": "find_order", "arguments": '{"order": 7}'}}
    messages = [
        {"role": "user", "content": "Where is it?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": '{"state": "sent"}'},
        {"role": "assistant", "content": answer},
    ]
    write_jsonl("t.jsonl", [{"id": "t/1", "messages": messages, "image": PIXEL, "judge": 1}])
    page, _ = visit(make_viewer(Shelf(Path("t.jsonl"))))
    page.get_by_role("link", name="Items", exact=True).click()
    assert page.locator(".tool dd").all_inner_texts() == ["7", "sent"]
    assert page.locator(".turn.user").count() == 1
    assert page.locator(".graded p").evaluate("p => getComputedStyle(p).direction") == "rtl"
    assert page.locator(".item [src], .item a, .item script").evaluate_all(
        "found => found.map((each) => each.src)"
    ) == [PIXEL, PIXEL]


def test_the_example_needs_no_key_and_leaves_the_folder_empty(workdir, cli):
    command = [sys.executable, "-m", "harness", "view", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert b"run/example/support" in urlopen(address).read()
            assert b"64.3%" in urlopen(f"{address}run/example/support").read()
            for view in ("run/example/support", "card/example/support", "card/example/pairs"):
                shown = urlopen(address + view).read()
                assert b"judge-example-" not in shown and b"--split dev" not in shown
            pair = urlopen(f"{address}items/example/pairs").read()
            assert b"a shown first" in pair and b"b shown first" in pair
            refused = cli("view", "--no-browser", "--port", address.split(":")[2].split("/")[0])
            assert refused.exit_code == 2 and "another --port" in refused.stderr
        finally:
            process.terminate()
    assert not list(workdir.iterdir())


def test_the_runs_on_offer_are_the_users_own_and_can_be_compared(team, visit):
    for name in ("rc1", "rc1/validation", "rc2"):
        team.grade(list(shop_rows(name, 4, 0.7)), name)
    shutil.copytree(EXAMPLE / "runs" / "pairs", "runs/pairs", copy_function=shutil.copyfile)
    page, _ = visit(make_viewer(Shelf()))
    assert sorted(page.locator("#runs tbody th a").all_inner_texts()) == ["pairs", "rc1", "rc2"]
    page.get_by_role("button", name="Compare").click()
    expect(page).to_have_url(re.compile(r"old=rc1&new=rc2"))


def test_side_by_side_shows_the_column_that_broke_a_check(team):
    rubric = "name: r\nversion: '1'\nquestions: [{id: fast, text: Fast, check: latency < 9}]"
    team.rubric.write_text(rubric)
    for name, latency in [("old", 1), ("new", 20)]:
        team.grade([{"id": "a", "question": "Q", "answer": "A", "latency": latency}], name)
    both = Shelf().side_by_side("old", "new")
    (item,) = both.items(both.changes["broke"])
    assert [each.texts["latency"] for each in item.versions] == [[("1", True)], [("20", True)]]


def test_no_slip_on_the_labelling_page_loses_or_changes_a_label(team, visit):
    task = start_task(team.grade(list(shop_rows("rc1", 8, 0.7)), "rc1"), "rater-1")
    task.draw(8)
    page, address = visit(make_page(task))
    count = page.locator("#count")
    expect(count).to_have_text("0 of 8")
    assert page.request.get(f"{address}items/rc1").status == 404

    held = []
    page.route("**/save", lambda route: held.append(route), times=1)
    with page.expect_request("**/save"):
        for key in ("a", "Enter", "n", "a", "Enter"):  # the last three come during the save
            page.keyboard.press(key)
    page.wait_for_timeout(50)
    held[0].continue_()
    expect(count).to_have_text("2 of 8")

    page.keyboard.type("seems unsure")  # without M
    expect(page.locator("#note")).to_have_value("seems unsure")
    page.reload()
    expect(page.locator("#note")).to_have_value("seems unsure")
    page.locator("#skip").dblclick(delay=80)
    expect(count).to_have_text("3 of 8")

    other_tab = page.context.browser.new_page()
    other_tab.goto(address)
    expect(other_tab.locator("#count")).to_have_text("3 of 8")
    expect(other_tab.locator("#undo")).to_be_disabled()

    page.keyboard.press("n")
    page.locator("#finish").click()
    expect(page.locator("#problem")).to_be_in_viewport()
    page.keyboard.press("n")
    page.locator("#finish").click()
    expect(page.locator("#end")).to_contain_text("Your labels are saved.")
    lines = map(json.loads, Path("labels/rater-1.jsonl").read_text().splitlines())
    assert [(list(line["answers"].values()), line.get("note")) for line in lines] == [
        ([1, 1], None),
        ([0, 1], None),
        ([], "seems unsure"),
        ([0, 0], None),
    ]


def test_the_list_of_runs_does_not_wait_for_large_ones(team, visit, monkeypatch):
    monkeypatch.setattr("harness.api.shelf.ITEMS_READ_UNASKED", 10)
    for name, count in (("small", 8), ("large", 12), ("larger", 16)):
        team.grade(list(shop_rows(name, count, 0.7)), name)
    shelf = Shelf()
    assert shelf.rates().waiting == ["larger", "large"]
    page, _ = visit(make_viewer(shelf))
    expect(page.locator(".rate")).to_have_count(3, timeout=20_000)
    assert shelf.rates().known == harness.history().runs


def test_the_overview_gives_reasons_and_a_bad_bar_can_be_retyped(team, visit):
    team.grade(list(shop_rows("rc1", 24, 0.7)), "rc1")
    page, address = visit(make_viewer(Shelf()))
    page.goto(f"{address}run/rc1?bar=high")
    expect(page.get_by_label("Bar")).to_have_value("high")
    page.locator(".failures .line", has_text="record 1 says 30").first.click()
    expect(page.locator(".detail h1 .tag")).to_have_text("fail")
