"""data/awkward holds small model-written files, each of a kind that is easy to misread."""

import json
from pathlib import Path

import orjson
import pandas as pd
import pytest
from click.testing import CliRunner

import harness
from harness.cli import main
from harness.errors import InputError
from harness.inputs.content import content_hash
from harness.inputs.rubric import Rubric
from harness.inputs.tables import read_rows
from harness.inputs.word_counts import count_words
from harness.verdicts.loading import read_verdicts
from tests.inputs.test_importers import graded, result
from tests.inputs.test_tables import save, values
from tests.inputs.test_verdict_tables import column, table

DATA = Path(__file__).parent / "data" / "awkward"
FACTORIAL = "15511210043330985984000000"


def promptfoo(*parts, threshold=None):
    tests = [result(0, *parts) | {"testCase": {"threshold": threshold}}, result(1, graded(True))]
    return column(read_verdicts(save("results.json", json.dumps(tests))), "judge")[0]


def test_a_rating_keeps_the_threshold_of_a_promptfoo_test():
    assert harness.report(DATA / "promptfoo-rated-threshold.json").observed_rate.value == 1
    rating = graded(True, kind="human")
    assert promptfoo(graded(True, score=0.6), rating, threshold=0.7) == 0
    members = [graded(True, score=1), graded(False, score=0)]
    either = graded(True, score=0.5, componentResults=members)
    assert promptfoo(either, *members, rating) == 1


@pytest.mark.parametrize(
    ("reason", "tokens", "verdict"),
    [
        ("Model grader produced a malformed response:\nMaybe", 5, None),
        ("llm-rubric produced malformed response. Output: {}", 5, None),
        ("Factuality checker output did not match expected format: (F)", 5, None),
        ("Custom function threw error: x is not defined", 0, None),
        ("Python code execution failed: KeyError", 0, None),
        ("API error: 429 Too Many Requests", 0, None),
        ("API error handling is never explained.", 0, 0),
        ("API error: the answer gives the wrong code for it.", 12, 0),
        ("The date did not match expected format.", 12, 0),
    ],
)
def test_a_promptfoo_grader_that_failed_gave_no_verdict(reason, tokens, verdict):
    assert promptfoo(graded(False, reason, tokensUsed={"completion": tokens})) == verdict


def test_partial_credit_is_explained_and_can_be_counted():
    path = DATA / "inspect-partial.json"
    assert "6 of the items have partial credit (70% at half credit)" in read_verdicts(path).notes[0]
    for mark, rate in ((0.5, 1), (1, 0.4)):
        assert (
            harness.report(path, mapping={"status": ""}, pass_at=mark).observed_rate.value == rate
        )


@pytest.mark.parametrize("mapping", [None, {"judge.note": ""}])
def test_a_remark_in_an_inspect_score_is_no_verdict(mapping):
    verdicts = read_verdicts(DATA / "inspect-dict-note.json", mapping=mapping)
    assert column(verdicts, "judge") == [1, 0]


def test_the_command_line_can_ignore_a_column():
    arguments = ["report", str(DATA / "own-status.csv"), "--map", "status=", "--json"]
    assert json.loads(CliRunner().invoke(main, arguments).stdout)["observed_rate"]["value"] == 0.5


@pytest.mark.parametrize(
    "text",
    [
        "Your order was shipped today and will arrive within three days.",
        "您的订单已于今天发货，将在三天之内送达。",
        "ご注文の商品は本日発送され、三日以内に届きます。",
        "คำสั่งซื้อของคุณถูกจัดส่งแล้ววันนี้และจะถึงภายในสามวัน",
    ],
)
def test_a_sentence_and_its_translation_are_about_as_long(text):
    assert 9 <= count_words(text) <= 12
    assert column(read_verdicts([{"answer": text, "judge": 1}]), "length") == [count_words(text)]


def test_spaced_words_count_beside_unspaced_ones():
    assert count_words("请用 Python 3 运行。") == 4


def test_length_biases_are_the_same_in_chinese():
    def cards(word):
        sizes = [(10 + n * 7 % 50, 10 + n * 11 % 40) for n in range(120)]
        pairs = [
            {"answer_a": word * a, "answer_b": word * b, "judge": "ab"[a + n % 20 < b + 10]}
            for n, (a, b) in enumerate(sizes)
        ]
        singles = [
            {"answer": word * n, "human": n % 2, "judge": n % 2 or n > 60} for n in range(120)
        ]
        return harness.report(pairs).length_controlled_win_rate, harness.report(
            singles
        ).verbosity_bias

    rate, bias = cards("天气")
    assert (rate, bias) == cards("weather ")
    assert rate is not None
    assert bias.favours == "longer"


def test_a_long_whole_number_keeps_its_digits():
    assert values(DATA / "big-integer.jsonl")[0]["reference"] == FACTORIAL
    assert values(save("a.json", f'[{{"id": -{FACTORIAL}}}]')) == [{"id": f"-{FACTORIAL}"}]
    assert values(save("a.csv", f"context\n[{FACTORIAL}]")) == [{"context": [FACTORIAL]}]
    assert values(save("a.jsonl", f'{{"context": [{2**63}]}}')) == [{"context": [2**63]}]


def test_a_text_that_holds_a_long_number_keeps_its_hash():
    # The first release's hashes, under the two ways that orjson has written a large exponent.
    released = ("02192658eec19c710d3cd6ca242590c5", "350829053ef5c05ceb4844550ce6bf54")
    assert content_hash({"reference": f"[{FACTORIAL}]"}) == released[b"+" not in orjson.dumps(1e30)]


def test_verdicts_named_by_position_get_a_hint_that_mends_them():
    path = DATA / "by-position.csv"
    assert "--map judge_ba_by_position=judge_ba" in read_verdicts(path).notes[0]
    assert harness.report(path, mapping={"judge_ba_by_position": "judge_ba"}).kappa.value == 1
    rows = table("judge_ab judge_ba_by_position", "a b", "tie tie", "b -")
    assert column(read_verdicts(rows), "judge_ba") == [1, 0.5, None]


def test_a_judge_that_favours_a_position_gets_no_such_hint():
    assert not read_verdicts(table("judge_ab judge_ba", *["a b"] * 40, "a a", "b b")).notes


@pytest.mark.parametrize(
    ("name", "question"),
    [("turkish-cp1254.csv", "Siparişim nerede?"), ("arabic-cp1256.csv", "أين طلبي؟")],
)
def test_text_reads_as_typed(name, question):
    assert values(DATA / name)[0]["question"] == question


def test_colour_codes_are_plain_text(caplog):
    first = next(read_rows(DATA / "colour-codes.csv"))
    assert first.values["context"] == "\x1b[32mThe shop opens at nine.\x1b[0m"
    assert not caplog.records


def test_fractions_are_scores_from_0_to_1():
    path = DATA / "fraction-scores.csv"
    verdicts = read_verdicts(path)
    assert (verdicts.scale, column(verdicts, "judge")) == ((0, 1), [1, 0.857, 0.25])
    assert "0 to 1" in harness.report(path).to_html()
    assert harness.report(path, pass_at=0.8).observed_rate.value == pytest.approx(2 / 3)
    assert column(read_verdicts([{"judge": "０．９"}]), "judge") == [0.9]
    halves = table("judge human", "0.5 fail", "1 pass")
    assert harness.report(halves, pass_at=1).observed_rate.value == 0.5


def test_fractions_for_each_question_and_rater():
    rows = table("judge.true judge.brief", "0.9 yes", "0.7 yes", "0.9 no")
    assert harness.report(rows, pass_at=0.8).observed_rate.value == pytest.approx(1 / 3)
    rows = table("judge human_1 human_2", "0.9 0.25 0.5", "0.1 0.7 1")
    labels = column(read_verdicts(rows, pass_at=0.8), "human")
    assert labels == [0.375, pytest.approx(0.8)]


def test_a_split_label_makes_no_scale():
    assert read_verdicts(table("judge human", "1 0.5", "0 0")).scale is None


def test_an_undecided_judge_gave_no_verdict():
    verdicts = read_verdicts(DATA / "unknown-verdict.csv")
    assert column(verdicts, "judge") == [1, None, 0]
    assert "UNKNOWN" in verdicts.notes[0]


def test_a_strong_preference_is_a_preference():
    assert column(read_verdicts(DATA / "strong-preference.csv"), "judge") == [1, 0]
    rows = [{"judge": word} for word in ("[[B>>A]]", "A > B", "A<<B", "[[A]]", "[[A=B]]")]
    assert column(read_verdicts(rows), "judge") == [0, 1, 0, 1, 0.5]


def test_a_row_for_each_rater():
    joined = read_verdicts(DATA / "long-verdicts.csv", labels=DATA / "long-labels.csv")
    rows = table("id judge Rater human", "1 1 x 1", "2 0 x 0", "1 1 y 1", "2 0 y 1")
    for verdicts, raters in ((joined, ["r1", "r2"]), (read_verdicts(rows), ["x", "y"])):
        labels = [
            column(verdicts, name)
            for name in (*(f"human_rater_{each}" for each in raters), "human")
        ]
        assert labels == [[1, 0], [1, 1], [1, 0.5]]


@pytest.mark.parametrize("second", ["1 1 x 0", "1 0 y 1"])
def test_rows_of_one_rater_or_with_two_verdicts_are_not_merged(second):
    with pytest.raises(InputError, match="own id"):
        read_verdicts(table("id judge rater human", "1 1 x 1", second))


def test_a_list_for_each_column():
    mapping = {"judge": "preds", "human": "truth"}
    verdicts = read_verdicts(DATA / "column-lists.json", mapping=mapping)
    assert (column(verdicts, "judge"), column(verdicts, "human")) == ([1, 0, 0], [1, 0, 1])
    with pytest.raises(InputError, match="entries"):
        values(save("a.json", '{"judge": [1, 0], "human": [1]}'))
    item = {"context": ["a", "b"], "reference": ["c", "d"], "answer": "e"}
    assert values(save("a.json", json.dumps(item))) == [item]


def test_a_prompt_version_survives_pandas():
    frame = pd.read_csv(save("a.csv", 'judge,prompt\n1,"1.0"\n'))
    assert read_verdicts(frame).prompt_version == "1.0"
    assert read_verdicts(table("judge prompt", "1 v2", "0 n/a")).prompt_version == "v2"


def test_an_export_with_reworded_headers_still_tells_of_drift():
    verdicts = read_verdicts([{"Judge": 1, "Judge Drifted": "It passes more than it did."}])
    assert verdicts.validation.status == "drifted"


def test_yaml_on_one_line():
    text = 'name: "\\ud83d\\ude00"\nversion: 1\nquestions:\n- {id: right, text: Is it right?}\n'
    rubric = Rubric.from_file(save("a.yaml", text))
    assert (rubric.name, rubric.questions[0].text) == ("😀", "Is it right?")


def test_a_yaml_line_is_found_after_accents():
    start = f"name: {'é' * 40}\nversion: 1\n"
    for rest, message in (("rules: Keep rule #1\n", "YAML drops"), ("\x01\n\n\n", "remove the")):
        with pytest.raises(InputError, match=f"line 3: {message}"):
            Rubric.from_file(save("a.yaml", start + rest))
