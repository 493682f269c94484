"""Starts a rater's task from the viewer. Only a sent form draws items, and never a visit."""

import threading
from collections.abc import Mapping

from werkzeug.serving import BaseWSGIServer

from harness.api.labelling import line_up, start_task
from harness.app.labelling_page import labelling_pages
from harness.app.server import add_pages
from harness.errors import InputError
from harness.runs.folder import Run

_DRAWING = threading.Lock()
"""A form that is sent twice takes up the first one's items."""


def start_labelling(server: BaseWSGIServer, run: Run, form: Mapping[str, str]) -> str:
    """Draw as `judge label` would, and return the path of the rater's own, blind pages."""
    rater = form.get("rater", "").strip()
    count = form.get("count", "").strip()
    bars = form.get("bar", "").split()
    if not rater:
        raise InputError("Give the rater's name, which is stored with each label.")
    if count and not count.isdecimal():
        raise InputError(f"The number of items must be a whole number, not {count}.")
    with _DRAWING:
        task = start_task(run, rater)
        line_up(
            task,
            int(count) if count else None,
            bar=bars or None,
            by=form.get("by") or None,
            split="test",
            review=False,
            second=None,
            at_once=False,
        )
    if not task.queue and not task.own_work():
        raise InputError(
            "The labels already decide this." if bars else "No item is left for this rater."
        )
    # Each label is saved as it is given, and the server goes on for the viewer.
    return add_pages(server, labelling_pages(task, on_finish=lambda: None))
