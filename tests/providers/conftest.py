import os

import pytest

from harness import Judge
from harness.grading.client import process
from harness.inputs.rubric import Rubric
from tests.providers.formats import KEY, PROVIDERS
from tests.providers.guard import Guard
from tests.providers.server import Server

RUBRIC = Rubric(name="r", version="1", questions=[{"id": "correct", "text": "Is it right?"}])
KEPT_VARIABLES = ("PATH", "SYSTEMROOT", "TMPDIR", "PYTEST_CURRENT_TEST")


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """The server, this process's guard, and a litellm process that is guarded from its start."""
    log = tmp_path_factory.mktemp("guard") / "refused"
    log.touch()
    with Server() as server, pytest.MonkeyPatch.context() as patch:
        guard = Guard(server.server_port, log)
        guard.is_on = False
        start = f"guard_child({server.server_port}, {str(log)!r}); from harness"
        start = f"from tests.providers.guard import guard_child; {start}"
        patch.setattr(process, "_PROGRAM", process._PROGRAM.replace("from harness", start))
        child = process.LitellmProcess()
        patch.undo()
        yield server, guard, child
        child.stop()
        server.shutdown()


@pytest.fixture
def guard(guarded):
    guard = guarded[1]
    guard.is_on = True
    yield guard
    guard.is_on = False
    assert guard.take_refusals() == []


@pytest.fixture(autouse=True)
def server(guarded, guard, monkeypatch, tmp_path):
    """Only made-up credentials are in reach, and waits are a hundredth of the real ones."""
    server, _, child = guarded
    for name in os.environ.keys() - set(KEPT_VARIABLES):
        monkeypatch.delenv(name)
    made_up = {provider.key_variable: KEY for provider in PROVIDERS.values()}
    made_up |= {"AWS_SECRET_ACCESS_KEY": "made-up-secret", "AWS_REGION_NAME": "us-east-1"}
    for name, value in (made_up | {"HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("OLLAMA_API_BASE", server.url)  # litellm 1.104 may ask here about a model
    monkeypatch.setenv("HTTPS_PROXY", server.url)  # for native code, which the guard cannot see
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    server.tunnels.clear()
    monkeypatch.setattr(process, "_children", {os.getpid(): child})
    monkeypatch.setattr("harness.grading.caller.FIRST_WAIT", 0.0025)
    monkeypatch.setattr("harness.grading.outage.OUTAGE_SECONDS", 1.5)
    yield server
    assert server.tunnels == []
    assert not child.has_ended  # its replacement would have no guard


@pytest.fixture
def judge(server):
    def make(model, **options):
        return Judge(model, **{"api_base": server.url, "rubric": RUBRIC} | options)

    return make
