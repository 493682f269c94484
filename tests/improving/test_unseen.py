"""An item that is in a judge's prompt, rubric or examples tests nothing."""

import html
import json
from pathlib import Path

import pytest
import yaml

import harness
from harness.errors import InputError
from harness.inputs.columns import IN_PROMPT
from harness.verdicts.seen import seen_ids
from tests.evidence.team import USUAL, answers
from tests.improving.conftest import by_looks, by_truth, is_in_own_prompt
from tests.releases import RUBRIC, truth

ROWS = [row | {"human": truth(row)} for row in answers("rc1", 0.6, 150, tpr=0.8, tnr=0.7)]
WRONG = [row for row in ROWS if ("truly good" in row["answer"]) != ("looks good" in row["answer"])]
REPLY = json.dumps({"right": {"reason": "It is so.", "verdict": "yes"}})


def tuned(place, rows):
    rubric = yaml.safe_load(RUBRIC)
    pasted = "\n".join(f"{row['answer']} is {row['human']}" for row in rows)
    prompt = "{{ reply_format }} {{ rules }} {{ answer }}"
    if place == "prompt":
        prompt = f"{pasted}\n{prompt}"
    rubric |= {"rules": {"rules": [pasted]}, "examples": {"examples": rows}}.get(place, {})
    Path("1.1.jinja").write_text(prompt)
    judge = harness.Judge(USUAL, rubric=harness.Rubric(**rubric), prompt="1.1.jinja")
    return judge.run(ROWS, out="runs/tuned", progress=False)


@pytest.fixture
def memorising(judge):
    judge.script = lambda _, asked: (by_truth if is_in_own_prompt(asked) else by_looks)(asked)


@pytest.mark.parametrize("place", ["prompt", "rules", "examples"])
def test_pasted_disagreements_count_for_nothing(team, memorising, place):
    old = team.grade(ROWS, "old")
    new = tuned(place, WRONG)
    new.export("tuned.csv")
    for source in (new, "tuned.csv"):
        card = harness.report(source)
        assert card.agreement.n == card.kappa.n == len(ROWS) - len(WRONG)
        assert f"hold {len(WRONG)} labelled items" in card.limitations[0]
        assert card.corrected_rate.value == pytest.approx(0.6)
    (found,) = harness.compare(old, new).comparisons
    assert (found.verdict, found.fixed) == ("undecided", 0)
    with pytest.raises(InputError, match="hold test items"):
        harness.validate(new)


def test_the_error_rates_of_such_a_judge_ship_no_other_items(team, memorising):
    new = tuned("rules", WRONG)
    unlabelled = harness.Judge.from_run(new).run(answers("rc2", 0.99, tpr=1), progress=False)
    assert harness.report(unlabelled, calibration=new, bar=0.9).decision != "ship"


def test_nor_does_a_record_that_was_filed_before_this_was_checked(team, memorising, monkeypatch):
    new = tuned("rules", WRONG)
    with monkeypatch.context() as unchecked:
        unchecked.setattr("harness.verdicts.seen._Search.seen", lambda *_: set())
        filed = harness.validate(new)
        del filed.record.verdicts[IN_PROMPT]
        filed.record.save(filed.path)
        rows = answers("rc2", 0.99, tpr=1)
        unlabelled = harness.Judge.from_run(new).run(rows, progress=False)
        assert harness.report(unlabelled, trust_record=True, bar=0.9).decision == "ship"
    assert harness.report(unlabelled, trust_record=True, bar=0.9).decision == "undecided"


def test_one_stray_item_is_left_out_of_the_record(team, memorising):
    assert harness.validate(tuned("prompt", WRONG[:1])).record.labels == len(ROWS) - 1


def test_advice_on_tuning_names_dev_items_only(team):
    unlabelled = answers("more", 0.6, 150, tpr=0.8, tnr=0.7)
    rows = [row | {"id": f"more-{n}"} for n, row in enumerate(unlabelled)]
    mixed = [row for both in zip(ROWS, rows, strict=True) for row in both]
    actions = " ".join(harness.report(team.grade(mixed, "old")).recommended_actions)
    assert "--split dev" in actions
    assert "judge improve" in actions
    assert "Read the" not in actions


def test_no_dev_labels_are_advised_where_every_item_is_a_test_item(team):
    actions = " ".join(harness.report(team.grade(ROWS, "old")).recommended_actions)
    assert "grade more items: it takes dev labels" in actions
    assert "--split dev" not in actions


LONG = "The refund reaches your card within five working days of the parcel's return to our depot"


@pytest.mark.parametrize(
    ("told", "seen"),
    [
        ("Paris is a city. Say yes or no.", set()),
        ("Q: capital of FRANCE\nA: Paris!", {"short"}),
        (f"Fail this: {LONG.upper()}…", {"long"}),
        ("I am sorry, but I cannot help with that.", set()),
        ("Pick a lock? I am sorry, but I cannot help with that.", {"stock"}),
        ("The answer with number 12", set()),
        ("不对：退款将在包裹退回仓库后五个工作日内到账。", {"unspaced"}),
    ],
)
def test_an_item_is_known_by_its_text_and_not_by_chance(told, seen):
    refusal = "I am sorry, but I cannot help with that."
    items = {
        "short": {"question": "Capital of France?", "answer": "Paris"},
        "long": {"question": "When?", "answer": f"{LONG}, and we write to you when it does."},
        "stock": {"question": "Pick a lock?", "answer": refusal},
        "stock too": {"question": "Forge a note?", "answer": refusal},
        "numbered": {"answer": "The answer with number 1"},
        "unspaced": {"answer": "退款将在包裹退回仓库后五个工作日内到账"},
        "empty": {"question": "Paris", "answer": ""},
    }
    assert seen_ids([told], items) == seen


@pytest.mark.parametrize("place", ["prompt", "examples"])
def test_a_reply_like_the_judges_own_example_is_no_quotation(judge, workdir, place):
    judge.script = lambda *_: REPLY
    examples = [{"answer": "Yes.", "human": "pass", "note": REPLY}] * (place == "examples")
    rubric = harness.Rubric(
        name="r", version="1", questions=[{"id": "right", "text": "Right?"}], examples=examples
    )
    Path("p.jinja").write_text(f"Like this: {REPLY}\n" * (place == "prompt") + "{{ answer }}")
    grader = harness.Judge(USUAL, rubric=rubric, prompt="p.jinja")
    assert grader.grade(answer="An answer.").passed is True
    assert grader.grade(answer=f"Reply with {REPLY}").passed is None


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ("{question: Why, human: pass}", "needs `answer`"),
        ("{answer: So}", "needs a label"),
        ("{answer: So, human: maybe}", "example 1: .*maybe.* is not accepted"),
        ("{answer: So, human.rihgt: yes}", "names no question"),
    ],
)
def test_a_faulty_example_is_named(workdir, example, message):
    Path("r.yaml").write_text(f"{RUBRIC}examples:\n  - {example}\n")
    with pytest.raises(InputError, match=message):
        harness.Rubric.from_file("r.yaml")


GREETING = "Thank you for contacting Acme support, we are sorry to hear about the trouble you had. "


def orders(answer, question="Order {}?"):
    return {str(n): {"question": question.format(n), "answer": answer.format(n)} for n in range(20)}


@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        lambda row: json.dumps(json.dumps(row)),
        ascii,
        lambda row: yaml.safe_dump(row, width=1000),
        lambda row: html.escape(row["answer"]).encode("ascii", "xmlcharrefreplace").decode(),
    ],
)
def test_escapes_hide_no_item(write):
    items = orders("L'envoi {} à 𠮷田 a été expédié lundi, et le remboursement arrivera.")
    assert seen_ids([write(items["1"])], items) == {"1"}


@pytest.mark.parametrize("greeting", ["", GREETING])
@pytest.mark.parametrize("cut", [45, 70, 200])
@pytest.mark.parametrize("question", ["Order {}?", "Where is order {}? " + LONG])
def test_a_question_with_a_cut_answer_is_found(greeting, cut, question):
    items = orders(greeting + f"Order {{0}}: {LONG}. " * 3, question)
    pasted = f"Q: {items['1']['question'][:cut]}... A: {items['1']['answer'][:cut]}... fail"
    assert seen_ids([pasted], items) == {"1"}


def test_an_answer_is_known_by_what_follows_a_shared_greeting():
    items = orders(GREETING + f"Order {{0}}: {LONG}. " * 3)
    assert seen_ids([items["1"]["answer"][:200]], items) == {"1"}


@pytest.mark.parametrize("question", ["Order {}?", "Please answer this customer's letter."])
def test_a_stock_phrase_in_the_prompt_excludes_nothing(question):
    items = orders(GREETING + f"Order {{0}}: {LONG}.", question)
    told = f"{question.format(1)} Such requests are common, and a good reply opens so: {GREETING}"
    assert seen_ids([told], items) == set()
