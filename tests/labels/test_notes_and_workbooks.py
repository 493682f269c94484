"""What raters write reaches an export, and a workbook can be read as it opens."""

import openpyxl

import harness
from harness.api.labelling import start_task
from tests.evidence.conftest import judges, team  # noqa: F401
from tests.evidence.team import answers
from tests.releases import read_sheet


def test_an_export_has_every_raters_note_and_gives_none_to_another(team, cli):  # noqa: F811
    run = team.grade(answers("rc1", 0.8, 5), "rc1")
    for rater, note in (("rater-1", "too curt"), ("rater-2", "no source")):
        harness.store_labels(run, [{"id": "i1", "human": "no", "note": note}], rater=rater)
    cli("export", run, "out.csv")
    notes = {row["id"]: row["note"] for row in read_sheet("out.csv") if row["note"]}
    assert notes == {"i1": "rater-1: too curt\nrater-2: no source"}

    harness.store_labels(run, [{"id": "i1", "human": "no", "note": notes["i1"]}], rater="rater-1")
    assert start_task(run, "rater-1").own_note(1) == "too curt"


def test_a_workbooks_texts_are_wide_and_wrapped(team, cli):  # noqa: F811
    run = team.grade(answers("rc1", 0.8, 5), "rc1")
    cli("label", run, "--export", "sheet.xlsx")
    sheet = openpyxl.load_workbook("sheet.xlsx").active
    letters = {cell.value: cell.column_letter for cell in sheet[1]}
    widths = {name: sheet.column_dimensions[letter].width for name, letter in letters.items()}
    assert widths["answer"] > 3 * widths["human.right"]
    assert sheet[letters["answer"] + "2"].alignment.wrap_text
