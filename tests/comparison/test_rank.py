import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from benchmarks.ranks import outside_strengths
from harness.errors import InputError


def system(name, passes, size=200, **columns):
    judge = [1] * passes + [0] * (size - passes)
    return pd.DataFrame({"id": range(size), "model": name, "judge": judge, **columns})


def ranges(ranking):
    return [(each.name, each.best_rank, each.worst_rank) for each in ranking.systems]


def test_one_table_or_several_give_the_same_ranges(cli):
    tables = [system("low", 100), system("high", 190), system("near", 189)]
    for table in tables:
        table.to_csv(f"{table['model'][0]}.csv", index=False)
    pd.concat(tables).to_csv("all.csv", index=False)
    expected = [("high", 1, 2), ("near", 1, 2), ("low", 3, 3)]
    assert ranges(harness.rank("low.csv", "high.csv", "near.csv")) == expected
    assert ranges(harness.rank("all.csv")) == expected
    shown = cli("rank", "all.csv", "--html", "page.html").stdout
    assert "judge's opinion" in shown
    assert len(shown.splitlines()) <= 24
    assert "<svg" in Path("page.html").read_text()
    best = json.loads(cli("rank", "all.csv", "--json").stdout)["systems"][0]
    assert (best["estimate"]["value"], best["corrected"]) == (0.95, False)


def test_own_labels_demote_a_system_that_only_fools_the_judge():
    row = np.arange(200)
    honest = system("honest", 160, human=np.where(row % 2, np.nan, row < 160))
    flatterer = system("flatterer", 196, human=np.where(row % 2, np.nan, row < 80))
    assert ranges(harness.rank(pd.concat([flatterer, honest])))[0] == ("honest", 1, 1)


def test_a_corrected_figure_is_never_ordered_against_an_uncorrected_one():
    labelled = system("labelled", 198, human=1.0 * (np.arange(200) < 140))
    ranking = harness.rank(pd.concat([labelled, system("other", 180)]))
    found = [(each.name, each.estimate.value, each.corrected) for each in ranking.systems]
    assert found == [("labelled", 0.99, False), ("other", 0.9, False)]
    assert "Labels put labelled at 70" in ranking.warnings[1]


def test_copies_of_an_answer_are_one_label():
    varied = system("varied", 80, 100, answer=[f"answer {row}" for row in range(100)])
    copied = system("copied", 100, 100, answer="the same", id=range(100, 200))
    table = pd.concat([varied, copied]).assign(question="Why?")
    ranking = harness.rank(table.assign(human=table["judge"]))
    assert [each.labels for each in ranking.systems] == [1, 100]
    assert ranges(ranking) == [("copied", 1, 2), ("varied", 1, 2)]


def test_repeated_samples_count_once_and_give_pass_at_k():
    once = [system("a", 14, 20), system("b", 11, 20)]
    assert ranges(harness.rank(pd.concat(once * 30))) == [("a", 1, 2), ("b", 1, 2)]
    ranking = harness.rank(pd.concat([*once, system("a", 4, 20), system("b", 11, 20)]))
    steady, erratic = ranking.systems
    assert ranking.k == 2
    assert (steady.pass_at_k.value, steady.pass_all_k.value) == pytest.approx((0.55, 0.55))
    assert (erratic.pass_at_k.value, erratic.pass_all_k.value) == pytest.approx((0.7, 0.2))


def test_scores_without_a_pass_mark_are_ranked_by_their_mean():
    table = pd.concat(
        [system("a", 0, 40).assign(judge=3), system("b", 0, 40).assign(judge=[4, 5] * 20)]
    )
    ranking = harness.rank(table, scale=(1, 5))
    assert ranking.measure == "mean score"
    assert [each.estimate.value for each in ranking.systems] == [4.5, 3]


def pairs(matchups):
    rows = [
        {"model_a": first, "model_b": second, "judge": winner}
        for first, second, winners in matchups
        for winner in winners
    ]
    return pd.DataFrame(rows)


def test_bradley_terry_matches_statsmodels_where_raw_win_rates_mislead():
    table = pairs(
        [
            ("top", "second", ["a"] * 60 + ["b"] * 30 + ["tie"] * 10),
            ("third", "second", ["a"] * 10 + ["b"] * 30),
            ("third", "last", ["a"] * 180 + ["b"] * 20),
        ]
    )
    found = {each.name: each.strength for each in harness.rank(table).systems}
    assert list(found) == ["top", "second", "third", "last"]
    assert found == pytest.approx(outside_strengths(table, table["judge"]), abs=1e-3)


def test_a_short_clean_sweep_decides_nothing():
    assert ranges(harness.rank(pairs([("x", "y", "aaa")]))) == [("x", 1, 2), ("y", 1, 2)]
    assert ranges(harness.rank(pairs([("x", "y", "a" * 20)]))) == [("x", 1, 1), ("y", 2, 2)]


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([system("a", 1, 4)], "--map model=COLUMN"),
        ([system("a", 1, 4, judge_model="x"), system("b", 1, 4, judge_model="y")], "one judge"),
        ([pairs([("w", "x", "ab"), ("y", "z", "ab")])], "never meet"),
        ([pairs([("w", "x", "ab")]).drop(columns="model_b")], "model_a and model_b"),
    ],
)
def test_an_order_that_means_nothing_is_refused(sources, message):
    with pytest.raises(InputError, match=message):
        harness.rank(*sources)
