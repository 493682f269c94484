"""The scripted endpoint, with the files and batches routes of OpenAI's API reference."""

import json
import time
from email import message_from_bytes
from urllib.parse import parse_qs, urlsplit

from tests.endpoint import Endpoint, Error, Request, _Handler, completion

EXPIRED, MISSING, GARBLED = object(), object(), object()
"""A script can also return these, for what becomes of a line."""


class BatchEndpoint(Endpoint):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _BatchHandler
        self.files, self.batches, self.routes = {}, [], []
        self.sizes, self.billed = [], []
        self.ready = True
        self.page_size = 100
        self.refuse = lambda lines: None
        """Returns the code with which a whole batch fails."""
        self.after = lambda route: None
        """Called once a request has taken effect. An Error that it returns is sent instead."""

    def store(self, data, purpose):
        name = f"file-{len(self.files)}"
        self.files[name] = data
        sizes = {"bytes": len(data), "created_at": int(time.time()), "status": "processed"}
        return {"id": name, "object": "file", "filename": "a.jsonl", "purpose": purpose, **sizes}

    def create(self, fields):
        batch = {"id": f"batch_{len(self.batches)}", "object": "batch", "status": "validating"}
        self.batches.append(batch | fields | {"created_at": int(time.time())})
        self.sizes.append(self.files[fields["input_file_id"]].count(b"\n"))
        return self.batches[-1]

    def retrieve(self, name):
        batch = next(each for each in self.batches if each["id"] == name)
        if self.ready and batch["status"] == "validating":
            self._work(batch)
        return batch

    def page(self, after):
        batches = self.batches[::-1]
        start = [each["id"] for each in batches].index(after) + 1 if after else 0
        end = start + self.page_size
        return {"object": "list", "data": batches[start:end], "has_more": end < len(batches)}

    def _work(self, batch):
        lines = [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]
        code = self.refuse(lines)
        if len({line["custom_id"] for line in lines}) < len(lines):
            code = "duplicate_custom_id"
        if any((line["method"], line["url"]) != ("POST", batch["endpoint"]) for line in lines):
            code = "invalid_url"
        if code:
            errors = {"object": "list", "data": [{"code": code, "message": "Refused."}]}
            batch.update(status="failed", errors=errors)
            return
        batch["status"] = "completed"
        files = {"output_file_id": [], "error_file_id": []}
        for line in reversed(lines):  # the order is not promised
            self.requests.append(request := Request(line["body"], {}))
            result = self.script(request)
            entry = {"id": "batch_req", "custom_id": line["custom_id"]}
            entry |= {"response": None, "error": None}
            if result is EXPIRED:
                batch["status"] = "expired"
                entry["error"] = {"code": "batch_expired", "message": "Not executed in time."}
                files["error_file_id"].append(json.dumps(entry))
            elif result is GARBLED:
                files["output_file_id"].append(json.dumps(entry)[:-9])
            elif isinstance(result, Error):
                entry["response"] = {"status_code": result.status, "body": _error(result)}
                files["error_file_id"].append(json.dumps(entry))
            elif result is not MISSING:
                entry["response"] = {"status_code": 200, "body": completion(request, result)}
                self.billed.append(entry["response"]["body"]["usage"])
                files["output_file_id"].append(json.dumps(entry))
        for name, entries in files.items():
            if entries:
                batch[name] = self.store("\n".join(entries).encode(), "batch_output")["id"]


class _BatchHandler(_Handler):
    def do_POST(self):
        if self.path.endswith("/chat/completions"):
            super().do_POST()
            return
        data = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/files"):
            head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            parts = message_from_bytes(head + data).get_payload()
            (file,) = (part.get_payload(decode=True) for part in parts if part.get_filename())
            self._answer("upload", self.server.store(file, "batch"))
        else:
            self._answer("create", self.server.create(json.loads(data)))

    def do_GET(self):
        url = urlsplit(self.path)
        match url.path.split("/")[2:]:
            case ["batches"]:
                self._answer("list", self.server.page(parse_qs(url.query).get("after", [""])[0]))
            case ["batches", name]:
                self._answer("retrieve", self.server.retrieve(name))
            case ["files", name, "content"]:
                self._answer("download", self.server.files[name])

    def _answer(self, route, body):
        self.server.routes.append(route)
        if error := self.server.after(route):
            self._send(error.status, _error(error), error.headers)
        elif isinstance(body, bytes):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        else:
            self._send(200, body, {})


def _error(error):
    return {"error": {"message": error.message, "code": error.code}}
