"""An OpenAI-style server on loopback that costs next to no CPU, and the job that it is sent.

It fills in whatever JSON schema or tool a request carries, so every client gets a valid reply.
"""

import asyncio
import math
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import orjson
import uvloop

MODEL = "gpt-4.1-mini"
REASON = "The records support this part of the answer in full."
JUDGE = [sys.executable, "-c", "from harness.cli import main; main()"]
QUIET = {
    "OPENAI_API_KEY": "sk-benchmark",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "DO_NOT_TRACK": "1",
}


@dataclass
class TokenBucket:
    rate: float
    seconds: float
    tokens: float = 0.0
    filled_at: float = 0.0

    def wait(self, now: float) -> float:
        """0 admits the request. The bucket holds that many seconds' worth."""
        self.tokens = min(
            self.rate * self.seconds, self.tokens + (now - self.filled_at) * self.rate
        )
        self.filled_at = now
        if self.tokens < 1:
            return (1 - self.tokens) / self.rate
        self.tokens -= 1
        return 0.0


@dataclass
class FixedWindow:
    rate: float
    seconds: float
    opened_at: float = 0.0
    ends_at: float = 0.0
    used: int = 0

    def wait(self, now: float) -> float:
        if now >= self.ends_at:
            self.opened_at = self.opened_at or now
            self.ends_at = now + self.seconds - (now - self.opened_at) % self.seconds
            self.used = 0
        if self.used >= self.rate * self.seconds:
            return self.ends_at - now
        self.used += 1
        return 0.0


@dataclass
class Server:
    latency: float = 0.0
    limit: TokenBucket | FixedWindow | None = None
    retry_after: bool = False
    url: str = ""
    refused: int = 0
    prompt_characters: int = 0
    admitted: list[float] = field(default_factory=list)
    """When each call was let in."""

    def respond(self, body: bytes) -> tuple[float, bytes]:
        """The delay, and the response."""
        now = time.monotonic()
        if self.limit and (wait := self.limit.wait(now)):
            self.refused += 1
            header = f"Retry-After: {math.ceil(wait)}\r\n" if self.retry_after else ""
            error = {"message": "Rate limit reached", "code": "rate_limit_exceeded"}
            return 0.0, _response("429 Too Many Requests", {"error": error}, header)
        request = orjson.loads(body)
        characters = sum(len(_text(message["content"])) for message in request["messages"])
        self.admitted.append(now)
        self.prompt_characters += characters
        return self.latency, _response("200 OK", _completion(request, characters // 4))


class _Connection(asyncio.Protocol):
    def __init__(self, server: Server) -> None:
        self._server, self._buffer = server, b""

    def connection_made(self, transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        head, complete, body = self._buffer.partition(b"\r\n\r\n")
        if complete and len(body) >= int(head.lower().partition(b"content-length:")[2].split()[0]):
            self._buffer = b""
            delay, response = self._server.respond(body)
            asyncio.get_running_loop().call_later(delay, self._transport.write, response)


@contextmanager
def serving(server: Server) -> Iterator[Server]:
    loop = uvloop.new_event_loop()
    listening = loop.create_server(lambda: _Connection(server), "127.0.0.1", 0, backlog=1024)
    listener = loop.run_until_complete(listening)
    server.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield server
    finally:
        loop.call_soon_threadsafe(listener.close)
        loop.call_soon_threadsafe(loop.stop)


def _text(content: str | list[dict]) -> str:
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _response(status: str, body: dict, header: str = "") -> bytes:
    data = orjson.dumps(body)
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\n{header}"
    return f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data


def _completion(request: dict, prompt_tokens: int) -> dict:
    tool = request["tools"][0]["function"] if request.get("tools") else None
    schema = tool["parameters"] if tool else request["response_format"]["json_schema"]["schema"]
    text = orjson.dumps(_instance(schema, schema.get("$defs", {}))).decode()
    message: dict = {"role": "assistant", "content": None if tool else text}
    if tool:
        function = {"name": tool["name"], "arguments": text}
        message["tool_calls"] = [{"id": "call-1", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if tool else "stop"}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len(text) // 4}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [choice],
        "usage": usage | {"total_tokens": sum(usage.values())},
    }


def _instance(schema: dict, definitions: dict) -> object:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        return {name: _instance(each, definitions) for name, each in schema["properties"].items()}
    return {"string": REASON, "boolean": True}[schema["type"]]


def write_items(path: Path, count: int) -> None:
    """Distinct items of 1,500 characters."""
    words = __doc__.split() + REASON.split()
    text = " ".join(random.Random(0).choices(words, k=5_000))
    with path.open("wb") as file:
        for n in range(count):
            own = f"Case {n}: {text[n % 10_000 :][:1500]}"[:1500]
            item = {"question": own[:100], "context": own[100:1000], "answer": own[1000:]}
            file.write(orjson.dumps({"id": f"item-{n}"} | item) + b"\n")


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    own_cpu_seconds: float
    """Without the processes that it started."""
    peak_megabytes: float
    errors: str


def measure(command: list[str], folder: Path) -> Usage:
    """Run one whole process, which must succeed. Linux only."""
    with tempfile.TemporaryFile() as errors:
        start = time.monotonic()
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | QUIET, stdout=subprocess.DEVNULL, stderr=errors
        )
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        errors.seek(0)
        said = errors.read().decode()
    if status:
        raise SystemExit(f"{' '.join(command)} failed:\n{said[-3000:]}")
    own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return Usage(seconds, usage.ru_utime + usage.ru_stime, own, usage.ru_maxrss / 1024, said)


@contextmanager
def job(count: int) -> Iterator[Path]:
    """An empty working folder that holds items.jsonl."""
    with tempfile.TemporaryDirectory() as folder:
        write_items(Path(folder, "items.jsonl"), count)
        yield Path(folder)


def judge_run(url: str, *options: str, model: str = MODEL) -> list[str]:
    return [*JUDGE, "run", "items.jsonl", "--model", f"openai/{model}", "--api-base", url, *options]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")
