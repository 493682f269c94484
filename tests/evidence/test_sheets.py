"""Labels are cheap, and are never lost or given to another rater."""

from pathlib import Path

import pytest

import harness
from harness import HarnessError, Run, report
from harness.api.labelling import start_task
from tests.evidence.team import BAR, answers, filled, holds_truth
from tests.releases import fill, read_sheet, truth, write_sheet


def test_a_sheet_for_a_bar_is_short_and_the_last_once_it_decides(team):
    run = team.validated().grade(answers("rc", 0.98), "rc")
    assert 10 <= len(team.label(run, bar=BAR)) <= 80
    assert report(run, bar=BAR).decision == "ship"
    assert harness.draw_labels(run, bar=BAR) == []


def test_a_wrong_record_does_not_make_the_card_give_up(team):
    run = team.validated().grade(answers("second0", 0.66, tnr=0.3), "rc")
    team.label(run, 120)
    card = report(run, bar=BAR)
    assert (card.decision, card.needed.items) == ("undecided", None)
    assert len(team.label(run, bar=BAR)) == card.needed.labels < 200
    assert report(run, bar=BAR).decision == "hold"


def test_a_stratum_of_nothing_but_passes_leaves_the_gate_its_high_end(team):
    run = team.grade(answers("rc", 0.4, 277, tnr=1), "rc")
    for _ in range(8):
        team.label(run, 11)
        assert report(run, bar=BAR).gate.high < 0.99


def test_stopping_early_costs_nothing(team):
    run = team.grade(answers("rc", 0.98), "rc")
    sheet = harness.draw_labels(run, 200, bar=BAR)
    harness.store_labels(run, filled(sheet[:70]) + sheet[70:])
    card = report(run, bar=BAR)
    assert (card.decision, card.calibration_set.used) == ("ship", 70)
    assert card.calibration_set.unknown == 0


def test_skipped_items_count_against_the_decision_until_they_are_labelled(team):
    rows = answers("rc", 0.5, tnr=0.05)
    run = team.grade(rows, "rc")
    task = start_task(run, "rater-1")
    task.draw(100)
    said = {item.row: truth(item.texts) == "yes" for item in task.shown(task.queue)}
    passed = {"right": 1, "kind": 1}
    task.save([task.label(r, passed if good else {}, skipped=not good) for r, good in said.items()])
    card = report(run, bar=BAR)
    assert (card.decision, card.calibration_set.unknown) == ("undecided", 100 - sum(said.values()))
    assert holds_truth(card.gate, rows)
    assert len(team.label(run)) == card.calibration_set.unknown
    assert report(run, bar=BAR).decision == "hold"


def test_a_sheet_knows_its_rater(team, cli):
    run = team.grade(answers("rc", 0.7, 100), "rc")
    team.label(run, 20)
    first = Path("labels/rater-1.jsonl").read_text()
    cli("label", run, "--rater", "rater-2", "--export", "second.csv")
    fill("second.csv", lambda row: "no")
    assert "as the rater rater-2" in cli("label", run, "--import", "second.csv").stdout
    assert Path("labels/rater-1.jsonl").read_text() == first
    twice = cli("label", run, "--import", "second.csv", "--rater", "rater-1")
    assert "would count twice" in twice.stderr
    assert Path("labels/rater-1.jsonl").read_text() == first
    ids = [row["id"] for row in read_sheet("second.csv")]
    write_sheet("plain.csv", [{"id": each, "human": "no"} for each in ids])
    replacing = cli("label", run, "--import", "plain.csv", "--rater", "rater-1")
    assert "replace that rater's earlier answers" in replacing.stdout


def test_no_rater_inherits_the_answers_of_another(team):
    rows = answers("rc", 0.7, 100)
    team.label(team.grade(rows, "rc"), 20)
    team.edit_rubric("polite", "courteous")
    run = team.grade(rows, "reworded")
    own = harness.draw_labels(run, rater="rater-1")
    assert [row["human.right"] for row in own] == [truth(row) for row in own]
    other = harness.draw_labels(run, rater="rater-2")
    assert {row["human.right"] for row in other} == {None}
    with pytest.raises(HarnessError, match="rater-1's"):
        harness.store_labels(run, filled(own), rater="rater-2")


@pytest.mark.parametrize("column", ["human", "human.right", "human_2", "human_2.right"])
def test_an_export_never_replaces_labels_that_were_written_into_it(team, column):
    run = team.grade(answers("rc", 0.7, 60), "rc")
    team.label(run, 20)
    Run(run).export("rc.csv")
    rows = [{column: ""} | row for row in read_sheet("rc.csv")]
    next(row for row in rows if not row["human"])[column] = "0"
    write_sheet("rc.csv", rows)
    written = Path("rc.csv").read_bytes()
    team.label(run, 5, split="dev")  # so the file has fewer labels than the store
    with pytest.raises(HarnessError, match="destroy"):
        Run(run).export("rc.csv")
    assert Path("rc.csv").read_bytes() == written


def test_an_export_replaces_one_that_nobody_wrote_in(team):
    run = team.grade(answers("rc", 0.7, 60), "rc")
    for labels in (10, 20):
        team.label(run, 10)
        Run(run).export("rc.csv")
        assert sum(bool(row["human"]) for row in read_sheet("rc.csv")) == labels


def test_a_sheet_is_not_exported_over_labels_that_are_not_stored(team, cli):
    run = team.grade(answers("rc", 0.7, 60), "rc")
    cli("label", run, "--export", "sheet.csv")
    sheet = fill("sheet.csv")
    assert cli("label", run, "--export", "sheet.csv").exit_code == 2
    assert cli("export", run, "sheet.csv").exit_code == 2
    assert read_sheet("sheet.csv") == sheet
