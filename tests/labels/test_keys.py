"""Keys whose meaning depends on the next one."""

from playwright.sync_api import expect

from tests.endpoint import Request
from tests.evidence.team import answers
from tests.labels.pages import chosen, hand_in, press, said, stored


def test_the_key_after_a_score_of_1_is_for_the_next_question(team, page, export, monkeypatch):
    team.edit_rubric('right?"', 'right?", scale: [1, 10], pass_at: 6')
    says = Request.says
    monkeypatch.setattr(Request, "says", lambda request, word: says(request, word, right=6))
    run = team.grade(answers("rc1", 1, 2), "rc1")
    page.goto(export(run, "-n", 2))
    press(page, then="0 of 2")
    press(page, "1", "n", "Enter", then="1 of 2")
    press(page, "1", "0", "y", "Enter", then="2 of 2")
    hand_in(page, run)
    assert stored(run) == [said(1, 0), said(10, 1)]


def test_a_stray_note_may_begin_with_a_word_that_is_a_command(team, page, export):
    page.goto(export(team.grade(answers("rc1", 1, 2), "rc1"), "-n", 2))
    press(page, then="0 of 2")
    page.keyboard.type("a bad one", delay=20)
    expect(page.locator("#note")).to_have_value("a bad one")
    expect(chosen(page)).to_have_count(0)
