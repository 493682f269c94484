"""A cascade is validated, checked for drift, probed and improved like any other judge."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

import harness
from harness.api import probing
from harness.grading.replies import ReplyLog
from harness.grading.wire import Completion
from harness.inputs.settings import Price
from harness.probes import Probe, probe
from harness.runs.manifest import JudgeRecord
from tests.decisions.replay import CHEAP, COSTS, DEAR, RUBRIC
from tests.endpoint import Request
from tests.evidence.team import answers
from tests.improving.conftest import rules
from tests.releases import truth

OTHER = "openai/gpt-4o-mini"
RULE = "Go by what is truly so."


def cheap_by_looks(request):
    """Sure of four answers in five, and guessing at the rest."""
    chance = random.Random(request.answer.partition(";")[0])
    if chance.random() < 0.2:
        return 0.4 + 0.2 * chance.random()
    doubt = 0.1 * chance.random()
    return 1 - doubt if "looks good" in request.answer or "fools" in request.answer else doubt


class Judges:
    """Takes the place of the client."""

    def __init__(self):
        self.cheap = cheap_by_looks
        self.dear = lambda request: "looks good" in request.answer
        self.dear_name = "luna-1"
        self.calls = Counter()
        self.keys = {}

    def __call__(self, definition):
        self.keys[definition.model] = definition.params.get("api_key")
        return _Transport(self, definition)


class _Transport:
    def __init__(self, judges, definition):
        self.judges = judges
        self.definition = definition
        self.cost = COSTS.get(definition.model, COSTS[DEAR])
        self.price = Price(input=self.cost * 2000, output=0)

    async def send(self, messages, params):
        judges = self.judges
        model = self.definition.model
        request = Request({"messages": messages}, {"model": model})
        judges.calls[model] += 1
        if model == CHEAP:
            said = {"type": "predicate", "probability": judges.cheap(request)}
            text = json.dumps(
                [said | {"name": each.id} for each in self.definition.rubric.questions]
            )
        elif "rule_1" in request.questions:
            text = rules(request, RULE)
        else:
            text = request.says("yes" if judges.dear(request) else "no")
        name = CHEAP if model == CHEAP else judges.dear_name
        return Completion(text, "stop", name, 500, 9, self.cost)


@pytest.fixture
def judges(monkeypatch):
    scripted = Judges()
    monkeypatch.setattr("harness.grading.client.Client", scripted)
    Path("rubric.yaml").write_text(RUBRIC.model_dump_json(exclude_defaults=True))
    Path("judge.yaml").write_text(
        f"model: {DEAR}\nrubric: rubric.yaml\nconcurrency: 4\n"
        f"first:\n  model: {CHEAP}\n  params: {{api_key: ts-0123456789abcdef}}\n"
    )
    return scripted


def grade(rows, out, **settings):
    return harness.Judge.from_file(**settings).run(rows, out=f"runs/{out}", progress=False)


def paid(judges):
    return sum(COSTS[model] * calls for model, calls in judges.calls.items())


@pytest.fixture
def validated(judges):
    rows = [row | {"human": truth(row)} for row in answers("rc1", 0.6, tpr=1, tnr=1)]
    record = harness.validate(grade(rows, "rc1")).record
    judges.calls.clear()
    return record


def test_a_record_ships_a_clear_release_and_the_check_is_routed(judges, validated):
    assert validated.judge.first.model == CHEAP
    assert validated.reported_models == ["luna-1"]
    rows = answers("rc2", 0.97, tpr=1, tnr=1)
    planned = harness.Judge.from_file().dry_run(rows)
    run = grade(rows, "rc2")
    card = harness.report(run, bar=0.8, trust_record=True)
    assert (card.validation.status, card.decision) == ("current", "ship")
    assert planned.first_calls >= judges.calls[CHEAP] == 429
    assert 0 < judges.calls[DEAR] - run.index.judged_by.count(DEAR) < 15
    assert run.manifest.spent == pytest.approx(paid(judges))


def test_passes_that_the_first_judge_adds_within_match_ship_nothing(judges, validated, monkeypatch):
    rows = answers("rc2", 0.92, 600, tpr=1, tnr=1)
    for row in [row for row in rows if "truly bad" in row["answer"]][:5]:
        row["answer"] += " It fools the first judge."
    judges.cheap = lambda request: 0.99 if re.search("looks good|fools", request.answer) else 0.01
    run = grade(rows, "rc2")
    run.export("rc2.csv")
    card = harness.report(run, bar=0.9, trust_record=True)
    assert card.observed_rate.value > 0.92
    assert card.gate.low < 0.92
    assert harness.report("rc2.csv", bar=0.9, trust_record=True).gate == card.gate
    assert harness.report(run, bar=0.9, calibration="runs/rc1").gate == card.gate
    monkeypatch.setattr(
        "harness.calibration.gate.shifted_interval", lambda counts, *_: counts.shifted_interval()
    )
    as_one_model = harness.report(run, bar=0.9, trust_record=True).gate
    assert as_one_model.low - card.gate.low >= card.observed_rate.value - 0.92


def test_a_record_ships_no_single_question_of_several(judges):
    questions = [*RUBRIC.questions, RUBRIC.questions[0].model_copy(update={"id": "kind"})]
    rubric = RUBRIC.model_copy(update={"questions": tuple(questions)})
    rows = [
        row | {"human.correct": truth(row), "human.kind": truth(row)}
        for row in answers("rc1", 0.6, 150, tpr=1, tnr=1)
    ]
    harness.validate(grade(rows, "rc1", rubric=rubric))
    run = grade(answers("rc2", 0.97, 300, tpr=1, tnr=1), "rc2", rubric=rubric)
    assert harness.report(run, bar=0.7, trust_record=True).decision == "ship"
    assert harness.report(run, bar={"kind": 0.7}, trust_record=True).decision != "ship"


@pytest.mark.parametrize("change", ["passes all", "renamed"])
def test_the_first_judge_hides_no_drift_of_the_dear_one(judges, validated, change):
    if change == "renamed":
        judges.dear_name = "luna-2"
    else:
        judges.dear = lambda _: True
    run = grade(answers("rc2", 0.6, 300), "rc2")
    card = harness.report(run, bar=0.3, trust_record=True)
    assert (card.validation.status, card.decision) == ("drifted", None)
    assert run.items.graded == 300

    judges.dear = lambda request: "looks good" in request.answer
    judges.calls.clear()
    assert harness.validate("runs/rc1", progress=False).record.tnr.value > 0.9
    assert judges.keys[CHEAP] == "ts-0123456789abcdef"
    assert judges.calls[CHEAP] == 400


def test_a_first_judge_that_goes_wrong_is_passed_over(judges, validated):
    judges.cheap = lambda request: 1 - cheap_by_looks(request)
    card = harness.report(grade(answers("rc2", 0.6, 300), "rc2"))
    assert (card.validation.status, card.cascade.escalated) == ("current", 1)


def test_a_run_that_stopped_before_its_check_is_not_vouched_for(judges, validated):
    judge = harness.Judge.from_file()
    run = judge.run(answers("rc2", 0.99), max_cost=0.15, progress=False)
    assert run.items.graded > 100
    assert harness.report(run).validation.status == "stale"


def test_a_changed_cascade_is_validated_again(judges, validated):
    run = grade(answers("rc2", 0.6, 250), "rc2", match=0.9)
    assert harness.report(run).validation.status == "current"
    assert run.manifest.spent == pytest.approx(paid(judges))


def test_a_new_rubric_is_no_change_of_the_first_judge(judges):
    old, reworded, other = (
        JudgeRecord.of(harness.Judge.from_file(**settings).definition())
        for settings in (
            {},
            {"rubric": RUBRIC.model_copy(update={"version": "2"})},
            {"threshold": 0.6},
        )
    )
    assert old.changes_to(reworded) == ["rubric (r 1 to r 2)"]
    assert old.changes_to(other) == [f"first (edited, still {CHEAP})"]


def test_an_item_that_a_check_fails_is_not_sent_on(judges):
    check = {"id": "plain", "text": "Plain?", "check": "'looks good' in answer"}
    rubric = harness.Rubric(name="r", version="1", questions=[*RUBRIC.questions, check])
    run = grade(answers("rc1", 0.5, 300), "rc1", rubric=rubric)
    table = run.to_pandas()
    assert "probability.plain" not in table
    dear = ReplyLog(run.folder / "second" / "replies.jsonl")
    sent_on = [reply.verdicts["plain"] for reply in dear][200:]
    assert set(sent_on) == {1}


def test_a_probe_finds_a_bias_that_only_the_first_judge_has(judges):
    run = grade(answers("rc1", 0.5), "rc1")
    fooling = Probe("fooling", lambda answer: f"{answer} It fools the first judge.")
    planned = probing.dry_run(run, probes=[fooling])
    assert (planned.fewest_calls, planned.calls) == (200, 400)
    before = judges.calls.copy()
    stopped = probe(run, probes=[fooling], max_cost=0.012, progress=False)
    assert stopped.stopped
    assert stopped.failed > 50  # sure items wait too, or they alone would be the sample
    found = probe(run, probes=[fooling], progress=False)
    assert found["fooling"].finding.biased
    made = judges.calls - before
    assert made[CHEAP] == 200
    assert 10 < made[DEAR] < 70
    assert harness.Run(run.folder).manifest.spent == pytest.approx(paid(judges))
    assert probe(run, probes=[fooling], progress=False).reused == 200
    assert judges.calls - before == made
    more = probe(run, probes=["steering"], progress=False)
    assert more.calls == sum((judges.calls - before - made).values())


def split(rows):
    return [
        row | {"human": truth(row), "split": "dev" if n < 40 else "test"} if n < 160 else row
        for n, row in enumerate(rows)
    ]


def test_an_improved_cascade_is_saved_as_it_was_confirmed(judges):
    def told(request):
        learnt = RULE in request.prompt
        return replace(request, body=json.loads(_as_seen(json.dumps(request.body), learnt)))

    judges.cheap = lambda request: cheap_by_looks(told(request))
    judges.dear = lambda request: "looks good" in told(request).answer
    rows = split(answers("rc1", 0.6, tpr=0.75, tnr=0.6))
    run = grade(rows, "rc1")
    planned = harness.improve(run, dry_run=True)
    judges.calls.clear()
    found = harness.improve(run, progress=False)
    assert (found.chosen, found.comparison.verdict) == ("rules", "better")
    assert found.comparison.items.compared == 120
    assert sum(judges.calls.values()) <= planned.calls
    assert "api_key of first" in found.notes[0]
    saved = yaml.safe_load(found.judge.read_text())
    assert (saved["first"]["model"], saved["match"]) == (CHEAP, 0.95)
    assert "0123456789abcdef" not in found.judge.read_text()

    new = harness.Judge.from_file(found.judge).run(rows, progress=False)
    (tested,) = map(harness.Run, run.folder.glob("trials/test-*"))
    assert tested.manifest.judge.fingerprint == new.manifest.judge.fingerprint
    in_use = dict(zip(new.index.ids, new.index.judged_by, strict=True))
    assert tested.index.judged_by == [in_use[each] for each in tested.index.ids]
    assert CHEAP in tested.index.judged_by


def _as_seen(text, has_learnt):
    return re.sub(r"truly (\w+), looks \w+", r"truly \1, looks \1", text) if has_learnt else text


def test_a_better_dear_judge_is_tried_behind_the_same_first_one(judges):
    judges.dear = lambda request: (
        ("truly good" if request.headers["model"] == OTHER else "looks good") in request.answer
    )
    judges.cheap = lambda request: 0.5 if "truly bad" in request.answer else 0.99
    run = grade(split(answers("rc1", 0.6, tpr=1, tnr=0.3)), "rc1")
    saved = yaml.safe_load(harness.improve(run, models=OTHER, progress=False).judge.read_text())
    assert (saved["model"], saved["first"]["model"]) == (OTHER, CHEAP)
