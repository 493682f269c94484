"""The card's page in a real browser."""

import pytest

import harness
from tests.render.made_up import probed, support_table

ANSWER = "<script>document.title = 'ran'</script><img src='missing.png'> " + "unbroken" * 60


@pytest.fixture(scope="module")
def card():
    return harness.report(probed(support_table(answer=ANSWER)), bar=0.8)


@pytest.fixture(scope="module")
def opened(browser, card, tmp_path_factory):
    """The page, with every request that it made and every message that it logged."""
    path = tmp_path_factory.mktemp("page") / "card.html"
    path.write_text(card.to_html(), encoding="utf-8")
    page, events = browser.new_page(offline=True), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(path.as_uri())
    return page, events


def test_it_opens_offline_and_leads_with_the_decision(opened, card):
    page, events = opened
    assert events == [page.url]
    assert page.locator("header + .headline strong").inner_text() == card.summary


def test_it_draws_every_plot_with_a_description(opened):
    charts = opened[0].get_by_role("img").all()
    assert [chart.get_attribute("aria-label").partition(".")[0] for chart in charts] == [
        "Pass rate, with its interval",
        "Labelled items, by label and verdict",
        "Pass rate by question",
        "Kappa by question",
        "Pass rate by length",
        "Pass rate by position",
    ]
    assert "bar 80%" in charts[0].text_content()
    assert all(chart.bounding_box()["height"] > 80 for chart in charts)


def test_false_passes_come_first_and_an_answer_stays_text(opened, card):
    page, _ = opened
    cases = page.locator("section", has_text="Disagreements").last.locator("details.case")
    tags = cases.locator(".tag").all_inner_texts()
    assert tags == ["False pass"] * card.false_passes + ["False fail"] * card.false_fails
    answer = cases.nth(1).get_by_text(ANSWER)
    assert not answer.is_visible()
    cases.nth(1).locator("summary").press("Enter")
    assert answer.is_visible()
    assert page.title() == "Judge Report Card: support-bot"


@pytest.mark.parametrize("width", [320, 768, 1400])
def test_nothing_spills_sideways(opened, width):
    page, _ = opened
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_on_paper_every_disagreement_is_open(opened):
    page, _ = opened
    last = page.locator("details dd").last
    assert not last.evaluate("text => text.checkVisibility()")
    page.emulate_media(media="print")
    assert last.evaluate("text => text.checkVisibility()")
    page.emulate_media(media="screen")
