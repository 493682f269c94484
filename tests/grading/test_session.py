"""What the calls of one command, or of one judge's `grade` and `agrade`, share."""

import asyncio
import copy
import multiprocessing
import pickle
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from harness import Rubric, Run, report
from harness.errors import JudgeError
from harness.grading.batch.driver import ask_in_batches
from harness.grading.budget import Budget
from harness.grading.calls import CallMaker
from harness.grading.replies import ReplyLog
from harness.grading.session import Session
from harness.grading.throttle import Throttle
from harness.probes import probe
from harness.runs.manifest import JudgeRecord
from harness.storage.workspace import Workspace
from harness.validation.records import Check, changed_at
from tests.endpoint import Error, fair, items

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


class Crowd:
    """A script that holds calls back until `size` are in flight, and notes the most it saw."""

    def __init__(self, size):
        self.size = size
        self.now = self.most = 0
        self.lock = threading.Lock()
        self.full = threading.Event()

    def __call__(self, request):
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
            if self.now >= self.size:
                self.full.set()
        self.full.wait(10)
        time.sleep(0.05)
        with self.lock:
            self.now -= 1
        return fair(request)


def gathered(judge, count, name="Answer"):
    async def grade_all():
        calls = (judge.agrade(answer=f"{name} {n}") for n in range(count))
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(grade_all())


def file_drift(judge):
    Check(
        judge=JudgeRecord.of(judge.definition()),
        run="run",
        agreement=None,
        kind="repeat",
        drifted=True,
        conclusion="The judge now fails more of them.",
        since=time.time(),
    ).file(Workspace.current().checks)


def asking(*questions):
    made = [{"id": name, "text": f"Is it {name}?"} for name in questions]
    return Rubric(name="test", version="1", questions=made)


def test_gathered_calls_reach_the_setting_on_each_new_loop(endpoint):
    judge = endpoint.judge(concurrency=40)
    judge.grade(answer="first")
    for name in ("One", "Two"):
        endpoint.script = crowd = Crowd(40)
        assert all(verdict.passed for verdict in gathered(judge, 64, name))
        assert crowd.most == 40


def test_threads_share_the_setting_between_single_answers_and_pairs(endpoint):
    judge = endpoint.judge(concurrency=4)
    judge.grade(answer="first")
    endpoint.script = crowd = Crowd(4)
    rows = [{"answer": f"x{n}"} for n in range(8)]
    rows += [{"answer_a": f"x{n}", "answer_b": "y"} for n in range(8)]
    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(lambda row: judge.grade(**row).status, rows)) == {"graded"}
    assert crowd.most == 4


def test_a_refused_schema_is_learnt_once(endpoint):
    def has_schema(request):
        return request.body["response_format"]["type"] == "json_schema"

    endpoint.judge().grade(answer="warm up")
    endpoint.requests.clear()
    endpoint.script = lambda r: Error(400, "No json_schema here") if has_schema(r) else fair(r)
    judge = endpoint.judge()
    assert all(verdict.passed for verdict in gathered(judge, 20))
    assert judge.grade(answer="later").passed
    assert sum(map(has_schema, endpoint.requests)) == 1


def test_a_key_that_is_put_right_is_used(endpoint, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    refusal = Error(401, "Incorrect API key")
    endpoint.script = lambda r: fair(r) if "sk-new" in str(r.headers) else refusal
    judge = endpoint.judge()
    assert {type(each) for each in gathered(judge, 3)} == {JudgeError}
    monkeypatch.setenv("OPENAI_API_KEY", "sk-new-0123456789abcdef")
    assert judge.grade(answer="x").passed


@pytest.mark.parametrize(("status", "count"), [(400, 105), (503, 3)])
def test_failures_in_a_row_leave_no_mark(endpoint, status, count):
    judge = endpoint.judge(concurrency=8)
    endpoint.script = lambda _: Error(status)
    assert {verdict.passed for verdict in gathered(judge, count)} == {None}
    endpoint.script = fair
    assert judge.grade(answer="x").passed
    endpoint.script = crowd = Crowd(8)
    assert all(verdict.passed for verdict in gathered(judge, 8))
    assert crowd.most == 8


def test_cancelling_one_call_leaves_the_others(endpoint):
    arrived = threading.Event()
    release = threading.Event()

    def script(request):
        if request.answer == "slow":
            arrived.set()
            release.wait(30)
        return fair(request)

    async def cancel_the_first():
        slow = asyncio.create_task(judge.agrade(answer="slow"))
        await asyncio.to_thread(arrived.wait, 30)
        others = asyncio.gather(*(judge.agrade(answer=f"x{n}") for n in range(3)))
        slow.cancel()
        return await asyncio.wait_for(others, 10)

    endpoint.script = script
    judge = endpoint.judge(concurrency=1)
    assert [verdict.passed for verdict in asyncio.run(cancel_the_first())] == [True] * 3
    release.set()


def test_a_place_given_to_a_cancelled_call_goes_to_the_next():
    async def enter(throttle):
        async with throttle:
            return True

    async def race():
        throttle = Throttle(1)
        async with throttle:
            first, second = (asyncio.create_task(enter(throttle)) for _ in range(2))
            await asyncio.sleep(0)
        first.cancel()
        return await asyncio.wait_for(second, 5)

    assert asyncio.run(race())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_a_forked_process_grades_with_the_same_judge(endpoint):
    judge = endpoint.judge(timeout=5)
    judge.grade(answer="before")
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: sys.exit(not judge.grade(answer="child")), daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0
    assert judge.grade(answer="after").passed
    assert [request.answer for request in endpoint.requests] == ["before", "child", "after"]


def test_a_judge_in_use_can_be_copied(endpoint):
    judge = endpoint.judge()
    judge.grade(answer="x")
    assert copy.deepcopy(judge).grade(answer="y").passed
    assert pickle.loads(pickle.dumps(judge)).grade(answer="BAD").passed is False


def test_the_cache_can_be_deleted_between_calls(endpoint):
    judge = endpoint.judge()
    judge.grade(answer="x")
    shutil.rmtree(".judge")
    assert not judge.grade(answer="x").replies[0].cached


def test_grade_asks_again_after_a_drift(endpoint):
    judge = endpoint.judge()
    assert judge.grade(answer="x").passed
    endpoint.script = lambda request: request.says("no")
    assert judge.grade(answer="x").passed
    file_drift(judge)
    assert judge.grade(answer="x").passed is False
    assert judge.grade(answer="x").replies[0].cached


def test_probe_results_from_before_a_drift_are_neither_shown_nor_reused(endpoint):
    judge = endpoint.judge()
    run = judge.run(items(3), out="run")
    assert probe(run, probes=["verbosity"]).calls == 6
    assert "verbosity" in {each.name for each in report(Run("run")).experiments}
    file_drift(judge)
    assert "verbosity" not in {each.name for each in report(Run("run")).experiments}
    again = probe(run, probes=["verbosity"])
    assert (again.calls, again.reused) == (6, 0)


def test_probes_with_different_schemas_share_one_ceiling(endpoint):
    judge = endpoint.judge(rubric=asking("right", "kind"))
    before = judge.run(items(60), out="run").manifest.spent
    result = probe("run", probes=["question_order"], max_cost=0.005)
    assert "--max-cost" in result.stopped
    assert 0.0025 < Run("run").manifest.spent - before <= 0.005


def test_a_command_reads_each_drift_check_once(endpoint, monkeypatch):
    judge = endpoint.judge()
    file_drift(judge)
    read = []
    load = Check.load
    monkeypatch.setattr(Check, "load", lambda path: read.append(path) or load(path))
    report(judge.run(items(2)))
    assert len(read) == 1


@pytest.mark.parametrize("ask", [Session.ask, ask_in_batches])
def test_each_call_is_asked_and_read_by_its_own_form(endpoint, monkeypatch, ask):
    from tests.scale.batch_endpoint import BatchEndpoint

    monkeypatch.setattr("harness.grading.batch.driver.FIRST_POLL", 0.002)
    with BatchEndpoint() as server:
        judges = [server.judge(rubric=asking(name)).definition() for name in ("right", "kind")]
        calls = [CallMaker(each).all_orders(items(1)[0]) for each in judges]
        for _ in range(2):
            session = Session(Workspace.current(), judges[0], changed_at)
            with session, closing(ReplyLog(Path("replies.jsonl"))) as log:
                ask(session, calls, log)
        server.shutdown()
    assert sorted(list(reply.said) for reply in log) == [["kind"], ["right"]]
    for request in server.requests:
        schema = request.body["response_format"]["json_schema"]["schema"]
        assert schema["required"] == request.questions
    assert len(server.requests) == 2


def test_two_judges_can_share_one_ceiling(endpoint):
    budget = Budget(0.005)
    for name in ("right", "kind"):
        judge = endpoint.judge(rubric=asking(name)).definition()
        calls = [CallMaker(judge).all_orders(row) for row in items(100)]
        session = Session(Workspace.current(), judge, changed_at, budget=budget)
        with session, closing(ReplyLog(Path("replies.jsonl"))) as log:
            session.ask(calls, log)
        assert "--max-cost" in session.stopped
    assert 0 < sum(reply.cost for reply in log) <= 0.005
