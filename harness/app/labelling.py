"""The labelling page. Each tab keeps its own steps and drafts, so the server keeps none."""

import threading
from typing import Any

from flask import Blueprint, Response, abort, request
from werkzeug.serving import BaseWSGIServer

from harness.api.showing_items import BLIND_CAPTIONS, shown_item
from harness.app.server import local_server, rendered
from harness.grading.reply_form import choices
from harness.labels.rater_view import swap_sides
from harness.labels.task import Task
from harness.verdicts.rules import Choice, meaning


class LabellingSteps:
    """What the page can ask for. Each step returns the row to show, or None for the next one."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def _options(self, row: int) -> dict[str, dict[str, Choice]]:
        """For each question that the item is asked, the stored answer that each word means."""
        kind = self._task.book.kind
        order = "ab" if kind == "pair" else None
        return {
            question.id: {
                str(choice): meaning({question.id: choice}, order)[question.id]
                for choice in choices(question, kind)
            }
            for question in self._task.run.index.unworded(row).asked
        }

    def _questions(self, row: int) -> list[dict[str, Any]]:
        options = self._options(row)
        return [
            {
                "id": question.id,
                "text": question.text,
                "options": list(options[question.id].items()),
                "is_fault": question.is_fault,
            }
            for question in self._task.run.index.questions_of(row).asked
        ]

    def refresh(self, _body: dict[str, Any]) -> None:
        self._task.labelled.refresh()

    def save(self, body: dict[str, Any]) -> None:
        row = self._row(body)
        is_skipped = bool(body.get("skip"))
        given = body.get("answers")
        answers = {}
        for name, options in () if is_skipped else self._options(row).items():
            if not isinstance(given, dict) or given.get(name) not in options.values():
                abort(400, "Answer every question first.")
            answers[name] = given[name]
        label = self._task.label(
            row,
            swap_sides(answers, self._task.is_swapped(row)),
            note=str(body.get("note") or ""),
            skipped=is_skipped,
        )
        self._task.save([label])

    def undo(self, body: dict[str, Any]) -> int:
        row = self._row(body)
        withdrawn = dict.fromkeys(() if body.get("skip") else self._options(row))
        self._task.save([self._task.label(row, withdrawn)])
        return row

    def state(self, row: int | None) -> dict[str, Any]:
        task = self._task
        task.line_up_more()
        left = [each for each in task.queue if task.is_open(each)]
        if row is None and left:
            row = left[0]
        return {
            "questions": [] if row is None else self._questions(row),
            "done": len(task.queue) - len(left),
            "total": len(task.queue),
            "decision": task.decision() if not left else None,
            "is_open_ended": task.bar is not None,
            "item": None if row is None else self._item(row),
        }

    def _item(self, row: int) -> dict[str, Any]:
        (shown,) = self._task.shown([row])
        ((values, _),) = self._task.run.index.entries([row])
        # A pair's transcript may end in one of its answers, which would give the sides away.
        transcript = {"messages": values.get("messages")} if "answer" in shown.texts else {}
        item = shown_item(
            transcript | shown.texts | {"images": list(shown.images) or None}, BLIND_CAPTIONS
        )
        html = rendered("blind_item.html", shown=item)
        return {"row": row, "html": html, "answers": shown.answers}

    def _row(self, body: dict[str, Any]) -> int:
        row = body.get("row")
        if type(row) is not int or not 0 <= row < len(self._task.run.index.ids):
            abort(400, "There is no such item.")
        if not self._task.is_handed_out(row):
            abort(400, "That item was not drawn.")
        return row


def make_page(task: Task, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """The server of one rater's `task`, and its address."""
    steps = LabellingSteps(task)
    lock = threading.Lock()
    pages = Blueprint("labelling", __name__)

    @pages.get("/")
    def index() -> str:
        return rendered("labelling.html", task=task)

    @pages.post("/<any(state, save, undo, finish):action>")
    def act(action: str) -> dict[str, Any]:
        body = request.get_json()  # refuses the content types that a foreign form can send
        if not isinstance(body, dict):
            abort(400)
        step = {"save": steps.save, "undo": steps.undo}.get(action, steps.refresh)
        try:
            with lock:
                state = steps.state(step(body))
        except OSError as error:
            abort(Response(f"{error.filename}: {error.strerror}.", 507, mimetype="text/plain"))
        if action == "finish":
            threading.Timer(0.1, server.shutdown).start()
        return state

    server, address = local_server(pages, port)
    return server, address
