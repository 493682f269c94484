"""An export ships only on the texts that were labelled, and only on every model of its file."""

import pandas as pd
import pytest

import harness
from harness.calibration.slices import NOT_KNOWN
from harness.errors import InputError
from tests.evidence.team import BAR, answers
from tests.evidence.test_unreached_slices import exported, items

ODD_TEXTS = ["=1+1", "'-x", " a\r\nb ", "007", "1.0", '{"b": 1, "a": 2}', "e\u0301", "a\x07_x0041_"]


@pytest.fixture
def run(team):
    run = team.validated().grade(answers("rc1", 0.98, 200), "rc1")
    team.label(run, 100)
    return harness.Run(run)


def test_changed_texts_cost_their_share_and_removed_ones_nothing(run):
    table = run.to_pandas()
    whole = harness.report(table, bar=BAR)
    assert (whole.rests_on, whole.decision) == ("own", "ship")
    assert harness.report(table.drop(columns=["question", "answer"]), bar=BAR).gate == whole.gate

    for column in "answer", "question":
        replaced = table.assign(**{column: "new " + table["id"]})
        for options in {}, {"sampled": "random"}, {"trust_record": True}:
            assert harness.report(replaced, bar=BAR, **options).decision != "ship"
    assert harness.report(table.assign(answer=None), bar=BAR).decision != "ship"

    table.loc[:1, "answer"] += "."
    card = harness.report(table, bar=BAR)
    assert (card.rests_on, card.decision) == ("carried", "ship")
    assert card.gate.low == pytest.approx(whole.gate.low - 0.01)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".xlsx"])
def test_no_format_changes_a_text(team, suffix):
    rows = [
        row | {"question": text, "context": [text, {"k": 1.5}], "reference": 2.0}
        for row, text in zip(answers("a", 1, len(ODD_TEXTS)), ODD_TEXTS, strict=True)
    ]
    said = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": rows[0]["answer"]}]
    run = team.grade([*rows, {"id": "chat", "messages": said}], "a")
    team.label(run, 9)
    harness.Run(run).export(path := run.with_suffix(suffix))
    assert harness.report(path).rests_on == "own"


def test_an_export_of_the_first_release_may_have_missed_a_model(team):
    run = team.grade(items("model", "AB", "C"), "a", sample=70, seed=2)
    team.label(run, 70)
    table = pd.read_csv(exported(run)).drop(columns=["draw_evidence", "exported_texts"])
    card = harness.report(table, bar=0.6)
    assert card.decision == "undecided"
    assert [each.value for each in card.slices if each.decision != "ship"] == [NOT_KNOWN]
    with pytest.raises(InputError, match="does not record"):
        harness.rank(table)
    assert harness.report(table, bar=0.6, mapping={"model": ""}).decision == "ship"
    assert harness.report(table.assign(model="A"), bar=0.6).decision == "ship"
