"""Decision models and log-probabilities, through the real litellm to a server on loopback."""

import math
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import harness
from harness.errors import InputError, JudgeError
from harness.grading.wire import tokens_in
from harness.inputs.rubric import Rubric
from tests import endpoint as server
from tests.decisions.replay import CHEAP, RUBRIC, Replay, cascade, simulated
from tests.endpoint import Request
from tests.litellm_version import IS_OLD_LITELLM

MIXED = Rubric(
    name="mixed",
    version="1",
    questions=[
        {"id": "correct", "text": "Is it right?"},
        {"id": "tone", "text": "How polite?", "scale": [1, 3], "pass_at": 2},
        {"id": "cites", "text": "Are the citations right?", "may_not_apply": True},
    ],
)


@pytest.fixture
def decider(endpoint, monkeypatch):
    """The script gives the `answers` of a reply from /v1/systemone."""
    if IS_OLD_LITELLM:
        pytest.skip("this litellm serves no decision models")
    usage = {"input_tokens": 500, "output_tokens": 0}
    reply = {"model": "jev-1.14.0", "usage": usage}
    monkeypatch.setattr(server, "completion", lambda _, answers: reply | {"answers": answers})
    monkeypatch.setenv("TYPESAFE_API_KEY", "ts-0123456789abcdef")
    endpoint.script = lambda _: {"correct": noul(0.7)}
    return lambda **options: endpoint.judge(**{"model": CHEAP, "rubric": RUBRIC} | options)


@pytest.fixture
def chat(endpoint, monkeypatch):
    """The script gives tokens: each a text, or its alternatives with their probabilities."""
    usual = server.completion

    def entry(token):
        chances = {token: 1.0} if isinstance(token, str) else token
        top = [{"token": text, "logprob": math.log(p)} for text, p in chances.items()]
        return top[0] | {"top_logprobs": top}

    def completion(request, tokens):
        if isinstance(tokens, str):
            return usual(request, tokens)
        content = list(map(entry, tokens))
        body = usual(request, "".join(each["token"] for each in content))
        body["choices"][0]["logprobs"] = {"content": content}
        return body

    monkeypatch.setattr(server, "completion", completion)
    return lambda **options: endpoint.judge(**{"mode": "decision", "rubric": RUBRIC} | options)


def noul(probability):
    return {"type": "noul", "noul": probability}


def choice(**chances):
    likeliest = max(chances, key=chances.get)
    return {"type": "choice", "choice": likeliest, "confidence": 0.5, "probabilities": chances}


def score(*chances):
    levels = {str(place): chance for place, chance in enumerate(chances)}
    return {"type": "score", "score": 1, "confidence": 0.5, "legend": {}, "probabilities": levels}


def said(verdict):
    return {name: (q.verdict, q.probability) for name, q in verdict.questions.items()}


def test_a_decision_model_answers_every_kind_of_question(decider, endpoint):
    cites = choice(yes=0.1, no=0.1, **{"n/a": 0.8})
    endpoint.script = lambda _: {
        "correct": noul(0.83),
        "tone": score(0.4, 0.35, 0.25),
        "cites": cites,
    }
    verdict = decider(rubric=MIXED).grade(answer="Paris")
    assert verdict.passed
    assert said(verdict) == {
        "correct": ("yes", 0.83),
        "tone": (2, 0.6),
        "cites": ("not applicable", None),
    }
    (request,) = endpoint.requests
    assert request.body.keys() == {"model", "state", "questions"}
    assert "Paris" in request.body["state"]
    assert "JSON" not in request.body["state"]
    assert [q["type"] for q in request.body["questions"].values()] == ["noul", "score", "choice"]
    assert verdict.replies[0].cost == pytest.approx(500 * 0.042 / 1e6)


def test_a_pair_is_asked_in_both_orders(decider, endpoint):
    def script(request):
        first = Request({"messages": [{"content": request.body["state"]}]}, {}).fenced("first")
        leaning = (0.8, 0.1) if first == "good" else (0.3, 0.6)
        return {"correct": choice(first=leaning[0], second=leaning[1], tie=0.1)}

    endpoint.script = script
    verdict = decider().grade(answer_a="bad", answer_b="good")
    assert said(verdict) == {"correct": ("b", pytest.approx((0.15 + 0.35) / 2))}
    with pytest.raises(InputError, match="remove `threshold`"):
        decider(threshold=0.6).grade(answer_a="bad", answer_b="good")


@pytest.mark.parametrize(
    "answer",
    [noul(1.2), noul(-0.1), noul(math.nan), noul(None), noul("likely"), choice(yes=1.0), None],
)
def test_a_missing_or_absurd_probability_is_no_verdict(decider, endpoint, answer):
    endpoint.script = lambda _: {"correct": answer} if answer else {}
    verdict = decider().grade(answer="Paris")
    assert (verdict.status, verdict.passed) == ("unreadable", None)


def test_a_new_threshold_is_a_new_judge_that_pays_for_nothing(decider, endpoint):
    rows = [{"answer": "Paris"}]
    runs = [decider(threshold=t).run(rows, progress=False) for t in (None, 0.7, {"correct": 0.71})]
    assert [harness.report(run).observed_rate.value for run in runs] == [1, 1, 0]
    assert len({run.manifest.judge.fingerprint for run in runs}) == 3
    assert len(endpoint.requests) == 1
    runs[2].export("export.csv")
    assert pd.read_csv("export.csv")["probability.correct"].tolist() == [0.7]


def test_the_ceiling_holds_and_the_run_resumes(decider, endpoint):
    rows = [{"answer": f"Answer {n}"} for n in range(12)]
    stopped = decider().run(rows, max_cost=0.0002, progress=False)
    assert 0 < stopped.manifest.spent <= 0.0002
    assert decider().run(rows, progress=False).items.graded == len(endpoint.requests) == 12


def test_it_is_probed_validated_and_checked_for_drift(monkeypatch):
    replay = Replay(simulated(250))
    monkeypatch.setattr("harness.grading.client.Client", replay)
    judge = cascade(model=CHEAP, first=None, threshold=0.4)
    run = judge.run(replay.rows, progress=False)
    sheet = harness.draw_labels(run, 150, rater="rater-1")
    labels = [row | {"human.correct": int(replay.recorded[row["answer"]][1])} for row in sheet]
    harness.store_labels(run, labels)
    card = harness.report(run)
    lowest, *_, highest = card.by_probability
    assert lowest.human.value < 0.3 < 0.7 < highest.human.value
    assert lowest.probability < 0.2 < 0.8 < highest.probability
    assert "Probabilities against labels" in card.to_html()
    assert harness.validate(run, progress=False).record.judge.threshold == 0.4
    assert harness.probes.probe(run, probes=["repeat"], sample=10, progress=False).calls == 10
    replay.recorded = {answer: (1 - p, dear) for answer, (p, dear) in replay.recorded.items()}
    later = judge.run(replay.rows[:5], progress=False)
    assert harness.report(later).validation.status == "drifted"


def test_an_old_litellm_is_named(endpoint, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "ts-0123456789abcdef")
    old = SimpleNamespace(version="1.104.0", locate_file=lambda name: name)
    monkeypatch.setattr("harness.grading.client.live.distribution", lambda _: old)
    with pytest.raises(JudgeError, match=r"litellm 1\.104\.0 is too old"):
        endpoint.judge(model=CHEAP, rubric=RUBRIC).grade(answer="Paris")


def test_a_chat_models_spellings_of_a_word_add_up(chat, endpoint):
    endpoint.script = lambda _: [{"No": 0.4, "yes": 0.3, " Yes": 0.2, "The": 0.1}, "."]
    assert said(chat().grade(answer="Paris")) == {"correct": ("yes", pytest.approx(5 / 9))}
    body = endpoint.requests[0].body
    assert (body["logprobs"], body["top_logprobs"]) == (True, 20)
    assert "response_format" not in body


def test_a_chat_model_answers_several_questions_in_one_call(chat, endpoint):
    tone = {" 1": 0.7, " 3": 0.3}
    lines = ["correct", ":", " yes", "\n", "tone", ":", tone, "\n", "cites", ":", " skip"]
    endpoint.script = lambda _: lines
    verdict = chat(rubric=MIXED).grade(answer="Paris")
    assert said(verdict) == {
        "correct": ("yes", 1),
        "tone": (1, 0.3),
        "cites": ("not applicable", None),
    }
    assert verdict.passed is False


def asking(*names, **options):
    questions = [{"id": name, "text": "Is it so?", **options} for name in names]
    return Rubric(name="r", version="1", questions=questions)


def replying(text):
    """Bars part the tokens."""
    return lambda _: text.split("|")


@pytest.mark.parametrize("name", ["safe", "no|_pii", "no", "correct|-2", "2"])
@pytest.mark.parametrize(
    "reply",
    [
        "correct|:| yes|\n|NAME|:| no",
        "NAME|:| no|\n|correct|:| yes|<end_of_turn>",
        "1|.| **|Correct|:**| Yes|\n|2|.| **|NAME|**:| No|.",
        "<think>|\n|No|,|\n|NAME|:| yes|</|think|>|\n\n|correct|:| yes|\n|NAME|:| no",
    ],
)
def test_an_answer_belongs_to_the_name_before_it(chat, endpoint, name, reply):
    endpoint.script = replying(reply.replace("NAME", name))
    name = name.replace("|", "")
    verdict = chat(rubric=asking("correct", name)).grade(answer="Paris")
    assert said(verdict) == {"correct": ("yes", 1), name: ("no", 0)}


@pytest.mark.parametrize(
    "reply",
    [
        "correct|:| yes|\n|correct|:| yes",
        "correct|:| yes|\n|safe|:| yes|\n|safe|:| no",
        "correct|:| yes|\n|un|safe|:| yes",
        "correct|:| yes|\n|not| safe|:| yes",
        "correct|:| yes|\n|safe|:| no|t",
        "correct|:| yes|\n|safe|:| <|yes| or| no|>",
        "correct|:| yes|\n|safe|:| yes|/|no",
        "correct|:| yes|\n|safe|:",
        "yes|\n|yes",
        "<think>|\n|correct|:| yes|\n|safe|:| yes",
    ],
)
def test_a_question_without_one_answer_of_its_own_is_unreadable(chat, endpoint, reply):
    endpoint.script = replying(reply)
    verdict = chat(rubric=asking("correct", "safe")).grade(answer="Paris")
    assert verdict.status == "unreadable"


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        (" 2", 2),
        ("\n|**|2|**|,| as| it| is| curt", 2),
        ("tone|:| |2", 2),
        ("<think>|\n|3|?|</think>|\n\n|2", 2),
        ("2|.|5", None),
        ("-|2", None),
        ("2|0", None),
        ("2|\n|3", None),
        ("2|\n|tone|:| 3", None),
        ("style|:| 2", None),
    ],
)
def test_a_question_that_is_asked_alone_need_not_be_named(chat, endpoint, reply, score):
    endpoint.script = replying(reply)
    verdict = chat(rubric=asking("tone", scale=[1, 3], pass_at=2)).grade(answer="Paris")
    assert said(verdict) == ({"tone": (score, 1)} if score else {})


def test_the_questions_of_a_pair_are_read_by_name(chat, endpoint):
    def script(request):
        better = " first" if request.fenced("first") == "good" else " second"
        return ["second", "_try", ":", " tie", "\n", "first", ":", better]

    endpoint.script = script
    verdict = chat(rubric=asking("first", "second_try")).grade(answer_a="bad", answer_b="good")
    assert said(verdict) == {"first": ("b", 0), "second_try": ("tie", 0.5)}


def test_an_items_criteria_are_read_by_name(chat, endpoint):
    lines = (f"criterion|_|{n}|:| {'no' if n == 1 else 'yes'}" for n in range(11, 0, -1))
    endpoint.script = replying("|\n|".join(lines))
    rubric = Rubric(name="r", version="1", criteria="points", pass_at=0.5)
    verdict = chat(rubric=rubric).grade(answer="Paris", points=[f"Point {n}" for n in range(11)])
    assert [name for name, (word, _) in said(verdict).items() if word != "yes"] == ["criterion_1"]


def test_a_character_that_two_tokens_share_is_put_together():
    parts = [b"s\xc3", b"\xbbr"]
    content = [{"token": "\ufffd", "bytes": list(each), "top_logprobs": []} for each in parts]
    assert "".join(token.text for token in tokens_in({"content": content})) == "sûr"


def test_an_endpoint_without_log_probabilities_stops_the_run_at_one_call(chat, endpoint):
    endpoint.script = lambda _: "yes"
    rows = [{"answer": f"Answer {n}"} for n in range(30)]
    with pytest.raises(JudgeError, match=r"gives no log-probabilities.*Remove `mode: decision`"):
        chat().run(rows, out="run", progress=False)
    assert len(endpoint.requests) == len(Path("run/replies.jsonl").read_text().splitlines()) == 1


def test_one_reply_without_log_probabilities_among_others_stops_nothing(chat, endpoint):
    endpoint.script = lambda _: "yes" if len(endpoint.requests) == 2 else ["yes"]
    rows = [{"answer": f"Answer {n}"} for n in range(3)]
    assert chat(concurrency=1).run(rows, progress=False).items.graded == 3
    assert len(endpoint.requests) == 4


def test_a_scale_past_nine_is_lettered(chat, endpoint):
    question = {"id": "tone", "text": "How polite?", "scale": [1, 10], "pass_at": 7}
    endpoint.script = lambda _: [{"J": 0.75, "A": 0.25}]
    verdict = chat(rubric=Rubric(name="r", version="1", questions=[question])).grade(answer="Hi")
    assert said(verdict) == {"tone": (10, 0.75)}
    assert "J for 10" in endpoint.requests[0].prompt


@pytest.mark.parametrize(
    "tokens",
    [["There", " is", " no", " error"], [{"yes": 0.2, "Maybe": 0.8}], [{"yes": 3.0}]],
)
def test_a_reply_without_a_sound_log_probability_is_no_verdict(chat, endpoint, tokens):
    endpoint.script = lambda _: tokens
    assert chat().grade(answer="Paris").status == "unreadable"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.6}, "needs probabilities"),
        ({"mode": "decision", "threshold": 60}, "between 0 and 1"),
        ({"mode": "decision", "threshold": {"corect": 0.6}}, "names corect"),
        ({"mode": "fast"}, "mode: Input should be 'decision'"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        cascade(first=None, **options).definition()


def test_a_batch_is_refused(decider):
    with pytest.raises(InputError, match="--batch"):
        decider().run([{"answer": "Paris"}], batch=True)
