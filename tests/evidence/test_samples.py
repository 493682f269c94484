"""Which sample a decision rests on: copies, carried samples, labels in a file, and the record."""

from pathlib import Path

import pytest

import harness
from harness import report
from tests.evidence.team import BAR, answers, holds_truth, is_good, mended, reworded
from tests.releases import truth

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize("name", ["exact-repeats.csv", "promptfoo-repeat.json"])
def test_repeats_are_not_more_evidence(cli, name):
    assert cli("report", DATA / name, "--bar", BAR).exit_code == 3


def test_a_copied_answer_is_labelled_once_and_weighs_as_its_copies(team):
    (bad,) = answers("copied", 0, 1, tnr=0)
    rows = answers("rest", 1, 200) + [bad | {"id": f"c{n}"} for n in range(200)]
    run = team.grade(rows, "copies")
    sheet = team.label(run, 60)
    assert sum(not is_good(row) for row in sheet) == 1
    card = report(run, bar=BAR)
    assert card.decision == "hold"
    assert holds_truth(card.gate, rows)
    assert card.corrected_rate.value == pytest.approx(0.5, abs=0.1)


def test_rows_without_text_are_not_copies():
    assert report([{"judge": 1, "human": 1}] * 100, bar=BAR).decision == "ship"


def test_a_carried_sample_is_widened_by_the_share_that_changed(team):
    rows = answers("rc", 0.95, 500)
    run = team.grade(rows, "rc1")
    team.label(run, 150)
    own = report(run, bar=BAR)
    card = report(team.grade([*map(reworded, rows[:10]), *rows[10:]], "rc2"), bar=BAR)
    assert (card.decision, card.rests_on) == ("ship", "carried")
    assert card.gate.low == pytest.approx(own.gate.low - 0.02)


def test_a_carried_sample_keeps_the_labels_of_items_that_left(team):
    rows = answers("rc", 0.6, 1000, tnr=0.05)
    run = team.grade(rows, "rc1")
    failed = {row["id"] for row in team.label(run, 100) if not is_good(row)}
    rows = [row for row in rows if row["id"] not in failed]
    card = report(team.grade(rows, "rc2"), bar=BAR)
    assert card.calibration_set.used == 100
    assert card.gate.high == pytest.approx(report(run, bar=BAR).gate.high + len(failed) / 1000)
    assert holds_truth(card.gate, rows)


def test_a_hold_stands_until_the_new_sample_decides(team):
    rows = answers("rc", 0.5, tnr=0.05)
    team.label(team.grade(rows, "rc1"), 100)
    run = team.grade([reworded(rows[0]), *rows[1:]], "rc2")
    team.label(run, 2)
    card = report(run, bar=BAR)
    assert (card.decision, card.rests_on) == ("hold", "carried")
    team.label(run, 100)
    card = report(run, bar=BAR)
    assert (card.decision, card.rests_on) == ("hold", "own")


def test_a_carried_sample_that_cannot_decide_is_set_aside(team):
    rows = answers("rc", 0.97)
    team.validated().label(team.grade(rows, "rc1"), 100)
    run = team.grade([*map(reworded, rows[:120]), *rows[120:]], "rc2")
    card = report(run, bar=BAR)
    assert (card.decision, card.rests_on) == ("undecided", "record")


def test_labels_left_over_in_a_mended_file_are_no_sample_of_it(team):
    rows = answers("rc", 0.6, 1000, tnr=0.05)
    rows[:120] = [row | {"human": truth(row)} for row in rows[:120]]
    assert report(team.grade(rows, "rc1"), bar=BAR).decision == "hold"
    rows = [mended(row) | {"human": None} if row.get("human") == "no" else row for row in rows]
    card = report(team.grade(rows, "rc2"), bar=BAR)
    assert (card.decision, card.rests_on) == ("hold", "carried")
    assert holds_truth(card.gate, rows)


def test_labels_on_old_rows_alone_do_not_stand_for_many_new_ones(team):
    rows = answers("rc", 1, 160)
    rows[:40] = [row | {"human": "yes"} for row in rows[:40]]
    assert report(team.grade(rows, "rc1", sample=40), bar=BAR).rests_on == "own"
    rows += [row | {"id": f"new-{row['id']}"} for row in answers("new", 0, 120, tnr=0)]
    card = report(team.grade(rows, "rc2", sample=40), bar=BAR)
    assert card.rests_on == "carried"
    assert holds_truth(card.gate, rows)


def test_imported_labels_count_only_when_they_are_said_to_be_a_sample(team):
    rows = answers("rc", 0.97)
    run = team.grade(rows, "rc")
    labels = [{"id": row["id"], "human": truth(row)} for row in rows[:100]]
    assert harness.store_labels(run, labels).undrawn == 100
    assert report(run, bar=BAR).decision is None
    assert harness.store_labels(run, labels, sampled="random").undrawn == 0
    assert report(run, bar=BAR).decision == "ship"


def test_a_sample_of_its_own_outranks_a_calibration_set(team):
    rows = answers("rc", 0.6, tpr=1, tnr=0.05)
    run = team.grade(rows, "rc")
    flattering = [{"judge": n % 2, "human": n % 2} for n in range(400)]
    assert report(run, bar=BAR, calibration=flattering).decision == "ship"
    team.label(run, 100)
    card = report(run, bar=BAR, calibration=flattering)
    assert (card.decision, card.rests_on) == ("hold", "own")


def test_the_record_ships_only_when_it_is_trusted(team, cli):
    run = team.validated().grade(answers("rc", 0.95), "rc")
    assert cli("report", run, "--bar", 0.7).exit_code == 3
    assert cli("report", run, "--bar", 0.7, "--trust-record").exit_code == 0
    with Path("judge.yaml").open("a") as settings:
        settings.write("trust_record: true\n")
    assert cli("report", run, "--bar", 0.7).exit_code == 0
    assert report(run, bar=0.7, trust_record=False).decision == "undecided"


def test_the_record_holds_a_release_that_is_plainly_below_the_bar(team):
    card = report(team.validated().grade(answers("rc", 0.3), "rc"), bar=BAR)
    assert (card.decision, card.rests_on) == ("hold", "record")
