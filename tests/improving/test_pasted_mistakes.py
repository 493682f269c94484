"""Whatever decides counts the items in a judge's prompt against that judge."""

from dataclasses import replace

import pandas as pd
import pytest
import yaml

import harness
from harness.api.improving.choosing import Baseline, confirm
from harness.inputs.columns import IN_PROMPT
from harness.verdicts.loading import make_verdicts
from harness.verdicts.seen import seen_ids
from tests.evidence.team import NOISY, USUAL, filled
from tests.releases import RUBRIC, truth


def release(name, good, passed_bad, failed_bad):
    kinds = [("good", "good")] * good + [("bad", "good")] * passed_bad
    kinds += [("bad", "bad")] * failed_bad
    return [
        {"id": f"{name}-{n}", "question": "Why?", "answer": f"{name}-{n} truly {a}, looks {b}."}
        for n, (a, b) in enumerate(kinds)
    ]


def validated_with(pasted):
    rows = [row | {"human": truth(row)} for row in release("rc1", 180, 10, 10)]
    rubric = harness.Rubric(**yaml.safe_load(RUBRIC), examples=rows[pasted])
    judge = harness.Judge(USUAL, rubric=rubric)
    run = judge.run(rows, out="runs/rc1", progress=False)
    return judge, run, harness.validate(run)


def test_pasted_false_passes_ship_no_release_below_the_bar(team):
    judge, labelled, result = validated_with(slice(180, 190))
    assert (result.record.labels, result.record.seen, result.record.tnr.value) == (190, 10, 1)
    assert "hold 10 items" in str(result)
    new = judge.run(release("rc2", 160, 20, 20), progress=False)
    history = harness.history()
    assert history.entries[0].seen == 10
    assert "hold 10 items" in " ".join(str(history).split())
    assert history.runs[-1].rate.low < 0.8
    new.export("new.csv")
    labelled.export("labelled.csv")
    for source, options in [
        (new, {"trust_record": True}),
        ("new.csv", {"trust_record": True}),
        (new, {"calibration": labelled}),
        ("new.csv", {"calibration": "labelled.csv"}),
    ]:
        card = harness.report(source, bar=0.81, **options)
        assert card.decision == "undecided"
        assert card.gate.low < 0.5
        assert card.corrected_rate.low < 0.8
        assert card.agreement.n == 190
        assert "hold 10 labelled items" in card.limitations[0]


def test_a_few_flagged_items_leave_a_record_that_ships(team):
    judge, _, result = validated_with(slice(0, 6))
    assert not result.provisional
    new = judge.run(release("rc2", 200, 0, 0), progress=False)
    assert harness.report(new, bar=0.8, trust_record=True).decision == "ship"


def judged(name, wrong, pasted=()):
    rows = [
        {
            "id": f"i{n}",
            "human": n % 2,
            "judge": (n + (n in wrong)) % 2,
            IN_PROMPT: int(n in pasted),
        }
        for n in range(120)
    ]
    return make_verdicts(pd.DataFrame(rows), name=name)


@pytest.mark.parametrize(
    ("pasted", "verdict"), [(24, "undecided"), (20, "undecided"), (2, "better")]
)
def test_a_lead_must_outlast_the_pasted_items(pasted, verdict):
    mistakes = range(24, 26 if verdict == "better" else 48)
    old = judged("old", range(24))
    new = judged("new", mistakes, mistakes[:pasted])
    (found,) = harness.compare(old, new, kind="judges").comparisons
    assert (found.verdict, found.fixed, found.broken) == (verdict, 24, len(mistakes) - pasted)
    assert ("does not outlast" in found.conclusion) == (verdict == "undecided")
    (reverse,) = harness.compare(new, old, kind="judges").comparisons
    assert reverse.verdict == verdict.replace("better", "worse")

    asked = replace(new, frame=new.frame[new.frame[IN_PROMPT] == 0].reset_index(drop=True))
    assert confirm(Baseline.of(old), asked, tried=1).comparisons[0].verdict == verdict
    inherited = Baseline.of(judged("old", range(24), mistakes[:pasted]))
    assert confirm(inherited, asked, tried=1).comparisons[0].verdict == verdict


def test_a_lead_that_is_all_pasted_asks_for_no_more_labels():
    old, new = judged("old", range(12)), judged("new", (), range(12))
    for sources in (old, new), (new, old):
        (found,) = harness.compare(*sources, kind="judges").comparisons
        assert (found.verdict, found.more_items) == ("undecided", None)
        assert found.conclusion.startswith("new gains 12 labelled items that its prompt")


def with_policies(policies):
    rows = release("rc1", 480, 20, 100)
    return [
        row | {"context": f"Policy {n % policies} of ours is that refund {n % policies} is paid."}
        for n, row in enumerate(rows)
    ]


def judge_quoting(rows, model=USUAL):
    rules = [f"Remember: {row['context']}" for row in rows]
    return harness.Judge(model, rubric=harness.Rubric(**yaml.safe_load(RUBRIC), rules=rules))


def labelled_run(judge, rows, labels):
    run = judge.run(rows, out="runs/rc1", progress=False)
    harness.store_labels(run, filled(harness.draw_labels(run, labels)))
    return run


def test_a_context_that_many_items_of_the_run_have_marks_none(team):
    rows = with_policies(15)
    run = labelled_run(judge_quoting(rows[:4]), rows, 120)
    run.export("rc1.csv")
    assert harness.report(run).agreement.n == harness.report("rc1.csv").agreement.n == 120
    assert harness.validate(run).record.seen == 0
    judge_quoting(rows[:4], NOISY).run(release("rc2", 9, 0, 1), progress=False)
    regraded = harness.history().entries[-1]
    assert (regraded.run.endswith("validation"), regraded.seen) == (True, 0)


def test_a_context_that_fewer_items_have_than_a_label_stands_for_marks_them(team):
    rows = with_policies(50)
    judge = judge_quoting(rows[:25])
    assert harness.report(labelled_run(judge, rows, 40)).agreement.n < 30
    assert harness.report(judge.run(rows, labelled=True, progress=False)).agreement.n < 30


OWN = "Which river runs through the capital of Hungary?"
SHARED = "Who wrote the first novel about a whale?"
STOCK = "Please summarise the following letter."
CONTEXT = "The parcel left our depot on Monday and was signed for by a neighbour."
ITEMS = {
    "own": {"question": OWN, "answer": "The Danube"},
    "dev": {"question": SHARED, "answer": "Melville"},
    "test": {"question": SHARED, "answer": "Dickens"},
    **{f"letter {n}": {"question": STOCK, "answer": f"Summary {n}"} for n in range(20)},
    "parcel": {"question": STOCK, "context": CONTEXT, "answer": "It came."},
}


@pytest.mark.parametrize(
    ("told", "seen"),
    [
        (f"Be careful on: {OWN}", {"own"}),
        (f"Be careful on: {SHARED}", {"dev", "test"}),
        (f"Be careful on: {CONTEXT}", {"parcel"}),
        (f"The model was told: {STOCK}", set()),
        (f"Q: {SHARED} A: Melville", {"dev"}),
        ({"question": OWN, "answer": "The Rhine", "human": "fail"}, set()),
        ({"answer": "So.", "human": "fail", "note": f"Likewise for: {OWN}"}, {"own"}),
    ],
)
def test_a_question_or_context_alone_gives_its_items_away(told, seen):
    assert seen_ids([told], ITEMS) == seen


def test_a_ruled_line_hides_no_answer():
    assert seen_ids([CONTEXT], {"ruled": {"answer": f"{'-' * 200}\n{CONTEXT}"}}) == {"ruled"}
