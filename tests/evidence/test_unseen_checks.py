"""Checks on a column that nobody is shown, such as a latency."""

import random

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


def quarter(seed):
    return lambda n: 20 if random.Random(f"{seed}-{n}").random() < 0.25 else 1


@pytest.mark.parametrize("labels", ["questions", "whole items", "in the file"])
def test_an_optional_check_leaves_the_pass_rate_as_it_was(team, labels):
    add_check(team, more=", required: false")
    rows = answers("rc", 0.97, 300, tpr=1)
    if labels == "in the file":
        rows = [row if n % 3 else row | {"human": truth(row)} for n, row in enumerate(rows)]
    run = team.grade(timed(quarter(1), rows), "before")
    if labels != "in the file":
        opinion = truth if labels == "questions" else lambda row: {"human": truth(row)}
        team.label(run, 100, opinion=opinion)
    before = report(run, bar=BAR)
    after = report(team.grade(timed(quarter(2), rows), "after"), bar=BAR)
    assert (before.decision, after.decision) == ("ship", "ship")
    assert after.gate.low == pytest.approx(before.gate.low)
    assert "widened" not in after.summary


@pytest.mark.parametrize("is_slow_at_first", [False, True])
@pytest.mark.parametrize(
    ("pass_at", "bar"), [("", {"fast": 0.8}), ("", {"score": 0.93}), ("pass_at: 0.9\n", BAR)]
)
def test_what_an_optional_check_bears_on_follows_it(team, pass_at, bar, is_slow_at_first):
    add_check(team, more=", required: false, weight: 3")
    team.rubric.write_text(team.rubric.read_text() + pass_at)
    before = team.grade(timed(lambda n: 20 if is_slow_at_first and n % 50 == 0 else 1), "before")
    drawn = {row["id"] for row in team.label(before, 150)}
    assert report(before, bar=bar).decision == "ship"
    undrawn = timed(lambda n: 1 if f"i{n}" in drawn or n % 4 == 1 else 20)
    after = team.grade(undrawn, "after")
    harness.Run(after).export(team.folder / "after.csv")
    assert report(after, bar=bar).decision != "ship"
    assert report(team.folder / "after.csv", bar=bar).decision != "ship"
    assert (
        report(team.grade(timed(lambda n: 20 if n % 2 else 1), "half"), bar=bar).decision == "hold"
    )


def test_a_required_check_counts_beside_an_optional_one(team):
    add_check(team, more=", required: false")
    team.rubric.write_text(
        team.rubric.read_text() + '  - {id: alive, text: "In time?", check: "latency < 50"}\n'
    )
    team.label(team.grade(timed(quarter(1)), "before"), 100)
    card = report(team.grade(timed(lambda n: quarter(2)(n) if n % 3 else 99), "after"), bar=BAR)
    assert card.decision != "ship"
    assert card.gate.low < 2 / 3 < card.gate.high


def test_the_interval_holds_the_rate_when_only_drawn_rows_get_slow(team):
    add_check(team)
    drawn = [row["id"] for row in team.label(team.grade(timed(), "before"), 60)]
    rows = [row | {"latency": 20} if row["id"] in drawn[:30] else row for row in timed()]
    card = report(team.grade(rows, "after"), bar=BAR)
    assert card.decision == "undecided"
    assert card.gate.low < 0.9 < card.gate.high


def test_the_card_tells_of_rows_that_fail_and_of_a_folder_that_was_used_again(team):
    add_check(team)
    team.label(team.grade(timed(), "rc"), 100)
    card = report(team.grade(timed(lambda n: 1 if n % 3 else 20), "rc"), bar=BAR)
    assert "100 labels of an earlier version of these answers" in card.summary
    assert "33.3% have begun to fail a check" in card.summary
    assert "rows that have changed" not in card.summary
    assert "that of an earlier version of these answers" in " ".join(card.limitations)
