"""How many threads the embedded judge starts, and how they wait."""

import io
import os
import sys

import pytest

from harness.embedded import engine
from harness.errors import JudgeError

loky = pytest.importorskip("joblib.externals.loky.backend.context")


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
@pytest.mark.parametrize(("quota", "threads"), [("max", 64), ("400000", 4), ("50000", 1)])
def test_a_containers_quota_limits_the_threads(quota, threads, monkeypatch):
    exists = os.path.exists
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os.path, "exists", lambda path: "cpu.max" in str(path) or exists(path))
    monkeypatch.setattr(loky, "open", lambda _: io.StringIO(f"{quota} 100000"), raising=False)
    assert engine._usable_cores() == threads


def test_threads_sleep_whatever_was_set_for_other_programs(workdir, monkeypatch):
    telling = "import os; exit(os.environ['OMP_WAIT_POLICY'] + os.environ['GOMP_SPINCOUNT'])"
    (workdir / "xllamacpp.py").write_text(telling)
    monkeypatch.setenv("PYTHONPATH", str(workdir))
    monkeypatch.setenv("OMP_WAIT_POLICY", "ACTIVE")
    monkeypatch.setenv("GOMP_SPINCOUNT", "INFINITE")
    with pytest.raises(JudgeError, match="PASSIVE0"):
        engine.ModelProcess(workdir / "any.gguf")
