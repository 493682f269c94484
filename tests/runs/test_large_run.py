"""The card of a large run gets the memory of litellm's process."""

import json

import pytest

from harness.cli import main
from harness.grading.client.process import litellm_process


def test_a_large_run_ends_litellm_before_its_card(endpoint, monkeypatch, tmp_path):
    monkeypatch.setattr("harness.cli.run._LARGE_RUN", 0)
    items = tmp_path / "items.jsonl"
    items.write_text(json.dumps({"question": "Capital?", "context": "Paris", "answer": "Paris"}))
    process = litellm_process()
    with pytest.raises(SystemExit) as ended:
        main(["run", str(items), "--model", "openai/gpt-4.1-mini", "--api-base", endpoint.url])
    assert ended.value.code == 0
    assert process.child.poll() is not None
