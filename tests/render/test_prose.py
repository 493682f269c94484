"""Formatting never changes what a text says."""

import html
import random
import re

import pytest

from harness.render.prose import prose


def read(text):
    """What a reader sees without opening the text as written."""
    shown = str(prose(text)).partition("<details")[0]
    return " ".join(html.unescape(re.sub("<[^>]+>", "", shown)).split())


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 = 24",
        "2**3 + 4**5",
        "(a)*(b)*(c)",
        "SELECT COUNT(*), SUM(*)",
        'src/*/test/* and "*.py" or "*"',
        "5~~6~~7",
        "__init__ and _private_ and a_b_c",
        r"C:\dir\*.txt, \\server, \(x\) and a\_b",
        "&lt;b&gt; &amp; &#50; &copy",
        '[terms](https://example.com/a_b "Title") <https://example.com>',
        "[1]: https://example.com/source",
        "5. five\n9. nine",
        "007) agent",
        "10\n- 3\n+ 4\n* 2",
        "> 5 items",
        "# of items: 5",
        "x\n=\n5",
        """grep "*foo*" and LIKE '*abc*' or '**abc**'""",
        "find . -name *foo* and a *b* c",
        "Card ****1234**** or ***12***",
    ],
)
def test_it_is_read_as_typed_even_beside_formatting(text):
    assert read(text) == " ".join(text.split())
    assert read(f"**Note**\n\n{text}") == " ".join(["Note", *text.split()])


@pytest.mark.parametrize(
    "text",
    ["| a | b |\n|---|---|\n| 1 | 2 | 3 |", r"| a |" "\n|---|\n" r"| x\|y |", '![a](b.png "42")'],
)
def test_a_text_that_would_lose_something_is_shown_as_written(text):
    assert read(text) == " ".join(text.split())


@pytest.mark.parametrize(
    "text",
    [
        "# comment\nif x:\n    y = 1\n\n    z = 2\nw = 3",
        "def f():\n\n    return 1\n\nprint(f())",
        "  100\n-  20\n-----\n   80",
        "100\n- 20\n-----\n80",
        "| op | sign |\n|--|--|\n| sub | - | * |",
        "Answer:\n\n***",
        "~~~5 mins\nhello",
    ],
)
def test_a_layout_that_markdown_would_misread_is_shown_as_written(text):
    assert prose(text) == f'<div class="plain" dir="auto">{text}</div>'


def test_ordinary_markdown_is_still_formatted():
    text = (
        "**Total:** nine (**$5**), `a*b*c` ~~old~~\n\n---\n\n- **`x`**\n  - y\n\n"
        "| a | b |\n|:--|--:|\n| * | -2 |\n\n```python\n  x = 1\n```"
    )
    assert read(text) == "Total: nine ($5), a*b*c old - x - y a b * -2 python x = 1"
    for tag in ("<strong>", "<hr", "<code>", "<s>", "<li>", "<table", "<pre>"):
        assert tag in prose(text)


def test_indents_are_kept():
    assert "if x:\n    y = 1" in prose("**Code**\nif x:\n    y = 1")


def test_no_number_is_lost_changed_or_joined_to_another():
    chance = random.Random(0)
    pieces = [*"*_~#>|-+.)[]!(\\&; \n\n", "**", "~~", "|-|\n", "1", "23", "4. ", "&#53;"]
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=12))
        assert re.findall(r"\d+", read(text)) == re.findall(r"\d+", text), text
