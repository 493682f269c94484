import pytest

from tests.evidence.team import Judges, Team


@pytest.fixture
def judges(monkeypatch):
    scripted = Judges()
    monkeypatch.setattr("harness.grading.client.Client", scripted)
    return scripted


@pytest.fixture
def team(judges, workdir):
    return Team(workdir)
