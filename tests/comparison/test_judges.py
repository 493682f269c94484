import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import harness
from benchmarks.false_winners import contrasts, equal_prompts
from harness.api.sources import load_source
from harness.comparison.contrasts import Contrast, SharedCounts
from harness.comparison.deciding import Study, decide_contrasts
from harness.errors import InputError
from harness.stats.paired import paired_difference
from tests.comparison.tables import judged, two_judges


def contrast(*sources, **options):
    (only,) = harness.compare(*sources, **options).comparisons
    return only


def test_llmbar_prompts(cli, public_data):
    def compared(*names):
        paths = (public_data / "llmbar" / f"gpt-4-{name}.jsonl" for name in names)
        found = json.loads(cli("compare", *paths, "--json").stdout)
        assert found["kind"] == "judges"
        return [(each["verdict"], each["fixed"], each["broken"]) for each in found["comparisons"]]

    assert compared("vanilla-norules", "vanilla") == [("better", 41, 4)]
    assert compared("vanilla", "cot", "metrics-reference") == [
        ("worse", 8, 29),
        ("undecided", 18, 9),
    ]


def test_three_fixes_in_twenty_are_undecided_and_the_advised_sample_decides():
    found = contrast(*two_judges(3, 0, 20))
    assert (found.verdict, found.fixed, found.broken, found.p_value) == ("undecided", 3, 0, 0.125)
    assert f"About {found.more_items} more labelled items" in found.conclusion
    size = 20 + found.more_items
    assert contrast(*two_judges(round(0.15 * size), 0, size)).verdict == "better"


def test_ten_equal_prompts_rarely_have_a_winner():
    random = np.random.default_rng(0)
    blank = Contrast(name="", items=SharedCounts(200, 200, 0, 0, 0))
    named, uncorrected = [], []
    for baseline, *others in random.random((400, 10, 200)) < 0.85:
        found = decide_contrasts(
            [Study(blank, paired_difference(baseline, other)) for other in others]
        )
        named.append(any(each.verdict == "better" for each in found))
        uncorrected.append(any(c.raw_p_value < 0.05 and c.difference.value > 0 for c in found))
    assert np.mean(named) <= 0.05 < np.mean(uncorrected)


def test_the_benchmark_takes_the_same_steps_as_compare():
    sources = equal_prompts(np.random.default_rng(0), items=100)[:3]
    whole = harness.compare(*sources).comparisons
    assert [each.p_value for each in contrasts(sources)] == [each.p_value for each in whole]


def test_more_sources_need_more_evidence():
    old, new = two_judges(12, 3, 200)
    assert contrast(old, new).verdict == "better"
    found = harness.compare(old, new, old.assign(prompt="x"), old.assign(prompt="y")).comparisons[0]
    assert (found.verdict, found.p_value) == ("undecided", pytest.approx(3 * found.raw_p_value))


def test_rows_join_by_id_and_the_rest_are_counted_and_named():
    old, new = two_judges(20, 2, 100)
    result = harness.compare(old.drop(index=[98, 99]), new.drop(index=97).iloc[::-1])
    (found,) = result.comparisons
    assert (found.fixed, found.broken, found.difference.n) == (20, 2, 97)
    assert (found.items.only_in_baseline, found.items.only_in_this) == (1, 2)
    assert "i97" in str(result) and "i99, i98" in str(result)


def test_side_by_side_agreement_differs_by_the_difference():
    old, new = two_judges(20, 2, 100)
    result = harness.compare(old, new.drop(columns="human"))
    assert [version.agreement.value for version in result.versions] == pytest.approx([0.8, 0.98])
    assert [version.tnr.value for version in result.versions] == pytest.approx([0.8, 0.98])
    first = result.comparisons[0].changed_items[0]
    assert (first.id, first.change, first.human) == ("i20", "broken", "fail")
    assert first.texts == {"Reason before": "old says", "Reason after": "new says"}


def test_conflicting_labels_are_left_out_and_named():
    old, new = two_judges(20, 2, 100)
    new.loc[0, "human"] = 1
    result = harness.compare(old, new)
    assert result.comparisons[0].fixed == 19
    assert any("conflicting labels (i0)" in note for note in result.notes)


def test_without_labels_there_is_disagreement_and_no_winner():
    result = harness.compare(*(table.drop(columns="human") for table in two_judges(30, 0, 100)))
    (found,) = result.comparisons
    assert [version.observed_rate.value for version in result.versions] == [0.5, 0.5]
    assert (found.verdict, found.difference, found.p_value) == ("undecided", None, None)
    assert (found.disagreement.value, found.changed_count) == (0.3, 30)


def test_a_failed_call_is_counted_and_is_no_verdict():
    old, new = two_judges(0, 0, 100)
    result = harness.compare(old, new.assign(judge=new["judge"].mask(new.index < 30)))
    (found,) = result.comparisons
    assert (found.broken, found.items.no_verdict, found.items.compared) == (0, 30, 70)
    assert [version.failed for version in result.versions] == [0, 30]


def test_no_judge_wins_by_failing_on_the_items_it_might_lose():
    old, new = two_judges(15, 20, 200)
    found = contrast(old, new.assign(judge=new["judge"].mask(new.index.isin(range(15, 35)))))
    assert found.p_value < 0.001
    assert found.verdict == "undecided"


def test_groups_count_once():
    assert contrast(*two_judges(20, 0, 200)).verdict == "better"
    assert contrast(*two_judges(20, 0, 200, group=np.arange(200) // 10)).verdict == "undecided"


def test_a_gain_on_dev_must_be_confirmed_on_test():
    found = contrast(*two_judges(30, 0, 200, split=["dev"] * 100 + ["test"] * 100))
    assert (found.verdict, found.fixed, found.chosen_on_dev) == ("undecided", 0, True)
    assert found.dev_difference.value == pytest.approx(0.3)


def test_dev_labels_alone_name_no_winner_in_either_order():
    old, tuned = two_judges(30, 0, 200, split=["dev"] * 200)
    assert contrast(old, tuned).verdict == "undecided"
    fall = contrast(tuned, old)
    assert fall.verdict == "worse"  # so that --fail-on-worse still stops a fall
    assert "does not show that" in fall.conclusion


def test_the_version_chosen_on_dev_needs_no_correction():
    old, new = two_judges(10, 0, 200, split=["dev", "test"] * 100)
    chosen, other = harness.compare(old, new, old.assign(prompt="x")).comparisons
    assert (chosen.verdict, chosen.p_value) == ("better", pytest.approx(1 / 32))
    assert not other.chosen_on_dev


def test_labels_drawn_by_verdict_are_weighted():
    random = np.random.default_rng(1)
    truth = random.random(4000) < 0.9
    old, new = (
        pd.DataFrame(
            {"id": range(4000), "judge": judged(random, truth, 0.85, 0.85), "prompt": name}
        )
        for name in "ab"
    )
    drawn = old.index.isin(old.groupby("judge").sample(150, random_state=0).index)
    old["human"] = np.where(drawn, truth, np.nan)
    assert contrast(old[drawn], new[drawn]).verdict == "better"  # what the weights must prevent

    with pytest.raises(InputError, match="--sampled by-verdict"):
        harness.compare(old, new)
    with pytest.raises(InputError, match="unlabelled rows"):
        harness.compare(old[drawn], new[drawn], sampled="by-verdict")
    stated = harness.compare(old, new[drawn], sampled="by-verdict")
    found, (before, after) = stated.comparisons[0], stated.versions
    assert found.verdict == "undecided"
    assert after.agreement.value - before.agreement.value == pytest.approx(found.difference.value)

    old["label_weight"] = (old.groupby("judge")["id"].transform("size") / 150).where(drawn)
    assert contrast(old, new[drawn]).difference == found.difference
    labelled_only = replace(load_source(old[drawn]), sampled="by-label")
    assert contrast(labelled_only, new[drawn]).difference == found.difference
    assert contrast(new[drawn], old).difference.value == pytest.approx(-found.difference.value)


def test_labels_on_the_failures_alone_name_no_winner():
    old, new = two_judges(40, 0, 200)
    old["human"] = old["human"].where(old["judge"] == 0)
    found = contrast(old, new.drop(columns="human"), sampled="by-verdict")
    assert (found.verdict, found.fixed) == ("undecided", 20)
    assert "each verdict" in found.conclusion


def test_scores_are_right_on_the_same_side_of_the_pass_mark_or_else_when_exact():
    old = pd.DataFrame({"id": range(40), "human": [5, 1] * 20, "judge": [4, 2] * 20, "prompt": "a"})
    new = old.assign(judge=old["human"], prompt="b")
    assert contrast(old, new, scale=(1, 5)).fixed == 40
    assert contrast(old, new, scale=(1, 5), pass_at=4).fixed == 0
    scored = replace(load_source(old, scale=(1, 5)), pass_at=5)
    assert contrast(scored, new.assign(judge=[1, 0] * 20, human=None)).fixed == 20
