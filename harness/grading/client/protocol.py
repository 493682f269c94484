"""What passes between the client and litellm's process."""

import pickle
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, NamedTuple

GREETING = b"judge-harness answers from here\n"
"""What comes before this line was printed as Python started, as a sitecustomize.py may do."""
READY = 0
"""The number of the answer that says that litellm is imported."""


class Request(NamedTuple):
    number: int
    operation: str
    """The name of a function in `operations`."""
    arguments: tuple[Any, ...]


class Answer(NamedTuple):
    number: int
    result: Any
    """A ProviderError if the operation failed."""


class Cancel(NamedTuple):
    number: int


class Environment(NamedTuple):
    variables: dict[str, str]


class Outbox:
    """Writes on a thread, so that a full pipe blocks no loop and Ctrl-C cuts no message."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._queue: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._write, args=[pipe], name="judge-pipe", daemon=True).start()

    def put(self, message: Request | Answer | Cancel | Environment) -> None:
        self._queue.put(pickle.dumps(message))

    def close(self) -> None:
        self._queue.put(b"")

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:  # the reader notices when the other end has gone
            while data := self._queue.get():
                pipe.write(data)
                if self._queue.empty():
                    pipe.flush()


def received(pipe: IO[bytes]) -> Iterator[Any]:
    """Each message, until the other end has gone."""
    with suppress(EOFError, OSError, pickle.UnpicklingError), pipe:
        while True:
            yield pickle.load(pipe)


def described(error: Any) -> str:
    """A provider's error object as text."""
    if not isinstance(error, dict):
        return str(error)
    words = str(error.get("message"))
    match error:
        case {"metadata": {"raw": upstream}}:  # OpenRouter's message may only say that one failed
            words += f": {upstream}"
    return f"{words} [{error['code']}]" if error.get("code") else words
