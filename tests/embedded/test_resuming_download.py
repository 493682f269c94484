"""The default model's download, through the real hub client, from a hub on loopback."""

import hashlib
import random
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.embedded.models import REVISION
from harness.errors import JudgeError

constants = pytest.importorskip("huggingface_hub.constants")
pytest.importorskip("platformdirs")

from harness.embedded import download  # noqa: E402

NAME = "weights.safetensors"
WEIGHTS = random.Random(0).randbytes(10_000)


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.reply(200, len(WEIGHTS))

    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * self.server.takes_ranges
        self.server.starts.append(start)
        if self.server.is_down:
            self.reply(403, 0)
            return
        self.reply(206 if start else 200, len(WEIGHTS) - start)
        self.wfile.write(WEIGHTS[start : self.server.breaks_at])
        self.server.is_down = self.server.breaks_at is not None

    def reply(self, status, size):
        self.server.tokens.add(self.headers.get("Authorization"))
        self.send_response(status)
        self.send_header("Content-Length", str(size))
        self.send_header("ETag", hashlib.sha256(WEIGHTS).hexdigest())
        self.send_header("X-Repo-Commit", REVISION)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, workdir):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(starts=[], tokens=set(), takes_ranges=True)
        vars(server).update(breaks_at=4000, is_down=False)
        address = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1000)
        monkeypatch.setattr(download, "FILES", [NAME])
        monkeypatch.setattr(download, "_require_space", lambda *_: None)
        monkeypatch.setenv("HF_TOKEN", "hf_made_up")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with pytest.raises(JudgeError, match="again to resume"):
            download._download(workdir)
        vars(server).update(starts=[], breaks_at=None, is_down=False)
        yield server
        server.shutdown()


def test_a_broken_download_goes_on_where_it_stopped(hub, workdir):
    assert not (workdir / NAME).exists()
    download._download(workdir)
    assert (workdir / NAME).read_bytes() == WEIGHTS
    assert hub.starts == [4000]
    assert hub.tokens == {None}


def test_a_server_that_takes_no_ranges_gives_the_whole_file_by_the_second_try(hub, workdir):
    hub.takes_ranges = False
    with suppress(JudgeError):  # an older huggingface-hub appends the whole file to the part
        download._download(workdir)
    download._download(workdir)
    assert (workdir / NAME).read_bytes() == WEIGHTS


def test_a_damaged_part_is_fetched_again(hub, workdir):
    (workdir / f"{NAME}.part").write_bytes(bytes(4000))
    with pytest.raises(JudgeError, match="damaged"):
        download._download(workdir)
    download._download(workdir)
    assert (workdir / NAME).read_bytes() == WEIGHTS
