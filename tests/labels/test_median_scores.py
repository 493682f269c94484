"""A mean score takes the raters' exact median. Their split counts as half only in a pass rate."""

import numpy as np
import pytest

import harness
from tests.endpoint import Request
from tests.evidence.team import answers

SCORES = [(1, 6, 0.5), (5, 10, 0.5), (7, 8, 1), (8, 9, 1)]
ON_SCALE = {"scale": (1, 10), "pass_at": 6}


def table(first, second, suffix="", count=40, **more):
    scores = {f"judge{suffix}": second, f"human_1{suffix}": first, f"human_2{suffix}": second}
    return [{"id": n} | scores | more for n in range(count)]


def mean_of(source, **options):
    return harness.report(source, **options).questions["kind"].mean_score.value


@pytest.fixture
def scored(team, judges, monkeypatch):
    team.edit_rubric('polite?"', 'polite?", scale: [1, 10], pass_at: 6')
    says = Request.says
    monkeypatch.setattr(Request, "says", lambda request, word: says(request, word, kind=6))
    return team


def label(team, run, *scores, count=20):
    for number, score in enumerate(scores, 1):
        said = {"human.right": "yes", "human.kind": score}
        team.label(run, count, opinion=lambda row, said=said: said, rater=f"rater-{number}")
        count = None


@pytest.mark.parametrize(("first", "second", "rate"), SCORES)
def test_a_run_its_export_and_that_graded_again(scored, first, second, rate):
    run = scored.grade(answers("rc1", 1, 20, tpr=1), "rc1")
    label(scored, run, first, second)
    median = (first + second) / 2
    exported = harness.Run(run).to_pandas()
    assert set(exported["median_of.human.kind"]) == {median}
    for source in (run, exported, scored.grade(exported, "again")):
        card = harness.report(source, bar={"kind": median + 0.1})
        assert card.decision != "ship"
        assert card.questions["kind"].mean_score.value == pytest.approx(median)
        assert card.questions["kind"].corrected_rate.value == pytest.approx(rate)
        assert card.mean_score.value == pytest.approx((1 + rate) / 2)


def test_one_rater_adds_no_column(scored):
    run = scored.grade(answers("rc1", 1, 20, tpr=1), "rc1")
    label(scored, run, 7)
    assert "median_of.human.kind" not in harness.Run(run).to_pandas()
    assert mean_of(run) == pytest.approx(7)


def test_a_files_medians_are_kept_with_its_draw(scored):
    given = {"human_1.right": 1, "human_2.right": 1, "human_1.kind": 1, "human_2.kind": 6}
    rows = answers("rc1", 1, 40, tpr=1)
    run = scored.grade([row | given for row in rows], "rc1")
    harness.draw_labels(run, rater="rater-3", settle=True)
    assert mean_of(scored.grade(rows, "bare")) == pytest.approx(3.5)


@pytest.mark.parametrize(("first", "second", "rate"), SCORES)
def test_tables(first, second, rate):
    median = (first + second) / 2
    card = harness.report(table(first, second), **ON_SCALE)
    assert card.mean_score.value == pytest.approx(median)
    assert card.corrected_rate.value == pytest.approx(rate)
    assert card.generosity.value == pytest.approx(second - median)
    assert mean_of(table(first, second, ".kind"), **ON_SCALE) == pytest.approx(median)
    unmarked = harness.report(table(first, second), scale=(1, 10))
    assert unmarked.mean_score.value == pytest.approx(median)


def test_fractions():
    assert harness.report(table(0.1, 0.6), pass_at=0.6).mean_score.value == pytest.approx(0.35)


@pytest.mark.parametrize("raters", [2, 3, 4])
def test_the_mean_is_that_of_numpys_medians(raters):
    votes = np.random.default_rng(raters).integers(1, 11, (60, raters))
    rows = [
        {"id": n, "judge": row[0]} | {f"human_{k}": vote for k, vote in enumerate(row)}
        for n, row in enumerate(votes.tolist())
    ]
    card = harness.report(rows, **ON_SCALE)
    assert card.mean_score.value == pytest.approx(np.median(votes, axis=1).mean())


def test_a_final_score_that_someone_chose_stands():
    rows = [row | {"human": 7 + row["id"] % 2} for row in table(7, 8)]
    assert harness.report(rows, **ON_SCALE).mean_score.value == pytest.approx(7.5)


def test_compare_and_rank():
    systems = [
        table(1, 6, model="one", answer="a"),
        table(4, 5, model="two", answer="b"),
        table(7, 8, model="three", answer="c"),
    ]
    systems = [[r | {"answer": f"{r['answer']} {r['id']}"} for r in rows] for rows in systems]
    compared = harness.compare(*systems[:2], **ON_SCALE)
    assert [each.mean_score.value for each in compared.versions] == pytest.approx([3.5, 4.5])
    ranked = harness.rank(*systems, scale=(1, 10))
    assert [each.estimate.value for each in ranked.systems] == pytest.approx([7.5, 4.5, 3.5])
