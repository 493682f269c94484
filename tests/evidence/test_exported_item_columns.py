"""An export's check covers all that the judge saw: images, and the rubric's own columns."""

import pandas as pd
import pytest

import harness
from tests.endpoint import Request
from tests.evidence.team import BAR, answers
from tests.evidence.test_edited_exports import ODD_TEXTS

POLICIES = [*ODD_TEXTS, True, ["a", {"k": 1}], 2.5]


@pytest.fixture
def run(team, monkeypatch):
    def text(message):
        content = message["content"]
        return (
            content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)
        )

    prompt = property(lambda request: "\n".join(map(text, request.body["messages"])))
    monkeypatch.setattr(Request, "prompt", prompt)
    team.edit_rubric("questions:", "needs: [house-rules]\ncriteria: points\nquestions:")
    team.edit_rubric('polite?"}', 'polite?", applies_if: "tier != 3"}')
    rows = [
        row
        | {"image": f"https://example.com/{n}.png", "house-rules": POLICIES[n % len(POLICIES)]}
        | {"points": ["Is it short?"], "tier": n % 2 or None}
        for n, row in enumerate(answers("rc1", 1, 60, tpr=1))
    ]
    run = team.grade(rows, "rc1")
    team.label(run, 60)
    return harness.Run(run)


def test_a_changed_image_or_item_column_does_not_ship_and_a_removed_one_does(run):
    table = run.to_pandas()
    edits = {
        "image": "https://example.com/new.png",
        "house-rules": "New",
        "points": "Long?",
        "tier": 2,
    }
    for column, cell in edits.items():
        assert harness.report(table.assign(**{column: cell}), bar=BAR).decision != "ship", column
    filled_in = table.assign(tier=table["tier"].fillna(3))
    assert harness.report(filled_in, bar=BAR).decision != "ship"
    assert harness.report(table.drop(columns=list(edits)), bar=BAR).decision == "ship"


def test_no_format_changes_an_item_column(run):
    for suffix in ".tsv", ".jsonl", ".xlsx", ".csv":
        run.export(path := run.folder.with_suffix(suffix))
        assert harness.report(path).rests_on == "own", suffix
    pd.read_csv(path).to_csv(path, index=False)
    assert harness.report(path).rests_on == "own"
