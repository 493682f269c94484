"""The process that runs llama.cpp: python worker.py MODEL THREADS CONTEXT.

It prints one line when the model is ready, then answers each line of JSON with another.
"""

import json
import os
import re
import secrets
import signal
import sys
import threading
from contextlib import closing
from functools import lru_cache
from http.client import HTTPConnection
from queue import SimpleQueue
from typing import Any
from urllib.parse import urlsplit

import xllamacpp

TAG = re.compile(r"<[^<>\s]{1,60}>|\[[^\[\]<>\s]{1,60}\]")
ZERO_WIDTH_SPACE = "\u200b"


class Model:
    def __init__(self, path: str, threads: int, context: int) -> None:
        # llama.cpp always opens a loopback port. The key keeps other programs out of it.
        self._key = secrets.token_hex()
        params = xllamacpp.CommonParams()
        params.model.path = path
        params.model_alias = {"judge"}
        params.hostnames = ["127.0.0.1"]
        params.api_keys = [self._key]
        params.ui = False
        params.n_ctx = context
        params.n_parallel = 1
        params.ctx_shift = False
        params.cache_ram_mib = 0
        params.fit_params = False
        params.warmup = False
        params.verbosity = 1
        for cpu in (params.cpuparams, params.cpuparams_batch):
            cpu.n_threads = threads
            cpu.poll = 0
        self._server = xllamacpp.Server(params)
        self._is_control_token = lru_cache(4096)(self._tokenizes_as_control)

    def answer(self, request: dict[str, Any]) -> Any:
        for message in request["messages"]:
            message["content"] = TAG.sub(self._as_text, message["content"])
        return self._server.handle_chat_completions(request)

    def _as_text(self, match: re.Match[str]) -> str:
        """Break up a control token, with which graded text could end its turn and start another."""
        tag = match[0]
        return tag[0] + ZERO_WIDTH_SPACE + tag[1:] if self._is_control_token(tag) else tag

    def _tokenizes_as_control(self, tag: str) -> bool:
        return self._tokenize(tag, parse_special=True) != self._tokenize(tag, parse_special=False)

    def _tokenize(self, text: str, parse_special: bool) -> bytes:
        body = json.dumps({"content": text, "parse_special": parse_special})
        connection = HTTPConnection(urlsplit(self._server.listening_address).netloc)
        connection.request("POST", "/tokenize", body, {"Authorization": f"Bearer {self._key}"})
        with closing(connection):
            return connection.getresponse().read()


def read_requests(requests: SimpleQueue[bytes]) -> None:
    # Not sys.stdin: Python aborts at exit if a thread is still reading that.
    for line in os.fdopen(os.dup(0), "rb"):
        requests.put(line)
    os._exit(0)  # the parent has gone, perhaps in the middle of a request


def main(path: str, threads: str, context: str) -> None:
    # Whatever llama.cpp prints goes to the log, away from the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=read_requests, args=[requests], daemon=True).start()
    model = Model(path, int(threads), int(context))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    print("{}", file=replies, flush=True)
    for line in iter(requests.get, None):
        try:
            response = model.answer(json.loads(line))
        except Exception as error:
            response = {"error": {"message": str(error)}}
        print(json.dumps(response), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
