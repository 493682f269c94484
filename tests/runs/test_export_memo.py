"""An export is replaced unread only while it is the very file that its run wrote."""

from pathlib import Path

import pytest

import harness
from harness.api import overwriting
from harness.errors import InputError
from harness.inputs.tables import read_rows
from harness.inputs.write_table import write_table
from harness.storage import memo
from tests.evidence.team import Judges, Team, answers

EXPORT = Path("export.csv")


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(memo, "FEWEST_BYTES", 1)
    monkeypatch.setattr("harness.grading.client.Client", Judges())
    run = harness.Run(Team(Path.cwd()).grade(answers("a", 0.5, 12), "a"))
    run.export(EXPORT)
    return run


def test_an_untouched_export_is_replaced_unread(run, monkeypatch):
    before = EXPORT.read_bytes()
    monkeypatch.delattr(overwriting, "read_verdicts")
    run.export(EXPORT)
    assert EXPORT.read_bytes() == before


def test_a_label_typed_into_it_is_kept(run):
    rows = [row.values for row in read_rows(EXPORT)]
    rows[-1]["human"] = 0
    write_table(EXPORT, rows, list(rows[0]))
    labelled = EXPORT.read_bytes()
    with pytest.raises(InputError, match="would destroy"):
        run.export(EXPORT)
    assert EXPORT.read_bytes() == labelled
