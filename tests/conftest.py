import os
import shutil
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from harness.cli import main
from harness.errors import ExitCode
from tests.endpoint import Endpoint
from tests.releases import Project

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def workdir(tmp_path, monkeypatch):
    """Every test runs in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli():
    """Run `judge` in this process: cli("report", path, "--json").stdout"""

    def invoke(*words):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code != ExitCode.CRASHED, result.stderr
        return result

    return invoke


@pytest.fixture
def endpoint(monkeypatch):
    """A scripted judge on loopback. Waits between attempts are shortened."""
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    monkeypatch.setattr("harness.grading.caller.FIRST_WAIT", 0.005)
    monkeypatch.setattr("harness.grading.outage.OUTAGE_SECONDS", 0)
    with Endpoint() as server:
        yield server
        server.shutdown()


@pytest.fixture
def project(cli, endpoint):
    return Project(cli, endpoint)


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("JUDGE_PUBLIC_DATA"):
        pytest.skip("set JUDGE_PUBLIC_DATA to the folder of public data sets")
    return Path(os.environ["JUDGE_PUBLIC_DATA"])


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)
