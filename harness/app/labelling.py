"""The labelling page, served on loopback."""

import logging
import secrets
import threading
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Flask, Response, abort, request
from werkzeug.serving import BaseWSGIServer, make_server

from harness.grading.reply_form import choices
from harness.inputs.fence import as_prompt_text
from harness.labels.rater_view import swap_sides
from harness.labels.task import Task
from harness.verdicts.rules import meaning

MAX_REQUEST_BYTES = 1_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class PageState:
    """A rater's way through the queue, with the steps that can be undone."""

    def __init__(self, task: Task) -> None:
        self._task, self._lock = task, threading.Lock()
        self._steps: list[tuple[int, dict[str, Any], str]] = []
        self._undone: tuple[int, dict[str, Any], str] | None = None
        pair = task.book.kind == "pair"
        self._options = {
            q.id: {
                str(c): meaning({q.id: c}, "ab" if pair else None)[q.id]
                for c in choices(q, task.book.kind)
            }
            for q in task.run.rubric.questions
        }

    def state(self) -> dict[str, Any]:
        task = self._task
        left = [row for row in task.queue if task.is_open(row)]
        state = {
            "run": task.run.folder.name,
            "rater": task.rater,
            "rules": task.run.rubric.rules,
            "questions": [
                {"id": q.id, "text": q.text, "options": list(self._options[q.id].items())}
                for q in task.run.rubric.questions
            ],
            "done": len(task.queue) - len(left),
            "total": len(task.queue),
            "decision": task.decision() if not left else None,
            "is_open_ended": task.bar is not None,
            "can_undo": bool(self._steps),
            "item": None,
        }
        if left or self._undone:
            row, answers, note = self._undone or (left[0], {}, "")
            (shown,) = task.shown([row])
            texts = [[name, as_prompt_text(value)] for name, value in shown.texts.items()]
            answers = shown.answers | answers
            state["item"] = {"row": row, "texts": texts, "answers": answers, "note": note}
        return state

    def save(self, body: dict[str, Any]) -> None:
        row, note, skipped = body.get("row"), str(body.get("note") or ""), bool(body.get("skip"))
        answers = {} if skipped else body.get("answers")
        is_complete = isinstance(answers, dict) and all(
            answers.get(name) in options.values() for name, options in self._options.items()
        )
        if type(row) is not int or row not in self._task.queue or not (skipped or is_complete):
            abort(400, "Answer every question first.")
        answers = {name: answers[name] for name in self._options if not skipped}  # type: ignore[index]
        self._store(row, swap_sides(answers, self._task.is_swapped(row)), note, skipped)
        self._steps.append((row, answers, note))
        self._undone = None

    def undo(self, _body: object) -> None:
        if self._steps:
            row, answers, _ = self._steps[-1]
            self._store(row, dict.fromkeys(answers), "", False)
            self._undone = self._steps.pop()

    def step(self, action: Callable[[Any], None], body: object) -> dict[str, Any]:
        with self._lock:
            action(body)
            self._task.line_up_more()
            return self.state()

    def _store(self, row: int, answers: dict[str, Any], note: str, skipped: bool) -> None:
        self._task.save([self._task.label(row, answers, note=note, skipped=skipped)])


def make_page(task: Task, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """The server and its address. Other sites cannot guess the secret in that address."""
    page_state, secret = PageState(task), secrets.token_urlsafe(16)
    page = Blueprint("page", __name__, static_folder="static", static_url_path="")

    @page.get("/")
    def index() -> Response:
        return page.send_static_file("index.html")

    @page.post("/<any(state, save, undo, finish):action>")
    def act(action: str) -> dict[str, Any]:
        body = request.get_json()  # refuses the content types that a foreign form can send
        if not isinstance(body, dict):
            abort(400)
        if action == "finish":
            threading.Timer(0.1, server.shutdown).start()
        actions: dict[str, Callable[[Any], None]] = {
            "save": page_state.save,
            "undo": page_state.undo,
        }
        try:
            return page_state.step(actions.get(action, lambda _: task.labelled.refresh()), body)
        except OSError as error:
            abort(Response(f"{error.filename}: {error.strerror}.", 507, mimetype="text/plain"))

    app = Flask(__name__, static_folder=None)
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES
    )
    app.register_blueprint(page, url_prefix=f"/{secret}")

    @app.before_request
    def refuse_other_sites() -> None:
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            abort(403)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", port, app, threaded=True)
    return server, f"http://127.0.0.1:{server.server_port}/{secret}/"
