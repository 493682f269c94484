"""However a source holds several models, they are never pooled into a ship."""

import json

import pytest

import harness
from harness.errors import InputError
from harness.inputs.items import read_items
from tests.evidence.team import answers

GOOD = {"a": 100, "b": 100, "c": 50}


def decisions(card):
    return {each.value: each.decision for each in card.slices}


def shared_ids():
    return [
        {"id": n, "model": model, "judge": int(n < good), "human": int(n < good)}
        for model, good in GOOD.items()
        for n in range(100)
    ]


def promptfoo(path, results):
    path.write_text(json.dumps({"results": {"version": 3, "results": results}}))
    return path


def result(test, passes, prompt=0, label="terse", **variables):
    return {
        "testIdx": test,
        "promptIdx": prompt,
        "success": passes,
        "vars": {"q": f"q{test}", **variables},
        "provider": {"id": "m"},
        "prompt": {"raw": f"Question {test}?", "label": label},
        "response": {"output": f"Answer {test} {prompt}"},
        "gradingResult": {"pass": passes, "reason": "r", "assertion": {"type": "llm-rubric"}},
        "testCase": {"metadata": {"human": int(passes)}},
    }


@pytest.mark.parametrize(
    ("labels", "names"),
    [("abc", ["m (a)", "m (b)", "m (c)"]), ("aaa", [f"m (prompt {n})" for n in (1, 2, 3)])],
)
def test_each_promptfoo_prompt_is_a_system(tmp_path, labels, names):
    results = [
        result(n, n < good, at, labels[at])
        for at, good in enumerate(GOOD.values())
        for n in range(100)
    ]
    path = promptfoo(tmp_path / "results.json", results)
    card = harness.report(path, bar=0.7)
    assert card.decision == "hold"
    assert decisions(card) == dict(zip(names, ["ship", "ship", "hold"], strict=True))
    assert sorted(each.name for each in harness.rank(path).systems) == names


def test_promptfoo_variables_are_columns_that_change_no_item(tmp_path):
    given = {"language": "de", "query": "x", "image": "a.png", "system": "Be kind", "inputs": "y"}
    plain = promptfoo(tmp_path / "plain.json", [result(n, True) for n in range(60)])
    path = promptfoo(tmp_path / "vars.json", [result(n, True, **given) for n in range(60)])
    for before, item in zip(read_items(plain), read_items(path), strict=True):
        assert item.content == before.content
        assert item.values.keys() - before.values.keys() == {"language"}
    assert [each.items for each in harness.report(path, by="language").slices] == [60]


def test_rows_without_a_model_are_not_pooled_with_a_named_one():
    rows = [
        {"model": "a" if n < 200 else None, "judge": int(n < 250), "human": int(n < 250)}
        for n in range(300)
    ]
    assert decisions(harness.report(rows, bar=0.7)) == {"a": "ship", None: "hold"}


def test_labels_chosen_by_label_leave_a_close_bar_undecided():
    rows = [{"judge": 1, "human": 1 if n % 2 else None} for n in range(710)]
    rows += [{"judge": 0, "human": 0 if n < 10 else None} for n in range(90)]
    assert harness.report(rows, sampled="by-label", bar=0.8).decision == "undecided"


def test_a_run_of_too_many_models_is_pooled_as_its_error_says(team):
    rows = [row | {"model": f"m{n}"} for n, row in enumerate(answers("a", 0.9, 60))]
    run = team.grade(rows, "a")
    with pytest.raises(InputError, match="--map model="):
        harness.report(run, bar=0.7)
    assert harness.report(run, bar=0.7, mapping={"model": ""}).slices == []


def test_compare_leaves_out_a_column_that_is_mapped_to_nothing(team):
    def release(name, **rates):
        return [
            row
            | {"id": language + row["id"], "question": language + row["id"], "language": language}
            for language, rate in rates.items()
            for row in answers(name + language, rate, 40, tpr=1, tnr=1)
        ]

    runs = [team.grade(release("a", de=1, en=0), "a"), team.grade(release("b", de=0, en=1), "b")]
    tables = [run.with_suffix(".csv") for run in runs]
    for run, table in zip(runs, tables, strict=True):
        harness.Run(run).export(table)
    for sources in runs, tables:
        assert harness.compare(*sources).comparisons[0].slices
        assert not harness.compare(*sources, mapping={"language": ""}).comparisons[0].slices


def test_an_id_may_repeat_under_different_models():
    rows = shared_ids()
    assert decisions(harness.report(rows, bar=0.7)) == {"a": "ship", "b": "ship", "c": "hold"}
    assert harness.report(rows, mapping={"model": ""}).items.total == 300
    difference = harness.compare(rows, rows[::-1], kind="systems").comparisons[0]
    assert difference.paired
    with pytest.raises(InputError, match="'0' is a duplicate of row 1"):
        harness.report([*rows, rows[0]])
    with pytest.raises(InputError, match="several rows of the table have the id '3'"):
        harness.report(rows, labels=[{"id": 3, "human": 0}])


@pytest.mark.parametrize("given_as", [list, iter])
def test_items_of_one_id_are_a_group(given_as):
    rows = [{"id": "q", "model": model, "answer": model} for model in "ab"]
    items = read_items(given_as(rows))
    assert [(item.id, item.values["group"]) for item in items] == [("q#a", "q"), ("q#b", "q")]
    with pytest.raises(InputError, match="duplicate of row 1"):
        list(read_items(given_as([*rows, rows[0]])))
