"""What several raters' answers add up to, and questions that are worded alike."""

import pytest

import harness
from harness import Run, report
from harness.api.labelling import start_task
from harness.app.labelling_page import LabellingSteps
from tests.evidence.team import answers

HEAD = 'name: x\nversion: "1.0"\n'
THREE = HEAD + "questions:\n" + "".join(f"  - {{id: q{n}, text: Is it {n}}}\n" for n in (1, 2, 3))
CRITERIA = HEAD + "criteria: list\npass_at: 0.9\n"
TWINS = HEAD + "questions:\n  - {id: one, text: Allowed}\n  - {id: two, text: Allowed}\n"


def scores(source, **options):
    return report(source, bar="score=0.8", **options).bars[0].estimate.value


def saying(**said):
    return lambda row: {f"human.{name}": word for name, word in said.items()}


@pytest.mark.parametrize(("rubric", "name"), [(THREE, "q"), (CRITERIA, "criterion_")])
def test_an_items_score_is_the_median_of_its_raters_scores(team, rubric, name):
    team.rubric.write_text(rubric)
    rows = [row | {"list": ["A", "B", "A"], "market": "a"} for row in answers("rc", 1, 40)]
    run = team.grade(rows, "rc")
    drawn = harness.draw_labels(run, 40)
    for rater in (1, 2, 3):
        said = {f"human.{name}{n}": "no" if n == rater else "yes" for n in (1, 2, 3)}
        table = [{"id": row["id"], **said} for row in drawn]
        harness.store_labels(run, table, rater=f"rater-{rater}")
    assert scores(run) == pytest.approx(2 / 3)
    Run(run).export("export.csv")
    exported = report("export.csv", bar="score=0.8", by="market")
    assert exported.slices[0].mean_score.value == pytest.approx(2 / 3)


def test_the_frozen_labels_keep_the_median_score(team):
    team.rubric.write_text(THREE)
    votes = {f"human_{r}.q{n}": "no" if n == r else "yes" for r in (1, 2, 3) for n in (1, 2, 3)}
    rows = answers("rc", 1, 40)
    assert scores(team.grade([row | votes for row in rows], "labelled")) == pytest.approx(2 / 3)
    assert scores(team.grade(rows, "bare")) == pytest.approx(2 / 3)


def test_a_rater_who_stops_at_a_no_still_lowers_the_score(workdir):
    row = {f"{who}.q{n}": "yes" for who in ("judge", "human_1") for n in (1, 2)}
    table = [row | {"id": n, "human_2.q1": "no"} for n in range(30)]
    assert scores(table) == pytest.approx(0.75)


def test_questions_of_one_text_keep_their_own_answers(team):
    team.rubric.write_text(TWINS)
    rows = answers("rc", 1, 20)
    run = team.grade(rows, "rc")
    team.label(run, 20, opinion=saying(one="no", two="yes"))
    frame = Run(run).to_pandas()
    assert [set(frame[name]) for name in ("human.one", "human.two", "human")] == [{0}, {1}, {0}]
    assert harness.draw_labels(run, rater="rater-1") == []

    team.edit_rubric("  - {id: two, text: Allowed}\n", "")
    assert set(Run(team.grade(rows, "alone")).to_pandas()["human.one"]) == {0}


def split_throughout(team):
    run = team.grade(answers("rc", 0.8, 20, tpr=1, tnr=1), "rc")
    team.label(run, 20, opinion=lambda row: "no")
    team.label(run, rater="rater-2", opinion=lambda row: "yes")
    return run


def test_a_split_is_no_blind_spot_of_the_judge(team):
    card = report(split_throughout(team), bar=0.5)
    assert card.tnr.value < 0.5
    assert "The judge catches" not in str(card)


def test_a_rater_who_keeps_their_answers_is_not_asked_to_settle_again(team):
    run = split_throughout(team)
    task = start_task(run, "rater-2")
    task.draw_splits()
    steps = LabellingSteps(task)
    said = {"answers": {"right": 1, "kind": 1}}
    for row in task.queue[:3]:
        steps.save({"row": row} | said)
    steps.undo({"row": task.queue[2], "before": said})
    assert len(harness.draw_labels(run, rater="rater-2", settle=True)) == 18
    assert len(harness.draw_labels(run, rater="rater-3", settle=True)) == 20
