"""`judge improve`, with scripted judges behind the real pipeline."""

import json
import re
from pathlib import Path

import pytest
import yaml

import harness
from harness.labels.question_keys import wordings
from tests.evidence.team import USUAL, answers
from tests.improving.conftest import PRICE_OF_A_CALL, by_looks, by_truth, is_in_own_prompt, rules
from tests.releases import truth

OTHER = "openai/gpt-4o-mini"
RULE = "Go by what is truly so."
ROWS = answers("rc1", 0.6, 160, tpr=0.75, tnr=0.6)


def with_splits(rows, dev=40):
    return [
        {"human": truth(row)} | row | {"split": "dev" if n < dev else "test"}
        for n, row in enumerate(rows)
    ]


def improve(run, **options):
    return harness.improve(run, progress=False, **options)


def learns_from(sign):
    def script(model, request):
        if "rule_1" in request.questions:
            return rules(request, RULE)
        return by_truth(request) if sign in model + request.prompt else by_looks(request)

    return script


def test_examples_are_confirmed_and_written_as_a_judge_that_runs(team, judge, cli):
    judge.script = learns_from("<example_answer-")
    run = team.grade(ROWS, "rc1")
    sheet = harness.draw_labels(run, 40, split="dev", rater="rater-1")
    dev = team.label(run, 40, split="dev", opinion=lambda row: noted(row))
    test = team.label(run, 70)
    assert len(sheet) == len(dev) == 40
    before = {path: path.read_bytes() for path in (team.rubric, Path("judge.yaml"))}
    judge.requests.clear()

    found = json.loads(cli("improve", str(run), "--json").stdout)

    assert found["chosen"] == "examples"
    assert found["comparison"]["verdict"] == "better"
    assert found["comparison"]["items"]["compared"] == len(test)
    assert found["comparison"]["changed_items"] == []
    assert any("examples:" in line for line in found["comparison"]["changes"]["rubric"])
    assert found["spent"] == pytest.approx(len(judge.requests) * PRICE_OF_A_CALL)
    assert not any(map(is_in_own_prompt, judge.grading()))
    assert before == {path: path.read_bytes() for path in before}
    assert not Path("validations").exists()
    for row in test:  # graded once, and shown to nothing else
        assert sum(row["answer"] in request.prompt for request in judge.requests) == 1

    new = harness.Judge.from_file(found["judge"])
    assert new.rubric.version == "1.1"
    assert {each["answer"] for each in new.rubric.examples} <= {row["answer"] for row in dev}
    assert {each["human"] for each in new.rubric.examples} == {"pass", "fail"}
    assert {each["note"] for each in new.rubric.examples} == {"Looks mislead."}

    judge.requests.clear()
    again = improve(run)
    assert again.judge == Path(found["judge"])
    assert again.comparison.p_value == found["comparison"]["p_value"]
    assert "A better judge is in" in str(again)
    assert not judge.requests

    card = harness.report(new.run(ROWS, out="runs/new", progress=False))
    assert card.agreement.value == 1
    assert not {request.answer for request in judge.requests} & {row["answer"] for row in test}
    assert any("hold 4 labelled items" in text for text in card.limitations)


def noted(row):
    return {"human.right": truth(row), "human.kind": truth(row), "note": "Looks mislead."}


@pytest.mark.parametrize(("sign", "chosen"), [(RULE, "rules"), (OTHER, OTHER)])
def test_a_rule_or_another_model_can_win(team, judge, sign, chosen):
    judge.script = learns_from(sign)
    found = improve(team.grade(with_splits(ROWS), "rc1"), models=[OTHER])
    new = harness.Judge.from_file(found.judge)
    assert found.chosen == chosen
    assert (new.model, new.rubric.rules) == ((OTHER, ()) if sign == OTHER else (USUAL, (RULE,)))


def test_a_judge_that_only_memorises_gains_nothing_and_never_meets_the_test_items(team, judge):
    def script(model, request):
        if "rule_1" in request.questions:
            return rules(request, *re.findall(r"rc1 \d+: [^;]*;", request.answer))
        return by_truth(request) if is_in_own_prompt(request) else by_looks(request)

    judge.script = script
    run = team.grade(with_splits(ROWS), "rc1")
    judge.requests.clear()
    found = improve(run)
    assert [(each.name, each.fixed) for each in found.tried] == [("rules", 0), ("examples", 0)]
    assert (found.judge, found.comparison) == (None, None)
    assert {each.answer for each in judge.grading()} == {row["answer"] for row in ROWS[:40]}
    assert "No gain" in str(found)
    assert not Path("judges").exists()


def test_a_gain_on_dev_alone_is_not_claimed_and_a_second_test_is_stricter(team, judge):
    dev = {row["answer"] for row in ROWS[:40]}
    lucky = [row["answer"] for row in ROWS[40:] if "good, looks bad" in row["answer"]][:6]
    right_on = {OTHER: dev, "openai/gpt-4o": dev | set(lucky)}
    judge.script = lambda model, request: (
        by_truth if request.answer in right_on.get(model, ()) else by_looks
    )(request)
    run = team.grade(with_splits(ROWS), "rc1")

    first = improve(run, models=OTHER)
    assert (first.chosen, first.judge, first.comparison.fixed) == (OTHER, None, 0)

    second = improve(run, models="openai/gpt-4o")
    assert second.comparison.raw_p_value == pytest.approx(0.5**6)
    assert second.comparison.p_value == pytest.approx(4 * 0.5**6)
    assert (second.judge, second.comparison.verdict) == (None, "undecided")


def test_a_refitted_mark_is_free_and_leaves_the_labels_their_meaning(team, judge):
    team.rubric.write_text(
        'name: s\nversion: "1.0"\nquestions: [{id: q, text: Good?, scale: [1, 5], pass_at: 4}]'
    )
    scores = [1 + n % 5 for n in range(120)]
    rows = [
        {"id": f"i{n}", "answer": f"Item {n} earns {score}", "human.q": score}
        | {"split": "dev" if n < 40 else "test"}
        for n, score in enumerate(scores)
    ]

    def harsh(model, request):
        if "rule_1" in request.questions:
            return rules(request)
        return request.says(max(1, int(request.answer[-1]) - 1))

    judge.script = harsh
    run = team.grade(rows, "rc1")
    judge.requests.clear()
    found = improve(run)
    new = harness.Judge.from_file(found.judge)
    (question,) = new.rubric.questions
    assert (found.chosen, question.pass_at, question.judge_pass_at) == ("pass mark", 4, 3)
    assert wordings(new.rubric) == wordings(harness.Run(run).rubric)
    assert all("<example_answer-" in request.prompt for request in judge.grading())
    card = harness.report(new.run(rows, out="runs/new", progress=False))
    assert card.agreement.value == 1
    assert card.corrected_rate.value == pytest.approx(0.4)


def test_the_mark_of_a_weighted_score_is_refitted_for_the_judge_alone(team, judge):
    questions = [{"id": name, "text": f"{name}?", "required": False} for name in "abcd"]
    rubric = {"name": "s", "version": "2", "pass_at": 1, "questions": questions}
    team.rubric.write_text(yaml.safe_dump(rubric))
    judge.script = lambda model, request: (
        rules(request)
        if "rule_1" in request.questions
        else request.says(truth({"answer": request.answer}), d="no")
    )
    found = improve(team.grade(with_splits(ROWS), "rc1"))
    new = harness.Judge.from_file(found.judge).rubric
    assert (new.version, new.pass_at, new.judge_pass_at) == ("2.1", 1, 0.75)


def test_pairs_are_taught_which_answer_people_chose(team, judge):
    def script(model, request):
        if "rule_1" in request.questions:
            return rules(request)
        if "<example_first-" not in request.prompt:
            return request.says("first")
        for shown, word in re.findall(
            r"<example_first-\w+>\n(\w+).*?on the whole: (\w+)", request.prompt, re.S
        ):
            assert word == ("first" if shown == "Sound" else "second")
        return request.says("first" if "Sound" in request.fenced("first") else "second")

    judge.script = script
    texts = [(f"Sound {n}", f"Faulty {n}")[:: 1 if n % 2 else -1] for n in range(30)]
    rows = [
        {"id": f"i{n}", "answer_a": a, "answer_b": b, "human": "ba"[n % 2]}
        for n, (a, b) in enumerate(texts)
    ]
    rows = [row | {"split": "dev" if n < 12 else "test"} for n, row in enumerate(rows)]
    found = improve(team.grade(rows, "rc1"))
    assert (found.chosen, found.comparison.fixed) == ("examples", 18)


@pytest.mark.parametrize(("dev", "command"), [(0, "-n 50 --split dev"), (160, "-n 100")])
def test_without_a_split_it_gives_the_command_that_draws_it(team, judge, cli, dev, command):
    team.grade(with_splits(ROWS, dev), "rc1")
    judge.requests.clear()
    result = cli("improve", "runs/rc1")
    assert result.exit_code == 2
    assert f"judge label runs/rc1 {command}" in result.output
    assert not judge.requests


def test_the_dry_run_bounds_the_calls_and_one_ceiling_covers_every_trial(team, judge, cli):
    judge.script = learns_from(OTHER)
    run = team.grade(with_splits(ROWS), "rc1")
    judge.requests.clear()
    plan = improve(run, models=OTHER, dry_run=True)
    assert not judge.requests
    assert not (run / "trials").exists()
    assert 0 < plan.cost[0] < plan.cost[1]

    stopped = cli("improve", str(run), "--try", OTHER, "--max-cost", "0.06", "--json")
    assert stopped.exit_code == 5
    assert json.loads(stopped.stdout)["judge"] is None
    assert 40 < len(judge.requests) <= 60

    assert improve(run, models=OTHER).judge
    assert len(judge.requests) == 3 * 40 + 2 + 120
    assert len(judge.requests) <= plan.calls <= len(judge.requests) + 1


def test_keys_stay_out_of_the_files_and_away_from_other_providers(team, judge):
    key = "sk-" + "a1b2" * 8
    address = "http://127.0.0.1:9/v1"
    settings = {"model": USUAL, "rubric": "rubric.yaml", "api_base": address}
    Path("judge.yaml").write_text(yaml.safe_dump(settings | {"params": {"api_key": key}}))
    reached = {}

    def script(model, request):
        reached[model] = request.headers["api_base"]
        return learns_from(OTHER)(model, request)

    judge.script = script
    run = harness.Judge.from_file().run(with_splits(ROWS), out="runs/rc1", progress=False)
    found = improve(run, models=[OTHER, "anthropic/claude-haiku-4-5"])
    assert reached == {USUAL: address, OTHER: address, "anthropic/claude-haiku-4-5": None}
    assert not any(key in path.read_text() for path in found.judge.parent.iterdir())
    assert "api_key" in found.notes[0]

    found.judge.write_text("# mine\n")
    assert improve(run, models=[OTHER]).judge != found.judge
    assert found.judge.read_text() == "# mine\n"


@pytest.mark.parametrize(("size", "factor"), [(4, 1), (3, 2)])
def test_groups_that_dev_and_test_share_make_the_test_stricter(team, judge, size, factor):
    judge.script = lambda model, request: (
        rules(request) if "rule_1" in request.questions else learns_from(OTHER)(model, request)
    )
    rows = [row | {"group": f"g{n // size}"} for n, row in enumerate(with_splits(ROWS[:100]))]
    found = improve(team.grade(rows, "rc1"), models=OTHER)
    assert len(found.tried) == 2
    assert found.comparison.p_value / found.comparison.raw_p_value == pytest.approx(factor)


def test_a_refitted_threshold_is_free_and_is_written_with_the_mode(team, judge):
    team.rubric.write_text('name: s\nversion: "1.0"\nquestions: [{id: q, text: Good?}]')
    judge.script = lambda model, request: (
        rules(request)
        if "rule_1" in request.questions
        else (0.9 if "truly good" in request.answer else 0.62)
    )
    old = harness.Judge(USUAL, rubric=team.rubric, mode="decision")
    run = old.run(with_splits(ROWS[:90]), progress=False)
    judge.requests.clear()
    found = improve(run)
    assert found.chosen == "threshold"
    assert any("0.65" in line for line in found.comparison.changes["parameters"])
    assert all("<example_answer-" in request.prompt for request in judge.grading())
    judge.requests.clear()
    new = harness.Judge.from_file(found.judge).run(with_splits(ROWS[:90]), progress=False)
    assert harness.report(new).agreement.value == 1
    assert not judge.requests
