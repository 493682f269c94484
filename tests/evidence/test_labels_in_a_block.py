"""A file whose top rows are labelled: a random sample, unless the file is evidently sorted."""

import numpy as np
import pandas as pd
import pytest

import harness
from harness.calibration.label_block import label_block
from harness.verdicts.loading import read_verdicts
from tests.evidence.team import BAR, answers

ROWS = np.arange(300)
CAUTION = "! The labels are on one block of 50 rows, so the decision holds only if the file is in"
SORTED = {
    "topic": np.where(ROWS < 150, "billing", "returns"),
    "group": ROWS // 25,
    "day": pd.date_range("2026-01-01", periods=300, freq="7h").astype(str),
    "sent": pd.date_range("2026-01-01", periods=300).strftime("%d/%m/%Y"),
    "time": 1_767_000_000 + 61 * ROWS,
    "length": 10 + ROWS // 3,
}


def table(labelled=ROWS < 50, **columns):
    human = np.where(labelled, "yes", None)
    return pd.DataFrame({"id": ROWS, "judge": "pass", "human": human, **columns})


def flowing(card):
    return " ".join(str(card).split())


@pytest.mark.parametrize("column", SORTED)
def test_the_block_of_a_sorted_table_decides_nothing(column):
    rows = table(**{column: SORTED[column]})
    card = harness.report(rows, bar=BAR)
    assert (card.decision, card.exit_code, card.corrected_rate) == ("undecided", 3, None)
    assert f"differ from the rest in {column}." in card.summary
    assert "--sampled random" in card.recommended_actions[0]
    assert "error rates" not in card.summary
    assert harness.report(rows, bar=BAR, sampled="random").corrected_rate.value == 1


def test_a_few_blank_rows_and_stray_labels_do_not_hide_a_block():
    rows = table((ROWS < 55) ^ np.isin(ROWS, [7, 20, 21, 22, 250]), topic=SORTED["topic"])
    assert harness.report(rows, bar=BAR).decision == "undecided"


def test_a_file_that_is_nearly_all_labelled_has_no_block():
    for labelled in (ROWS < 298, ROWS % 5 > 0):
        card = harness.report(table(labelled, time=SORTED["time"]), bar=BAR)
        assert card.decision == "ship"
        assert "one block" not in flowing(card)


def test_what_differs_in_any_file_is_no_sign_of_order():
    rater = {"reviewed": ROWS < 50, "checked_on": np.where(ROWS < 50, "2026-01-01", None)}
    repeats = {
        "group": ROWS // 3,
        "length": np.random.default_rng(0).integers(9, 99, 100).repeat(3),
    }
    card = harness.report(table(row=ROWS + 1, lang=ROWS % 3, **rater, **repeats), bar=0.7)
    assert card.decision == "ship"
    assert CAUTION in flowing(card)


def test_scattered_labels_of_a_sorted_file_ship_without_a_warning():
    card = harness.report(table(ROWS % 6 == 0, **SORTED).drop(columns="group"), bar=BAR)
    assert card.decision == "ship"
    assert "one block" not in flowing(card)


def test_shuffled_files_are_not_taken_for_sorted():
    random = np.random.default_rng(0)
    for _ in range(20):
        shuffled = {name: random.permutation(np.array(cells)) for name, cells in SORTED.items()}
        assert label_block(read_verdicts(table(**shuffled))).sorted_by is None


def test_a_question_and_a_slice_do_not_ship_on_the_block_either():
    rows = table(topic=SORTED["topic"]).rename(columns={"judge": "judge.ok", "human": "human.ok"})
    card = harness.report(rows, bar={"ok": BAR}, by="topic")
    assert {each.decision for each in (card, *card.bars, *card.slices)} == {"undecided"}


def top_labelled(is_sorted=True):
    """The judge passes every answer, and the last 120 are bad."""
    rows = sorted(answers("rc", 0.6, 300, tpr=1, tnr=0), key=lambda row: "bad" in row["answer"])
    topics = SORTED["topic"].tolist() if is_sorted else ["billing"] * 300
    return [
        row | {"topic": topics[n], "human": "yes" if n < 50 else None} for n, row in enumerate(rows)
    ]


def test_a_sorted_run_is_decided_by_drawn_labels(team):
    run = team.grade(top_labelled(), "rc")
    card = harness.report(run, bar=BAR)
    assert card.decision == "undecided"
    assert "judge label" in card.recommended_actions[0]
    assert harness.report(harness.Run(run).to_pandas(), bar=BAR).decision == "undecided"
    team.label(run, 150)
    card = harness.report(run, bar=BAR)
    assert card.decision == "hold"
    assert "one block" not in flowing(card)


def test_a_run_keeps_the_users_word(team):
    run = team.grade(top_labelled(), "rc")
    assert harness.report(run, bar=BAR, sampled="random").decision == "ship"
    assert harness.report(run, bar=BAR).decision == "ship"


def test_a_run_in_no_visible_order_ships_with_a_warning(team):
    card = harness.report(team.grade(top_labelled(is_sorted=False), "rc"), bar=BAR)
    assert card.decision == "ship"
    assert CAUTION in flowing(card)


@pytest.mark.parametrize(
    "labelled", [(ROWS < 110) & (ROWS // 10 != 4), (ROWS < 150) & (ROWS % 5 < 2)]
)
def test_labels_that_keep_to_one_part_of_a_sorted_file_do_not_ship(labelled):
    assert harness.report(table(labelled, topic=SORTED["topic"]), bar=BAR).decision == "undecided"


@pytest.mark.parametrize("share", [0.05, 0.3, 0.6, 0.9])
def test_random_rows_are_hardly_ever_a_block_however_many_they_are(share):
    verdicts = read_verdicts(table())
    draws = np.random.default_rng(0).random((200, len(ROWS))) < share
    assert sum(bool(label_block(verdicts, chosen)) for chosen in draws) <= 1


@pytest.mark.parametrize("copy", [0, 2])
def test_a_block_is_found_on_whichever_copy_has_the_label(copy):
    texts = [f"Answer {n // 3}" for n in ROWS]
    rows = table((ROWS < 120) & (copy == ROWS % 3), answer=texts, topic=SORTED["topic"])
    assert "the file is sorted" in harness.report(rows, bar=0.7).summary
