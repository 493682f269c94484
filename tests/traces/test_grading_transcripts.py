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
from tests.endpoint import MODEL, Reply, Request, write_jsonl
from tests.releases import RUBRIC, fill
from tests.scale.batch_endpoint import BatchEndpoint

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
        ("langchain.jsonl", ["--rubric", "retrieval"], "so grade them with --rubric agent"),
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


def test_an_image_reaches_the_provider_and_its_address_is_not_fetched(endpoint):
    endpoint.script = lambda request: Reply(passing(request.body["messages"]), prompt_tokens=900)
    urls = [data_url(b"1"), f"https://127.0.0.1:{endpoint.server_port}/lamp.png"]
    run = endpoint.judge().run([looking(url) for url in urls], progress=False)
    assert run.items.graded == 2
    parts = [request.body["messages"][-1]["content"][-1] for request in endpoint.requests]
    assert sorted(part["image_url"]["url"] for part in parts) == urls


@pytest.mark.parametrize(
    ("model", "url", "cause"),
    [
        ("openai/gpt-3.5-turbo", data_url(b"1"), "cannot see"),
        ("gemini/gemini-2.5-flash", "https://images.invalid/a.png", "no address in an item"),
        ("anthropic/claude-haiku-4-5", "http://images.invalid/a.png", "no address in an item"),
        (MODEL, "lamp.png", "--map images=COLUMN"),
    ],
)
def test_an_image_that_cannot_be_shown_is_refused_before_any_call(sent, model, url, cause):
    Path("lamp.png").write_bytes(PNG)
    with pytest.raises(InputError, match=f"row 2: .*{cause}"):
        graded(
            [
                {"messages": [{"role": "user", "content": "Hi"}], "answer": "Hello."},
                looking(url),
            ],
            model=model,
        )
    assert not sent


def test_files_are_read_only_from_a_column_that_is_mapped_as_images(sent):
    Path("set").mkdir()
    Path("set/lamp.png").write_bytes(PNG + b"1")
    Path("set/notes.png").write_text("private")
    write_jsonl("set/a.jsonl", [{"question": "What?", "answer": "A lamp.", "image": "lamp.png"}])
    write_jsonl("set/b.jsonl", [{"question": "What?", "answer": "A lamp.", "image": "notes.png"}])
    with pytest.raises(InputError, match="--map images=COLUMN"):
        graded("set/a.jsonl", "instructions")
    with pytest.raises(InputError, match="is not a PNG"):
        graded("set/b.jsonl", "instructions", mapping={"images": "image"})
    graded("set/a.jsonl", "instructions", mapping={"Images": "image"})
    ((*_, message),) = sent
    assert message["content"][-1]["image_url"]["url"] == data_url(b"1")


def test_images_count_in_the_dry_run_and_the_ceiling(endpoint):
    endpoint.script = lambda request: Reply(passing(request.body["messages"]), prompt_tokens=900)
    judge = endpoint.judge(rubric="instructions", price={"input": 1, "output": 0})
    plain = {"question": "What?", "answer": "A lamp."}
    seen = plain | {"image": data_url(b"1" * 400_000)}
    low, high = judge.dry_run([plain]).input_tokens
    with_image = judge.dry_run([seen]).input_tokens
    assert 85 <= with_image[0] - low < 200
    assert 5000 <= with_image[1] - high < 5200
    assert judge.run([seen], max_cost=0.02, progress=False).stopped
    assert not endpoint.requests
    assert not judge.run([plain], max_cost=0.02, progress=False).stopped
    assert not judge.run([seen], max_cost=0.06, progress=False).stopped


def test_a_batch_carries_the_images(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    monkeypatch.setattr("harness.grading.batch.driver.FIRST_POLL", 0.002)
    with BatchEndpoint() as server:
        server.script = lambda request: Reply(passing(request.body["messages"]), prompt_tokens=900)
        run = server.judge().run([looking(data_url(b"1"))], batch=True, progress=False)
        server.shutdown()
    assert run.items.graded == 1
    assert data_url(b"1").encode() in server.files[server.batches[0]["input_file_id"]]


def test_a_rater_sees_the_transcript_the_images_and_what_the_rubric_needs(sent, cli):
    row = looking(data_url(b"1")) | {"system": "Be brief.", "policy": "No guesses.", "note": "n"}
    run = graded([row | {"model": "secret"}], rubric_with("needs: [policy, note]"))
    cli("label", run.folder, "--rater", "rater-1", "--export", "sheet.csv")
    (line,) = fill("sheet.csv", lambda _: "yes")
    assert line["question"] == "system: Be brief.\n\nuser: What is it?\n[image]"
    assert (line["policy"], line["item_note"], line["note"]) == ("No guesses.", "n", "")
    assert "secret" not in line.values()
    assert Path(line["images"]).read_bytes() == PNG + b"1"
    assert cli("label", run.folder, "--import", "sheet.csv").exit_code == 0
