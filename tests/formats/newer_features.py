"""The runs of tests/data/format-2-features.tar.xz, which use what format 1 could not store."""

import harness
from tests.decisions.replay import DEAR, Replay, cascade, simulated
from tests.formats.stored_folders import DATA

ARCHIVE = DATA / "format-2-features.tar.xz"
QUESTIONS = [
    {"id": "correct", "text": "Is it right?"},
    {"id": "quick", "text": "Is it quick?", "check": "seconds < 4 and 'find' in tools_called"},
]


class AnyAnswer(dict):
    """A probe's changed answer passes."""

    def __missing__(self, answer):
        return 1.0, True


def transcript(number):
    call = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": f"Question {number}?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "Found."},
        {"role": "assistant", "content": f"Answer {number}"},
    ]
    tools = [{"name": "find", "description": "Finds a record."}]
    return {"id": f"t{number}", "messages": messages, "tools": tools, "seconds": number % 5}


def grade_both(monkeypatch):
    """Grade a cascade and some transcripts, or resume them. Returns the calls by model."""
    judges = Replay(simulated(400))
    judges.recorded = AnyAnswer(judges.recorded)
    monkeypatch.setattr("harness.grading.client.Client", judges)
    cascade().run(judges.rows, out="runs/cascade", progress=False)
    rubric = harness.Rubric(name="agents", version="1", questions=QUESTIONS)
    rows = list(map(transcript, range(20)))
    run = harness.Judge(DEAR, rubric=rubric).run(rows, out="runs/agents", progress=False)
    harness.probe(run, probes="verbosity", sample=5, progress=False)
    return judges.calls
