"""A sheet that comes back after its run has taken other items."""

import json

import pytest

import harness
from harness import HarnessError, report
from tests.evidence.team import BAR, answers, filled, holds_truth, reworded

ROWS = answers("rc", 0.98, 300)


def edited(every, rows=ROWS):
    return [row if n % every else reworded(row) for n, row in enumerate(rows)]


@pytest.mark.parametrize("sample", [None, 200])
def test_it_counts_as_if_it_had_come_back_in_time(team, tmp_path, sample):
    prompt = type(team)(tmp_path / "prompt")
    prompt.label(prompt.grade(ROWS, "rc", sample=sample), 100)
    expected = report(prompt.grade(edited(30, edited(40)), "rc"), bar=BAR)

    sheet = filled(harness.draw_labels(team.grade(ROWS, "rc", sample=sample), 100))
    team.grade(edited(40), "rc")
    run = team.grade(edited(30, edited(40)), "rc")
    stored = harness.store_labels(run, sheet)
    assert (stored.new, stored.earlier, stored.undrawn) == (100, 100, 0)
    card = report(run, bar=BAR)
    assert (card.decision, card.rests_on, card.gate) == ("ship", "carried", expected.gate)
    assert harness.store_labels(run, sheet).new == 0


def test_its_labels_do_not_pass_to_the_new_answers(team):
    sheet = filled(harness.draw_labels(team.grade(ROWS, "rc"), 100))
    worse = answers("worse", 0.3, 300, tnr=0)
    run = team.grade(worse, "rc")
    assert harness.store_labels(run, sheet).new == 100
    assert report(run).calibration_set is None
    assert report(team.grade(ROWS, "again"), bar=BAR).rests_on == "own"


def test_it_leaves_no_gaps_in_the_new_draw(team):
    sheet = filled(harness.draw_labels(team.grade(ROWS, "rc"), 100))
    drawn = {row["id"] for row in sheet}
    spare = next(row for row in ROWS if row["id"] not in drawn)
    run = team.grade([reworded(row) if row is spare else row for row in ROWS], "rc")
    harness.draw_labels(run, 100)
    harness.store_labels(run, sheet)
    card = report(run, bar=BAR)
    assert (card.decision, card.rests_on) == ("ship", "carried")


def test_two_sheets_in_one_table_are_stored_together_or_not_at_all(team):
    first = filled(harness.draw_labels(team.grade(ROWS, "rc"), 60))
    rows = answers("next", 0.7, 300)
    run = team.grade(rows, "rc")
    both = first + filled(harness.draw_labels(run, 80))
    with pytest.raises(HarnessError, match="another answer"):
        harness.store_labels(run, [*both, both[0] | {"check": both[1]["check"]}])
    assert harness.store_labels(run, both).new == 140
    assert holds_truth(report(run, bar=BAR).gate, rows)


def test_the_file_of_an_offline_page_comes_back_too(team, tmp_path):
    run = team.grade(ROWS, "rc")
    sheet = filled(harness.draw_labels(run, 100, rater="rater-1"))
    kept = ("id", "check", "human.right", "human.kind")
    saved = [{name: row[name] for name in kept} for row in sheet]
    path = tmp_path / "page-rater-1.json"
    path.write_text(json.dumps([row | {"labelled_at": "2026-01-01T00:00:00Z"} for row in saved]))
    team.grade(edited(20), "rc")
    (run / "run.1.json").unlink()  # the first release kept only the items
    assert harness.store_labels(run, path).earlier == 100
    assert report(run, bar=BAR).rests_on == "carried"


@pytest.mark.parametrize("name", ["taken.csv", "sheet.pdf", "taken.csv/page.html"])
def test_an_export_that_is_refused_draws_nothing(team, cli, name):
    run = team.grade(ROWS, "rc")
    (team.folder / "taken.csv").write_text("id,human\ni1,yes\n")
    assert cli("label", run, "-n", "20", "--export", name).exit_code == 2
    assert not list(team.folder.glob("labels/draws/**/*.*"))


def test_the_card_says_whose_labels_they_are_and_gives_no_idle_advice(team, cli):
    team.label(team.grade(ROWS, "rc"), 100)
    near = cli("report", team.grade(edited(30), "near"), "--bar", BAR).stdout
    assert "100 on another version of these answers" in near
    far = report(team.grade(ROWS[:100] + edited(1, ROWS[100:]), "far")).limitations
    assert "count in no rate" in " ".join(far)
    assert "--sampled" not in " ".join(far)
