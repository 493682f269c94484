"""The card in a terminal and in a pull request: short, with all that bears on the decision."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

import harness
from harness.api.sources import load_source
from harness.verdicts.findings import Validation
from tests.render.made_up import probed, support_table

MARKUP = "@team #12 GH-3 <img src=x> ![a](https://example.org/a.png) www.example.org `"
INTERVAL = r"\d%? to -?\d"


def crowded(name, questions=12, markets=12):
    """Many questions and slices, all with long names. The last market fails every answer."""
    random = np.random.default_rng(0)
    size = markets * 40
    market = np.arange(size) % markets
    table = {"id": [f"{name}{n}" for n in range(size)], "market": [f"{name}{n}" for n in market]}
    table |= {"answer": table["id"], "judge_model": name}
    for question in range(questions):
        truth = (random.random(size) < 0.998) & (market < markets - 1)
        table[f"judge.{name}{question}"] = np.where(np.arange(size) < 7, np.nan, truth)
        table[f"human.{name}{question}"] = truth.astype(float)
        table[f"reason.{name}{question}"] = name * 9
    verdicts = probed(pd.DataFrame(table))
    return replace(verdicts, name=name, validation=Validation("drifted"), notes=(name * 9,) * 9)


def flowing(text):
    return " ".join(text.split())


@pytest.mark.parametrize("name", ["m", "long_name_" * 30, "語" * 200], ids=["m", "long", "wide"])
def test_a_crowded_card_is_short_and_keeps_what_bears_on_the_decision(name):
    bars = [0.5, {f"{name}{question}": 0.6 for question in range(3)}]
    card = harness.report(crowded(name), bar=bars, by="market")
    terminal = str(card)
    assert len(terminal.splitlines()) <= 45
    assert max(map(cell_len, terminal.splitlines())) <= 80
    assert len(card.to_markdown().splitlines()) <= 70
    for text in map(flowing, (terminal, card.to_markdown())):
        assert re.search(r"Hold: for market = .*11, the corrected", text)
        for wanted in ("has drifted", "7 of 480 items have no verdict", "bias: verbosity"):
            assert wanted in text
        assert name != "m" or "What fails most" in text
        assert re.search(r"Next step:\W+Hold the release.* Start with market = .*11", text)


@pytest.mark.parametrize("columns", [60, 70, 79, 100])
def test_it_fits_the_width_of_the_terminal(columns, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", str(columns))
    harness.report(crowded("a_long_name_"), bar=0.5, by="market").show()
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 45
    assert max(map(cell_len, lines)) <= columns
    for wanted in ("Hold: for market", "have no verdict", "Next step: Hold the release"):
        assert wanted in flowing(" ".join(lines))


def test_people_found_is_explained_when_it_exceeds_the_answers_that_they_failed():
    table = {"judge.a": [0, 0, 1, 1], "judge.b": 1, "human.a": [0, 0, 1, 1]}
    card = harness.report(pd.DataFrame(table | {"human.b": [0, 0, 0, 1]}))
    assert "People failed 1 more" in flowing(str(card))
    assert "also counts misses that change no overall verdict" in flowing(str(card))


def test_a_card_gives_one_interval_and_the_commonest_failure():
    table = support_table()
    card = harness.report(table, bar=0.7)
    fails = (table["judge.grounded"] == 0).sum()
    for text in map(flowing, (str(card), card.to_markdown().replace("|", ""))):
        assert card.summary in text
        assert len(re.findall(INTERVAL, text)) == 1
        assert text.index(f"grounded {fails} of 2,000") < text.index("complete ")
        assert "on grounded:" in text and "going by the records" in text


def test_a_small_set_that_ships_is_not_asked_for_labels_that_it_lacks():
    card = harness.report(pd.DataFrame({"judge": [1] * 14, "human": 1}), bar=0.5)
    assert "The release can go ahead." in str(card)
    assert not re.search(r"label \d+ more|missing", card.to_html())


def test_full_prints_the_rest(cli):
    support_table().to_csv("verdicts.csv", index=False)
    short = cli("report", "verdicts.csv").stdout
    assert "Limitations" not in short and "judge view verdicts.csv" in flowing(short)
    assert "Limitations" in cli("report", "verdicts.csv", "--full").stdout


def test_slices_without_a_bar_come_lowest_first():
    card = harness.report(crowded("m", questions=2), by="market")
    rows = str(card).partition("Slices, lowest first")[2]
    assert re.search(r"market = (\w+)", rows)[1] == "m11"


def test_users_text_stays_text_in_a_comment():
    table = pd.DataFrame({"id": [MARKUP, "b"], "judge": [0, 1], "reason": MARKUP})
    comment = harness.report(replace(load_source(table), name=MARKUP)).to_markdown()
    page = MarkdownIt("commonmark").enable("table").render(comment)
    assert "Such as" in page and "example.org" in page
    assert not re.search(r"<(img|a|code)\b|@team|#12|GH-3", page)
    assert not re.search(r"https://|www\.", comment)


def test_a_judge_that_flips_at_random_is_not_cleared_of_bias_in_green():
    random = np.random.default_rng(0)
    table = {order: random.choice(["a", "b"], 2000) for order in ("judge_ab", "judge_ba")}
    card = harness.report(pd.DataFrame(table))
    assert card.position_bias.biased is False
    assert "The winner changes with the order in" in str(card)
    page = card.to_html()
    assert "unfit" in page and "Position bias: flips at random" in page
    assert "ruled out" not in page


@pytest.mark.parametrize(
    ("column", "options", "said"),
    [
        ([1, 2, 3, 4, 5], {"scale": (1, 5)}, "puts 2 of 5 answers in the lower half"),
        ([1, 2, 3, 4, 5], {"scale": (1, 5), "pass_at": 4}, "fails 3 of 5 answers"),
        ([1, 0, None], {}, "fails 1 of 2 answers"),
    ],
)
def test_failures_are_counted_among_the_graded(column, options, said):
    assert said in flowing(str(harness.report(pd.DataFrame({"judge": column}), **options)))
