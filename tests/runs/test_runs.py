import asyncio
import errno
import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.errors import InputError
from harness.runs.folder import locked
from tests.endpoint import Error, fair, items, write_jsonl

COMMAND = [sys.executable, "-m", "harness"]
MIXED = harness.Rubric(
    name="mixed",
    version="1",
    questions=[
        {"id": "right", "text": "Right?"},
        {"id": "tone", "text": "Tone?", "scale": [1, 5], "pass_at": 4},
        {"id": "brief", "text": "Brief?", "required": False},
    ],
)


def replies(folder):
    return [json.loads(line) for line in Path(folder, "replies.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_pays_again_only_for_the_calls_in_flight(endpoint, cli, how):
    words = ["run", write_jsonl("a.jsonl", items(30)), *endpoint.flags, "--concurrency", "4"]
    all_hang, release = threading.Event(), threading.Event()

    def script(request):
        if (place := endpoint.requests.index(request)) >= 12:
            if place == 15:
                all_hang.set()
            release.wait(60)
        return fair(request)

    endpoint.script = script
    process = subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True)
    try:
        assert all_hang.wait(60)
        process.send_signal(how)
        assert "Traceback" not in process.communicate(timeout=20)[1]
    finally:
        process.kill()
        release.set()
    assert process.returncode == (130 if how == signal.SIGINT else -9)
    (folder,) = Path("runs").iterdir()
    assert harness.report(folder).items.graded == 12
    with (folder / "replies.jsonl").open("a") as log:
        log.write('{"id": "torn by a power cu')

    assert cli(*words).exit_code == 0
    assert Counter(Counter(r.answer for r in endpoint.requests).values()) == {1: 26, 2: 4}
    assert harness.Run(folder).items.graded == 30


def test_a_cached_run_is_free_and_does_not_import_litellm(endpoint):
    endpoint.judge().run(write_jsonl("a.jsonl", items(5)))
    command = [sys.executable, "-X", "importtime", "-m", "harness", "run", "a.jsonl", "--out", "b"]
    console = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = subprocess.run([*command, *endpoint.flags], capture_output=True, env=console)
    assert (result.returncode, len(endpoint.requests)) == (0, 5)
    assert b"harness.api.judge" in result.stderr
    assert b"litellm" not in result.stderr
    assert b"Judge Report Card" in result.stdout
    assert harness.Run("b").manifest.spent == 0


def test_the_cache_misses_when_anything_in_the_request_changes(endpoint):
    reworded = harness.Rubric(name="r", version="1", questions=[{"id": "q", "text": "Good?"}])
    changes = [
        {},
        {"rubric": reworded},
        {"model": "openai/gpt-4.1"},
        {"params": {"temperature": 0.5}},
        {"api_base": endpoint.url.replace("127.0.0.1", "localhost")},
    ]
    for change in changes * 2:
        endpoint.judge(**change).grade(answer="x")
    assert len(endpoint.requests) == len(changes)


def test_an_endpoint_from_the_environment_is_in_the_cache_key(endpoint, monkeypatch):
    for url in (endpoint.url, endpoint.url.replace("127.0.0.1", "localhost")):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        endpoint.judge(api_base=None).grade(answer="x")
    assert len(endpoint.requests) == 2


def test_a_different_judge_never_writes_into_a_run(endpoint):
    endpoint.judge().run(items(2), out="rc1")
    before = {path: path.read_bytes() for path in Path("rc1").glob("[!.]*")}
    Path("1.0.jinja").write_text(Path("rc1/prompt.jinja").read_text().replace("You grade", "Grade"))
    for change, said in [
        ({"prompt": "1.0.jinja"}, r"prompt \(edited, still 1.0\)"),
        ({"rubric": "summary"}, "rubric"),
        ({"model": "openai/gpt-4.1"}, "model"),
        ({"api_base": endpoint.url + "/other"}, "endpoint"),
    ]:
        with pytest.raises(InputError, match=f"different judge. Changed: {said}"):
            endpoint.judge(**change).run(items(2), out="rc1")
    with pytest.raises(InputError, match="not a run"):
        endpoint.judge().run(items(2), out=".")
    assert before == {path: path.read_bytes() for path in Path("rc1").glob("[!.]*")}


def test_a_changed_answer_is_graded_again_and_the_old_one_is_kept(endpoint):
    rows = items(3)
    endpoint.judge().run(rows, out="rc1")
    rows[0]["answer"] = "Now good."
    run = endpoint.judge().run(rows, out="rc1")
    assert (len(endpoint.requests), harness.report(run).observed_rate.value) == (4, 1)
    assert "BAD" in Path("rc1/items.1.jsonl").read_text()


def test_the_first_order_of_a_pair_follows_the_seed(endpoint):
    pairs = [
        {"id": str(n), "answer_a": f"a{n}", "answer_b": f"b{n}", "context": "c"} for n in range(12)
    ]

    def first_orders(seed, out):
        run = endpoint.judge(concurrency=1).run(pairs, seed=seed, out=out)
        assert run.manifest.seed == seed
        assert len(replies(out)) == 24
        return {reply["id"]: reply["order"] for reply in reversed(replies(out))}

    assert first_orders(1, "one") == first_orders(1, "again") != first_orders(2, "two")
    assert set(first_orders(1, "one").values()) == {"ab", "ba"}


def test_required_questions_decide(endpoint):
    judge = endpoint.judge(rubric=MIXED)
    endpoint.script = lambda r: r.says("yes", tone=int(r.answer), brief="no")
    assert [judge.grade(answer=score).passed for score in "34"] == [False, True]

    def script(request):
        a, b = ("first", "second")[:: 1 if request.fenced("first") == "a" else -1]
        return request.says(a, tone="tie", brief=b)

    endpoint.script = script
    assert judge.grade(answer_a="a", answer_b="b").winner == "a"
    endpoint.script = lambda r: r.says("first")
    assert judge.grade(answer_a="c", answer_b="d").winner == "tie"


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx"])
def test_an_export_reads_back_as_the_same_card(endpoint, suffix):
    def script(request):
        bad = "BAD" in request.answer
        return Error(400) if "7" in request.answer else request.says("yes", tone=2 if bad else 5)

    endpoint.script = script
    rows = items(12, bad_every=3, topic="=1+1")
    for n, row in enumerate(rows[:8]):
        row |= {"human": "fail" if n % 4 == 0 else "pass", "human.tone": 1 + n % 5}
    run = endpoint.judge(rubric=MIXED).run(pd.DataFrame(rows))
    run.export(path := f"out.{suffix}")
    direct, again = harness.report(run).to_dict(), harness.report(path).to_dict()
    for key in ("items", "observed_rate", "corrected_rate", "kappa", "questions", "judge_model"):
        assert again[key] == direct[key]
    if suffix == "jsonl":
        table = pd.read_json(path, lines=True).set_index("id")
        assert table["judge"].iloc[[0, 1]].tolist() == [0, 1]
        assert (table.loc["i7", "status"], pd.isna(table.loc["i7", "judge"])) == ("rejected", True)
        assert (table.loc["i1", "reason.tone"], table.loc["i1", "topic"]) == ("Why tone.", "=1+1")


def test_a_stopped_run_is_a_fair_sample(endpoint):
    run = endpoint.judge().run(items(60, human="pass"), max_cost=0.01)
    card = harness.report(run)
    assert 0 < card.items.graded == card.corrected_rate.n == 60 - card.pending < 60
    run.export("out.csv")
    assert harness.report("out.csv").items == card.items


def test_keys_reach_no_file(endpoint, cli):
    key = "my-own-key-9876543210"
    params = {"api_key": key, "extra_headers": {"X-Token": key}}
    Path("judge.yaml").write_text(
        json.dumps({"model": "openai/m", "api_base": endpoint.url, "params": params})
    )
    endpoint.script = lambda r: Error(400, f"Refused {key}") if "BAD" in r.answer else fair(r)
    result = cli("run", write_jsonl("a.jsonl", items(3)), "--out", "rc1", "--html", "card.html")
    assert key in endpoint.requests[0].headers.values()
    Path("judge.yaml").unlink()
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"[key]" in written
    for secret in (key, os.environ["OPENAI_API_KEY"]):
        assert secret.encode() not in written + result.output.encode()


def test_a_runs_judge_gets_the_key_of_its_endpoint_and_no_other_models_price(endpoint):
    settings = {"model": "openai/a", "api_base": endpoint.url, "price": {"input": 1, "output": 1}}
    Path("judge.yaml").write_text(json.dumps(settings | {"params": {"api_key": "own-key-12345"}}))
    run = harness.Judge.from_file(model="openai/b").run(items(1))
    harness.Judge.from_run(run).grade(answer="again", context=None)
    assert ["Bearer own-key-12345" in r.headers.values() for r in endpoint.requests] == [True] * 2
    assert run.manifest.spent is None

    Path("judge.yaml").write_text('{"model": "anthropic/c", "params": {"api_key": "other-12345"}}')
    assert "api_key" not in harness.Judge.from_run(run).definition().params


def test_an_address_is_stored_without_its_credentials(endpoint):
    judge = endpoint.judge(api_base="https://user:hunter2@example.com/v1/?key=abc")
    assert judge.definition().endpoint == "https://example.com/v1"


def test_two_commands_on_one_run(endpoint, cli):
    with locked(Path("rc1")):
        result = cli("run", write_jsonl("a.jsonl", items(2)), *endpoint.flags, "--out", "rc1")
    assert (result.exit_code, "Another command" in result.stderr, endpoint.requests) == (
        2,
        True,
        [],
    )


def test_a_full_disk_gives_a_message_and_damages_nothing(endpoint, cli):
    resource = pytest.importorskip("resource")
    words = ["run", write_jsonl("a.jsonl", items(300)), *endpoint.flags, "--out", "rc1"]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    endpoint.judge().grade(answer="import litellm first")
    resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, limits[1]))
    try:
        result = cli(*words, "--concurrency", 2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.exit_code, "disk" in result.stderr or "space" in result.stderr) == (2, True)
    assert len(endpoint.requests) - 1 - 2 <= harness.Run("rc1").items.graded < 300
    assert cli(*words, "--sample", 30).exit_code == 0


def test_a_read_only_folder_gives_a_message(endpoint, cli, monkeypatch):
    def refuse(path, *_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))

    write_jsonl("a.jsonl", items(2))
    monkeypatch.setattr(Path, "mkdir", refuse)  # permissions do not bind root
    result = cli("run", "a.jsonl", *endpoint.flags)
    assert (result.exit_code, endpoint.requests) == (2, [])
    assert "runs: Read-only file system. Use a folder" in result.stderr


def test_cancelling_arun_stops_the_calls(endpoint):
    async def cancelled():
        task = asyncio.create_task(endpoint.judge(concurrency=1).arun(items(2000), out="rc1"))
        while not endpoint.requests:
            await asyncio.sleep(0.01)
        task.cancel()

    asyncio.run(cancelled())
    assert len(endpoint.requests) - 1 <= harness.Run("rc1").items.graded < 2000


def test_a_newer_format_is_refused_by_name(endpoint):
    endpoint.judge().run(items(1), out="rc1")
    path = Path("rc1/run.json")
    path.write_text(path.read_text().replace('"format": 2', '"format": 99'))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        harness.report("rc1")


def test_init_sets_up_a_folder_and_keeps_what_is_there(endpoint, cli):
    Path("new").mkdir()
    Path("new/judge.yaml").write_text("rubric: rubrics/preference.yaml\n")
    assert "kept  new/judge.yaml" in cli("init", "new").stdout
    result = cli("run", "new/examples/pairs.jsonl", "--judge", "new/judge.yaml", *endpoint.flags)
    assert (result.exit_code, endpoint.requests[0].questions) == (0, ["better"])
