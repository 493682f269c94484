"""Writes tests/data/format-2. Once a release has that format, the folder must never change.

pytest -n 0 tests/formats/write_format_2.py
"""

import json
import shutil
from pathlib import Path

from tests.formats.stored_folders import DATA, RATER
from tests.releases import release


def test_write(project):
    release("rc1", 40)
    project.run("rc1")
    project.label("rc1", "-n", 20, rater=RATER)
    assert project.cli("validate", "runs/rc1").exit_code == 0
    project.label("rc1", "--review", rater=RATER)
    project.label("rc1", "-n", 30 - project.card("rc1")["calibration_set"]["used"], rater=RATER)
    manifest = Path("runs/rc1/run.json")
    fields = json.loads(manifest.read_text()) | {"workspace_path": None}
    manifest.write_text(json.dumps(fields, indent=2) + "\n")
    shutil.rmtree(DATA / "format-2")
    for name in ("runs", "labels", "validations"):
        shutil.copytree(name, DATA / "format-2" / name, ignore=shutil.ignore_patterns(".*"))
    print(project.card("rc1")["corrected_rate"])
