"""Things that a team does in good faith, none of which may ship a release that is below the bar."""

import shutil

import pytest

import harness
from harness import HarnessError, report
from tests.evidence.team import (
    BAR,
    FAILS_TOO,
    NOISY,
    Team,
    answers,
    filled,
    holds_truth,
    is_good,
    mended,
    reworded,
)
from tests.releases import read_sheet, truth


def decided(run, rows, **options):
    """The decision, once the truth is seen to lie inside the interval that it rests on."""
    card = report(run, bar=BAR, **options)
    assert holds_truth(card.gate, rows)
    return card.decision


def flawed(name, rate=0.6, count=400):
    return answers(name, rate, count, tpr=1, tnr=0.05)


def fail_a_review(team):
    run = team.validated().grade(flawed("reviewed"), "reviewed")
    sheet = filled(harness.draw_labels(run, review=True))
    assert [check.drifted for check in harness.store_labels(run, sheet).checks] == [True]
    return run


def test_the_record_does_not_ship_a_new_kind_of_mistake(team):
    rows = flawed("second")
    run = team.validated().grade(rows, "second")
    card = report(run, bar=BAR)
    assert (card.decision, card.rests_on, card.exit_code) == ("undecided", "record", 3)
    team.label(run, card.needed.labels + 40, bar=BAR)
    assert decided(run, rows, trust_record=True) == "hold"


@pytest.mark.parametrize("trust_record", [False, True])
def test_a_full_stop_does_not_lift_a_hold(team, trust_record):
    rows = flawed("second", count=1000)
    run = team.validated().grade(rows, "second")
    team.label(run, 200)
    assert decided(run, rows) == "hold"
    rows[0] = reworded(rows[0])
    assert decided(team.grade(rows, "edited"), rows, trust_record=trust_record) == "hold"


def test_mending_the_answers_that_people_failed_mends_only_those(team):
    rows = flawed("second", 0.66, 1000)
    sheet = team.label(team.grade(rows, "second"), 120)
    failed = {row["id"] for row in sheet if not is_good(row)}
    rows = [mended(row) if row["id"] in failed else row for row in rows]
    run = team.grade(rows, "mended")
    assert decided(run, rows) != "ship"
    team.label(run, 400)
    assert decided(run, rows) == "hold"


@pytest.mark.parametrize("out", ["second", "mended"])
def test_mending_the_part_that_was_graded_mends_only_that(team, out):
    rows = flawed("second", 0.5, 1000)
    run = team.grade(rows, "second", sample=100)
    harness.Run(run).export("read.csv")
    failed = {row["id"] for row in read_sheet("read.csv") if not is_good(row)}
    rows = [mended(row) if row["id"] in failed else row for row in rows]
    run = team.grade(rows, out, sample=100)
    team.label(run, 100)
    assert decided(run, rows) == "hold"


def test_teaching_the_rubric_the_false_passes_does_not_move_the_rate(team):
    rows = answers("second", 0.66, tnr=0.3)
    first = team.grade(rows, "second")
    sheet = team.label(first, 200)
    missed = " ".join(row["answer"] for row in sheet if "truly bad, looks good" in row["answer"])
    team.edit_rubric("questions:", f'rules: ["{FAILS_TOO} {missed}"]\nquestions:')
    run = team.grade(rows, "taught")
    assert report(run).observed_rate.value < report(first).observed_rate.value
    assert report(run).corrected_rate == report(first).corrected_rate
    assert decided(run, rows, trust_record=True) == "hold"


def test_fails_do_not_vanish_when_their_question_becomes_optional(team):
    def stops_at_the_first_no(row):
        return "yes" if is_good(row) else {"human.right": "no"}

    rows = flawed("second")
    team.label(team.grade(rows, "second"), 100, opinion=stops_at_the_first_no)
    team.edit_rubric('polite?"', 'polite?", required: false')
    assert decided(team.grade(rows, "kind-optional"), rows) == "hold"
    team.edit_rubric(", required: false", "")
    team.edit_rubric('right?"', 'right?", required: false')
    run = team.grade(rows, "right-optional")
    card = report(run, bar=BAR, trust_record=True)
    assert card.decision == "undecided"
    assert holds_truth(card.gate, rows)
    assert len(team.label(run, bar=BAR)) >= card.calibration_set.unknown > 20
    assert decided(run, rows) == "hold"


def test_a_new_version_number_does_not_clear_a_failed_review(team):
    fail_a_review(team)
    team.edit_rubric('"1.0"', '"1.1"')
    card = report(team.grade(flawed("third"), "third"), bar=BAR, trust_record=True)
    assert (card.decision, card.validation.status, card.exit_code) == (None, "drifted", 4)
    assert card.summary.startswith("No decision: newer labels disagree with")
    assert "has drifted" not in card.to_html()


def test_validating_after_a_failed_review_does_not_forget_it(team):
    harness.validate(fail_a_review(team), progress=False)
    card = report(team.grade(flawed("third", 0.65), "third"), bar=BAR, trust_record=True)
    assert card.decision != "ship"


@pytest.mark.parametrize("labelled", ["in the file", "by a draw"])
def test_the_rate_is_of_every_split(team, labelled):
    rows = [row | {"split": "train"} for row in flawed("train", 0.52, 300)]
    held_out = answers("held out", 0.96, 100)
    rows += [row | {"id": f"v{row['id']}", "split": "validation"} for row in held_out]
    if labelled == "in the file":
        rows = [row | {"human": truth(row)} for row in rows]
    run = team.grade(rows, "splits")
    team.label(run, 150)
    assert decided(run, rows) == "hold"


def test_retrying_failed_calls_after_a_review_does_not_move_the_rate(team, judges):
    rows = flawed("second", 0.68)
    team.validated()
    judges.fails = lambda answer: answer.startswith("second") and "truly bad" in answer
    run = team.grade(rows, "second")
    team.label(run, review=True)
    before = report(run, bar=BAR)
    judges.fails = lambda answer: False
    team.grade(rows, "second")
    assert (before.items.failed, report(run).items.failed) == (128, 0)
    assert report(run, bar=BAR).gate == before.gate
    assert decided(run, rows, trust_record=True) != "ship"


def test_a_reused_folder_does_not_lend_its_review(team):
    team.validated().label(team.grade(answers("good", 0.97), "latest"), review=True)
    rows = flawed("next", 0.4)
    run = team.grade(rows, "latest")
    card = report(run, bar=BAR)
    assert (card.decision, card.rests_on) == ("undecided", "record")
    team.label(run, review=True)
    assert decided(run, rows, trust_record=True) == "hold"


def test_new_items_in_a_reused_folder_get_the_drift_check(team, judges):
    team.validated().grade(answers("good", 0.97), "latest")
    judges.passes_all = True
    with pytest.raises(HarnessError, match="drifted"):
        team.grade(answers("next", 0.5), "latest")
    card = report(team.grade(answers("next", 0.5), "next"), bar=BAR, trust_record=True)
    assert (card.decision, card.validation.status) == (None, "drifted")


@pytest.mark.parametrize("sampled", [None, "random"])
def test_thumbs_up_do_not_join_a_drawn_sample(team, sampled):
    rows = flawed("second", 0.7, 1000)
    run = team.grade(rows, "second")
    drawn = {row["id"] for row in team.label(run, 100)}
    before = report(run, bar=BAR)
    liked = [{"id": r["id"], "human": 1} for r in rows if is_good(r) and r["id"] not in drawn]
    assert harness.store_labels(run, liked[:200], rater="users", sampled=sampled).undrawn == 200
    assert report(run, bar=BAR).gate == before.gate
    assert decided(run, rows) != "ship"


def test_twelve_answers_logged_fifty_times_are_twelve_labels(team):
    distinct = answers("logged", 0.75, 12, tpr=1, tnr=1)
    rows = [row | {"id": f"{row['id']}-{n}"} for row in distinct for n in range(50)]
    run = team.grade(rows, "logged")
    assert len(team.label(run, 600)) == 12
    result = harness.validate(run, progress=False)
    assert (result.provisional, result.record.labels) == (True, 12)
    card = report(team.grade(answers("next", 0.7, tnr=0.4), "next"), bar=BAR, trust_record=True)
    assert card.decision is None


def test_hard_items_left_blank_count_against_the_decision(team):
    rows = answers("second", 0.68, tnr=0.2)
    run = team.grade(rows, "second")
    team.label(run, 100, opinion=lambda r: None if "bad, looks good" in r["answer"] else truth(r))
    assert report(run).calibration_set.unknown > 10
    assert decided(run, rows) == "undecided"


@pytest.mark.parametrize("labels", [0, 100])
def test_a_run_whose_items_were_cut_short_is_refused(team, cli, labels):
    run = team.validated().grade(sorted(answers("second", 0.6), key=is_good)[::-1], "second")
    if labels:
        team.label(run, labels)
    lines = (run / "items.jsonl").read_text().splitlines(keepends=True)
    (run / "items.jsonl").write_text("".join(lines[:200]))
    result = cli("report", run, "--bar", BAR, "--trust-record")
    assert result.exit_code == 2
    assert "items.jsonl" in result.stderr


def test_the_order_of_two_raters_sheets_does_not_matter(judges):
    rows = flawed("second", 0.64)
    cards = []
    for order in (1, -1):
        team = Team(f"order{order}")
        run = team.grade(rows, "second")
        sheets = [
            filled(harness.draw_labels(run, 100, rater=rater), opinion)
            for rater, opinion in [("rater-1", truth), ("rater-2", lambda row: "yes")]
        ]
        for sheet in sheets[::order]:
            harness.store_labels(run, sheet)
        cards.append(report(run, bar=BAR))
    assert cards[0].gate == cards[1].gate
    assert cards[0].decision == "undecided"
    assert cards[0].corrected_rate.value == pytest.approx((0.64 + 1) / 2, abs=0.05)


def test_a_noisy_judge_in_a_fresh_clone_gives_the_same_rate(team):
    rows = answers("second", 0.9)
    run = team.grade(rows, "second")
    team.label(run, 120)
    clone = Team("clone")
    shutil.copytree("labels", "clone/labels", dirs_exist_ok=True)
    again = clone.grade(rows, "second", NOISY)
    assert report(again).corrected_rate == report(run).corrected_rate
    assert decided(again, rows) == decided(run, rows) == "ship"


def test_labels_after_a_review_that_passed_count(team):
    rows = answers("second", 0.74, tnr=0.45)
    run = team.validated().grade(rows, "second")
    sheet = filled(harness.draw_labels(run, 10, review=True))
    assert [check.drifted for check in harness.store_labels(run, sheet).checks] == [False]
    team.label(run, 60)
    card = report(run, bar=BAR)
    assert (card.rests_on, card.calibration_set.used) == ("own", len(sheet) + 60)
    assert decided(run, rows, trust_record=True) != "ship"


@pytest.mark.parametrize("first", [200, 50])
@pytest.mark.parametrize("model", [None, NOISY])
def test_merged_clones_keep_the_larger_sample(team, first, model):
    rows = answers("second", 0.6)
    run = team.grade(rows, "second")
    team.label(run, first)
    clone = Team("clone")
    clone.label(clone.grade(rows, "second", *filter(None, [model])), 250 - first, rater="rater-2")
    team.merge(clone)
    assert report(run).calibration_set.used >= (150 if model else 200)
    assert decided(run, rows) == "hold"
