"""A program that uses litellm itself, and the process in which ours runs apart from it."""

import asyncio
import json
import os
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest

import harness
import tests.endpoint as scripted
from harness.errors import InputError, JudgeError
from harness.grading.client import process
from tests.endpoint import MODEL, Endpoint, Error, completion, fair, items

PRELUDE = f"""
import asyncio, json, os, sys
import harness

OURS, THEIRS = sys.argv[1:]

def grade(answer):
    judge = harness.Judge({MODEL!r}, api_base=OURS)
    return judge.grade(answer=answer).replies[-1]
"""


@pytest.fixture
def theirs():
    with Endpoint() as server:
        server.script = lambda request: "Hello."
        yield server
        server.shutdown()


@pytest.fixture
def host(endpoint, theirs):
    """Runs a program, and returns the JSON that is all it prints."""

    def run(code, **variables):
        variables |= {
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "PYTHONPATH": os.pathsep.join(
                [str(Path.cwd()), str(Path(harness.__file__).parents[1])]
            ),
        }
        program = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), endpoint.url, theirs.url]
        done = subprocess.run(program, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def listed_cost(request):
    usage = completion(request, fair(request))["usage"]
    return (usage["prompt_tokens"] * 0.4 + usage["completion_tokens"] * 1.6) / 1e6


@pytest.mark.parametrize("first", ["", "grade('Early.')"], ids=["set before", "set after"])
def test_the_hosts_settings_and_ours_never_meet(host, endpoint, theirs, first):
    seen = host(f"""
        {first}
        import litellm
        from litellm.integrations.custom_logger import CustomLogger

        events = []

        class Watcher(CustomLogger):
            async def async_pre_call_deployment_hook(self, call, call_type):
                return call | {{"temperature": 1}}

            async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
                events.append([kwargs["messages"][0]["content"], id(asyncio.get_running_loop())])

        litellm.callbacks = [Watcher()]
        litellm.cache = litellm.Cache()
        litellm.drop_params = litellm.modify_params = True
        litellm.model_alias_map = {{{MODEL!r}: "openai/gpt-4o"}}
        litellm.api_base = THEIRS
        litellm.api_key = "sk-of-the-host"
        litellm.headers = {{"X-Host": "yes"}}
        litellm.num_retries = 3
        litellm.post_call_rules = [lambda text: "verdict" not in text]
        price = {{"input_cost_per_token": 1, "output_cost_per_token": 1}}
        litellm.register_model({{"gpt-4.1-mini": price | {{"litellm_provider": "openai"}}}})

        async def main():
            replies = []
            for word in ("One", "Two"):
                await litellm.acompletion({MODEL!r}, [{{"role": "user", "content": word}}])
                os.makedirs(word + "/.git")  # another project, so that our cache cannot answer
                os.chdir(word)
                replies.append(await asyncio.to_thread(grade, "The same."))
                os.chdir("..")
            async with asyncio.timeout(20):
                while len(events) < 2:
                    await asyncio.sleep(0.01)
            here = id(asyncio.get_running_loop())
            print(json.dumps({{
                "replies": [[reply.status, reply.cost] for reply in replies],
                "events": [[word, loop == here] for word, loop in events],
            }}))

        asyncio.run(main())
    """)
    ours = [request for request in endpoint.requests if request.answer == "The same."]
    assert len(ours) == 2
    assert seen["replies"] == [["graded", pytest.approx(listed_cost(each))] for each in ours]
    for request in ours:
        assert (request.body["model"], request.body["temperature"]) == ("gpt-4.1-mini", 0)
        assert f"Bearer {os.environ['OPENAI_API_KEY']}" in request.headers.values()
        assert "x-host" not in map(str.lower, request.headers)
    assert seen["events"] == [["One", True], ["Two", True]]
    assert [(r.body["model"], r.body["temperature"]) for r in theirs.requests] == [
        ("gpt-4o", 1)
    ] * 2


def test_a_host_that_imports_litellm_later_finds_everything_untouched(host):
    Path(".env").write_text("OPENAI_ORGANIZATION=from-the-file")
    assert host("""
        before = dict(os.environ)
        status = grade("Fine.").status
        untouched = ["litellm" not in sys.modules, dict(os.environ) == before]
        import litellm
        print(json.dumps([status, untouched, litellm.suppress_debug_info]))
    """) == ["graded", [True, True], False]


def test_variables_for_the_hosts_litellm_change_no_call(host, endpoint, theirs):
    words = "Could not finish the message because max_tokens or model output limit was reached."
    endpoint.script = lambda request: Error(400, words)
    status = host(
        "print(json.dumps(grade('Fine.').status))",
        EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER="true",
        USE_LITELLM_PROXY="true",
        LITELLM_PROXY_API_BASE=theirs.url,
        LITELLM_DROP_PARAMS="true",
        OPENAI_ORGANIZATION="org-1",
    )
    assert (status, theirs.requests) == ("truncated", [])
    assert "org-1" in endpoint.requests[0].headers.values()


@pytest.mark.parametrize("fault", ["raise TypeError('a new signature')", "self.model = None"])
def test_a_changed_logging_class_only_costs_the_shortcut(host, endpoint, fault):
    # Stands in for a release whose class cannot be built from outside as it is today.
    Path("sitecustomize.py").write_text(
        textwrap.dedent(f"""
        import sys
        if "client.service" in " ".join(sys.orig_argv[:3]):
            from litellm.litellm_core_utils.litellm_logging import Logging
            original = Logging.__init__

            def changed(self, *args, **options):
                if sys._getframe(1).f_globals["__name__"].startswith("harness"):
                    open("tried", "w").close()
                    {fault}
                else:
                    original(self, *args, **options)

            Logging.__init__ = changed
        """)
    )
    status, cost = host("reply = grade('Fine.'); print(json.dumps([reply.status, reply.cost]))")
    assert Path("tried").exists()
    assert (status, cost) == ("graded", pytest.approx(listed_cost(*endpoint.requests)))


@pytest.mark.parametrize(
    "change",
    [
        lambda body: None,
        lambda body: body.update(service_tier="priority"),
        lambda body: body.update(model="gpt-4o"),
        lambda body: body["usage"].update(prompt_tokens_details={"cached_tokens": 200}),
        lambda body: body["usage"].update(completion_tokens_details={"reasoning_tokens": 9}),
    ],
)
def test_a_reply_costs_the_same_first_or_after_plain_ones(endpoint, monkeypatch, change):
    def changed(request, result):
        body = completion(request, result)
        if len(endpoint.requests) != 2:
            change(body)
        return body

    monkeypatch.setattr(scripted, "completion", changed)
    run = endpoint.judge(concurrency=1).run([{"answer": each, "context": "c"} for each in "abc"])
    lines = (run.folder / "replies.jsonl").read_text().splitlines()
    first, _, last = (json.loads(line)["cost"] for line in lines)
    assert last == pytest.approx(first)


def test_a_key_that_is_replaced_later_is_used(endpoint, monkeypatch):
    judge = endpoint.judge()
    judge.grade(answer="One.")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-second-key")
    judge.grade(answer="Two.")
    assert "Bearer sk-the-second-key" in endpoint.requests[-1].headers.values()


def test_a_key_that_is_replaced_later_is_kept_out_of_replies_and_the_cache(endpoint, monkeypatch):
    key = "the-second-key"
    endpoint.script = lambda request: fair(request).replace("Why", request.answer)
    judge = endpoint.judge()
    judge.grade(answer="One.")
    monkeypatch.setenv("OPENAI_API_KEY", key)
    assert judge.grade(answer=key).questions["numbers"].reason == "[key] numbers."
    assert not any(key.encode() in file.read_bytes() for file in Path(".judge").iterdir())


def test_what_python_prints_as_it_starts_is_not_taken_for_an_answer(host):
    Path("sitecustomize.py").write_text(
        "import sys\n"
        "if 'client.service' in ' '.join(sys.orig_argv[:3]):\n"
        "    print('A banner.', end='', flush=True)\n"
    )
    assert host("print(json.dumps(grade('Fine.').status))") == "graded"


def test_a_parameter_of_the_hosts_own_class_is_sent_as_its_value(host, endpoint):
    status = host(f"""
        import enum
        Team = enum.StrEnum("Team", ["search"])
        judge = harness.Judge({MODEL!r}, api_base=OURS, params={{"user": Team.search}})
        print(json.dumps(judge.grade(answer="Fine.").status))
    """)
    assert status == "graded"
    assert endpoint.requests[0].body["user"] == "search"


def test_a_call_is_asked_again_when_litellms_process_dies(endpoint):
    def script(request):
        if len(endpoint.requests) == 1:
            process.litellm_process().child.kill()
            threading.Event().wait(1)
        return fair(request)

    endpoint.script = script
    run = endpoint.judge().run(items(1))
    lines = (run.folder / "replies.jsonl").read_text().splitlines()
    assert [json.loads(line)["status"] for line in lines] == ["lost", "graded"]


def test_a_litellm_that_cannot_be_imported_is_named(endpoint, monkeypatch, workdir):
    Path("litellm.py").write_text("raise ImportError('broken')")
    monkeypatch.syspath_prepend(workdir)
    monkeypatch.setattr(process, "_children", {})
    with pytest.raises(JudgeError, match="Cannot start litellm's process"):
        endpoint.judge().grade(answer="x")


def test_a_parameter_that_cannot_leave_the_process_is_refused(endpoint):
    with pytest.raises(InputError, match="plain data"):
        endpoint.judge(params={"api_key": threading.Lock()}).grade(answer="x")


def test_a_cancelled_call_hangs_up_on_the_provider(endpoint):
    async def hung_up():
        connections = asyncio.Queue()
        server = await asyncio.start_server(
            lambda *ends: connections.put_nowait(ends), "127.0.0.1", 0
        )
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        options = {"model": MODEL, "api_base": url, "timeout": 600}
        messages = [{"role": "user", "content": "Hello."}]
        call = asyncio.create_task(
            process.litellm_process().ask("complete", messages, options, None)
        )
        reader, writer = await connections.get()
        await reader.readuntil(b"Hello.")
        call.cancel()
        await asyncio.wait_for(reader.read(), 20)
        writer.close()
        server.close()
        return reader.at_eof()

    assert asyncio.run(hung_up())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_host_gets_its_own_process_and_leaves_the_first_alone(host):
    assert host("""
        from harness.grading.client.process import litellm_process
        grade("One.")
        first = litellm_process()
        if not os.fork():
            sys.exit(grade("Two.").status != "graded")
        print(json.dumps([os.wait()[1], grade("Three.").status, litellm_process() is first]))
    """) == [0, "graded", True]
