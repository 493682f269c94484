"""An OpenAI-style server on loopback that costs next to no CPU, and the job that it is sent.

It fills in whatever JSON schema or tool a request carries, so every client gets a valid reply.
"""

import asyncio
import math
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import orjson
import uvloop

MODEL = "gpt-4.1-mini"
REASON = "The records support this part of the answer in full."
JUDGE = [sys.executable, "-c", "from harness.cli import main; main()"]
DECISIONS = (0, 1, 3, 4)
"""The exit codes of a command with a bar."""
CALLS_KEPT = 1_000
QUIET = {
    "TYPESAFE_API_KEY": "ts-benchmark",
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
    calls: list[tuple[str, str]] = field(default_factory=list)
    """For the first calls, all the text that a model would read, and all that it would write."""

    def respond(self, body: bytes) -> tuple[float, bytes]:
        """The delay, and the response."""
        now = time.monotonic()
        if self.limit and (wait := self.limit.wait(now)):
            self.refused += 1
            header = f"Retry-After: {math.ceil(wait)}\r\n" if self.retry_after else ""
            error = {"message": "Rate limit reached", "code": "rate_limit_exceeded"}
            return 0.0, _response("429 Too Many Requests", {"error": error}, header)
        request = orjson.loads(body)
        is_chat = "messages" in request
        prompt = _prompt(request["messages"]) if is_chat else request["state"]
        answer = _completion if is_chat else _decision
        reply, written = answer(request, len(prompt) // 4)
        self.admitted.append(now)
        self.prompt_characters += len(prompt)
        if len(self.calls) < CALLS_KEPT:
            form = (
                request.get("tools") or request.get("response_format") or request.get("questions")
            )
            self.calls.append((prompt + (orjson.dumps(form).decode() if form else ""), written))
        return self.latency, _response("200 OK", reply)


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


def _prompt(messages: list[dict]) -> str:
    return "".join(_text(message["content"]) for message in messages)


def _text(content: str | list[dict]) -> str:
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _response(status: str, body: dict, header: str = "") -> bytes:
    data = orjson.dumps(body)
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\n{header}"
    return f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data


def _decision(request: dict, prompt_tokens: int) -> tuple[dict, str]:
    """A decision model's reply to questions of yes or no, as TypeSafe gives it."""
    answers = {name: {"type": "noul", "noul": 0.9} for name in request["questions"]}
    usage = {"input_tokens": prompt_tokens, "output_tokens": 0}
    return {"model": request["model"], "answers": answers, "usage": usage}, ""


def _one_word_answers(request: dict) -> tuple[str, dict]:
    """Yes to each question that the prompt ends with, and the probabilities of its tokens."""
    names = re.findall(r"^(\w+): <yes or no>", _text(request["messages"][-1]["content"]), re.M)
    likely = {"token": " yes", "logprob": math.log(0.9)}
    others = [{"token": f" word{n}", "logprob": -20.0} for n in range(request["top_logprobs"] - 2)]
    tokens = []
    for name in names:
        before = {"token": f"\n{name}:" if tokens else f"{name}:", "logprob": 0.0}
        tokens.append(before | {"top_logprobs": [before, *others]})
        unlikely = {"token": " no", "logprob": math.log(0.1)}
        tokens.append(likely | {"top_logprobs": [likely, unlikely, *others]})
    return "".join(each["token"] for each in tokens), {"content": tokens}


def _completion(request: dict, prompt_tokens: int) -> tuple[dict, str]:
    tool = request["tools"][0]["function"] if request.get("tools") else None
    logprobs = None
    if request.get("logprobs"):
        text, logprobs = _one_word_answers(request)
    else:
        schema = tool["parameters"] if tool else request["response_format"]["json_schema"]["schema"]
        text = orjson.dumps(_instance(schema, schema.get("$defs", {}))).decode()
    message: dict = {"role": "assistant", "content": None if tool else text}
    if tool:
        function = {"name": tool["name"], "arguments": text}
        message["tool_calls"] = [{"id": "call-1", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if tool else "stop"}
    if logprobs:
        choice["logprobs"] = logprobs
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len(text) // 4}
    reply = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": request["model"],
        "choices": [choice],
        "usage": usage | {"total_tokens": sum(usage.values())},
    }
    return reply, text


def _instance(schema: dict, definitions: dict) -> object:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        return {name: _instance(each, definitions) for name, each in schema["properties"].items()}
    return {"string": REASON, "boolean": True}[schema["type"]]


def plain_items(count: int) -> Iterator[dict]:
    """Distinct items of 1,500 characters."""
    words = __doc__.split() + REASON.split()
    text = " ".join(random.Random(0).choices(words, k=5_000))
    for n in range(count):
        own = f"Case {n}: {text[n % 10_000 :][:1500]}"[:1500]
        texts = {"question": own[:100], "context": own[100:1000], "answer": own[1000:]}
        yield {"id": f"item-{n}"} | texts


def write_items(path: Path, count: int) -> None:
    with path.open("wb") as file:
        file.writelines(orjson.dumps(item) + b"\n" for item in plain_items(count))


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    own_cpu_seconds: float
    """Without the processes that it started."""
    peak_megabytes: float
    """The most that all its processes held at once, looked at every 20 ms."""
    errors: str


class Failed(SystemExit):
    """A command that was to be measured did not do its work."""


def measure(command: list[str], folder: Path, checkout: Path | None = None) -> Usage:
    """Run one whole process, with `harness` from `checkout` if one is given. Linux only."""
    environment = os.environ | QUIET | ({"PYTHONPATH": str(checkout)} if checkout else {})
    kilobytes = 0
    with tempfile.TemporaryFile() as errors:
        start = time.monotonic()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=errors
        )
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            with suppress(OSError):  # a process has just ended
                kilobytes = max(kilobytes, _kilobytes(str(process.pid)))
            time.sleep(0.02)
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        errors.seek(0)
        said = errors.read().decode()
    if os.waitstatus_to_exitcode(status) not in (DECISIONS if "--bar" in command else (0,)):
        raise Failed(f"{' '.join(command)} failed:\n{said[-3000:]}")
    own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return Usage(seconds, usage.ru_utime + usage.ru_stime, own, kilobytes / 1024, said)


def _kilobytes(process: str) -> int:
    """What a process and all that it started hold now."""
    held = re.search(r"VmRSS:\s*(\d+)", Path("/proc", process, "status").read_text())
    listings = Path("/proc", process).glob("task/*/children")
    children = [child for listing in listings for child in listing.read_text().split()]
    # Until a new process runs its own program, it shows its parent's memory as its own.
    started = [child for child in children if _program(child) != _program(process)]
    return (int(held[1]) if held else 0) + sum(map(_kilobytes, started))


def _program(process: str) -> bytes:
    return Path("/proc", process, "cmdline").read_bytes()


@contextmanager
def job(count: int) -> Iterator[Path]:
    """An empty working folder that holds items.jsonl."""
    with tempfile.TemporaryDirectory() as folder:
        write_items(Path(folder, "items.jsonl"), count)
        yield Path(folder)


def judge_run(url: str, *options: str, model: str = f"openai/{MODEL}") -> list[str]:
    return [*JUDGE, "run", "items.jsonl", "--model", model, "--api-base", url, *options]


def stood_in(*words: str, real_calls: int = 0) -> list[str]:
    """The `judge` command with these words, answered by stand_in.py."""
    return [sys.executable, str(Path(__file__).with_name("stand_in.py")), str(real_calls), *words]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")
