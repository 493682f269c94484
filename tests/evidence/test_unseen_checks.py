"""Checks on a column that nobody is shown, such as a latency."""

import pytest

import harness
from harness import report
from tests.evidence.team import BAR, answers, is_good, truth

ROWS = answers("rc", 1.0, 300, tpr=1)


def timed(latency=lambda n: 1.0, rows=ROWS):
    return [row | {"latency": latency(n)} for n, row in enumerate(rows)]


def add_check(team, check="latency < 9", more=""):
    question = f'  - {{id: fast, text: "Is it fast?", check: "{check}"{more}}}\n'
    team.rubric.write_text(team.rubric.read_text() + question)


def test_a_check_that_all_pass_and_jitter_under_it_keep_the_sample(team):
    before = team.grade(timed(), "before")
    team.label(before, 60)
    add_check(team)
    for name, latency in {"added": 1.0, "jitter": 1.1}.items():
        card = report(team.grade(timed(lambda _, now=latency: now), name), bar=BAR)
        assert (card.decision, card.rests_on, card.calibration_set.used) == ("ship", "own", 60)


@pytest.mark.parametrize("is_new_check", [False, True])
def test_the_rate_follows_rows_that_begin_to_fail(team, is_new_check):
    if not is_new_check:
        add_check(team)
    team.label(team.grade(timed(), "before"), 100)
    if is_new_check:
        add_check(team)
    card = report(team.grade(timed(lambda n: 20 if n % 3 else 1), "slow"), bar=BAR)
    assert (card.decision, card.rests_on) == ("hold", "carried")
    assert card.gate.low < 1 / 3 < card.gate.high < 0.55


def test_a_check_that_a_few_fail_still_ships_and_compares_as_another_judge(team):
    rows = timed(lambda n: 1 if n % 30 else 20)
    before = team.grade(rows, "before")
    team.label(before, 100)
    add_check(team)
    after = team.grade(rows, "after")
    assert report(after, bar=BAR).decision == "ship"
    assert harness.compare(before, after).kind == "judges"


def test_slower_rows_are_a_change_of_system(team):
    add_check(team)
    before = team.grade(timed(), "before")
    after = team.grade(timed(lambda n: 20 if n % 2 else 1), "after")
    assert harness.compare(before, after).kind == "systems"


@pytest.mark.parametrize("is_new_check", [False, True])
def test_mending_only_the_drawn_rows_ships_nothing(team, is_new_check):
    if not is_new_check:
        add_check(team)
    rows = timed(lambda n: 20 if n % 2 else 1)
    drawn = {row["id"] for row in team.label(team.grade(rows, "before"), 60)}
    if is_new_check:
        add_check(team)
    mended = [row | {"latency": 1} if row["id"] in drawn else row for row in rows]
    card = report(team.grade(mended, "after"), bar=BAR)
    assert card.decision != "ship"
    assert card.gate.low < sum(row["latency"] == 1 for row in mended) / 300 < card.gate.high


def test_rows_that_differ_in_a_check_are_no_copies(team):
    add_check(team)
    twice = [row | {"id": f"{row['id']}-{n}"} for row in ROWS[:100] for n in range(2)]
    run = team.grade(timed(lambda n: 20 if n % 2 else 1, twice), "rc")
    assert len(team.label(run, 200)) == 200
    assert report(run).corrected_rate.value == pytest.approx(0.5)


def test_a_label_in_a_file_that_is_gone_does_not_hide_a_failed_check(team):
    add_check(team)
    labelled = [row | {"human": "yes"} if n < 90 else row for n, row in enumerate(timed())]
    assert report(team.grade(labelled, "before"), bar=BAR).decision == "ship"
    card = report(team.grade(timed(lambda n: 20 if n % 2 else 1), "after"), bar=BAR)
    assert card.decision != "ship"


def test_the_labels_of_questions_stay_with_a_row_that_is_mended(team):
    add_check(team)
    rows = answers("rc", 0.5, 40)
    team.label(team.grade(timed(lambda _: 20, rows), "before"), 40)
    table = harness.Run(team.grade(timed(rows=rows), "after")).to_pandas()
    assert list(table["human"]) == list(map(is_good, rows))


def test_a_column_in_needs_stays_part_of_the_item(team):
    add_check(team)
    team.rubric.write_text(team.rubric.read_text() + "needs: [latency]\n")
    team.label(team.grade(timed(), "before"), 60)
    assert report(team.grade(timed(lambda _: 1.1), "after"), bar=BAR).rests_on == "none"


def test_the_card_says_why_labels_of_whole_items_have_lapsed(team):
    add_check(team)
    before = team.grade(timed(), "before")
    team.label(before, 50, opinion=lambda row: {"human": truth(row)})
    assert "no longer apply" not in " ".join(report(before).limitations)
    team.edit_rubric("< 9", "< 7")
    said = " ".join(report(team.grade(timed(), "after")).limitations)
    assert "labels of 50 whole items no longer apply" in said
