"""The main job, through the `judge` program that an install puts beside this Python."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.releases import by_looks, fill, release

pytestmark = pytest.mark.slow

ADDRESS = re.compile(r"http://\S+")
PROGRAM = os.environ.get("JUDGE_PROGRAM") or Path(sys.executable).with_name("judge")


def judge(*words):
    result = subprocess.run([PROGRAM, *words], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@contextmanager
def served(*words):
    command = [PROGRAM, *words, "--no-browser"]
    both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **both) as process:
        try:
            yield next(found[0] for line in process.stdout if (found := ADDRESS.search(line)))
        finally:
            process.kill()


def fetched(address):
    with build_opener(ProxyHandler({})).open(address) as reply:
        return reply.read().decode()


def whole_page(address):
    """The page, once each of its scripts and styles has been fetched too."""
    page = fetched(address)
    files = re.findall(r'(?:src|href)="(/[^"]+\.(?:css|js))"', page)
    assert files
    assert all(fetched(urljoin(address, file)) for file in files)
    return page


def first_run(address):
    return whole_page(
        urljoin(address, re.search(r'href="([^"]*/run/[^"]+)"', whole_page(address))[1])
    )


def test_the_recorded_example_is_shown():
    with served("view") as address:
        assert "granite" in first_run(address)


def test_from_init_to_a_decision(endpoint):
    endpoint.script = by_looks
    release("rc1", 60, true_rate=0.95, context="A record.")
    judge("init")
    judge("run", "rc1.jsonl", *endpoint.flags, "--out", "runs/rc1")
    judge("label", "runs/rc1", "-n", "40", "--export", "sheet.csv")
    fill("sheet.csv")
    judge("label", "runs/rc1", "--import", "sheet.csv")
    judge("report", "runs/rc1", "--bar", "0.6", "--html", "card.html")
    assert "<svg" in Path("card.html").read_text()
    with served("view") as address:
        assert "gpt-4.1-mini" in first_run(address)
    with served("label", "runs/rc1") as address:
        whole_page(address)
