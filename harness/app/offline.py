"""The labelling page as one file, which opens with no server and no network."""

import base64
import hashlib
import re
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from harness.app.blind_items import page_items
from harness.app.server import rendered
from harness.errors import InputError
from harness.labels.sheet_lines import check_cells
from harness.labels.task import Task
from harness.storage import journal
from harness.storage.digest import digest


def saved_as(task: Task, path: Path) -> str:
    """The name of the file in which the page saves its labels."""
    return re.sub(r"[^\w.-]+", "-", f"{path.stem}-{task.rater}").lstrip(".-") + ".json"


def export_page(task: Task, path: Path) -> None:
    """Write the task's queue. The file holds only what a sheet would, and nothing of the judge."""
    checks = check_cells(task)
    items = []
    for item in page_items(task, task.queue):
        check = checks[item.pop("row")]
        # The browser's key for the item, so that its label outlives a second export of it.
        key = "judge-label-" + digest([check.mark, task.rater, item["answers"], task.is_settling])
        items.append(item | {"check": str(check), "key": key, "at": None, "is_skipped": False})
    script = _static("offline_store.js", "labelling.js", "labelling_list.js", "labelling_keys.js")
    page = rendered(
        "labelling_offline.html",
        task=task,
        file={
            "name": digest(items),
            "saved_as": saved_as(task, path),
            "exported_at": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "items": items,
        },
        style=_static("controls.css", "labelling.css"),
        script=script,
        script_hash="sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    try:
        journal.replace(path, page.encode())
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Free some space, or choose another folder."
        ) from None


def _static(*names: str) -> Markup:
    folder = files("harness.app") / "static"
    return Markup("".join((folder / name).read_text(encoding="utf-8") for name in names))
