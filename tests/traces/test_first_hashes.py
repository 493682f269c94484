"""The first release's labels go only to rows that are, in full, what was labelled."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import Judge
from harness.labels.first_hashes import items_as_labelled
from harness.storage.workspace import Workspace

ARCHIVE = Path(__file__).parent / "data" / "first-release.tar.xz"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The rows and the stored hashes of the run whose hashes now cover more."""
    monkeypatch.chdir(tmp_path)
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(".", filter="data")
    name = next(path.name for path in sorted(Path("runs").iterdir()) if path.name != "whole")
    hashes = [line["content"] for line in lines(f"runs/{name}/items.jsonl")]
    return lines(f"{name}.jsonl"), hashes


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def hashes_of(rows):
    rubric = Judge("openai/gpt-4.1-mini").rubric
    return [item.content for item in items_as_labelled(Workspace.at("."), rows, rubric)]


@pytest.mark.parametrize("change", [{"image": "https://images.invalid/b"}, {"system": "Be rude."}])
def test_a_changed_row_loses_its_label_and_the_others_keep_theirs(stored, change):
    rows, first = stored
    now = hashes_of([row | change for row in rows[:10]] + rows[10:])
    assert set(now[:10]).isdisjoint(first)
    assert now[10:] == first[10:]


def test_a_clone_needs_no_runs_once_the_rows_are_confirmed(stored):
    rows, first = stored
    assert hashes_of(rows) == first
    shutil.rmtree("runs")
    assert hashes_of(rows) == first
    assert set(hashes_of([row | {"system": "Be rude."} for row in rows])).isdisjoint(first)


def test_labels_that_nothing_confirms_are_not_used(stored, caplog):
    rows, first = stored
    shutil.rmtree("runs")
    shutil.rmtree("validations", ignore_errors=True)
    assert hashes_of(rows) != first
    assert "restore the run" in caplog.text
