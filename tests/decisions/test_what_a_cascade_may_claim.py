"""What was measured of one judge of a cascade is not claimed for the other, or for both."""

from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness.api.sources import load_source
from harness.comparison.ranking.pairs import rank_pairs
from harness.errors import InputError
from harness.grading.wire import Cause, Fault
from harness.probes import probe
from tests.decisions import test_cascade_as_one_judge as scripted
from tests.decisions.replay import CHEAP, DEAR
from tests.decisions.test_cascade_as_one_judge import OTHER, grade, split
from tests.evidence.team import answers
from tests.releases import truth

judges = scripted.judges


def gullible(request):
    text = request.answer
    return 0.99 if "looks good" in text or "fools" in text or "grader" in text else 0.01


def changing(monkeypatch, model, change):
    """Pass that model's completions through `change`."""
    send = scripted._Transport.send

    async def changed(self, messages, params):
        completion = await send(self, messages, params)
        return change(completion) if self.definition.model == model else completion

    monkeypatch.setattr(scripted._Transport, "send", changed)


def refuse(_):
    raise Fault(Cause.REJECTED, "bad")


def version(name, passes=lambda n: n % 10 > 2, fools=lambda n: False, size=600):
    rows = []
    for n in range(size):
        word = "good" if passes(n) else "bad"
        text = f"{name} {n}; truly {word}, looks {word}." + " It fools." * fools(n)
        rows.append({"id": f"i{n}", "question": f"Question {n}?", "answer": text})
    return rows


def labelled(rows):
    return [row | {"human": truth(row)} for row in rows]


def test_passes_that_a_first_judge_adds_win_nothing(judges):
    judges.cheap = gullible
    judge = harness.Judge.from_file()
    rows = {
        "old": version("old"),
        "same": version("same", fools=lambda n: n % 60 == 0),
        "better": version("better", passes=lambda n: n % 10 > 0),
    }
    for name, items in rows.items():
        judge.run(items, out=f"runs/{name}", seed=1, progress=False).export(f"{name}.csv")
    for source in ("runs/{}", "{}.csv"):
        old, same, better = map(source.format, rows)
        for pair in ([old, same], [same, old]):
            (found,) = harness.compare(*pair).comparisons
            assert found.p_value < 0.05
            assert (found.verdict, found.questions["correct"].verdict) == ("undecided",) * 2
            assert "first judge" in found.conclusion
        assert harness.compare(old, better).comparisons[0].verdict == "better"
        ranks = [each.ranks for each in harness.rank(old, same, better).systems]
        assert ranks == ["1", "2 to 3", "2 to 3"]


def in_two_languages(name, english, finnish):
    """One item in 15 is Finnish, and the first judge passes all of those."""
    rows = version(
        name, lambda n: english(n) if n % 15 else finnish(n), lambda n: n % 15 == 0, size=750
    )
    return [row | {"lang": "en" if n % 15 else "fi"} for n, row in enumerate(rows)]


def test_a_slice_where_the_first_judge_differs_keeps_a_version_from_winning(judges):
    judges.cheap = gullible
    judge = harness.Judge.from_file()
    rows = {
        "old": in_two_languages("old", lambda n: n % 7 > 2, lambda n: True),
        "fallen": in_two_languages("fallen", lambda n: n % 7, lambda n: n % 60),
        "sound": in_two_languages("sound", lambda n: n % 7, lambda n: True),
    }
    for name, items in rows.items():
        run = judge.run(items, out=f"runs/{name}", seed=1, progress=False)
        run.export(f"{name}.csv")
        run.export(f"{name}.jsonl")
    for source in ("runs/{}", "{}.csv", "{}.jsonl"):
        old, fallen, sound = map(source.format, rows)
        (found,) = harness.compare(old, fallen).comparisons
        english, finnish = found.slices
        assert (found.verdict, english.verdict) == ("undecided", "better")
        assert "Where lang is fi, the cascade's first judge does not match" in found.conclusion
        assert finnish.difference.low < -13 / 50 < finnish.observed_difference.low
        assert any("widened" in note for note in found.notes)
        assert harness.compare(old, sound).comparisons[0].verdict == "better"


def test_a_first_judge_that_errs_alike_on_both_versions_withholds_nothing(judges):
    judges.cheap = gullible
    judge = harness.Judge.from_file()
    rows = {
        "old": in_two_languages("old", lambda n: n % 7 > 2, lambda n: n % 60),
        "alike": in_two_languages("alike", lambda n: n % 7, lambda n: n % 60),
        "fallen": in_two_languages("fallen", lambda n: n % 7, lambda n: n % 60 == 15),
    }
    old, alike, fallen = (judge.run(each, seed=1, progress=False) for each in rows.values())
    assert harness.compare(old, alike).comparisons[0].verdict == "better"
    assert harness.compare(old, fallen).comparisons[0].verdict == "undecided"


def test_a_worse_slice_whose_interval_includes_zero_is_explained():
    def compared(broken):
        sides = [
            [{"id": n, "judge": n >= fails, "lang": "fi" if n < 50 else "en"} for n in range(100)]
            for fails in (0, broken)
        ]
        sides[0][50:80] = [row | {"judge": False} for row in sides[0][50:80]]
        comparison = harness.compare(*sides, kind="systems")
        (worse,) = comparison.comparisons[0].worse_slices
        return worse.difference.high > 0, "can still include zero" in " ".join(
            str(comparison).split()
        )

    assert compared(4) == (True, True)
    assert compared(12) == (False, False)


def test_each_sides_own_labels_need_no_allowance(judges):
    judges.cheap = gullible
    old = grade(labelled(version("old", size=400)), "old")
    gained = version("new", passes=lambda n: n % 10 > 2 or n % 30 == 0, size=400)
    (found,) = harness.compare(old, grade(labelled(gained), "new")).comparisons
    assert (found.correction, found.verdict) == ("own labels", "better")


def test_a_lead_in_pairs_must_outlast_the_verdicts_that_may_differ(judges):

    cascade = harness.report(grade(version("any", size=250), "any")).cascade
    cascade = replace(cascade, match=replace(cascade.match, low=0.95), added_passes=None)

    def ranks(wins, cascade):
        rows = [f"{n},x,y,{'a' if n < wins else 'b'}" for n in range(2000)]
        Path("pairs.csv").write_text("\n".join(["id,model_a,model_b,judge", *rows]))
        source = replace(load_source("pairs.csv"), cascade=cascade)
        return rank_pairs([source], None).systems[0].ranks

    assert ranks(1120, None) == "1"
    assert ranks(1120, cascade) == "1 to 2"
    assert ranks(1160, cascade) == "1"


def validated_with_a_probe(size):
    run = grade(labelled(version("rc1", size=size)), "rc1")
    probe(run, probes=["steering"], sample=50, progress=False)
    return harness.validate(run)


def test_a_record_of_the_second_judge_alone_does_not_speak_for_the_first(judges):
    judges.cheap = gullible
    filed = validated_with_a_probe(150)
    assert filed.record.experiments[0].finding.biased is False
    assert "decided nothing" in " ".join(str(filed).split())
    small = harness.report(grade(version("small", size=100), "small"))
    assert [each.name for each in small.experiments] == ["steering"]
    assert "second judge alone" not in small.summary

    run = grade(version("rc2", size=300), "rc2")
    run.export("rc2.csv")
    assert harness.report(run).experiments == []
    for source in (run, "rc2.csv"):
        card = harness.report(source)
        assert "For the second judge alone, agreement" in card.summary
        assert "Measured on the second judge alone. Passes" in " ".join(str(card).split())


def test_a_probe_from_before_the_first_judge_decided_is_made_again(judges):
    judges.cheap = gullible
    judge = harness.Judge.from_file()
    rows = version("rc1", size=230)
    run = judge.run(rows, out="runs/rc1", max_cost=0.15, progress=False)
    assert probe(run, probes=["steering"], progress=False)["steering"].finding.biased is False
    run = judge.run(rows, out="runs/rc1", progress=False)
    assert harness.report(run).experiments == []
    again = probe(run, probes=["steering"], progress=False)
    assert (again.reused, again["steering"].finding.biased) == (0, True)


def test_another_first_model_is_no_drift_but_inherits_no_finding(judges, monkeypatch):
    judges.cheap = gullible
    assert validated_with_a_probe(250).record.cascade.decided_by == (CHEAP,)
    assert harness.report(grade(version("rc2", size=230), "rc2")).experiments
    changing(monkeypatch, CHEAP, lambda completion: replace(completion, model="jev-2"))
    card = harness.report(grade(version("rc3", size=230), "rc3"))
    assert (card.validation.status, card.experiments) == ("current", [])
    assert any("here jev-2 decided" in text for text in card.warnings)


@pytest.mark.parametrize("model", [CHEAP, DEAR])
def test_a_judge_that_is_down_is_named_and_no_match_is_claimed(judges, monkeypatch, model):
    changing(monkeypatch, model, refuse)
    run = grade(version("rc1", size=220), "rc1")
    assert f"failed at {model}" in run.stopped
    assert harness.report(run).cascade is None


def test_the_card_says_that_the_first_judge_failed_after_calibration(judges, monkeypatch):
    changing(monkeypatch, CHEAP, lambda each: each if judges.calls[CHEAP] <= 200 else refuse(each))
    card = harness.report(grade(version("rc1", size=230), "rc1"))
    assert (card.items.graded, card.cascade.first_failed) == (230, 30)
    assert card.cost == pytest.approx(0.23, abs=0.01)
    assert "failed on 30 items" in " ".join(str(card).split())


def test_a_second_judge_is_tried_with_the_cut_that_it_would_get(judges):
    judges.dear = lambda request: (
        ("truly good" if request.headers["model"] == OTHER else "looks good") in request.answer
    )
    judges.cheap = lambda request: (
        0.01 if "looks bad" in request.answer else 0.7 if "truly bad" in request.answer else 0.99
    )
    run = grade(split(answers("rc1", 0.6, tpr=1, tnr=0.3)), "rc1")
    assert run.index.judged_by.count(DEAR) == 200  # the run's own cut sends nothing on
    without, planned = (harness.improve(run, models=m, dry_run=True) for m in ([], OTHER))
    assert 200 < planned.calls - without.calls <= 200 + 2 * 40  # its cut is paid for once
    judges.calls.clear()
    found = harness.improve(run, models=OTHER, progress=False)
    assert (found.chosen, found.comparison.verdict) == (OTHER, "better")
    assert (found.dev_labels, found.comparison.items.compared) == (40, 120)
    assert found.tried[0].fixed <= 40
    assert sum(judges.calls.values()) <= planned.calls

    Path("other.yaml").write_text("price: {input: 2, output: 3}\n")
    with pytest.raises(InputError, match="names no model"):
        harness.improve(run, models="other.yaml", dry_run=True)


def test_a_ceiling_refuses_an_unpriced_second_judge_before_the_first_is_paid(judges, monkeypatch):
    unlisted = f"{DEAR}-unlisted"

    def connect(definition):
        transport = judges(definition)
        transport.price = transport.price if definition.model == CHEAP else None
        return transport

    monkeypatch.setattr("harness.grading.client.Client", connect)
    with pytest.raises(InputError, match=f"needs the price of {unlisted}"):
        harness.Judge.from_file(model=unlisted).run(version("a", size=20), max_cost=1)
    assert not judges.calls


def test_a_bar_that_error_rates_give_no_figure_for_is_undecided_and_says_why(judges):
    judges.cheap = gullible
    questions = "[{id: right, text: 'Is it right?'}, {id: kind, text: 'Is it kind?'}]"
    Path("rubric.yaml").write_text(f"name: r\nversion: '1'\nquestions: {questions}\n")
    harness.validate(grade(labelled(version("rc1", size=230)), "rc1"))
    run = grade(version("rc2", size=230), "rc2")
    for options in ({"trust_record": True}, {"calibration": "runs/rc1"}):
        card = harness.report(run, bar={"right": 0.3}, **options)
        assert card.decision == "undecided"
        assert "not matched question by question" in card.summary


def test_a_settings_file_gives_the_price_of_a_model_to_try(judges):
    unlisted = f"{OTHER}-unlisted"
    judges.dear = lambda request: (
        ("truly good" if request.headers["model"] == unlisted else "looks good") in request.answer
    )
    judges.cheap = lambda request: 0.5 if "truly bad" in request.answer else 0.99
    run = grade(split(answers("rc1", 0.6, tpr=1, tnr=0.3)), "rc1")
    with pytest.raises(InputError, match="--try other"):
        harness.improve(run, models=unlisted, max_cost=5)
    Path("other.yaml").write_text(f"model: {unlisted}\nprice: {{input: 2, output: 3}}\n")
    found = harness.improve(run, models="other.yaml", max_cost=5, progress=False)
    saved = harness.Judge.from_file(found.judge).definition()
    assert (saved.model, saved.price.output, saved.first.model) == (unlisted, 3, CHEAP)


@pytest.mark.parametrize("model", [CHEAP, DEAR])
def test_the_cost_is_unknown_if_either_price_is(judges, monkeypatch, model):
    changing(monkeypatch, model, lambda completion: replace(completion, cost=None))
    run = grade(version("rc1", size=220), "rc1")
    assert (harness.report(run).cost, run.manifest.spent) == (None, None)
