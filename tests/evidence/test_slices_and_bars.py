"""Means, several bars and slices, from the draw to the decision."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import harness
from harness.cli import main
from harness.errors import InputError
from tests.evidence.team import LENIENT, answers, filled, holds_truth, reworded


def markets(**rates):
    """Each market's true rate and size. The judge is blind to most mistakes in German."""
    return [
        row | {"id": f"{name}-{row['id']}", "language": name}
        for name, (rate, size) in rates.items()
        for row in answers(name, rate, size, tnr=0.2 if name == "de" else 0.9)
    ]


def label_until_decided(team, run, **goal):
    for _ in range(8):
        if not team.label(run, **goal):
            return
    raise AssertionError("eight sheets did not decide")


def by_value(card):
    return {each.value: each for each in card.slices}


def scores(judge, human, labelled):
    human = np.where(np.arange(len(judge)) < labelled, human, np.nan)
    return pd.DataFrame({"judge": judge, "human": human})


def test_a_failing_slice_holds_a_release_that_would_ship_whole(team):
    rows = markets(en=(0.98, 540), de=(0.4, 60))
    run = team.grade(rows, "rc")
    team.label(run, 150)
    assert harness.report(run, bar=0.8).decision == "ship"

    label_until_decided(team, run, bar=0.8, by="language")
    card = harness.report(run, bar=0.8, by="language")
    assert (card.decision, card.exit_code) == ("hold", 1)
    assert "language = de" in card.summary
    assert by_value(card)["de"].observed_rate.value > 0.8
    assert holds_truth(by_value(card)["de"].corrected_rate, rows[540:])
    assert card.calibration_set.unknown == 0


def test_labelling_one_slice_deeper_leaves_the_overall_rate_fair(team):
    rows = markets(en=(1.0, 540), de=(0.5, 60))
    run = team.grade(rows, "rc", LENIENT)
    team.label(run, 20)
    team.label(run, 120, by="language")
    card = harness.report(run, by="language")
    assert by_value(card)["de"].labels == 60
    assert card.corrected_rate.value == pytest.approx(0.95)
    assert card.calibration_set.unknown == 0


def test_a_sheet_that_is_never_filled_changes_no_figure(team):
    rows = [row | {"topic": n % 20} for n, row in enumerate(answers("rc", 0.95))]
    run = team.grade(rows, "rc")
    team.label(run, 40)
    before = harness.report(run, bar=0.8).gate
    assert harness.draw_labels(run, bar=0.8, by="topic")
    after = harness.report(run, bar=0.8).gate
    assert (after.low, after.high) == pytest.approx((before.low, before.high))


def test_a_sheet_from_before_the_subdivision_keeps_its_blanks_as_unknown(team):
    run = team.grade(markets(en=(0.9, 200), fr=(0.9, 200)), "rc", LENIENT)
    sheet = harness.draw_labels(run, 60)
    harness.draw_labels(run, 10, bar=0.8, by="language")
    harness.store_labels(run, filled(sheet[:20] + sheet[30:]))
    labels = harness.report(run).calibration_set
    assert (labels.used, labels.unknown) == (50, 10)


def test_slices_ship_together_and_survive_an_export_and_another_judge(team, tmp_path):
    rows = markets(en=(0.98, 200), fr=(0.98, 200))
    for row in rows[:100]:
        row["language"] = None
    run = team.grade(rows, "rc")
    goal = {"bar": [0.8, {"score": 0.8}], "by": "language"}
    label_until_decided(team, run, **goal)
    card = harness.report(run, **goal)
    assert card.decision == "ship"
    assert list(by_value(card)) == ["en", "fr", None]

    regraded = team.grade(rows, "again", LENIENT)
    harness.Run(regraded).export(tmp_path / "out.csv")
    for source in (regraded, tmp_path / "out.csv"):
        other = harness.report(source, **goal)
        assert other.bars == card.bars
        assert [each.bars for each in other.slices] == [each.bars for each in card.slices]

    edited = team.grade([reworded(rows[0]), *rows[1:]], "edited")
    assert harness.report(edited, bar=0.8).decision == "ship"
    assert harness.report(edited, **goal).decision == "undecided"


def test_a_named_bar_asks_its_question_of_every_drawn_item(team):
    run = team.grade(answers("rc", 1.0), "rc")
    sheet = harness.draw_labels(run, 60)
    harness.store_labels(run, [row | {"human": "yes"} for row in sheet])
    bar = {next(iter(harness.report(run).questions)): 0.8}
    assert harness.report(run, bar=0.8).decision == "ship"
    assert harness.report(run, bar=bar).decision == "undecided"
    assert {row["id"] for row in team.label(run, bar=bar)} == {row["id"] for row in sheet}
    assert harness.report(run, bar=bar).decision == "ship"


def test_a_mean_is_corrected_and_gated_without_a_pass_mark():
    human = np.random.default_rng(0).integers(2, 5, 1000)
    table = scores(human + 1, human, 200)
    card = harness.report(table, scale=(1, 5), bar={"score": 3.5})
    assert card.observed_mean_score.value == pytest.approx(human.mean() + 1)
    assert card.mean_score.value == pytest.approx(human.mean())
    assert (card.decision, card.bar, card.rests_on) == ("hold", None, "own")
    assert harness.report(table, scale=(1, 5), bar="score=2.7").decision == "ship"
    assert harness.report(table[["judge"]], scale=(1, 5), bar="score=2.7").exit_code == 4


def test_a_fraction_has_a_mean():
    human = np.random.default_rng(0).uniform(0.2, 0.8, 500)
    card = harness.report(scores(human + 0.2, human, 150), bar={"score": 0.6})
    assert card.mean_score.low < human.mean() < card.mean_score.high
    assert card.decision == "hold"


def test_several_models_are_not_pooled_into_a_ship():
    passes = [1] * 200 + [1, 0] * 50
    table = pd.DataFrame({"model": np.repeat(["a", "b", "c"], 100), "judge": passes})
    card = harness.report(table.assign(human=passes), bar=0.75)
    assert [each.decision for each in card.slices] == ["ship", "ship", "hold"]
    assert (card.bars[0].decision, card.decision) == ("ship", "hold")
    assert harness.report(table, bar=0.75).decision is None


def test_a_slice_borrows_no_error_rates():
    labelled = scores([1, 0] * 300, [1, 0] * 300, 600)
    table = pd.DataFrame({"judge": [1] * 580 + [0] * 20, "topic": ["a", "b"] * 300})
    assert harness.report(table, calibration=labelled, bar=0.7).decision == "ship"
    card = harness.report(table, calibration=labelled, bar=0.7, by="topic")
    assert card.decision == "undecided"
    assert [each.corrected_rate for each in card.slices] == [None, None]


def test_a_card_names_a_lagging_slice_unasked():
    judge = [1] * 810 + [0] * 190 + [1] * 49 + [0] * 51
    table = pd.DataFrame({"judge": judge, "language": ["en"] * 1000 + ["de"] * 100})
    card = harness.report(table.assign(weekday=np.arange(1100) % 7))
    assert [(each.value, each.lags) for each in card.slices] == [("de", True)]
    assert "language = de" in card.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "langage"}, "Did you mean 'language'"),
        ({"by": "user"}, "100 values"),
        ({"bar": {"tone": 4}}, "no question or score named"),
        ({"bar": [0.8, 0.9]}, "two bars"),
        ({"bar": "high"}, "NAME=VALUE"),
    ],
)
def test_a_wrong_bar_or_column_is_named(options, message):
    table = scores([1] * 100, [1] * 100, 100).assign(language="en", user=range(100))
    with pytest.raises(InputError, match=message):
        harness.report(table, **options)


def test_any_missed_bar_holds_on_the_command_line(tmp_path):
    human = [5, 4] * 100
    scores(human, human, 200).to_csv(tmp_path / "t.csv", index=False)
    words = ["report", str(tmp_path / "t.csv"), "--scale", "1-5", "--pass-at", "4", "--bar", "90%"]
    assert CliRunner().invoke(main, [*words, "--bar", "score=4.2"]).exit_code == 0
    assert CliRunner().invoke(main, [*words, "--bar", "score=4.8"]).exit_code == 1
