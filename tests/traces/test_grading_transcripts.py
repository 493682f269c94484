"""What the judge is sent of a transcript or an image, and what is refused before any call."""

import base64
import json
import re
import tarfile
from pathlib import Path

import pytest

import harness
from harness.errors import InputError
from harness.grading.wire import Completion
from harness.inputs import shipped
from harness.inputs.items import read_items
from harness.verdicts.loading import read_verdicts
from tests.endpoint import MODEL, Request
from tests.releases import RUBRIC

DATA = Path(__file__).parent / "data"
TRACES = shipped.ROOT / "examples" / "traces.jsonl"
PNG = b"\x89PNG\r\n\x1a\n"


def data_url(content):
    return f"data:image/png;base64,{base64.b64encode(PNG + content).decode()}"


def looking(url):
    parts = [
        {"type": "text", "text": "What is it?"},
        {"type": "image_url", "image_url": {"url": url}},
    ]
    return {"messages": [{"role": "user", "content": parts}], "answer": "A lamp."}


def text_of(messages):
    contents = (message["content"] for message in messages)
    return "\n".join(each if isinstance(each, str) else each[0]["text"] for each in contents)


def passing(messages):
    return Request({"messages": [{"content": text_of(messages)}]}, {}).says("yes")


@pytest.fixture
def sent(monkeypatch):
    """The messages of each call to a judge in this process, which passes everything."""
    calls = []

    class Transport:
        price = None

        def __init__(self, definition):
            pass

        async def send(self, messages, params):
            calls.append(messages)
            return Completion(passing(messages), "stop", MODEL, None, 9, 0.0)

    monkeypatch.setattr("harness.grading.client.Client", Transport)
    return calls


def graded(rows, rubric=None, prompt=None, model=MODEL, **options):
    judge = harness.Judge(model, rubric=rubric, prompt=prompt, concurrency=1)
    return judge.run(rows, progress=False, **options)


def rubric_with(keys):
    Path("own.yaml").write_text(RUBRIC + keys)
    return "own.yaml"


def test_transcripts_get_the_agent_rubric_and_each_turn_in_a_fence(sent):
    run = graded(TRACES)
    assert (run.rubric.name, run.items.graded) == ("agent", 8)
    prompts = [re.sub(r"-[0-9a-f]{6}>", ">", text_of(messages)) for messages in sent]
    (refunded,) = (prompt for prompt in prompts if "Thanks, bye." in prompt)
    assert "Refund an order." in refunded
    assert "<system>\nYou help the customers" in refunded
    assert '<tool_call>\n[call c2 to refund] {"order": 41}\n</tool_call>' in refunded
    assert refunded.endswith("</assistant>\n<user>\nThanks, bye.\n</user>\n</conversation>")


def test_a_probe_changes_the_last_turn_in_its_place(sent):
    run = graded(TRACES)
    sent.clear()
    harness.probes.probe(run, probes=["confidence"], progress=False)
    changed = [text_of(each) for each in sent if "absolutely certain" in text_of(each)]
    assert len(changed) == 8
    (refunded,) = (prompt for prompt in changed if "Thanks, bye." in prompt)
    assert refunded.count("Order 41 is refunded") == 1
    assert refunded.index("without a doubt") < refunded.index("Thanks, bye.")


@pytest.mark.parametrize(
    ("name", "flags", "advice"),
    [
        ("no-reference.jsonl", ["--rubric", "correctness"], "--map reference=ground_truths"),
        ("no-context.csv", [], "--map context=retrieved_docs"),
        ("no-context.csv", ["--rubric", "agent"], "needs the column messages"),
        ("langchain.jsonl", ["--rubric", "retrieval"], "--rubric agent"),
    ],
)
def test_a_rubric_without_its_column_is_refused(cli, sent, name, flags, advice):
    result = cli("run", DATA / name, "--model", MODEL, *flags)
    assert (result.exit_code, sent) == (2, [])
    assert advice in " ".join(result.stderr.split())


def test_the_advised_map_mends_it_and_one_row_with_the_column_is_enough(sent):
    graded(DATA / "no-context.csv", mapping={"context": "retrieved_docs"})
    assert "Delivery costs 4 euros." in text_of(sent[0])
    assert graded([{"answer": "a"}, {"answer": "b", "context": "c"}]).items.graded == 2


def test_what_a_rubric_needs_is_shown_and_is_part_of_the_item(sent):
    rubric = rubric_with("needs: [policy]")
    rows = [{"answer": "No.", "policy": policy} for policy in ("Never refund.", ["Always", 1])]
    run = graded(rows, rubric)
    assert len(set(run.index.contents)) == 2
    assert sum("Never refund.\n</policy-" in text_of(each) for each in sent) == 1
    run.export("export.csv")
    assert list(read_verdicts("export.csv").frame["content"]) == run.index.contents
    assert graded("export.csv", rubric, out="again").index.contents == run.index.contents
    with pytest.raises(InputError, match=r"needs the column policy.*--map policy=policies"):
        graded([{"answer": "No.", "policies": "x", "topic": "y"}], rubric)


def test_a_prompt_does_not_change_what_an_item_is(sent):
    Path("own.jinja").write_text("{{ policy }} {{ answer }} {{ reply_format }}")
    rows = [{"answer": "No.", "policy": policy} for policy in "ab"]
    with pytest.raises(InputError, match=r"row 2 .*`needs: \[policy\]`"):
        graded(rows, rubric_with(""), "own.jinja")
    assert not sent
    run = graded(rows[:1], rubric_with(""), "own.jinja")
    assert run.index.contents == [item.content for item in read_items([{"answer": "No."}])]


def test_rows_that_differ_in_anything_shown_are_different_items():
    chat = json.loads((DATA / "parallel-tools.jsonl").read_text())["messages"]
    swapped = [chat[2] | {"tool_call_id": "c1"}, chat[3] | {"tool_call_id": "c2"}]
    rows = [
        {"messages": chat},
        {"messages": [*chat[:2], *swapped, chat[4]]},
        *({"messages": [*chat[:2], *swapped, chat[4]], name: "x"} for name in ("system", "tools")),
        *(looking(data_url(content)) for content in (b"1", b"2")),
        *({"answer": "A lamp.", "image": data_url(content)} for content in (b"1", b"2")),
    ]
    assert len({item.content for item in read_items(rows)}) == len(rows)


@pytest.mark.parametrize("name", ["whole", "partly"])
def test_the_first_releases_labels_on_transcripts_still_apply(sent, name):
    with tarfile.open(DATA / "first-release.tar.xz") as archive:
        archive.extractall(".", filter="data")
    stored = harness.Run(f"runs/{name}")
    as_read = [item.content for item in read_items(f"{name}.jsonl")]
    assert (as_read == stored.index.contents) == (name == "whole")
    run = graded(f"{name}.jsonl", "rubric.yaml", out="runs/new")
    assert (run.index.contents, run.index.ids) == (stored.index.contents, stored.index.ids)
    assert harness.report(run).calibration_set.used == 20
