"""The calls that wait for a batch."""

from collections.abc import Iterator
from typing import IO

import orjson

from harness.grading.attempts import Attempts
from harness.grading.batch.ledger import json_line, parse_attempts
from harness.grading.reply_form import ReplyForm


class CallQueue:
    """The calls to send. Those to ask again go first, and wait on disk since they may be many."""

    def __init__(self, file: IO[bytes], form: ReplyForm) -> None:
        self._file = file
        self._form = form
        self._read = 0
        self.new: Iterator[Attempts] = iter(())
        self.head: Attempts | None = None

    def peek(self) -> Attempts | None:
        if not self.head:
            self._file.seek(self._read)
            line = self._file.readline()
            self._read += len(line)
            if line:
                self.head = parse_attempts(orjson.loads(line), self._form)
            else:
                self.head = next(self.new, None)
        return self.head

    def again(self, attempts: Attempts) -> None:
        self._file.seek(0, 2)
        self._file.write(json_line(attempts))
