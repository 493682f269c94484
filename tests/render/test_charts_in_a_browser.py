"""The pages of history, comparisons and rankings, as a browser lays them out."""

import io
from itertools import combinations

import pytest
from PIL import Image

import harness
from harness.render import LineChart
from harness.stats import Estimate
from harness.validation.judge_history import Entry, History
from harness.validation.run_rates import RunRate, rate_parts

RATE = Estimate(0.84, 0.78, 0.89, 100, "test")
BOXES = "all => all.map((each) => [each.textContent, each.getBoundingClientRect().toJSON()])"


@pytest.fixture(scope="module")
def history():
    """Seven versions of a judge, one of which drifts."""
    entries = [
        Entry(
            f"2027-01-{day + 1:02}T10:00:00",
            f"openai/gpt-4.1-mini, prompt 1.{day // 2}, support-answers 1.0 (abcdef00)",
            "abcdef00",
            "runs/rc",
            "review" if day % 2 else "validation",
            RATE,
            None,
            "drifted" if day == 5 else "validated",
        )
        for day in range(14)
    ]
    return History(entries, [], {}).to_html()


@pytest.fixture
def phone(browser):
    page = browser.new_page(viewport={"width": 390, "height": 900}, color_scheme="dark")
    yield page
    page.close()


def overlap(first, second):
    across = min(first["right"], second["right"]) - max(first["left"], second["left"])
    down = min(first["bottom"], second["bottom"]) - max(first["top"], second["top"])
    return across > 0 and down > 3  # the boxes of two lines of one label touch


def test_history_names_every_version_and_marks_the_drift(phone, history):
    phone.set_content(history)
    labels = phone.locator("svg text").evaluate_all(BOXES)
    words = " ".join(text for text, _ in labels)
    assert all(f"prompt 1.{version}," in words for version in range(7))
    assert "2027-01-01" in words
    assert words.count("drift") == 1
    assert "[...]" not in words
    assert not [(a, b) for (a, one), (b, other) in combinations(labels, 2) if overlap(one, other)]
    axis = next(box for text, box in labels if text == "2027-01-01")
    assert all(box["top"] > axis["bottom"] for text, box in labels if "prompt" in text)


def test_chart_text_is_light_in_the_dark_and_dark_on_paper(phone, history):
    phone.set_content(history)
    label = phone.locator("svg text", has_text="prompt 1.0")

    def shades():
        return Image.open(io.BytesIO(label.screenshot())).convert("L").getextrema()

    paper, ink = shades()
    assert paper < 40 and ink > 150
    phone.emulate_media(media="print")
    ink, paper = shades()
    assert paper == 255 and ink < 120


@pytest.mark.parametrize("command", [harness.compare, harness.rank])
def test_long_names_fit_paper_and_stay_apart_in_charts(browser, workdir, command):
    names = [f"{'support_bot_' * 4}{letter}{'_nightly_run' * 4}.csv" for letter in "XYZ"]
    for step, name in enumerate(names, 2):
        rows = (f"i{n},{name} {n},{int(n % step > 0)}" for n in range(40))
        (workdir / name).write_text("\n".join(["id,answer,judge", *rows]))
    page = browser.new_page(viewport={"width": 680, "height": 900})
    page.emulate_media(media="print")
    page.set_content(command(*names).to_html())
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    last_chart = page.locator(".charts").first.locator("svg").last
    assert set("XYZ") <= set("".join(last_chart.locator("text").all_text_contents()))
    page.close()


def test_no_line_joins_the_rates_of_two_judges():
    runs = [
        RunRate("2027-01-01", f"runs/rc{n}", judge, judge, 9, "pass rate", RATE, RATE, "own", 0)
        for n, judge in enumerate("aabb")
    ]
    (chart,) = (part for part in rate_parts(runs) if isinstance(part, LineChart))
    assert chart.breaks == [2]
