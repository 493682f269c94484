"""Opens the working folders in tests/data, which earlier code wrote."""

import json
import re
import tarfile
from pathlib import Path

DATA = Path(__file__).parents[1] / "data"
FOLDERS = DATA / "format-1-folders"
RELEASED = json.loads((FOLDERS / "figures.json").read_text())
"""By folder and run: what the card of the release that wrote them said, and the true rate."""
RATER = "model-labelled"
SHIP = 0
HOLD = 1
UNDECIDED = 3


def unpack(name, project):
    with tarfile.open(FOLDERS / f"{name}.tar.xz") as archive:
        archive.extractall(".", filter="data")
    use_own_endpoint(project)


def use_own_endpoint(project):
    """The server that graded the runs is gone, and its port may be another program's."""
    for path in Path("runs").rglob("run.json"):
        text = re.sub(r"http://127\.0\.0\.1:\d+/v1", project.endpoint.url, path.read_text())
        path.write_text(text)


def stored_bytes():
    paths = (path for folder in ("labels", "validations") for path in Path(folder).rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def gated(project, run, *flags):
    return project.card(run, "--bar", 0.8, *flags)


def used(card):
    return card["calibration_set"]["used"]
