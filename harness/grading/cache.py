"""Replies by the hash of their whole request. Only replies with a verdict are kept."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from harness.errors import HarnessError
from harness.grading import reading
from harness.grading.calls import Call
from harness.grading.replies import GRADED, Reply
from harness.storage.workspace import Workspace

ChangedAt = Callable[[Workspace, str], float]
"""When the judge with a fingerprint last drifted, or 0."""


class Cache:
    def __init__(self, path: Path | None) -> None:
        """Without a path, the cache is empty and leaves no file."""
        self._path = path
        if path and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_name(".gitignore").write_text("*\n")
        with _plain_errors(self._path):
            self._db = sqlite3.connect(
                path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
            )
            self._db.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, at REAL, reply BLOB)"
            )

    def recall(self, call: Call, since: float) -> Reply | None:
        """Replies from before `since` do not count, because the judge has changed since."""
        if not call.form.allowed:
            return reading.unasked(call)
        row = self._stored("reply", call, since)
        return reading.reused(call, Reply.parse(orjson.loads(row[0]), self._path)) if row else None

    def has(self, call: Call, since: float) -> bool:
        """Whether `recall` would find a stored reply."""
        return bool(self._stored("at", call, since))

    def _stored(self, column: str, call: Call, since: float) -> Any:
        if call.fresh:
            return None
        with _plain_errors(self._path):
            query = f"SELECT {column} FROM replies WHERE key = ? AND at >= ?"
            return self._db.execute(query, (call.cache_key, since)).fetchone()

    def remember(self, call: Call, reply: Reply) -> None:
        if call.fresh or reply.status != GRADED:
            return
        with _plain_errors(self._path):
            values = (call.cache_key, reply.at, orjson.dumps(reply))
            self._db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", values)

    def close(self) -> None:
        self._db.close()


@contextmanager
def _plain_errors(path: Path | None) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise HarnessError(
            f"{path}: {error}. Check that the disk has room and the folder is writable. "
            "A damaged cache can be deleted: runs keep their own replies."
        ) from None
