"""The page of a run shows its own failures and disagreements, whole and within a bounded size."""

import errno
import re
import shutil
from pathlib import Path

import pandas as pd

import harness
from harness.api import card_items
from tests.evidence.team import Judges, Team, answers, filled
from tests.render.made_up import support_table


def test_failures_and_disagreements_come_with_records_reasons_and_notes(endpoint, browser):
    turns = [{"role": "user", "content": "Where is my order?"}]
    rows = [
        {
            "id": f"t{n}",
            "messages": [
                *turns,
                {"role": "assistant", "content": f"Reply {n} {'words ' * 500}end"},
            ],
            "context": "The order left on Monday.",
            "reference": "It is on its way.",
        }
        for n in range(12)
    ]
    endpoint.script = lambda request: request.says("no")
    run = endpoint.judge().run(rows, out="runs/rc1", progress=False)
    sheet = filled(harness.draw_labels(run, 3, rater="rater-1"), lambda row: "yes")
    harness.store_labels(run, [row | {"note": "Good enough."} for row in sheet])
    card = harness.report(run)
    shutil.rmtree("runs")
    page = browser.new_page()
    page.set_content(card.to_html())

    failures = page.locator("section", has=page.get_by_role("heading", name="What fails most"))
    assert failures.locator(".case").count() == 12
    assert not failures.locator(".case").last.is_visible()
    failures.get_by_text("Show 7 more").click()
    assert failures.locator(".case").last.is_visible()
    disagreement = page.locator("section").last.locator(".case").first
    assert disagreement.locator(".turn.user").inner_text().endswith("Where is my order?")
    for wanted in ("words end", "left on Monday", "on its way", "Note by rater-1", "Good enough."):
        assert wanted in disagreement.inner_text()
    assert "Judge, on" in failures.locator(".case").first.inner_text()
    assert "only on items marked dev" in page.locator("section").last.inner_text()


def test_a_long_list_is_bounded_and_leads_to_the_rest(monkeypatch):
    monkeypatch.setattr(card_items, "ROOM", 30_000)
    texts = ["huge " * 50_000, *(f"{n} " + "word " * 1000 for n in range(99))]
    pd.DataFrame({"judge": 0, "answer": texts}).to_csv("verdicts.csv", index=False)
    page = harness.report("verdicts.csv").to_html()
    assert len(page) < 100_000
    assert "cut for length" in page and "judge view verdicts.csv" in page
    shown = page.count('<details class="case"')
    assert f"and {100 - shown} more." in page


def test_a_later_release_shows_none_of_the_validation_runs_answers(monkeypatch, workdir):
    monkeypatch.setattr("harness.grading.client.Client", Judges())
    team = Team(workdir).validated()
    card = harness.report(team.grade(answers("later", 0.9, 40), "later"), bar=0.8)
    assert (card.rests_on, card.disagreements, card.disagreement_count) == ("record", [], 0)
    assert set(re.findall(r"(\w+) \d+: truly", card.to_html())) == {"later"}


def test_a_weighted_rate_says_why_it_differs_from_the_counts():
    cells = [(1, 1)] * 37 + [(0, 1)] * 13 + [(1, 0)] * 3 + [(0, 0)] * 27
    table = pd.DataFrame(cells + [(1, None)] * 500 + [(0, None)] * 100, columns=["judge", "human"])
    card = harness.report(table, sampled="by-verdict")
    assert f"TPR is {card.tpr.value:.1%} where the counts give 37 of 50" in card.to_html()
    assert "weighted" not in harness.report(table.dropna()).to_html()


def test_a_full_disk_leaves_the_earlier_card(cli, monkeypatch):
    support_table(200, 100).to_csv("verdicts.csv", index=False)
    Path("card.html").write_text("earlier")

    def fill_up(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    result = cli("report", "verdicts.csv", "--html", "card.html")
    assert (result.exit_code, "card.html" in result.stderr) == (2, True)
    assert [path.read_text() for path in Path().glob("*") if path.suffix != ".csv"] == ["earlier"]
