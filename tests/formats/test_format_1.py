"""Working folders that the first release wrote, as write_format_1.py tells, in today's hands."""

import json
from pathlib import Path

import pytest

import harness
from tests.endpoint import fair, write_jsonl
from tests.formats.stored_folders import (
    HOLD,
    RATER,
    RELEASED,
    SHIP,
    UNDECIDED,
    gated,
    stored_bytes,
    unpack,
    used,
)
from tests.releases import fill, release

RATES = ("observed_rate", "corrected_rate")
ERRORS = ("tpr", "tnr", "kappa", "agreement")
UNCHANGED = [
    ("validated", "rc1"),
    ("probed_and_exported", "rc1"),
    ("several_rounds", "rc1"),
    ("unfinished_round", "rc1"),
    ("round_not_begun", "rc1"),
    ("two_raters", "rc1"),
    ("pairs", "rc1"),
    ("part_graded", "rc1"),
    ("failed_review", "rc2"),
    ("changed_judge", "rc2"),
    ("mended_answers", "rc1"),
    ("labels_in_the_file", "rc1"),
    ("retried", "rc1"),
]
FAR_BELOW_THE_BAR = [
    (folder, run)
    for folder, runs in RELEASED.items()
    for run, then in runs.items()
    if 0 < then["true_rate"] < 0.7 and (run != "rc1" or len(runs) == 1)
]


def assert_as_released(card, then, names):
    assert {name: card[name]["value"] for name in names} == pytest.approx(
        {name: then[name] for name in names}
    )


@pytest.mark.parametrize(("folder", "run"), UNCHANGED)
def test_the_card_is_the_same_where_the_rules_agree(project, folder, run):
    unpack(folder, project)
    card = gated(project, run)
    then = RELEASED[folder][run]
    assert_as_released(card, then, [name for name in RATES + ERRORS if then[name] is not None])
    assert used(card) == then["labels"]
    assert card["items"]["graded"] == then["graded"]
    assert card["validation"]["status"] == then["status"]


@pytest.mark.parametrize(("folder", "run"), FAR_BELOW_THE_BAR)
def test_no_wrong_ship_survives(project, folder, run):
    unpack(folder, project)
    card = gated(project, run)
    assert card["exit"] != SHIP
    assert gated(project, run, "--trust-record")["exit"] != SHIP
    if card["corrected_rate"] and folder != "raters_disagree":  # there, one rater passes all
        assert card["corrected_rate"]["low"] <= RELEASED[folder][run]["true_rate"]


def test_dev_labels_leave_the_rate_as_it_was(project):
    unpack("dev_labels", project)
    assert_as_released(gated(project, "rc1"), RELEASED["dev_labels"]["rc1"], RATES)


def test_a_draw_that_reused_a_sample_advises_until_the_set_has_its_own(project):
    unpack("mended_answers", project)
    assert RELEASED["mended_answers"]["rc2"]["exit"] == SHIP
    assert gated(project, "rc2")["calibration_set"]["sampled"] == "carried-over"
    project.label("rc2", "-n", 200, rater=RATER)
    card = gated(project, "rc2")
    assert (card["calibration_set"]["sampled"], card["exit"]) == ("by-verdict", HOLD)


@pytest.mark.parametrize("out", ["rc1", "edited"])
def test_a_sample_carries_over_while_its_run_is_there(project, out):
    unpack("several_rounds", project)
    before = gated(project, "rc1")["gate"]
    rows = [json.loads(line) for line in Path("rc1.jsonl").read_text().splitlines()]
    write_jsonl("rc1.jsonl", [row | {"answer": row["answer"] + "."} for row in rows[:5]] + rows[5:])
    project.run("rc1", out=out)
    card = gated(project, out)
    assert card["rests_on"] == "carried"
    assert card["gate"]["low"] == pytest.approx(before["low"] - 5 / len(rows))
    Path("runs/rc1/items.1.jsonl" if out == "rc1" else "runs/rc1/items.jsonl").write_text("")
    assert gated(project, out)["rests_on"] != "carried"


def test_a_judge_that_was_tuned_on_the_sample_does_not_move_the_rate(project):
    unpack("judge_tuned_on_the_sample", project)
    assert gated(project, "rc2")["corrected_rate"] == gated(project, "rc1")["corrected_rate"]


def test_imported_labels_count_once_they_are_called_random(project):
    unpack("imported", project)
    assert gated(project, "rc1")["corrected_rate"] is None
    card = gated(project, "rc1", "--sampled", "random")
    assert_as_released(card, RELEASED["imported"]["rc1"], RATES)


def test_imported_labels_that_joined_a_draw_stand_for_themselves(project):
    """70 of the 200 answers were imported as fails, and 60 were drawn from the other 130."""
    unpack("complaints_imported", project)
    rate = gated(project, "rc1")["corrected_rate"]["value"]
    assert rate == pytest.approx(130 / 200 * 52 / 60)


def test_labels_that_were_imported_after_a_draw_do_not_join_it(project):
    unpack("thumbs_up_imported", project)
    assert used(gated(project, "rc1")) == 30


def test_merged_clones_keep_the_larger_sample(project):
    unpack("merged_clones", project)
    assert used(gated(project, "rc1")) == 80


def test_a_record_of_copies_counts_each_item_once(project):
    unpack("copies", project)
    assert "12 test labels" in gated(project, "rc2")["validation"]["detail"]


@pytest.mark.parametrize(
    "folder", ["validated_after_failed_review", "old_labels_validated_after_failed_review"]
)
def test_labels_from_before_a_failed_review_restore_no_trust(project, folder):
    unpack(folder, project)
    assert RELEASED[folder]["rc3"]["status"] == "current"
    assert gated(project, "rc3")["validation"]["status"] == "drifted"


@pytest.mark.parametrize(("folder", "labels"), [("round_not_begun", 50), ("first_sheet_out", 40)])
def test_a_sheet_that_the_release_exported_is_imported(project, folder, labels):
    unpack(folder, project)
    fill("waiting.csv")
    assert (
        project.cli("label", "runs/rc1", "--import", "waiting.csv", "--rater", RATER).exit_code == 0
    )
    assert used(gated(project, "rc1")) == labels


def test_an_unfinished_round_is_taken_up(project):
    unpack("unfinished_round", project)
    project.label("rc1", rater=RATER)
    assert (len(project.sheet), used(gated(project, "rc1"))) == (20, 60)


def test_probes_and_an_export_are_read(project):
    unpack("probed_and_exported", project)
    assert harness.report("runs/rc1").experiments
    exported = harness.report("export.csv").corrected_rate.value
    assert exported == pytest.approx(RELEASED["probed_and_exported"]["rc1"]["corrected_rate"])


@pytest.mark.parametrize("flags", [(), ("--bar", 0.8)])
@pytest.mark.parametrize("folder", ["several_rounds", "dev_labels", "part_graded"])
def test_more_labels_extend_the_old_sample(project, folder, flags):
    unpack(folder, project)
    project.label("rc1", "-n", 10, *flags, rater=RATER)
    assert used(gated(project, "rc1")) == RELEASED[folder]["rc1"]["labels"] + 10


@pytest.mark.parametrize("folder", ["validated", "changed_judge", "passed_review"])
def test_an_old_record_gates_a_new_release(project, folder):
    unpack(folder, project)
    release("next", 150, 1)
    project.run("next")
    assert project.card("next", "--bar", 0.6)["exit"] == UNDECIDED
    assert project.card("next", "--bar", 0.6, "--trust-record")["exit"] == SHIP


@pytest.mark.parametrize("folder", RELEASED)
def test_work_goes_on_and_nothing_stored_is_lost(project, folder):
    unpack(folder, project)
    before = stored_bytes()
    run = max(RELEASED[folder])
    if folder == "pairs":
        project.endpoint.script = fair
    opinion = {"opinion": lambda row: "tie"} if folder == "pairs" else {}
    project.label(run, "-n", 10, rater="rater-3", **opinion)
    assert project.cli("export", f"runs/{run}", "now.csv").exit_code == 0
    exported = harness.report("now.csv", bar=0.8).corrected_rate.value
    assert exported == pytest.approx(gated(project, run)["corrected_rate"]["value"])
    project.label(run, "--review", "-n", 300, rater="rater-4", **opinion)
    for command in (["validate", f"runs/{run}"], ["history"]):
        result = project.cli(*command)
        assert result.exit_code == 0, result.output
    compared = project.cli("compare", f"runs/{run}", "now.csv", "--kind", "systems")
    assert compared.exit_code == 0, compared.output
    assert all(Path(path).read_bytes().startswith(data) for path, data in before.items())


def test_a_sample_of_the_test_split_never_comes_to_stand_for_the_dev_rows(project):
    unpack("dev_column", project)
    project.label("rc1", "-n", 10, rater=RATER)
    rate = gated(project, "rc1")["corrected_rate"]
    assert rate["low"] <= RELEASED["dev_column"]["rc1"]["true_rate"] <= rate["high"]
