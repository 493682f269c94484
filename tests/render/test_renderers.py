import io
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness import render
from harness.render.text import Measured
from harness.stats import Estimate

RATE = Estimate(0.84, 0.78, 0.89, 100, "test")
MARKUP = "<img src=x> [bold]a[/bold] [b](https://example.org) @team #12 | $\\oops$ ``` \x1b[2J 日本"


@dataclass(frozen=True)
class Result(render.Printable):
    _parts: tuple = ()
    value: object = None

    def document(self):
        return render.Document("Result", self._parts)


def text_parts(text):
    return (
        render.Headline(text, "good", text),
        render.Figures([render.Figure(text, text, text, text)]),
        render.Section(text, [render.Sentence(text), render.Bullets([text])]),
        render.Detail([render.Sentence(text, "bad", text), render.Facts({text: text})]),
        render.Table([text, text], [[text, text]]),
        render.Diff(text, [f"+{text}"]),
        render.Cases([render.Case(text, {text: text}, text), render.Case(text, {}, text)]),
    )


def charts(text):
    return (
        render.IntervalChart(text, [(text, RATE)], 0.8, text),
        render.ConfusionChart(text, [text, "fail"], [[5, 0], [1, 2]]),
        render.BarChart(text, [text, "long"], {text: [0.5, None], "_judge": [0.0, 1.0]}),
        render.LineChart(text, [text, "May"], {text: [RATE, None], "kappa": [RATE, RATE]}, 0.7),
    )


def tags(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: found.append(tag)
    parser.feed(html)
    return found


def from_markdown(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


@pytest.fixture(scope="module")
def fragment():
    return Result(text_parts(MARKUP) + charts(MARKUP))._repr_html_()


def test_json_is_strict_and_leaves_out_private_fields():
    value = {"nan": np.nan, "count": np.int64(3), "path": Path("a/b"), "rates": (RATE,)}
    assert json.loads(Result(text_parts("x"), value).to_json()) == {
        "value": {"nan": None, "count": 3, "path": "a/b", "rates": [vars(RATE)]}
    }


def test_the_terminal_shows_markup_and_escape_codes_as_text():
    shown = str(Result(text_parts(MARKUP)))
    assert "[bold]a[/bold]" in shown
    assert "\x1b" not in shown
    assert all(len(line) <= 80 and line == line.rstrip() for line in shown.splitlines())


def test_a_cp1252_console_gets_what_it_can_show(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    Result(text_parts("café 日本 \ud83d")).show()
    console.flush()
    assert "café ??" in console.buffer.getvalue().decode("cp1252")


PIECES = [*"\\`*_[]()<>|#~-+=!&@:$. \n1a", "```", "---", "<b>", "</details>", "&lt;", "1. ", "    "]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_no_text_changes_the_structure_of_the_markdown(text):
    assert tags(from_markdown(Result(text_parts(text)).to_markdown())) == tags(
        from_markdown(Result(text_parts("plain")).to_markdown())
    )


def test_markdown_mentions_nobody():
    markdown = Result(text_parts(MARKUP)).to_markdown()
    outside_code = re.sub(r"<pre>.*?</pre>", "", from_markdown(markdown), flags=re.DOTALL)
    assert "team" in outside_code
    assert not re.search(r"@team|#12", outside_code)


def test_markdown_fits_a_comment_and_says_what_it_left_out():
    cases = render.Cases([render.Case("id", dict.fromkeys("abcd", "語" * 9000))] * 50)
    markdown = Result((render.Headline("Ship."), *[cases] * 20)).to_markdown()
    assert len(markdown.encode()) < 60_000
    assert len(markdown.splitlines()) <= 70
    assert "Ship." in markdown and "left out" in markdown


def test_a_comment_gives_up_good_news_before_bad():
    headlines = [render.Headline(f"Version {n} is better.", "good") for n in range(60)]
    markdown = Result((*headlines, render.Headline("The last is worse.", "bad"))).to_markdown()
    assert len(markdown.splitlines()) <= 70
    assert "The last is worse." in markdown and "Version 0 is better." in markdown


def test_a_line_of_right_to_left_text_shows_no_direction_marks():
    result = Result((render.Sentence("\u202bשלום\u202c"),))
    assert str(result).endswith("\nשלום") and result.to_markdown().endswith("\nשלום\n")


def test_text_stays_text_on_a_page_and_in_its_charts(fragment):
    assert "img" not in tags(fragment)
    assert tags(fragment).count("svg") == 4
    assert "\x1b" not in fragment


def test_no_style_reaches_the_notebook(fragment):
    (style,) = re.findall(r"<style.*?>(.*?)</style>", fragment, re.DOTALL)
    style = re.sub(r"/\*.*?\*/|@media [^{]*\{", "", style)
    selectors = [one for rule in re.findall(r"([^{}]+)\{", style) for one in rule.split(",")]
    assert len(selectors) > 20
    assert all(selector.strip().startswith(".judge-page") for selector in selectors)


def test_charts_neither_read_nor_change_the_users_matplotlib_settings():
    result = Result(charts("a")[:1])
    page = result.to_html()
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "black"}):
        settings = matplotlib.rcParams.copy()
        assert result.to_html() == page
        assert dict.__eq__(matplotlib.rcParams, settings)


def test_an_empty_section_is_left_out():
    result = Result((render.Section("Nothing", [render.Bullets([]), render.Cases([])]),))
    assert all(
        "Nothing" not in form for form in (str(result), result.to_markdown(), result.to_html())
    )


def test_importing_the_parts_loads_no_renderer():
    code = "import sys, harness.render; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "jinja2", "rich", "numpy"} & set(loaded)


def test_a_cell_is_shown_by_what_it_is_and_not_by_what_it_says():
    cells = {"Rate": Measured(RATE), "Name": "v2 (1 to 5)", "Text": "n/a", "Empty": None}
    table = render.Table.of({"row": cells})
    assert table.texts == [["row", "84.0% (78.0% to 89.0%)", "v2 (1 to 5)", "n/a"]]
    page = Result((table,)).to_html()
    assert '<td>84.0% <span class="quiet interval">(78.0% to 89.0%)</span></td>' in page
    assert "<td>v2 (1 to 5)</td>" in page
