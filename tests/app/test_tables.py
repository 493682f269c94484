"""`judge view` on tables of verdicts that were made elsewhere."""

from pathlib import Path

import pytest

from harness.api.browsing import ItemFilter
from harness.api.item_details import item_details
from harness.api.shelf import Shelf
from harness.render.item_parts import Prose
from tests.endpoint import write_jsonl


@pytest.mark.parametrize("raters", [[None], ["rater-1", "rater-2"]])
def test_a_long_table_keeps_every_text(workdir, monkeypatch, raters):
    monkeypatch.setattr("harness.verdicts.loading.ROWS_WITH_TEXTS", 4)
    rows = [
        {"id": f"i{n}", "answer": f"Answer {n}.", "judge": n % 2, "topic": "tents"}
        | ({"rater": rater, "human": 1 if n < 6 else None} if rater else {})
        for n in range(12)
        for rater in raters
    ]
    write_jsonl("t.jsonl", rows)
    source = Shelf(Path("t.jsonl")).open("t.jsonl")
    assert source.frame["answer"].isna().any()
    for n in range(12):
        details = item_details(source, source.row_of(f"i{n}"))
        assert details.shown.answers[0].blocks == [Prose(f"Answer {n}.")]
        assert details.columns["topic"] == "tents"
        assert source.matching(ItemFilter(text=f"answer {n}.")).tolist() == [n]


def test_a_table_is_read_with_the_options_of_a_report(workdir):
    Path("t.csv").write_text("id,text,stars\na,One,2\nb,Two,4\nc,Three,3\n")
    Path("labels.csv").write_text("id,human\na,4\n")
    mapping = {"judge": "stars", "answer": "text"}
    shelf = Shelf(Path("t.csv"), mapping=mapping, scale=(1, 5), pass_at=4, labels="labels.csv")
    source = shelf.open("t.csv")
    assert source.matching(ItemFilter(verdict="fail", text="three")).tolist() == [2]
    assert source.matching(ItemFilter(people="false fail")).tolist() == [0]
    Path("labels.csv").write_text("id,human\na,4\nc,5\n")
    assert shelf.open("t.csv").matching(ItemFilter(people="false fail")).tolist() == [0, 2]


def test_a_tables_options_need_a_table(workdir, cli):
    refused = cli("view", "--no-browser", "--scale", "1-5")
    assert refused.exit_code == 2
    assert "judge view verdicts.csv" in refused.stderr


def test_an_item_with_no_verdict_says_why(workdir):
    write_jsonl(
        "t.jsonl", [{"id": "a", "judge": 1}, {"id": "b", "judge": None, "status": "timeout"}]
    )
    source = Shelf(Path("t.jsonl")).open("t.jsonl")
    assert [item_details(source, row).errors for row in (0, 1)] == [[], ["No verdict: timeout."]]
