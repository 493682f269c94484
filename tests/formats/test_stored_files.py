"""tests/data/format-2 is a labelled, validated and reviewed run. Damage to it is refused."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

import harness
from tests.decisions.replay import simulated
from tests.formats.newer_features import ARCHIVE, grade_both
from tests.formats.stored_folders import (
    DATA,
    RATER,
    gated,
    stored_bytes,
    unpack,
    use_own_endpoint,
    used,
)

BAD_INPUT = 2


@pytest.fixture
def stored(project):
    shutil.copytree(DATA / "format-2", ".", dirs_exist_ok=True)
    use_own_endpoint(project)
    return project


def test_format_2_opens_whole(stored):
    before = stored_bytes()
    card = gated(stored, "rc1")
    assert (card["items"]["graded"], used(card)) == (40, 30)
    assert card["corrected_rate"]["value"] == pytest.approx(0.86458, abs=1e-5)
    assert "20 test labels" in card["validation"]["detail"]
    assert harness.history().entries
    assert stored_bytes() == before
    stored.label("rc1", "-n", 5, rater=RATER)
    assert used(gated(stored, "rc1")) == 35


def test_a_cascade_and_probed_transcripts_open_and_resume_without_a_call(monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(".", filter="data")
    cascade = harness.report("runs/cascade")
    assert cascade.items.graded == 400
    assert 0 < cascade.cascade.escalated < 1
    agents = harness.report("runs/agents")
    verdicts = [passes for _, passes in simulated(400).values()]
    assert agents.observed_rate.value == sum(verdicts[n] for n in range(20) if n % 5 < 4) / 20
    assert [experiment.name for experiment in agents.experiments] == ["verbosity"]
    assert not grade_both(monkeypatch)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-40])


def emptied(path):
    path.write_bytes(b"")


def replaced_by_a_list(path):
    path.write_text("[]\n")


def edited(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def label_flipped(path):
    path.write_text(path.read_text().replace(":0,", ":1,", 1))


def byte_flipped(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def cases(edits):
    return [
        (pattern, damage)
        for pattern, own in edits.items()
        for damage in (cut_short, emptied, replaced_by_a_list, *own)
    ]


def assert_refused(project, run, pattern, damage):
    path = min(Path().glob(pattern))
    damage(path)
    result = project.cli("report", f"runs/{run}", "--bar", 0.8, "--trust-record")
    assert result.exit_code == BAD_INPUT, result.output
    assert path.name in result.stderr
    assert "Restore it from git or a backup." in result.stderr


@pytest.mark.parametrize(
    ("pattern", "damage"),
    cases(
        {
            "labels/draws/*-draw-*.json": [edited(sizes=[1, 0, 39, 0, 0, 0]), edited(format=1)],
            "labels/draws/*-round-*.json": [edited(items=[])],
            "labels/draws/items/*.npy": [byte_flipped, Path.unlink],
            "validations/*.json": [edited(labels=19), edited(false_passes=0), edited(format=1)],
            "validations/checks/*.json": [edited(drifted=True)],
        }
    ),
)
def test_a_damaged_file_of_format_2_is_refused(stored, pattern, damage):
    assert_refused(stored, "rc1", pattern, damage)


@pytest.mark.parametrize(
    ("pattern", "damage"),
    cases(
        {
            "labels/draws/*.json": [edited(strata=[])],
            "validations/*.json": [edited(labels=500), edited(run=7)],
            "validations/sets/*.jsonl": [label_flipped, Path.unlink],
        }
    ),
)
def test_a_damaged_file_of_format_1_is_refused(project, pattern, damage):
    unpack("changed_judge", project)
    assert_refused(project, "rc2", pattern, damage)


@pytest.mark.parametrize("pattern", ["labels/draws/*-draw-*.json", "validations/*.json"])
def test_a_newer_format_asks_for_an_upgrade(stored, pattern):
    edited(format=3)(min(Path().glob(pattern)))
    assert "Upgrade judge-harness" in stored.cli("report", "runs/rc1").stderr


def test_a_run_of_format_1_that_was_cut_short_is_refused(project):
    unpack("validated", project)
    path = Path("runs/rc1/items.jsonl")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:60]))
    result = project.cli("report", "runs/rc1", "--bar", 0.8)
    assert result.exit_code == BAD_INPUT, result.output
    assert "items.jsonl" in result.stderr
