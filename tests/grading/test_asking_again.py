"""Reaching a run's judge at an address that was given only on the command line."""

import json
from pathlib import Path

from harness.grading import secrets
from harness.validation.status import JudgeStatus
from tests.grading.test_keys import KEY, leaks
from tests.releases import release


def test_the_message_names_api_base_and_giving_it_works(project, monkeypatch):
    settings = json.loads(Path("judge.yaml").read_text())
    settings.pop("api_base", None)
    Path("judge.yaml").write_text(json.dumps(settings))
    given = ("--api-base", project.endpoint.url.replace("/v1", f"/{KEY}/v1"))
    release("rc1", 25)
    project.run("rc1", *given)
    project.label("rc1", "-n", 25)
    monkeypatch.setattr(JudgeStatus, "predates_drift", lambda *_: True)  # so validate asks again
    for command in (("probe", "--only", "repeat", "--sample", 2), ("validate",)):
        secrets._hidden.clear()  # as in a later command
        refused = project.cli(*command, "runs/rc1")
        assert (refused.exit_code, "--api-base" in refused.stderr) == (2, True)
        asked = project.cli(*command, "runs/rc1", *given)
        assert (asked.exit_code, leaks(KEY, refused, asked)) == (0, [])
