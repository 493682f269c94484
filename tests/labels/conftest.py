import threading
from pathlib import Path

import pytest

from harness.app.labelling_page import make_page
from tests.evidence.conftest import judges, team  # noqa: F401


@pytest.fixture
def page(browser):
    context = browser.new_context()
    page = context.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    context.close()
    assert not errors


@pytest.fixture
def serve():
    servers = []

    def start(task):
        server, address = make_page(task)
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return address

    yield start
    for server in servers:
        server.shutdown()


@pytest.fixture
def export(cli):
    def exported(run, *flags, rater="rater-1"):
        result = cli("label", run, *flags, "--rater", rater, "--export", "page.html")
        assert result.exit_code == 0, result.output
        return Path("page.html").resolve().as_uri()

    return exported
