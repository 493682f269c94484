"""A cheap judge first and a dear one after it, through the real pipeline."""

import json
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.api.assembly import load_run
from harness.errors import InputError
from tests.decisions.replay import CHEAP, COSTS, DEAR, RUBRIC, Replay, cascade, simulated


@pytest.fixture
def replay(monkeypatch):
    judges = Replay(simulated(600))
    monkeypatch.setattr("harness.grading.client.Client", judges)
    return judges


def graded(replay, judge=None, **options):
    return (judge or cascade()).run(replay.rows, progress=False, **{"out": "run"} | options)


def exported(run, replay):
    run.export("export.csv")
    table = pd.read_csv("export.csv")
    return table.assign(dear=[replay.recorded[answer][1] for answer in table["answer"]])


def test_only_unsure_items_go_on_and_each_says_who_judged_it(replay):
    run = graded(replay)
    table = exported(run, replay)
    kept = table[table["judged_by"] == CHEAP]
    sent_on = table[table["judged_by"] == DEAR]
    assert replay.calls == {CHEAP: 600, DEAR: len(sent_on)}
    assert len(kept) == 600 - len(sent_on) > 200
    assert (sent_on["judge"] == sent_on["dear"]).all()
    assert (kept["judge"] == (kept["probability.correct"] >= 0.5)).all()
    assert (table["judge"] == table["dear"]).mean() >= 0.95
    least_sure = (kept["probability.correct"] - 0.5).abs().min()
    sure = [abs(replay.recorded[each][0] - 0.5) >= least_sure for each in sent_on["answer"]]
    assert sum(sure) <= 200

    paid = sum(COSTS[model] * calls for model, calls in replay.calls.items())
    verdicts = load_run(run)
    assert run.manifest.spent == pytest.approx(paid) == verdicts.cost
    assert verdicts.cascade.saved == pytest.approx(600 * COSTS[DEAR] - paid)
    assert verdicts.cascade.escalated == pytest.approx(len(sent_on) / 600)
    assert verdicts.cascade.match.value == 0.975
    assert harness.report("export.csv").observed_rate == harness.report(run).observed_rate


@pytest.mark.parametrize("agreement", [lambda p: 1 - p, lambda p: 0.5])
def test_a_confident_wrong_judge_ends_with_everything_sent_on(replay, agreement):
    replay.recorded = simulated(600, agreement)
    run = graded(replay)
    table = exported(run, replay)
    assert (table["judge"] == table["dear"]).all()
    summary = load_run(run).cascade
    assert (summary.escalated, summary.match.low) == (1, 1)
    assert summary.saved == pytest.approx(-600 * COSTS[CHEAP])


@pytest.mark.parametrize("ceiling", [0.001, 0.1, 0.24])
def test_one_ceiling_leaves_a_fair_sample_and_resuming_pays_for_nothing_twice(replay, ceiling):
    stopped = graded(replay, max_cost=ceiling)
    assert "--max-cost" in stopped.stopped
    assert 0 < stopped.manifest.spent <= ceiling
    assert set(stopped.failures) == {"pending"}
    Path(stopped.workspace.cache).unlink()
    resumed = exported(graded(replay), replay)
    calls = replay.calls.copy()
    assert calls == {CHEAP: 600, DEAR: (resumed["judged_by"] == DEAR).sum()}
    assert resumed.equals(exported(graded(replay), replay))
    assert cascade().dry_run(replay.rows, out="run").calls == 0
    in_one_go = exported(graded(replay, out="other"), replay)
    assert in_one_go["judged_by"].equals(resumed["judged_by"])


def test_the_first_judges_failures_go_on_and_earn_it_nothing(replay):
    for answer in list(replay.recorded)[::2]:
        replay.recorded[answer] = None, replay.recorded[answer][1]
    run = graded(replay)
    assert run.items.graded == 600
    assert set(exported(run, replay)["judged_by"][::2]) == {DEAR}
    assert load_run(run).cascade.match.n < 120
    calls = replay.calls.copy()
    graded(replay)
    assert replay.calls == calls


def test_the_dear_judges_failure_is_not_filled_with_an_unsure_verdict(replay):
    replay.recorded["Answer 0"] = 0.5, None
    assert graded(replay).failures == {"content_filter": 1}


def test_the_dry_run_brackets_the_calls_and_stores_nothing(replay):
    estimate = cascade().dry_run(replay.rows, out="run")
    assert (estimate.first_calls, estimate.fewest_calls, estimate.calls) == (600, 800, 1200)
    alone = cascade(first=None).dry_run(replay.rows)
    assert estimate.cost[0] < alone.cost[0] < alone.cost[1] < estimate.cost[1]
    assert "800 to 1,200" in estimate.to_markdown()
    assert not replay.calls
    assert not Path("run").exists()


def test_it_is_a_judge_of_its_own_that_shares_the_dear_judges_cache(replay):
    judges = [cascade(), cascade(first=None), cascade(match=0.9), cascade(threshold=0.6)]
    assert len({each.definition().fingerprint for each in judges}) == 4
    graded(replay, judges[1])
    with pytest.raises(InputError, match=f"first .none to {CHEAP}"):
        graded(replay)
    graded(replay, out="other")
    assert replay.calls == {CHEAP: 600, DEAR: 600}


def test_one_item_goes_to_the_dear_judge(replay):
    assert cascade().grade(answer="Answer 1").passed == replay.recorded["Answer 1"][1]
    assert replay.calls == {DEAR: 1}


def test_what_a_cascade_cannot_do_is_refused(replay):
    with pytest.raises(InputError, match="--batch is for a judge that gives reasons"):
        graded(replay, cascade(mode="decision"), batch=True)
    with pytest.raises(InputError, match="--first"):
        cascade(first=None, match=0.9)
    with pytest.raises(InputError, match="match: Input should be less than 1"):
        cascade(match=95)


def test_the_first_judge_is_reached_as_the_second_only_at_one_provider():
    own = {"api_base": "http://127.0.0.1:9/v1", "params": {"api_key": "sk-made-up", "seed": 1}}
    same = cascade(first="openai/small", **own).definition().first
    assert (same.api_base, same.params) == (own["api_base"], {"api_key": "sk-made-up"})
    other = cascade(**own).definition().first
    assert (other.api_base, other.params) == (None, {})


def test_judge_yaml_sets_it_up_and_its_key_reaches_no_file(replay, cli):
    Path("items.jsonl").write_text("\n".join(map(json.dumps, replay.rows)))
    Path("rubric.yaml").write_text(RUBRIC.model_dump_json(exclude_defaults=True))
    Path("judge.yaml").write_text(
        f"model: {DEAR}\nrubric: rubric.yaml\nmatch: 0.9\nthreshold: {{correct: 0.4}}\n"
        f"first:\n  model: {CHEAP}\n  params: {{api_key: ts-0123456789abcdef, seed: 1}}\n"
    )
    card = json.loads(cli("run", "items.jsonl", "--out", "run", "--json").stdout)
    assert card["cascade"]["escalated"] == pytest.approx(replay.calls[DEAR] / 600)
    assert any("judge probe" in action for action in card["recommended_actions"])
    assert "Added false passes" in cli("report", "run", "--full").stdout
    assert "Changed: first" in cli("run", "items.jsonl", "--out", "run", "--first", "nace/x").stderr
    stored = json.loads(Path("run/run.json").read_text())["judge"]
    assert (stored["match"], stored["first"]["threshold"]) == (0.9, {"correct": 0.4})
    assert stored["first"]["params"]["seed"] == 1
    assert not any(b"0123456789abcdef" in each.read_bytes() for each in Path("run").rglob("*.*"))
