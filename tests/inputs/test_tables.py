import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import harness
from harness.errors import InputError
from harness.inputs import limits
from harness.inputs.tables import read_rows

CSV = 'id,question,answer\n007,Où est le café ?,À gauche\nNA,"Two\nlines","Yes, 5 €"\n'
ROWS = [
    {"id": "007", "question": "Où est le café ?", "answer": "À gauche"},
    {"id": "NA", "question": "Two\nlines", "answer": "Yes, 5 €"},
]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def save(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def values(source, mapping=None):
    return [row.values for row in read_rows(source, mapping)]


SAVED = {
    "plain.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.encode("cp1252"),
    "unicode.txt": pd.DataFrame(ROWS).to_csv(sep="\t", index=False).encode("utf-16"),
    "semicolons.csv": "sep=;\n" + pd.DataFrame(ROWS).to_csv(sep=";", index=False),
    "index.csv": pd.DataFrame(ROWS).to_csv(),
    "title.csv": "Answers, March\n,,\n\n" + CSV + ",,\n\n",
    "headers.csv": CSV.replace("id,question,answer", "Item ID,INPUT , Actual Output"),
    "twice.csv": CSV.replace("\nNA", "\nid,question,answer\nNA"),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "bom.jsonl": ("\n" + JSONL.replace("}\n", "}\r\n\r\n")).encode("utf-8-sig"),
    "powershell.jsonl": JSONL.encode("utf-16"),
    "fenced.jsonl": f"```jsonl\n{JSONL}```\n",
    "lines.json": JSONL,
    "array.jsonl": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "lists.json": json.dumps(pd.DataFrame(ROWS).to_dict("list")),
    **{f"{o}.json": pd.DataFrame(ROWS).to_json(orient=o) for o in ("columns", "index", "split")},
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(name):
    assert values(save(name, SAVED[name])) == ROWS


def test_workbooks_parquet_frames_and_dicts_read_alike():
    frame = pd.DataFrame(ROWS)
    frame.to_parquet("a.parquet")
    with pd.ExcelWriter("a.xlsx") as book:
        pd.DataFrame({"Read me": ["See the next sheet"]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    for source in ("a.parquet", Path("a.xlsx"), frame, frame.set_index("id"), iter(ROWS)):
        assert values(source) == ROWS


def test_two_tables_in_one_workbook_are_ambiguous():
    with pd.ExcelWriter("a.xlsx") as book:
        for name in ("old", "new"):
            pd.DataFrame(ROWS).to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="sheets old, new"):
        values("a.xlsx")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Столица Франции находится на реке Сене, и это очень красивый город.", "cp1251"),
        ("Η παραγγελία σας στάλθηκε σήμερα το πρωί.", "cp1253"),
        ("Le café coûte 5 € à Paris, et il y fait déjà 25°C.", "cp1252"),
    ],
)
def test_legacy_encodings(text, encoding):
    assert values(save("a.csv", f'answer\n"{text}"\n'.encode(encoding))) == [{"answer": text}]


def test_another_encoding_past_the_part_that_was_examined_is_refused():
    with pytest.raises(InputError, match="line 5002: damaged text"):
        values(save("a.csv", b"answer\n" + (b"a" * 1000 + b"\n") * 5000 + b"caf\xe9\n"))


def test_a_tsv_file_without_quoting():
    path = save("a.tsv", 'id\tanswer\n1\t"Yes," she said\n')
    assert values(path) == [{"id": "1", "answer": '"Yes," she said'}]


def test_rows_are_numbered_as_the_editor_shows_them():
    places = [row.place for row in read_rows(save("a.csv", "Title\n\n" + CSV))]
    assert places == ["a.csv, row 4", "a.csv, row 5"]
    assert [row.number for row in read_rows(save("a.jsonl", "\n" + JSONL))] == [2, 3]


def test_what_python_writes_as_json():
    text = '{"id": 7, "answer": "a\u2028b", "human": NaN, "context": "", "question": "\\ud83d"}'
    assert values(save("a.jsonl", text)) == [
        {"id": "7", "answer": "a\u2028b", "human": None, "context": None, "question": "\ufffd"}
    ]


def test_frame_values_become_plain():
    frame = pd.DataFrame(
        {
            "id": [1.0],
            "context": [np.array(["a", "b"])],
            "human": pd.array([None], dtype="Int64"),
            "day": pd.to_datetime(["2026-03-01"]),
        }
    )
    expected = {"id": "1", "context": ["a", "b"], "human": None, "day": "2026-03-01 00:00:00"}
    assert values(frame) == [expected]


def test_the_documented_name_wins_over_an_alias():
    assert values([{"output": "x", "answer": "y"}]) == [{"output": "x", "answer": "y"}]


def test_prompt_is_the_question_only_beside_an_answer():
    assert values([{"prompt": "q", "response": "a"}]) == [{"question": "q", "answer": "a"}]
    assert values([{"prompt": "v1", "judge": 1}]) == [{"prompt": "v1", "judge": 1}]


def test_map_follows_nested_paths_also_into_a_cell():
    rows = [{"answer": "stale", "response": {"choices": [{"text": "fresh"}]}}]
    path = save("a.csv", 'answer,response\nstale,"{""choices"": [{""text"": ""fresh""}]}"\n')
    for source in (rows, path):
        assert values(source, {"answer": "response.choices.0.text"})[0]["answer"] == "fresh"


def test_a_mistyped_map_is_an_error():
    with pytest.raises(InputError, match="Did you mean 'reply'"):
        values([{"reply": "a"}], {"answer": "replly"})


def test_a_transcript_keeps_its_earlier_turns():
    turns = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
        {"role": "assistant", "content": "Hello"},
    ]
    long, short = values([{"messages": turns}, {"messages": turns[1:]}])
    assert (long["question"], long["answer"]) == ("system: Be brief.\n\nuser: Hi", "Hello")
    assert (short["question"], short["answer"]) == ("Hi", "Hello")


BROKEN = {
    "ragged.csv": ("id,answer\n1,yes, really\n", "row 2: 3 cells under a header of 2"),
    "quote.csv": ('id,answer\n1,ok\n2,"open\n3,x\n', "row 3: a quote is not closed"),
    "rivals.csv": ("output,response\na,b\n", "--map answer=COLUMN"),
    "cut.jsonl": ('{"answer": "a"}\n{"answer": "b', "line 2: not valid JSON"),
    "list.jsonl": ('{"answer": "a"}\n[1]\n', "row 2: a row must be an object"),
    "rounded.jsonl": ('{"id": 1.2345678901234568e23}', "lost digits"),
    "deep.jsonl": ('{"answer": ' + "[" * 60 + "]" * 60 + "}", "nested more than 50"),
    "deeper.json": ("[" * 100_000, "nested more than 50"),
    "wide.csv": (",".join(f"c{n}" for n in range(1001)) + "\n1\n", "more than 1,000 columns"),
    "fake.xlsx": ("id,answer\n", "cannot be read as .xlsx"),
    "fake.parquet": ("id,answer\n", "cannot be read as .parquet"),
    "old.xls": ("x", "Save it as one of"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(name):
    content, message = BROKEN[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        values(save(name, content))


def test_a_missing_file():
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        values("gone.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xlsx", "a.parquet"])
def test_a_row_past_the_limit_is_refused(name, monkeypatch):
    monkeypatch.setattr(limits, "ROW_CHARACTERS", 1000)
    frame = pd.DataFrame({"answer": ["x" * 1001]})
    frame.to_csv("a.csv"), frame.to_excel("a.xlsx"), frame.to_parquet("a.parquet")
    frame.to_json("a.jsonl", orient="records", lines=True)
    with pytest.raises(InputError, match="limit of 1,000 characters"):
        values(name)


@pytest.mark.parametrize(
    ("filler", "message"), [(b" " * 21, "unpacked"), (b"<c/>" * 3, "too many cells")]
)
def test_a_workbook_that_unpacks_too_far_is_refused(filler, message, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 20_000_000)
    openpyxl.Workbook().save("a.xlsx")
    with zipfile.ZipFile("a.xlsx", "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", filler * 1_000_000)
    with pytest.raises(InputError, match=message):
        values("a.xlsx")


def test_text_formats_load_no_heavy_library():
    script = f"""
import sys
from harness.inputs.items import read_items
assert len([*read_items({save("a.csv", CSV)!r}), *read_items({save("a.jsonl", JSONL)!r})]) == 4
assert not {{"pandas", "numpy", "pyarrow", "openpyxl"}} & sys.modules.keys()
"""
    root = str(Path(harness.__file__).parents[1])
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path += [{root!r}]{script}"], check=True
    )
