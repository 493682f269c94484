"""`judge report` in the terminal, as JSON, as Markdown and in a notebook."""

import html
import io
import json
import re
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.api.sources import load_source
from harness.verdicts.findings import Experiment, Finding
from tests.render.made_up import probed, support_table

TWENTY = Path(__file__).parents[1] / "data" / "judge_vs_human.csv"
FIELDS = {
    "judge_model": "Judge model",
    "prompt_version": "Prompt version",
    "calibration_set": "Calibration set",
    "tpr": "TPR",
    "tnr": "TNR",
    "kappa": "Kappa",
    "observed_rate": "Observed pass rate",
    "corrected_rate": "Corrected pass rate",
    "position_bias": "Position bias",
    "verbosity_bias": "Verbosity bias",
    "recommended_actions": "Recommended actions",
    "limitations": "Limitations",
}


@pytest.fixture(scope="module")
def card():
    return harness.report(probed(support_table()), bar=0.8)


@pytest.fixture(scope="module")
def forms(card):
    """Each form's text, without its markup and line breaks."""
    with redirect_stdout(io.StringIO()) as printed:
        card.show(full=True)
    texts = {
        "terminal": printed.getvalue(),
        "notebook": html.unescape(re.sub(r"<[^>]*>", " ", card._repr_html_())),
    }
    return {name: " ".join(text.split()) for name, text in texts.items()}


def pairs(**columns):
    winners = ["a"] * 40 + ["tie"] * 5 + ["b"] * 15
    table = {"judge_ab": winners, "judge_ba": winners, "length_a": 200, "length_b": 50}
    return load_source(pd.DataFrame(table | columns))


@pytest.mark.parametrize("form", ["terminal", "notebook"])
def test_every_full_form_has_the_decision_the_twelve_fields_and_the_probes(card, forms, form):
    text = forms[form]
    probe = card.experiments[0]
    expected = [
        *FIELDS.values(),
        *card.recommended_actions,
        *card.limitations,
        f"{card.tnr.low:.1%} to {card.tnr.high:.1%}",
        card.variance.conclusion,
        card.disagreements[0].reason.partition(": ")[2],
        probe.finding.conclusion,
        probe.illustration.changed,
        probe.examples[0].reason,
    ]
    assert [wanted for wanted in expected if wanted not in text] == []
    assert text.index(card.summary) < text.index("Corrected pass rate")


def test_json_is_all_of_stdout_and_the_files_are_written_too(cli, workdir):
    result = cli("report", TWENTY, "--json", "--markdown", "out/card.md")
    found = json.loads(result.stdout, parse_constant=pytest.fail)
    assert set(FIELDS) <= set(found)
    assert (found["false_passes"], found["false_fails"], found["decision"]) == (4, 1, None)
    assert found["summary"] in (workdir / "out/card.md").read_text()


@pytest.mark.parametrize(
    ("bar", "code"), [("0.3", 0), ("30%", 0), (".9", 1), ("90 %", 1), ("0.6", 3), ("60.5%", 3)]
)
def test_the_exit_code_is_the_decision(cli, bar, code):
    assert cli("report", TWENTY, "--bar", bar).exit_code == code


def test_a_bar_without_labels_exits_with_4(cli):
    pd.read_csv(TWENTY).drop(columns="human_score").to_csv("bare.csv", index=False)
    assert cli("report", "bare.csv", "--bar", "0.5").exit_code == 4
    assert cli("report", "bare.csv").exit_code == 0


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--bar", "80"], "0.8 or 80%"),
        (["--bar", "nan"], "0.8 or 80%"),
        (["--bar", "0,8"], "0.8 or 80%"),
        (["--scale", "5-1"], "such as 1-5"),
        (["--map", "judge"], "NAME=COLUMN"),
    ],
)
def test_a_wrong_flag_is_explained(cli, flags, advice):
    result = cli("report", TWENTY, *flags)
    assert (result.exit_code, result.stdout) == (2, "")
    assert advice in result.stderr


def test_a_table_is_never_written_over(cli, workdir):
    table = workdir / "verdicts.csv"
    table.write_bytes(TWENTY.read_bytes())
    assert cli("report", table, "--html", table).exit_code == 2
    assert cli("report", TWENTY, "--markdown", table).exit_code == 2
    assert table.read_bytes() == TWENTY.read_bytes()


def test_labels_calibration_and_map_reach_the_card(cli):
    table = support_table(items=400, labels=200)[["id", "judge.grounded", "human.grounded"]]
    table.columns = ["id", "ruling", "human"]
    table[["id", "ruling"]].to_csv("verdicts.csv", index=False)
    table[["id", "human"]].to_csv("labels.csv", index=False)
    table.dropna().to_csv("earlier.csv", index=False)
    flags = ["report", "verdicts.csv", "--map", "judge=ruling", "--json"]
    own = json.loads(cli(*flags, "--labels", "labels.csv", "--bootstrap").stdout)
    carried = json.loads(cli(*flags, "--calibration", "earlier.csv").stdout)
    assert (own["calibration_set"]["size"], own["calibration_set"]["transferred"]) == (200, False)
    assert own["bootstrap_rate"] is not None
    assert carried["calibration_set"]["transferred"]


@pytest.mark.parametrize(
    "table",
    [
        {"judge": [1]},
        {"judge": [None, None], "human": [1, 0]},
        {"judge": [1, 1, 1], "human": [1, 1, 1], "length": [5, 5, 5]},
        {"judge": [1, 3, 5, 4], "human": [2, 3, 5, 5]},
        {"judge_ab": ["a", "b"], "judge_ba": ["b", "b"]},
    ],
)
def test_a_card_with_little_to_show_still_renders(table):
    card = harness.report(pd.DataFrame(table))
    for form in (str(card), card.to_markdown(), card.to_html()):
        assert "Next step" in form
        assert not re.search(r"\b(nan|None\b(?!\.| is needed))", form)


def test_a_pair_card_tallies_and_warns_of_an_unprobed_judge():
    card = harness.report(pairs())
    shown = " ".join(str(card).split())
    assert "40 wins, 5 ties and 15 losses" in shown
    assert shown.index("has not been probed") < shown.index("40 wins")
    assert "Flip score" in card.to_html()


@pytest.mark.parametrize(
    ("favours", "columns", "warned"),
    [
        ("longer", {}, True),
        ("longer", {"length_a": 20}, False),
        ("shorter", {"length_a": 20}, True),
        ("first", {}, False),
        ("own", {"judge_model": "openai/gpt-4o", "model_a": "gpt-4o", "model_b": "x"}, True),
        ("own", {"judge_model": "openai/gpt-4o", "model_a": "x", "model_b": "gpt-4o"}, False),
    ],
)
def test_a_found_bias_is_a_warning_only_when_it_favours_the_winner(favours, columns, warned):
    experiment = Experiment("test", "Test", Finding(None, True, "Found.", favours=favours))
    card = harness.report(replace(pairs(**columns), experiments=(experiment,)))
    warnings = [text for text in card.limitations if text.startswith("Warning")]
    assert ["favours the winner, answer a" in text for text in warnings] == [True] * warned


def test_a_terminal_report_imports_no_charts_and_no_model():
    code = (
        "import sys, harness; harness.report(sys.argv[1]).show(); "
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", code, TWENTY], capture_output=True, check=True)
    assert not {b"matplotlib", b"jinja2", b"litellm", b"scipy.stats"} & set(done.stderr.split())
