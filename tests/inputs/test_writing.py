import csv
from pathlib import Path

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness.errors import InputError
from harness.inputs.tables import read_rows
from harness.inputs.write_table import write_table

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1"]
AWKWARD = [*FORMULAS, "'=1", "'", "007", "#N/A", "_x000D_", "_x005F_", '["a"]', "'[]", "a\r\nb\x00"]
PIECES = [*AWKWARD, *"'\"[]{},;\t\n\x1b\x85\u2028\uffff😀 _x", "_x0041"]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join) | st.text(min_size=1)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl"])
@settings(max_examples=15)
@given(cells=st.lists(TEXT, min_size=10, max_size=30))
@example(cells=AWKWARD)
def test_text_comes_back_unchanged(suffix, cells):
    rows = [{"id": f"0{n}", "answer": text, "context": text} for n, text in enumerate(cells)]
    rows.append({"id": "-1", "answer": None, "context": [{"text": cells}]})
    write_table(f"a.{suffix}", rows, ["id", "answer", "context"])
    assert [row.values for row in read_rows(f"a.{suffix}")] == rows


def test_text_never_becomes_a_formula():
    for name in ("a.csv", "a.xlsx"):
        write_table(name, [{"=A1": text} for text in FORMULAS], ["=A1"])
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {cell[0] for (cell,) in csv.reader(file)} == {"'"}
    assert {cell.data_type for (cell,) in openpyxl.load_workbook("a.xlsx").active} == {"s"}


def test_a_refused_table_leaves_the_old_file(workdir):
    write_table("a.xlsx", [{"answer": "x" * 32_767}], ["answer"])
    with pytest.raises(InputError, match=r"answer in row 2 .*\.csv or \.jsonl"):
        write_table("a.xlsx", [{"answer": "x" * 32_768}], ["answer"])
    assert len(next(read_rows("a.xlsx")).values["answer"]) == 32_767
    assert [path.name for path in workdir.iterdir()] == ["a.xlsx"]


@pytest.mark.parametrize("name", ["a.pdf", "file/a.csv"])
def test_an_impossible_path_is_refused(name):
    Path("file").touch()
    with pytest.raises(InputError, match=f"Cannot write {name}"):
        write_table(name, [], ["id"])
