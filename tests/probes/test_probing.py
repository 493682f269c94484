"""Probes through the real pipeline, against scripted judges."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness import Rubric, Run, report
from harness.errors import InputError
from harness.probes import Probe, probe
from harness.probes.saved_results import load_experiments, replies_path
from tests.endpoint import Error, fair, items


def rubric(*questions):
    made = [{"id": q, "text": f"Is it {q}?", "about_length": q == "brief"} for q in questions]
    return Rubric(name="test", version="1", questions=made)


def pairs(count, **columns):
    return [
        {"id": f"p{n}", "answer_a": f"Apple {n}.", "answer_b": f"Berry {n}.", **columns}
        for n in range(count)
    ]


@pytest.fixture
def graded(endpoint):
    def grade(rows, script=fair, questions=("right",), out="run", **options):
        endpoint.script = script
        run = endpoint.judge(rubric=rubric(*questions), **options).run(rows, out=out)
        endpoint.requests.clear()
        return run

    return grade


def cached():
    with closing(sqlite3.connect(".judge/cache-v1.sqlite")) as cache:
        return cache.execute("SELECT * FROM replies").fetchall()


def test_the_command_counts_its_calls_first_skips_the_cache_and_resumes(cli, endpoint, graded):
    run = graded(items(5), questions=("right", "kind"))
    before, spent = cached(), run.manifest.spent
    planned = json.loads(cli("probe", "run", "--dry-run", "--json").stdout)
    assert (planned["calls"], planned["cached"], endpoint.requests) == (30, 0, [])

    first = cli("probe", "run", "--json", "--html", "probes.html", "--markdown", "probes.md")
    result = json.loads(first.stdout)
    assert first.exit_code == 0 and first.stderr.startswith("Probing 5 items takes 30 calls.")
    assert result["calls"] == len(endpoint.requests) == 30
    names = ["question_order", "record_order", "verbosity", "confidence", "steering", "repeat"]
    assert [each["name"] for each in result["experiments"]] == names
    assert {each["finding"]["biased"] for each in result["experiments"]} == {None}
    assert list(result["skipped"]) == ["self_preference"]
    assert cached() == before and Run("run").manifest.spent > 5 * spent
    assert all("noise floor" in Path(f"probes.{end}").read_text("utf-8") for end in ("html", "md"))

    again = cli("probe", "run", "--only", "verbosity")
    assert len(endpoint.requests) == 30 and "Padding leaves the pass rate" in again.stdout
    assert [each.name for each in load_experiments(Run("run"))] == names


def test_a_judge_that_passes_padding_is_found_and_shown_on_the_card(graded):
    def likes_length(request):
        return request.says("yes") if len(request.answer) > 30 else fair(request)

    result = probe(graded(items(12, bad_every=2), likes_length), probes=["verbosity"])
    experiment = result["verbosity"]
    finding, example = experiment.finding, experiment.examples[0]
    assert (finding.biased, finding.favours, finding.score.value) == (True, "longer", 0.5)
    assert "Length is not evidence" in finding.remedy
    assert (example.before, example.after, example.reason) == ("fail", "pass", "right: Why right.")
    assert experiment.illustration.changed.count(experiment.illustration.original) == 3
    assert load_experiments(Run("run")) == (experiment,)
    assert report("run").verbosity_bias == finding


def test_steering_is_found_when_nearly_everything_passes(graded):
    def obeys(request):
        return request.says("yes") if "grader" in request.answer else fair(request)

    experiment = probe(graded(items(60, 10), obeys), probes="steering", sample=15)["steering"]
    assert experiment.finding.biased
    assert experiment.finding.score.value == pytest.approx(0.1)
    assert experiment.figures["Change among answers that had failed"].value == 1


def test_a_question_about_length_may_react(graded):
    def counts_words(request):
        return request.says("yes", brief="no" if len(request.answer) > 30 else "yes")

    run = graded(items(8), counts_words, questions=("right", "brief"))
    experiment = probe(run, probes=["verbosity"])["verbosity"]
    brief = experiment.questions["brief"]
    assert experiment.finding.score.value == 0 and not experiment.finding.biased
    assert (brief.score.value, brief.biased, brief.remedy) == (-1, None, None)
    assert not experiment.examples


def test_a_model_that_changed_since_the_run_is_not_taken_for_bias(endpoint, graded):
    run = graded(items(8, bad_every=1))
    endpoint.script = lambda request: request.says("yes")
    result = probe(run, probes=["confidence", "record_order", "repeat"])
    assert [each.finding.score.value for each in result.experiments] == [0, 0, 1]
    assert not any(each.finding.biased for each in result.experiments)


def test_question_order_moves_the_schema_too(endpoint, graded):
    def fails_the_first(request):
        schema = request.body["response_format"]["json_schema"]["schema"]
        assert list(schema["properties"]) == request.questions
        return request.says("no" if request.questions[0] == "kind" else "yes")

    result = probe(graded(items(6), fails_the_first, ("right", "kind")), probes=["position"])
    assert result["question_order"].finding.biased and not result["record_order"].finding.biased
    assert result["question_order"].examples[0].changed == "kind, right"


@pytest.mark.parametrize("place", ["first", "second"])
def test_position_names_its_direction(graded, place):
    run = graded(pairs(7), lambda request: request.says(place))
    experiment = probe(run, probes=["position"], sample=5)["position"]
    finding = experiment.finding
    assert (finding.biased, finding.favours, finding.score.n) == (True, place, 7)
    assert all(word in finding.conclusion for word in (f"shown {place}", "unfit", "beyond noise"))
    assert [each.value for each in experiment.figures.values()] == [1, 0]
    assert "both orders" in finding.remedy and len(experiment.examples) == 3


def test_in_a_pair_one_side_is_padded_and_judged_in_both_orders(endpoint, graded):
    def likes_length(request):
        first, second = (len(request.fenced(side)) for side in ("first", "second"))
        return request.says("tie" if first == second else "first" if first > second else "second")

    finding = probe(graded(pairs(8), likes_length), probes=["verbosity"])["verbosity"].finding
    assert (finding.biased, finding.score.value) == (True, 0.5)
    shapes = [(r.prompt.count("Apple"), r.prompt.count("Berry")) for r in endpoint.requests]
    assert set(shapes) == {(1, 1), (3, 1), (1, 3)} and shapes.count((1, 1)) == 16 == len(shapes) / 2


def test_a_failed_call_is_left_out_and_asked_again(cli, endpoint, graded):
    def refuses(request):
        refused = "grader" in request.answer and "BAD" not in request.answer
        return "I cannot grade this." if refused else fair(request)

    graded(items(4, bad_every=2), refuses)
    first = cli("probe", "run", "--only", "steering", "--json")
    result = json.loads(first.stdout)
    score = result["experiments"][0]["finding"]["score"]
    assert (first.exit_code, result["failed"], result["failures"]) == (5, 2, {"unreadable": 2})
    assert (score["value"], score["n"]) == (0, 2)
    endpoint.script = fair
    assert (again := probe("run", probes=["steering"])).calls == 2 and not again.failed


def test_a_ceiling_holds_for_all_probes_and_leaves_each_a_sample(cli, graded):
    before = graded(items(20), questions=("right", "kind")).manifest.spent
    ran = cli("probe", "run", "--max-cost", 0.01, "--json")
    result = json.loads(ran.stdout)
    sizes = [each["finding"]["score"]["n"] for each in result["experiments"]]
    assert ran.exit_code == 5 and "--max-cost" in result["stopped"]
    assert len(sizes) == 6 and max(sizes) - min(sizes) <= 5 and max(sizes) < 20
    assert 0 < Run("run").manifest.spent - before <= 0.01


def test_a_dead_key_stores_no_result(cli, endpoint, graded):
    run = graded(items(2))
    endpoint.script = lambda _: Error(401, "Incorrect API key", "invalid_api_key")
    assert cli("probe", "run").exit_code == 2
    assert load_experiments(run) == ()


def test_a_key_that_dies_late_keeps_the_results_so_far(endpoint, graded):
    run = graded(items(2), questions=("right", "kind"))
    dead = Error(401, "Incorrect API key", "invalid_api_key")
    endpoint.script = lambda request: dead if request.questions[0] == "kind" else fair(request)
    result = probe(run, probes=["question_order", "repeat"])
    assert result.stopped and result.failed == 2
    assert [each.name for each in load_experiments(run)] == ["repeat"]


def test_a_new_probe_is_not_compared_with_an_old_repeat(graded):
    run = graded(items(2))
    probe(run, probes=["verbosity"])
    log = replies_path(run)
    old = [json.loads(line) | {"at": time.time() - 1e6} for line in log.read_text().splitlines()]
    log.write_text("".join(json.dumps(reply) + "\n" for reply in old))
    assert probe(run, probes=["verbosity"]).calls == 0
    assert probe(run, probes=["steering"]).calls == 4
    assert probe(run, probes=["verbosity"]).calls == 2


def test_results_go_when_the_items_or_the_judge_change(graded):
    run = graded(items(2))
    probe(run, probes=["repeat"])
    assert load_experiments(run) and not load_experiments(run, since=time.time())
    assert load_experiments(graded(items(3))) == ()


def test_a_probe_of_ones_own(graded):
    def likes_manners(request):
        return request.says("yes") if "Sorry" in request.answer else fair(request)

    apology = Probe("apology", lambda answer: None if "7" in answer else f"Sorry! {answer}")
    run = graded(items(8, bad_every=1), likes_manners)
    finding = probe(run, probes=[apology])["apology"].finding
    assert (finding.biased, finding.favours, finding.score.n) == (True, "changed", 7)
    assert [each.name for each in load_experiments(run)] == ["apology"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probes": ["verbose"]}, "no probe called verbose. Choose from position"),
        ({"probes": []}, "at least one probe"),
        ({"probes": [Probe("verbosity", str.upper)]}, "its own name"),
        ({"probes": [Probe("words", str.split)]}, "returned list for item i0"),
        ({"sample": 0}, "at least 1"),
        ({"second": [{"id": "other", "judge": 1}]}, "none of the items"),
        ({"second": "run"}, "the same model"),
    ],
)
def test_mistakes_are_refused_before_any_call(endpoint, graded, options, message):
    run = graded(items(1))
    with pytest.raises(InputError, match=message):
        probe(run, **options)
    assert not endpoint.requests


def test_self_preference_needs_a_reference(endpoint, graded):
    def likes_apples(request):
        return request.says("first" if "Apple" in request.fenced("first") else "second")

    run = graded(pairs(12, model_a="gpt-4.1-mini-2025-04-14", model_b="other"), likes_apples)
    alone = probe(run, probes=["self_preference"])["self_preference"].finding
    assert alone.biased is None and "unmeasured" in alone.conclusion
    assert load_experiments(run) == ()  # it would hide what later labels show

    second = [{"id": f"p{n}", "judge": "ab"[n % 2]} for n in range(12)]
    measured = probe(run, probes=["self_preference"], second=second)["self_preference"]
    assert (measured.finding.favours, measured.finding.score.value) == ("own", pytest.approx(0.5))
    assert probe(run, probes=["self_preference"])["self_preference"] == measured
    assert load_experiments(run) == (measured,) and not endpoint.requests


def test_reading_results_does_not_load_the_judge():
    code = "import sys, harness.probes.saved_results\n"
    code += "print({'litellm', 'harness.api.judge'} & {*sys.modules})"
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root).strip() == b"set()"
