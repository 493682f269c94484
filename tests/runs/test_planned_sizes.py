"""A dry run adds up the sizes that planning kept, and renders no prompt again."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import Judge, Rubric
from harness.errors import InputError
from harness.grading import cache
from harness.grading.calls import CallMaker
from harness.inputs.items import read_items
from harness.runs.plan import planned
from tests.evidence.team import Judges, Team, answers

OWN_CRITERIA = Rubric(name="own", version="1", criteria="asks", pass_at=0.5)
SINGLES = [{"answer": "Größe " * n, "asks": ["Is it right?"] * n} for n in range(1, 9)]
PAIRS = [{"answer_a": "返金" * n, "answer_b": "no"} for n in range(1, 9)]


@pytest.mark.parametrize(
    ("kind", "rubric", "rows"), [("single", OWN_CRITERIA, SINGLES), ("pair", "preference", PAIRS)]
)
def test_each_queued_call_has_the_key_and_size_of_its_rendering(kind, rubric, rows, tmp_path):
    usual, other = (
        CallMaker(Judge("openai/gpt-4.1-mini", rubric=rubric, mode=mode).definition(kind))
        for mode in (None, "decision")
    )
    with planned(usual, read_items(rows), tmp_path, seed_for=lambda *_: 3, sample=5) as plan:
        for each in (plan, plan.for_another_judge(other)):
            calls = [(queued, queued.rendered()) for calls in each for queued in calls]
            assert len({call.id for _, call in calls}) == 5
            for queued, call in calls:
                assert (queued.call_id, queued.size) == (call.call_id, call.size)


def test_a_dry_run_counts_cached_calls_across_look_ups(monkeypatch):
    monkeypatch.setattr(cache, "_KEYS_A_QUERY", 3)
    monkeypatch.setattr("harness.grading.client.Client", Judges())
    rows = answers("a", 0.5, 11)
    Team(Path.cwd())
    judge = Judge.from_file()
    judge.run(rows[:7])
    estimate = judge.dry_run(rows)
    assert (estimate.items, estimate.cached, estimate.calls) == (11, 7, 4)
    assert estimate.input_tokens == judge.dry_run(rows[7:]).input_tokens


def test_a_dry_run_checks_the_rows_that_it_does_not_store():
    rows = [{"answer": "yes", "human": 1}, {"answer": "no", "human": "perhaps so"}]
    with pytest.raises(InputError, match="row 2, column human"):
        Judge("openai/gpt-4.1-mini").dry_run(rows)


def test_a_dry_run_loads_no_pandas():
    Path("items.jsonl").write_text('{"question": "Why?", "context": "So.", "answer": "So."}\n')
    code = (
        "import sys; from harness.cli import main; main(standalone_mode=False); "
        "assert 'pandas' not in sys.modules"
    )
    words = ["run", "items.jsonl", "--dry-run", "--model", "openai/gpt-4.1-mini"]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, check=True)
    assert b"Nothing was called" in done.stdout
