from harness import render
from harness.render import page as html
from harness.render.text import Measured
from harness.stats import Estimate


def test_a_report_fits_paper_and_keeps_right_to_left_text(browser):
    cells = [Measured(Estimate(0.84, 0.78, 0.89, 100, "test"))] * 9
    table = render.Table(["Question", *["Agreement"] * 9], [["long_id" * 20, *cells]])
    cases = render.Cases([render.Case("id", {"Answer": "\u202bשלום\u202c"})])
    page = browser.new_page(viewport={"width": 680, "height": 900}, color_scheme="dark")
    page.set_content(html.render(render.Document("Report", [table, cases])))
    paper = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(paper) == "rgb(22, 25, 30)"
    assert "u202b" not in page.locator("dd").inner_text()
    assert page.locator(".plain").evaluate("text => getComputedStyle(text).direction") == "rtl"
    page.emulate_media(media="print")
    assert page.evaluate(paper) == "rgb(255, 255, 255)"
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
