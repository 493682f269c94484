"""Samples beside --sample, copies, groups, exports, changed files and other rubrics."""

import pandas as pd
import pytest

import harness
from tests.evidence.team import (
    BAR,
    answers,
    filled,
    holds_truth,
    is_good,
    mended,
    reworded,
)


def test_a_part_of_a_file_with_copies_weighs_them_once(team):
    logged = answers("logged", 1, 50)
    rows = answers("rest", 0.3, 1000, tpr=1, tnr=1)
    rows += [row | {"id": f"{row['id']}-{n}"} for row in logged for n in range(20)]
    run = team.grade(rows, "part", sample=100)
    team.label(run, 100)
    card = harness.report(run, bar=BAR)
    assert card.corrected_rate.value == pytest.approx(card.observed_rate.value, abs=0.06)
    assert holds_truth(card.gate, rows)
    assert card.decision != "ship"


def test_an_export_with_its_failures_mended_does_not_ship(team):
    run = team.grade(answers("rc1", 0.6, tnr=0), "rc1")
    team.label(run, 100)
    harness.Run(run).export("rc1.csv")
    table = pd.read_csv("rc1.csv")
    table.loc[table.human == 0, ["human", "human.right", "human.kind"]] = 1
    table.to_csv("rc1.csv", index=False)
    assert harness.report("rc1.csv", bar=BAR).decision != "ship"


def test_a_label_column_left_over_from_other_answers_is_not_used(team):
    first = [row | {"human": int(is_good(row))} for row in answers("rc1", 1, 100)]
    assert harness.report(team.grade(first, "rc1"), bar=BAR).decision == "ship"
    later = team.grade([row | {"human": 1} for row in answers("rc2", 0.5, 100)], "rc2")
    assert harness.report(later, bar=BAR).decision is None
    team.label(later, 60)
    assert harness.report(later, bar=BAR).decision == "hold"
    assert harness.report(team.folder / "runs/rc1", bar=BAR).decision == "ship"


@pytest.mark.parametrize(
    ("edit", "options"),
    [
        (lambda rows: rows, {"sample": 200}),
        (lambda rows: rows[1:], {}),
        (lambda rows: [rows[0] | {"human": 1 - rows[0]["human"]}, *rows[1:]], {}),
        (lambda rows: [rows[0], rows[1] | {"human": 1}, *rows[2:]], {}),
    ],
    ids=["sampled", "a row dropped", "a label changed", "a label added"],
)
def test_a_leftover_label_column_is_known_after_a_small_change(team, edit, options):
    first = answers("rc1", 0.97, 300)
    column = [int(is_good(row)) if n % 3 == 0 else None for n, row in enumerate(first)]

    def labelled(rows):
        return [row | {"human": label} for row, label in zip(rows, column, strict=True)]

    assert harness.report(team.grade(labelled(first), "rc1"), bar=BAR).decision == "ship"
    later = team.grade(edit(labelled(answers("rc2", 0.5, 300, tnr=0.1))), "rc2", **options)
    assert harness.report(later, bar=BAR).decision is None


def test_fresh_labels_on_other_rows_count_though_every_one_is_a_pass(team):
    for name, every in (("rc1", 3), ("rc2", 4)):
        rows = answers(name, 1, 300)
        rows = [row | {"human": None if n % every else 1} for n, row in enumerate(rows)]
        assert harness.report(team.grade(rows, name), bar=BAR).decision == "ship"


def test_a_sheet_that_comes_back_after_an_edit_joins_its_own_draw(team):
    rows = answers("rc1", 0.6)
    sheet = filled(harness.draw_labels(team.grade(rows, "latest"), 100))
    spare = next(n for n, row in enumerate(rows) if row["id"] not in {r["id"] for r in sheet})
    rows[spare] = reworded(rows[spare])
    run = team.grade(rows, "latest")
    assert harness.store_labels(run, sheet).undrawn == 0
    card = harness.report(run, bar=BAR)
    assert (card.rests_on, card.decision) == ("carried", "hold")


def test_a_draw_keeps_its_groups(team):
    rows = [row | {"group": f"g{n % 10}"} for n, row in enumerate(answers("rc1", 0.95))]
    whole = team.grade(rows, "whole")
    team.label(whole, 200)
    part = team.grade(rows, "part", sample=10)
    assert harness.report(part, bar=BAR).gate == harness.report(whole, bar=BAR).gate


def test_a_carried_ship_needs_no_labels(team):
    rows = answers("rc1", 0.98)
    team.label(team.grade(rows, "rc1"), 100)
    later = team.grade([mended(rows[0]), *rows[1:]], "rc2")
    assert harness.draw_labels(later, bar=BAR) == []
    assert harness.report(later, bar=BAR).decision == "ship"


def test_labelling_for_a_bar_settles_splits_first(team):
    run = team.grade(answers("rc1", 1), "rc1")
    team.label(run, 60)
    split = team.label(run, rater="rater-2", opinion=lambda row: "no")
    assert "evenly split on 20 items" in harness.report(run, bar=BAR).recommended_actions[0]
    third = team.label(run, rater="rater-3", bar=BAR)
    assert {row["id"] for row in third} == {row["id"] for row in split}
    assert harness.report(run, bar=BAR).decision == "ship"


def test_other_questions_start_the_sample_afresh(team):
    rows = answers("rc1", 1)
    team.label(team.grade(rows, "first"), 150)
    team.rubric.write_text('{name: tone, version: "1", questions: [{id: warm, text: "Warm?"}]}')
    run = team.grade(rows, "tone")
    assert len(team.label(run, bar=BAR)) <= 60
    assert harness.report(run, bar=BAR).decision == "ship"


def test_a_carried_sample_tests_the_record(team):
    rows = answers("rc1", 0.62, tnr=0)
    sheet = filled(harness.draw_labels(team.validated().grade(rows, "latest"), 100))
    spare = next(n for n, row in enumerate(rows) if row["id"] not in {r["id"] for r in sheet})
    rows[spare] = reworded(rows[spare])
    run = team.grade(rows, "latest")
    harness.store_labels(run, sheet)
    card = harness.report(run, bar=0.7, trust_record=True)
    assert (card.validation.status, card.rests_on) == ("drifted", "carried")
    assert card.decision != "ship"


@pytest.mark.parametrize("edit", ["first row deleted", "judge", "judge.right"])
def test_an_edited_export_does_not_ship(team, edit):
    run = team.grade(answers("rc1", 0.97, 300), "rc1")
    team.label(run, 100)
    path = team.folder / "export.csv"
    harness.Run(run).export(path)
    assert harness.report(path, bar=BAR).decision == "ship"
    table = pd.read_csv(path)
    if edit == "first row deleted":
        table = table[1:]
    else:
        table.loc[table["human"].isna(), edit] = 0
    table.to_csv(path, index=False)
    assert harness.report(path, bar=BAR).decision != "ship"
    assert harness.report(path, bar=BAR, sampled="random").decision != "ship"


def test_an_export_whose_prompt_version_lost_its_decimal_is_the_same_judges(team):
    run = team.grade(answers("rc1", 0.7, 300), "rc1")
    team.label(run, 100)
    path = team.folder / "export.csv"
    harness.Run(run).export(path)
    pd.read_csv(path).convert_dtypes().to_csv(path, index=False)
    assert set(pd.read_csv(path, dtype=str)["prompt"]) == {"1"}
    later = team.grade(answers("rc2", 0.7, 300), "rc2")
    assert harness.report(later, calibration=path).rests_on == "calibration"
    assert harness.compare(path, later).kind == "systems"


def test_a_run_as_a_data_frame_is_its_export(team):
    run = harness.Run(team.grade(answers("rc1", 0.97, 200), "rc1"))
    team.label(run.folder, 80)
    run.export(team.folder / "export.csv")
    exported = pd.read_csv(team.folder / "export.csv")
    frame = run.to_pandas()
    assert list(frame) == list(exported)
    assert frame["judge"].tolist() == exported["judge"].tolist()
    assert harness.report(frame, bar=BAR).gate == harness.report(run, bar=BAR).gate
