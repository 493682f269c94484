"""The labelling page. Each tab keeps its own steps and drafts, so the server keeps none."""

import threading
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, abort, request
from werkzeug.serving import BaseWSGIServer

from harness.app.blind_items import options, page_items
from harness.app.server import local_server, rendered
from harness.labels.rater_view import swap_sides
from harness.labels.store import Label
from harness.labels.task import Task

Body = dict[str, Any]


class LabellingSteps:
    """What the page can ask for. `offline_store.js` answers the same requests in a file."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._done_before = task.done_before()

    def state(self, body: Body) -> Body:
        self._task.labelled.refresh()
        return self._state(self._row(body) if "row" in body else None)

    def labelled(self, _body: Body) -> Body:
        return {"items": self._items(list(self._task.own_work()), in_full=False)}

    def save(self, body: Body) -> Body:
        row = self._row(body)
        if body.get("skip"):
            label = self._task.label(row, {}, note=str(body.get("note") or ""), skipped=True)
        else:
            label = self._label(row, body)
            if None in label.answers.values():
                abort(400, "Answer every question first.")
        self._task.save([label])
        return self._state()

    def undo(self, body: Body) -> Body:
        """Give the item what it had `before` the step, which may be nothing."""
        row = self._row(body)
        before = body.get("before")
        if not isinstance(before, dict):
            abort(400)
        self._task.take_back(self._label(row, before, skipped=bool(before.get("is_skipped"))))
        return self._state(row)

    def _label(self, row: int, said: Body, *, skipped: bool = False) -> Label:
        task = self._task
        given = said.get("answers")
        if not isinstance(given, dict):
            abort(400)
        answers = {}
        for question in task.run.index.unworded(row).asked:
            answers[question.id] = given.get(question.id)
            if answers[question.id] not in (None, *options(question, task.book.kind).values()):
                abort(400, "That is no answer to the question.")
        as_filed = swap_sides(answers, task.is_swapped(row))
        return task.label(row, as_filed, note=str(said.get("note") or ""), skipped=skipped)

    def _state(self, row: int | None = None) -> Body:
        """With the item in `row`, or else the next one to label."""
        task = self._task
        task.line_up_more()
        left = [each for each in task.queue if task.is_open(each)]
        shown = self._items(left[:1] if row is None else [row])
        total = self._done_before + len(task.queue)
        decision = None if left else task.decision()
        return {
            "done": total - len(left),
            "total": total,
            # Not which way, since the rater can still change their labels.
            "is_decided": decision and decision != "undecided",
            "is_open_ended": task.is_open_ended and bool(left),
            "labelled": [r for r in task.own_work() if r not in left[:1]],
            "item": shown[0] if shown else None,
        }

    def _items(self, rows: list[int], *, in_full: bool = True) -> list[Body]:
        task = self._task
        times = task.own_work()
        return [
            item
            | {
                "at": times[row].isoformat() if row in times else None,
                "is_skipped": task.has_skipped(row),
                "is_open": row in task.queue and task.is_open(row),
            }
            for row, item in zip(rows, page_items(task, rows, in_full=in_full), strict=True)
        ]

    def _row(self, body: Body) -> int:
        task = self._task
        row = body.get("row")
        if type(row) is not int or not 0 <= row < len(task.run.index.ids):
            abort(400, "There is no such item.")
        if not (row in task.queue or task.is_handed_out(row) or row in task.own_work()):
            abort(400, "That item was not drawn.")
        return row


def make_page(task: Task, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """The server of one rater's `task`, and its address."""
    pages = labelling_pages(task, on_finish=lambda: threading.Timer(0.1, server.shutdown).start())
    server, address = local_server(pages, port)
    return server, address


def labelling_pages(task: Task, on_finish: Callable[[], object]) -> Blueprint:
    """All that a rater's address opens. `on_finish` is called when they press Finish."""
    steps = LabellingSteps(task)
    lock = threading.Lock()
    pages = Blueprint("labelling", __name__)

    @pages.get("/")
    def index() -> str:
        return rendered("labelling.html", task=task)

    @pages.post("/<any(state, labelled, save, undo, finish):action>")
    def act(action: str) -> dict[str, Any]:
        body = request.get_json()  # refuses the content types that a foreign form can send
        if not isinstance(body, dict):
            abort(400)
        named = {"labelled": steps.labelled, "save": steps.save, "undo": steps.undo}
        try:
            with lock:
                state = named.get(action, steps.state)(body)
        except OSError as error:
            abort(Response(f"{error.filename}: {error.strerror}.", 507, mimetype="text/plain"))
        if action == "finish":
            on_finish()
        return state

    return pages
