"""Replies by the hash of their whole request. Only replies with a verdict are kept."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import orjson

from harness.errors import HarnessError
from harness.grading import reading
from harness.grading.calls import Call, PlannedCall
from harness.grading.replies import GRADED, Reply
from harness.storage.workspace import Workspace

ChangedAt = Callable[[Workspace, str], float]
"""When the judge with a fingerprint last drifted, or 0."""
_KEYS_A_QUERY = 900
"""An older SQLite takes at most 999 values."""


class Cache:
    def __init__(self, path: Path | None) -> None:
        """Without a path, the cache is empty and leaves no file."""
        self._path = path
        if path and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_name(".gitignore").write_text("*\n")
        self._plain_errors = _PlainErrors(path)
        with self._plain_errors:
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
        if call.fresh:
            return None
        with self._plain_errors:
            query = "SELECT reply FROM replies WHERE key = ? AND at >= ?"
            row = self._db.execute(query, (request_key(call), since)).fetchone()
        return reading.reused(call, Reply.parse(orjson.loads(row[0]), self._path)) if row else None

    def lacking(self, calls: Iterable[PlannedCall], since: float) -> Iterator[PlannedCall]:
        """The calls for which `recall` would find no stored reply."""
        calls = iter(calls)
        while batch := list(islice(calls, _KEYS_A_QUERY)):
            keys = list(map(request_key, batch))
            query = (
                f"SELECT key FROM replies WHERE at >= ? AND key IN ({','.join('?' * len(keys))})"
            )
            with self._plain_errors:
                stored = {key for (key,) in self._db.execute(query, [since, *keys])}
            for call, key in zip(batch, keys, strict=True):
                if call.fresh or key not in stored:
                    yield call

    def remember(self, call: Call, reply: Reply) -> None:
        if call.fresh or reply.status != GRADED:
            return
        with self._plain_errors:
            values = (request_key(call), reply.at, orjson.dumps(reply))
            self._db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", values)

    def close(self) -> None:
        self._db.close()


def request_key(call: PlannedCall) -> str:
    """A check, a weight or a threshold changes the outcome, and not what the judge says."""
    return call.call_id[-1].partition("-")[0]


@dataclass
class _PlainErrors:
    path: Path | None

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, sqlite3.DatabaseError):
            raise HarnessError(
                f"{self.path}: {error}. Check that the disk has room and the folder is writable. "
                "A damaged cache can be deleted: runs keep their own replies."
            ) from None
