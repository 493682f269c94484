"""A loopback server that answers with whatever a test scripts, in any format."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    at: float = field(default_factory=time.monotonic)


@dataclass
class Response:
    """`body` is data, bytes, or an iterator of bytes. Without a status, the line is dropped."""

    status: int | None
    body: object = None
    headers: dict = field(default_factory=dict)


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tunnels = []
        """The hosts that a client has asked this server, as its proxy, to connect it to."""
        self.answers()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answers(self, *script):
        """Each in turn, and then the last for good: a Response, or a function of the Request."""
        self.script = list(script)
        self.requests = []

    @property
    def asked_about_items(self):
        """The requests, less the call without an item that confirms a stop."""
        return [each for each in self.requests if "any short JSON object" not in str(each.body)]

    def respond(self, request):
        if request.path.endswith("/api/show"):  # litellm asks Ollama about the model
            return Response(200, {"template": "", "model_info": {}})
        self.requests.append(request)
        step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return step(request) if callable(step) else step

    def handle_error(self, request, client_address):
        """Clients hang up on replies that are too large."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Request(self.path, headers, body))
        if response.status is None:
            return
        self.send_response(response.status)
        for name, value in {"content-type": "application/json", **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        content = response.body
        if isinstance(content, dict | list):
            content = json.dumps(content).encode()
        for chunk in [content] if isinstance(content, bytes) else content:
            self.wfile.write(chunk)

    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.send_error(403)

    def log_message(self, *_):
        pass
