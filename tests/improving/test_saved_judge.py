"""What `judge improve` tries with a decision model, and that it saves the judge it confirmed."""

from pathlib import Path

import pytest

import harness
from harness.api.improving import saving
from harness.errors import InputError, JudgeError
from harness.storage.workspace import Workspace
from tests.decisions.replay import CHEAP, DEAR, RUBRIC, Replay
from tests.improving.test_improve import ROWS, with_splits


@pytest.mark.parametrize(
    "options",
    [
        {"model": CHEAP, "threshold": 0.8},
        {"model": DEAR, "mode": "decision", "threshold": {"correct": 0.001}},
        {"model": DEAR, "params": {"temperature": 0, "stop": ["no"], "api_key": "sk-0123456789ab"}},
    ],
)
def test_the_saved_judge_has_the_confirmed_fingerprint(workdir, options):
    confirmed = harness.Judge(rubric=RUBRIC, **options).definition()
    path = saving.save_judge(Workspace.current(), confirmed)
    assert harness.Judge.from_file(path).definition().fingerprint == confirmed.fingerprint


def test_files_that_would_give_another_judge_are_not_written(workdir, monkeypatch):
    confirmed = harness.Judge(CHEAP, rubric=RUBRIC, threshold=0.8).definition()
    monkeypatch.setattr(saving, "settings_of", lambda _: {"model": CHEAP})
    with pytest.raises(InputError, match="Changed: threshold"):
        saving.save_judge(Workspace.current(), confirmed)
    assert not Path("judges").exists()


def test_a_decision_model_writes_no_rules_and_its_rivals_give_probabilities(workdir, monkeypatch):
    rows = with_splits(ROWS[:60])
    replay = Replay({row["answer"]: (0.9, True) for row in rows})
    asked = set()

    def client(definition):
        asked.add((definition.model, definition.mode, definition.rubric.name))
        return replay(definition)

    monkeypatch.setattr("harness.grading.client.Client", client)
    run = harness.Judge(CHEAP, rubric=RUBRIC).run(rows, progress=False)
    with pytest.raises(JudgeError, match=f"{DEAR} gives no log-probabilities"):
        harness.improve(run, models=DEAR, progress=False)
    assert asked == {(CHEAP, "decision model", "r"), (DEAR, "logprobs", "r")}
