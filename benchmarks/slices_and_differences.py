"""How often does `compare` flag a slice, and do its intervals cover the true difference?

    JUDGE_PUBLIC_DATA=FOLDER python -m benchmarks.slices_and_differences [REPEATS]

Without the folder, the rows on public data are left out.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.simulated_labelling import first_label, label_one_by_one
from benchmarks.simulated_releases import Release, Setting
from harness.comparison.matching import Matched, Side
from harness.comparison.measuring import Change
from harness.comparison.readings import Reading
from harness.comparison.slicing import Slicer
from harness.verdicts.table import Verdicts

SLICES = 30
SLICE_SIZE = 100


def pair_of(size, paired, **columns):
    frame = pd.DataFrame({"id": np.arange(size), **columns})
    side = Side(Verdicts("version", "single", frame), frame)
    return Matched(side, side, [], [], paired)


def reading(random, judge, human, labels, scale=None):
    """With labels on a random few. Scores are given as shares of their scale."""
    kept = random.permutation(len(judge)) < labels
    human = np.where(kept, human, np.nan)
    return Reading(1.0 * judge, human, np.ones(len(judge)), 0.0, scale=scale)


def flagged(repeats, rate, fall, *, paired=True, labels=0, tpr=1.0, tnr=1.0):
    """How often the first slice, and any slice, is called worse. The versions share no luck."""
    random = np.random.default_rng(0)
    slices = np.repeat(np.arange(SLICES), SLICE_SIZE)
    pair = pair_of(len(slices), paired, market=slices)
    first = anywhere = 0
    for _ in range(repeats):
        sides = []
        for chance in (rate, rate - fall * (slices == 0)):
            human = random.random(len(slices)) < chance
            judge = random.random(len(slices)) < np.where(human, tpr, 1 - tnr)
            sides.append(reading(random, judge, human, labels))
        found = (
            Slicer((), 1)
            .on(pair)
            .changes(lambda rows, sides=sides: Change.of(pair, *sides, rows), trusted=True)
        )
        first += found[0].verdict == "worse"
        anywhere += any(each.verdict == "worse" for each in found)
    return first / repeats, anywhere / repeats


def coverage(repeats, old, new, size, *, paired, labels=0, scale=None):
    """Draws items from two populations, each a judge's and people's values for the same items."""
    random = np.random.default_rng(0)
    pair = pair_of(size, paired)
    whose = 1 if labels else 0  # without labels, the interval is for the judge's own difference
    truth = (new[whose].mean() - old[whose].mean()) * np.ptp(scale or (0, 1))
    covered = 0
    for _ in range(repeats):
        drawn = random.integers(len(old[0]), size=(2, size))
        sides = [
            reading(random, judge[rows], human[rows], labels, scale)
            for (judge, human), rows in ((old, drawn[0]), (new, drawn[0 if paired else 1]))
        ]
        found = Change.of(pair, *sides, pair.every_row).best.difference
        covered += found.low <= truth <= found.high
    return covered / repeats


def coverage_when_stopped(repeats, old, new):
    """Each side is labelled until its bar is decided. Also gives the median number of labels."""
    random = np.random.default_rng(0)
    pair = pair_of(old.items, paired=False)
    sides = [list(stopped_samples(random, setting, repeats)) for setting in (old, new)]
    found = [Change.of(pair, *both, pair.every_row) for both in zip(*sides, strict=True)]
    truth = new.rate - old.rate
    covered = [each.best.difference.low <= truth <= each.best.difference.high for each in found]
    return np.mean(covered), np.median([each.labels for each in found])


def stopped_samples(random, setting, repeats):
    releases = [Release(random, setting) for _ in range(repeats)]
    history, priors = label_one_by_one(random, setting, releases)
    ends = [first_label(history, priors, setting.bar, ship=ship) for ship in (True, False)]
    stops = np.minimum(np.minimum(*ends), len(history.labels) - 1).astype(int)
    for place, release in enumerate(releases):
        human = np.full(setting.items, np.nan)
        for queue, taken in zip(release.queues, history.labels[stops[place], place], strict=True):
            human[queue[: int(taken)]] = release.human[queue[: int(taken)]]
        yield Reading(1.0 * release.stratum, human, np.ones(setting.items), 0.0, fewest_labels=1)


def populations():
    """By name: the old version's values, the new one's, and the scale of scores."""
    random = np.random.default_rng(1)
    ease, luck, noise = random.normal(size=100_000), *random.normal(size=(2, 2, 100_000))

    def scores(side, level, generosity):
        human = level + 0.7 * (ease + luck[side])
        judge = human + generosity + 0.6 * noise[side]
        return [(np.clip(np.round(values), 1, 5) - 1) / 4 for values in (judge, human)]

    def verdicts(side, level, generosity):
        human = level + 0.7 * (ease + luck[side])
        return [1.0 * (human + generosity + 0.5 * noise[side] > 0), 1.0 * (human > 0)]

    yield "Simulated scores", scores(0, 4.4, 0), scores(1, 3.9, 0.6), (1, 5)
    yield "Simulated rates", verdicts(0, 1.6, 0), verdicts(1, 1.0, 0.5), None
    if not (folder := os.environ.get("JUDGE_PUBLIC_DATA")):
        return
    rows = pd.read_csv(Path(folder) / "triviaqa/judges.csv").sort_values("group")
    old, new = (
        rows[rows["system"] == name][["judge.mistral-7b", "human"]].to_numpy(dtype=float).T
        for name in ("llama2-7b-chat", "gpt-4t")
    )
    yield "TriviaQA rates", old, new, None
    stories = pd.read_json(min(Path(folder).glob("hanna/*.jsonl")), lines=True)
    stories = stories.dropna(subset=["judge", "human"])
    values = (stories[["judge", "human"]].to_numpy(dtype=float).T - 1) / 4
    half = values.shape[1] // 2
    yield "HANNA scores, one half against the other", values[:, :half], values[:, -half:], (1, 5)


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 800
    imperfect = {"tpr": 0.9, "tnr": 0.85}
    for name, setting in {
        "paired": {},
        "unpaired": {"paired": False},
        "paired, TPR .90, TNR .85, 600 labels a side": {"labels": 600, **imperfect},
    }.items():
        alarms = flagged(repeats, 0.8, 0, **setting)[1]
        found = [flagged(repeats, rate, 0.3, **setting)[0] for rate in (0.8, 0.65)]
        text = "{}: false alarms {:.1%}; found from 80%, {:.1%}, and from 65%, {:.1%}"
        print(text.format(name, alarms, *found), flush=True)
    print("Coverage with 30 items; with 400; with 400 and 20 labels; with 400 and 100 labels")
    for name, old, new, scale in populations():
        for paired in (True, False):
            shares = [
                coverage(4 * repeats, old, new, size, paired=paired, labels=labels, scale=scale)
                for size, labels in ((30, 0), (400, 0), (400, 20), (400, 100))
            ]
            figures = ", ".join(f"{share:.1%}" for share in shares)
            print(f"{name}, {'paired' if paired else 'unpaired'}: {figures}", flush=True)
    for rates in ((0.97, 0.97), (0.97, 0.88), (0.95, 0.6)):
        old, new = (Setting(rate=rate, items=1000) for rate in rates)
        covered, labels = coverage_when_stopped(repeats // 2, old, new)
        print(f"Stopped at the bar, true rates {rates}: {covered:.1%}, with {labels:.0f} labels")
