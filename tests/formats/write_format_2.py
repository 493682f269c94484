"""Writes the folders of format 2 in tests/data. Once a release has it, they must never change.

pytest -n 0 tests/formats/write_format_2.py
"""

import json
import shutil
import tarfile
from pathlib import Path

from tests.formats.newer_features import ARCHIVE, grade_both
from tests.formats.stored_folders import DATA, RATER
from tests.releases import release


def forget_this_machine():
    for manifest in Path("runs").rglob("run.json"):
        fields = json.loads(manifest.read_text()) | {"workspace_path": None}
        manifest.write_text(json.dumps(fields, indent=2) + "\n")


def test_write_newer_features(monkeypatch):
    grade_both(monkeypatch)
    forget_this_machine()
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        archive.add("runs", filter=lambda entry: entry.replace(uname="", gname="", deep=False))


def test_write(project):
    release("rc1", 40)
    project.run("rc1")
    project.label("rc1", "-n", 20, rater=RATER)
    assert project.cli("validate", "runs/rc1").exit_code == 0
    project.label("rc1", "--review", rater=RATER)
    project.label("rc1", "-n", 30 - project.card("rc1")["calibration_set"]["used"], rater=RATER)
    forget_this_machine()
    shutil.rmtree(DATA / "format-2")
    for name in ("runs", "labels", "validations"):
        shutil.copytree(name, DATA / "format-2" / name, ignore=shutil.ignore_patterns(".*"))
    print(project.card("rc1")["corrected_rate"])
