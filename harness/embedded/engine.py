"""Start a model's worker process and exchange requests with it.

llama.cpp gets a process of its own because it logs to the terminal, cannot be interrupted from
Python, reads its thread settings from the environment and aborts on some damaged files.
"""

import atexit
import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from harness.embedded.models import DEFAULT_MODEL, identity, own_file, shareable_name
from harness.errors import EXAMPLE_MODEL, HarnessError, JudgeError

log = logging.getLogger("harness")

CONTEXT_TOKENS = 8192
EXTRA_MODULES = ["gguf", "huggingface_hub", "joblib", "platformdirs", "xllamacpp"]
INSTALL = 'Run pip install ".[local]" in the judge-harness checkout'
STRONGER = f"--model {EXAMPLE_MODEL}"
WAITING = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "0"}
"""Threads that spin while they wait are ten times slower on shared cores, so these replace
whatever was set for other programs."""


class PromptTooLong(HarnessError):
    """One prompt does not fit the model's context. Other prompts still can."""


class ModelProcess:
    """A running model. It answers one request at a time, a line of JSON each way."""

    def __init__(self, path: Path) -> None:
        threads = _setting("JUDGE_LOCAL_THREADS", _usable_cores())
        context = _setting("JUDGE_LOCAL_CONTEXT", CONTEXT_TOKENS)
        script = Path(__file__).with_name("worker.py")
        self._turn = threading.Lock()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by stop)
        self._process = subprocess.Popen(
            [sys.executable, "-P", script, path, str(threads), str(context)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, **WAITING},
        )
        if self._exchange(b"") is None:
            cause = self._cause()
            self.stop()
            raise JudgeError(_load_failure(path, cause))

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        with self._turn:
            response = self._exchange(json.dumps(request).encode() + b"\n")
        if response is None:
            raise JudgeError(
                f"The embedded judge stopped (exit code {self._process.wait()}). If you did not "
                "interrupt it, it may have run out of memory. Run the command again to resume."
            )
        return response

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for file in filter(None, [self._process.stdin, self._process.stdout, self._log]):
            with suppress(OSError):
                file.close()

    def _exchange(self, line: bytes) -> dict[str, Any] | None:
        """The worker's next line, or None if it has gone."""
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(line)
            self._process.stdin.flush()
            response: dict[str, Any] = json.loads(self._process.stdout.readline())
        except (OSError, ValueError):
            return None
        except BaseException:
            # The abandoned reply would be taken for the answer to the next request.
            self.stop()
            raise
        return response

    def _cause(self) -> str:
        code = self._process.wait()
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        for line in lines:
            if "error loading model" in line:
                return line.partition("error loading model")[2].lstrip(": ")
        return lines[-1] if lines else f"exit code {code}"


_workers: dict[str, ModelProcess] = {}
_loading = threading.Lock()


def load(name: str) -> None:
    """Download, convert and start the model, unless it is running already."""
    _worker(name)


def complete(name: str, request: dict[str, Any]) -> dict[str, Any]:
    """Answer an OpenAI-style chat request. Calls from several threads take turns."""
    response = _worker(name).ask(request)
    if error := response.get("error"):
        if error.get("type") == "exceed_context_size_error":
            raise PromptTooLong(
                f"The prompt has {error['n_prompt_tokens']:,} tokens, and the embedded judge's "
                f"context window holds {error['n_ctx']:,}. "
                f"Raise JUDGE_LOCAL_CONTEXT, or name a larger model with {STRONGER}."
            )
        raise JudgeError(f"The embedded judge refused the request: {error['message']}")
    return response | {"model": shareable_name(name)}


@atexit.register
def unload() -> None:
    """Stop every model and free its memory. Calls in flight raise JudgeError at once."""
    while _workers:
        _workers.popitem()[1].stop()


def _worker(name: str) -> ModelProcess:
    # Keyed by content, so that a replaced file never answers with the weights loaded before it.
    key = identity(name)
    with _loading:
        if key not in _workers or not _workers[key].running:
            _workers[key] = ModelProcess(_model_file(name))
        return _workers[key]


def _model_file(name: str) -> Path:
    if not all(map(find_spec, EXTRA_MODULES)):
        raise JudgeError(
            f"The embedded judge is not installed. {INSTALL}, or name a hosted model: {STRONGER}."
        )
    if name != DEFAULT_MODEL:
        return own_file(name)
    from harness.embedded.download import default_file

    log.info("Judging with %s, a small model, on this CPU. For a stronger one: %s", name, STRONGER)
    return default_file()


def _load_failure(path: Path, cause: str) -> str:
    if "libgomp" in cause:
        return (
            "The embedded judge needs the OpenMP library, libgomp. Run apt-get install libgomp1 "
            "(Debian, Ubuntu) or dnf install libgomp (Fedora, Red Hat)."
        )
    if cause.startswith(("ImportError", "ModuleNotFoundError")):
        return f"The embedded judge cannot start: {cause}. {INSTALL}."
    return (
        f"Cannot load the model {path}: {cause}. If the file is damaged, delete it and "
        f"fetch it again ({DEFAULT_MODEL} is rebuilt on the next run)."
    )


def _usable_cores() -> int:
    """Within a container's CPU quota, which can be far below the cores that it sees."""
    import joblib

    return int(joblib.cpu_count())


def _setting(variable: str, default: int) -> int:
    value = os.environ.get(variable) or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise JudgeError(f"{variable} is {value!r}. Set it to a whole number above 0, or unset it.")
    return int(value)
