"""Both forms of the labelling page in Firefox, driven through geckodriver's WebDriver."""

import json
import re
import shutil
import subprocess
import time
from http.client import HTTPConnection

import pytest

import harness
from harness.api.labelling import start_task
from tests.evidence.team import answers
from tests.labels.pages import said, stored

ENTER = "\ue007"
LEFT = "\ue012"


class Firefox:
    def __init__(self, address, downloads):
        self._connection = HTTPConnection(address, timeout=120)
        self._session = "/session"
        prefs = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
        options = {"moz:firefoxOptions": {"args": ["-headless"], "prefs": prefs}}
        self._session += "/" + self.ask("", capabilities={"alwaysMatch": options})["sessionId"]

    def ask(self, path, method="POST", **body):
        self._connection.request(method, self._session + path, json.dumps(body))
        response = self._connection.getresponse()
        value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def press(self, keys, *, then):
        steps = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.ask("/actions", actions=[{"type": "key", "id": "keys", "actions": steps}])
        script = "return document.body.innerText"
        wait_for(lambda: then in self.ask("/execute/sync", script=script, args=[]))


def wait_for(is_so):
    deadline = time.monotonic() + 20
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(downloads):
    if not (shutil.which("geckodriver") and shutil.which("firefox")):
        pytest.skip("geckodriver and Firefox are not both on PATH")
    with subprocess.Popen(["geckodriver", "--port", "0"], stdout=subprocess.PIPE) as driver:
        try:
            address = re.search(r"Listening on (\S+)", driver.stdout.readline().decode())[1]
            browser = Firefox(address, downloads)
            yield browser
            browser.ask("", "DELETE")
        finally:
            driver.terminate()


@pytest.mark.parametrize("is_file", [False, True])
def test_labelling_correcting_and_finishing(team, firefox, downloads, serve, export, is_file):
    run = team.grade(answers("rc1", 0.7, 3), "rc1")
    task = start_task(run, "rater-1")
    task.draw(3)
    firefox.ask("/url", url=export(run, "-n", "3") if is_file else serve(task))
    firefox.press("", then="0 of 3")
    firefox.press(f"yn{ENTER}", then="1 of 3")
    firefox.press(f"mtoo curt{ENTER}", then="1 of 3")
    firefox.ask("/refresh")
    firefox.press("", then="1 of 3")
    firefox.press(f"a{ENTER}", then="2 of 3")
    firefox.press(LEFT * 2, then="You labelled this item")
    firefox.press(f"n{ENTER}ny{ENTER}", then="3 of 3")
    firefox.press(ENTER, then="among your downloads" if is_file else "Your labels are saved")
    if is_file:
        saved = downloads / "page-rater-1.json"
        wait_for(lambda: saved.exists() and saved.stat().st_size)
        harness.store_labels(run, saved)
    assert stored(run) == [said(0, 0), said(1, 1, "too curt"), said(0, 1)]
