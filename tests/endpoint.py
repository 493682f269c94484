"""A local OpenAI-style server whose replies a test scripts. The real litellm calls it."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "openai/gpt-4.1-mini"


@dataclass
class Request:
    body: dict
    headers: dict
    at: float = field(default_factory=time.monotonic)

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    def fenced(self, name):
        """The text inside the fence of that name, or None."""
        found = re.search(rf"<({name}-\w+)>\n(.*)\n</\1>", self.prompt, re.S)
        return found and found[2]

    @property
    def answer(self):
        return self.fenced("answer")

    @property
    def questions(self):
        return re.findall(r'"([\w-]+)": \{"reason": "<one line>"', self.prompt)

    def says(self, verdict, **by_question):
        """A well-formed reply that gives this verdict to every question."""
        verdicts = dict.fromkeys(self.questions, verdict) | by_question
        return json.dumps({q: {"reason": f"Why {q}.", "verdict": v} for q, v in verdicts.items()})


@dataclass
class Reply:
    content: str | None
    finish_reason: str = "stop"
    prompt_tokens: int | None = None
    model: str = "gpt-4.1-mini-2025-04-14"


@dataclass
class Error:
    status: int
    message: str = "Something went wrong"
    code: str | None = None
    headers: dict = field(default_factory=dict)


def fair(request):
    """Passes an answer unless it holds the word BAD, and in a pair prefers one without it."""
    if request.answer is not None:
        return request.says("no" if "BAD" in request.answer else "yes")
    first, second = ("BAD" in request.fenced(side) for side in ("first", "second"))
    return request.says("tie" if first == second else "second" if first else "first")


class Endpoint(ThreadingHTTPServer):
    """Set `script` to a function from a Request to a text, a Reply or an Error."""

    request_queue_size = 256
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = fair, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.flags = ["--model", MODEL, "--api-base", self.url]
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def judge(self, **options):
        from harness import Judge

        return Judge(**{"model": MODEL, "api_base": self.url} | options)

    def handle_error(self, request, client_address):
        """Tests kill clients in the middle of a call."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(body, dict(self.headers))
        self.server.requests.append(request)
        result = self.server.script(request)
        if isinstance(result, Error):
            error = {"message": result.message, "code": result.code, "type": result.code}
            self._send(result.status, {"error": error}, result.headers)
        else:
            self._send(200, completion(request, result), {})

    def _send(self, status, body, headers):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def completion(request, result):
    reply = result if isinstance(result, Reply) else Reply(result)
    tokens = reply.prompt_tokens or len(request.prompt) // 4, len(reply.content or "") // 4
    message = {"role": "assistant", "content": reply.content}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": reply.model,
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
        "usage": {
            "prompt_tokens": tokens[0],
            "completion_tokens": tokens[1],
            "total_tokens": sum(tokens),
        },
    }


def items(count, bad_every=5, **columns):
    """Items that `fair` fails once in `bad_every`."""
    return [
        {
            "id": f"i{n}",
            "question": f"Question {n}?",
            "context": [f"Record {n}.", "Another record."],
            "answer": f"Answer {n} is {'BAD' if n % bad_every == 0 else 'good'}.",
            **columns,
        }
        for n in range(count)
    ]


def write_jsonl(path, rows):
    with open(path, "w", encoding="utf-8") as file:  # noqa: PTH123
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path
