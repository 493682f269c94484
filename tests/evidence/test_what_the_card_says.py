"""The card's sentences name the right cause, the right interval and a step that leads on."""

import re

import pandas as pd
import pytest

import harness
from harness.render.text import opening
from tests.card.test_short_card import flowing
from tests.evidence.team import answers
from tests.evidence.test_wrong_ships import fail_a_review, flawed


def table(counts):
    return pd.DataFrame(
        [{"judge": judge, "human": human} for (judge, human), n in counts.items() for _ in range(n)]
    )


def forms(card):
    return [flowing(text.replace("|", "")) for text in (str(card), card.to_markdown())]


def highest_bar(card):
    return float(re.search(r"highest bar that it would clear is ([\d.]*\d)", card.summary)[1])


def test_the_causes_of_failure_come_before_an_optional_question(team):
    team.rubric.write_text(
        'name: support\nversion: "1.0"\ncriteria: points\npass_at: 0.6\nquestions:\n'
        "  - {id: tone, text: 'Is it polite?', required: false, weight: 0.1}\n"
        "  - {id: ticket, text: 'Has a ticket?', check: \"'#' in question\"}\n"
    )
    rows = [row | {"points": ["Is right"]} for row in answers("a", 0.7, 20, tpr=1, tnr=1)]
    rows[2:] = [row | {"question": row["question"] + " #1"} for row in rows[2:]]
    for text in forms(harness.report(team.grade(rows, "points"))):
        assert re.search(r"weighted score 7 of 20 .* ticket 2 of 20 .* tone \(optional\) 6 ", text)
        assert 'on "Is right":' in text.replace("\\", "")


def test_a_card_without_a_bar_says_the_highest_that_it_clears(team):
    run = team.grade(answers("a", 0.95, 300), "a")
    team.label(run, 60, bar=0.9)
    card = harness.report(run)
    bar = highest_bar(card) / 100
    assert "plain 95% interval" in card.summary and "its 95%" not in card.summary
    assert bar < card.corrected_rate.low - 0.01 and card.gate is None
    assert harness.report(run, bar=bar).decision == "ship"
    assert harness.report(run, bar=bar + 0.001).decision == "undecided"


def test_the_documented_sentence_keeps_its_words():
    rows = table({(1, 1): 76, (0, 1): 8, (1, 0): 2, (0, 0): 14, (1, None): 780, (0, None): 220})
    assert re.match(
        r"Ship: the corrected pass rate is 84\.0%, and its 95% interval, [\d.]+% to 89\.1%, lies "
        r"at or above the bar of 75%\.",
        harness.report(rows, bar=0.75).summary,
    )


def test_the_steps_after_a_failed_review_lead_to_a_record(team):
    fail_a_review(team)
    run = team.grade(answers("third", 0.7), "third")
    step = harness.report(run, bar=0.6).recommended_actions[0]
    assert re.search(r"label 100 items with: judge label \S+third -n 100$", step)
    team.label(run, 100)
    assert "judge validate" in harness.report(run).recommended_actions[-1]
    assert not harness.validate(run, progress=False).provisional
    assert "judge validate" not in " ".join(harness.report(run).recommended_actions)


def test_labels_that_cannot_validate_are_not_offered_for_it(team):
    fail_a_review(team)
    older = harness.report(team.folder / "runs" / "first")
    assert "judge validate" not in " ".join(older.recommended_actions)
    assert older.to_dict()["validation"].keys() == {"status", "detail"}
    small = harness.report(team.grade(flawed("small", count=60), "small"))
    assert re.search(r"100 items of a larger run.* -n 60$", small.recommended_actions[0])


def test_the_failures_that_only_people_found_are_shown(team):
    run = team.grade(answers("a", 0.7, 100, tpr=1, tnr=0.1), "a")
    team.label(run, 100)
    for text in forms(harness.report(run)):
        assert "fails 3 of 100 answers. People failed 27 more that it passed" in text
        assert "right 3 of 100 27 more" in text
        assert "The judge catches only 10.0% of bad answers." in text


@pytest.mark.parametrize("sampled", ["by-verdict", "random"])
def test_labels_drawn_by_verdict_are_said_to_be_weighted(sampled):
    is_weighted = sampled == "by-verdict"
    rows = table({(1, 1): 68, (1, 0): 12, (0, 1): 12, (0, 0): 68, (1, None): 240 * is_weighted})
    for text in forms(harness.report(rows, bar=0.3, sampled=sampled)):
        assert ("taken as a random sample" in text) != is_weighted
        assert ("of bad ones, weighted" in text) == is_weighted
        assert "catches only" not in text


def test_flips_are_not_called_ties():
    orders = [("a", "a")] * 8 + [("tie", "tie")] * 10 + [("a", "b")] * 20 + [("b", "b")] * 2
    card = harness.report(pd.DataFrame(orders, columns=["judge_ab", "judge_ba"]))
    assert card.pair_outcomes.ties == 30
    for text in [*forms(card), card.to_html()]:
        assert "8 wins, 10 ties and 2 losses. In 20 more the verdict flips" in text


def test_a_ship_with_failed_calls_counts_them_against_it_and_asks_for_the_retry(team, judges):
    team.validated()
    judges.fails = lambda answer: bool(re.match(r"next \d*[05]:", answer))
    run = team.grade(answers("next", 1, 150), "next")
    card = harness.report(run, bar=0.6, trust_record=True)
    assert (card.decision, card.items.failed) == ("ship", 30)
    assert card.gate.low <= 120 / 150
    for text in forms(card):
        assert re.search(r"Next step:\W+Grade the items that have no verdict \(30\)", text)
    page = harness.report(run, bar=0.6, trust_record=False).to_html()
    assert "makes the figure provisional" in page and "the interval is the range" not in page


def test_a_long_text_is_cut_between_words():
    assert (
        opening("Is every claim supported by the records?", 36)
        == "Is every claim supported by the..."
    )
    assert opening("語" * 50, 20) == "語" * 17 + "..."


def test_a_comment_has_room_for_a_whole_question(team):
    question = "Is every claim in the answer supported by the records that the system was given?"
    team.edit_rubric("Is the answer right?", question)
    card = harness.report(team.grade(answers("a", 0.7, 10), "a"))
    assert question in card.to_markdown()
    assert re.search(r"right +\d of 10  Is every claim .* the records\.\.\.\n", str(card))
