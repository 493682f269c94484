"""tests/data/format-1 is a working folder in which the embedded judge graded the examples."""

import json
import shutil
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

import harness
from harness import embedded
from harness.grading.calls import CallMaker
from harness.inputs import shipped
from tests.endpoint import Reply, Request, completion

STORED = Path(__file__).parents[1] / "data/format-1"


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.fixture
def replay(monkeypatch):
    """The embedded judge says what it said then, to exactly the prompts that it got then."""
    said = {}
    for name in ("support", "pairs"):
        run = harness.Run(STORED / "runs" / name)
        maker = CallMaker(harness.Judge.from_run(run).definition(run.manifest.judge.kind))
        for values, replies in run.index.entries(range(run.items.total)):
            for reply in replies:
                prompt = Request({"messages": maker.make(values, reply.order).messages}, {}).prompt
                said[prompt] = Reply(
                    reply.text, reply.finish_reason, reply.input_tokens, reply.model
                )

    def complete(name, body):
        assert (name, body["response_format"]["type"]) == (embedded.DEFAULT_MODEL, "json_schema")
        return completion(request := Request(body, {}), said[request.prompt])

    monkeypatch.setattr(embedded, "load", lambda name: None)
    monkeypatch.setattr(embedded, "complete", complete)


def test_the_example_with_no_model_named(replay, cli):
    result = cli("run", shipped.ROOT / "examples/support.jsonl", "--json")
    card = json.loads(result.stdout)
    assert (result.exit_code, card["items"]["graded"], card["cost"]) == (0, 14, 0)
    assert (card["false_passes"], card["false_fails"]) == (0, 3)
    # People pass all 5 items that the judge passed, and 3 in 7 of the 9 that it failed.
    assert card["observed_rate"]["value"] == pytest.approx(5 / 14)
    assert card["corrected_rate"]["value"] == pytest.approx((5 + 9 * 3 / 7) / 14)
    assert card["corrected_rate"]["low"] < 9 / 14 < card["corrected_rate"]["high"]


def test_the_pairwise_example(replay):
    card = harness.report(harness.Judge().run(shipped.ROOT / "examples/pairs.jsonl"))
    won = {(r["id"], r["order"]): r["outcome"] for r in lines(STORED / "runs/pairs/replies.jsonl")}
    both = [(won[name, "ab"], won[name, "ba"]) for name, order in won if order == "ab"]
    shares = [{"a": 1, "b": 0, "tie": 0.5}[ab if ab == ba else "tie"] for ab, ba in both]
    assert card.position_bias.score.value == pytest.approx(sum(a != b for a, b in both) / 6)
    assert card.observed_rate.value == pytest.approx(sum(shares) / 6)


def test_format_1_opens_whole(cli):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    run = harness.Run("runs/support")
    card = harness.report(run)
    truth = [line["values"]["planted"] == "none" for line in lines(run.folder / "items.jsonl")]
    assert (card.calibration_set.used, card.calibration_set.sampled) == (14, "by-verdict")
    assert card.kappa.value == pytest.approx(cohen_kappa_score(truth, run.index.verdicts[:, 0, 0]))
    assert "provisional" in card.validation.detail
    (entry,) = harness.history().entries
    assert entry.kappa == card.kappa
    assert harness.Judge.from_run(run).definition().fingerprint == entry.fingerprint
    assert harness.report("runs/pairs").items.graded == 6
    # Nothing is asked again, so the items' hashes and the requests' keys are still the same.
    judge = harness.Judge.from_run(run)
    assert judge.dry_run(shipped.ROOT / "examples/support.jsonl", out=run.folder).calls == 0
