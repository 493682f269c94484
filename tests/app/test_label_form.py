"""Labelling starts from the viewer, and stays blind."""

from pathlib import Path

from playwright.sync_api import expect

import harness
from harness.api.shelf import Shelf
from harness.app.viewing import make_viewer
from tests.app.made_up_shop import shop_rows


def stored():
    return {path: path.read_bytes() for path in Path("labels").rglob("*") if path.is_file()}


def test_only_the_form_draws_and_its_address_opens_no_verdict(team, visit):
    run = team.grade(list(shop_rows("rc1", 24, 0.7)), "rc1")
    page, address = visit(make_viewer(Shelf()))
    page.goto(f"{address}run/rc1")
    page.keyboard.press("l")
    page.get_by_label("Rater").wait_for()
    page.goto(f"{address}label/rc1?rater=rater-1&count=2")
    page.reload()
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert page.request.post(page.url, form={"rater": "rater-1"}, headers=foreign).status == 403
    for slip in ({"rater": " "}, {"count": "some"}, {"bar": "high"}):
        refused = page.request.post(page.url, form={"rater": "rater-1"} | slip)
        assert (refused.status, 'role="alert"' in refused.text()) == (400, True)
    assert page.request.post(f"{address}label/example/support", form={"rater": "r"}).status == 400
    assert stored() == {}

    with page.expect_popup() as opened:
        page.get_by_label("Rater").press("Enter")
    blind = opened.value
    expect(blind.locator("#count")).to_have_text("0 of 2")
    drawn = stored()
    blind.reload()
    expect(blind.locator("#count")).to_have_text("0 of 2")
    assert page.request.post(page.url, form={"rater": "rater-1", "count": "2"}).ok  # sent twice
    assert stored() == drawn != {}

    assert address.split("/")[3] not in blind.url + blind.content()
    assert blind.evaluate("[document.referrer, window.opener]") == ["", None]
    for path in ("run/rc1", "items/rc1", "card/rc1", "../run/rc1"):
        assert blind.request.get(blind.url + path).status == 404
    for done in (1, 2):
        blind.keyboard.press("a")
        blind.keyboard.press("Enter")
        expect(blind.locator("#count")).to_have_text(f"{done} of 2")
    blind.locator("#finish").click()
    expect(blind.locator("#end")).to_contain_text("Your labels are saved.")

    page.goto(f"{address}items/rc1?people=labelled")
    expect(page.locator(".line")).to_have_count(2)
    assert harness.Run(run).to_pandas()["human"].count() == 2
