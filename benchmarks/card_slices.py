"""Coverage, false ships and false alarms of the card's means and slices.

    JUDGE_PUBLIC_DATA=FOLDER python -m benchmarks.card_slices [REPEATS]

Without the data, only the simulations run. Exits 1 if a target is missed.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from harness.calibration import choose_evidence
from harness.calibration.bars import read_bars
from harness.calibration.clearing import Hurdle
from harness.calibration.lagging import lagging_slices
from harness.calibration.means import corrected_mean
from harness.calibration.quantities import MEAN, RATE
from harness.calibration.slices import slices_by
from harness.stats.same_run import Strata, count_strata
from harness.stats.sequential import lowest_bar, stratum_priors
from harness.verdicts.table import Verdicts

RANDOM = np.random.default_rng(0)
READINGS = range(10, 301, 10)
SCORES = {
    "a 1 to 5 scale": ([1, 2, 3, 4, 5], [0.05, 0.1, 0.2, 0.35, 0.3]),
    "mostly 5, a few 1": ([1, 4, 5], [0.06, 0.14, 0.8]),
    "nearly always 4": ([1, 4], [0.04, 0.96]),
}


def table(judge, human, labels, scale=None, **columns):
    """A table in which a random `labels` of the rows keep their label."""
    kept = np.where(RANDOM.permutation(len(human)) < labels, human, np.nan)
    frame = pd.DataFrame({"id": "", "judge": np.asarray(judge, float), "human": kept, **columns})
    return Verdicts("table", "single", frame, scale=scale, sampled="random")


def verdicts_on(human, tnr=0.85):
    return 1.0 * (RANDOM.random(len(human)) < np.where(human, 0.9, 1 - tnr))


def scores_on(human):
    return np.clip(np.round(human + RANDOM.normal(0.4, 0.8, len(human))), 1, 5)


def mean_results(verdicts, truth):
    """Whether the interval covers the true mean, and whether a bar at it ships."""
    evidence = choose_evidence(verdicts)
    sample = evidence.sample_of(MEAN)
    mean = corrected_mean(MEAN, evidence.target, sample)
    (bar,) = read_bars({"score": truth}, verdicts)
    return [(mean.low <= truth <= mean.high, Hurdle.of(bar, None, sample).decision == "ship")]


def slice_results(verdicts, truths, quantity=RATE):
    """The same for each slice."""
    evidence = choose_evidence(verdicts)
    slices = slices_by(verdicts, "part", is_gated=True)
    results = []
    for part, sample in zip(slices, evidence.slice_samples(quantity, slices), strict=True):
        truth = float(truths[part.value])
        if sample.labels:
            figure = corrected_mean(quantity, evidence.target.only(part.rows), sample)
            (bar,) = read_bars({"score" if quantity.is_mean else None: truth}, verdicts)
            ships = Hurdle.of(bar, part, sample).decision == "ship"
            results.append((figure.low <= truth <= figure.high, ships))
    return results


def simulated_mean(levels, chances, labels):
    human = RANDOM.choice(levels, 1000, p=chances)
    verdicts = table(scores_on(human), human, labels, (1, 5))
    return mean_results(verdicts, float(np.dot(levels, chances)))


def simulated_fraction():
    human = RANDOM.beta(4, 1, 1000)
    judge = np.clip(human + RANDOM.normal(0.05, 0.15, 1000), 0, 1)
    return mean_results(table(judge, human, 60, (0, 1)), 0.8)


def simulated_slices():
    rates = pd.Series({"a": 0.95, "b": 0.8, "c": 0.8, "d": 0.5})
    part = RANDOM.choice(rates.index, 2000, p=[0.4, 0.3, 0.2, 0.1])
    human = RANDOM.random(2000) < rates[part].to_numpy()
    judge = verdicts_on(human, tnr=np.where(part == "c", 0.3, 0.85))
    return slice_results(table(judge, human, 300, part=part), rates)


def resampled(rows, labels, scale, *, by_slice):
    drawn = rows.sample(len(rows), replace=True, random_state=RANDOM)
    columns = (drawn[name].to_numpy() for name in ("judge", "human"))
    verdicts = table(*columns, labels, scale, part=drawn["part"].to_numpy())
    if not by_slice:
        return mean_results(verdicts, rows["human"].mean())
    return slice_results(verdicts, rows.groupby("part")["human"].mean(), MEAN if scale else RATE)


def ever_ships(history, priors, bar):
    fields = ([getattr(each, name) for each in history] for name in vars(history[0]))
    return bool((lowest_bar(Strata(*fields), priors) >= bar).any())


def mean_read_often(levels, chances):
    """A mean at its bar, read after every ten labels."""
    human = RANDOM.choice(levels, 1000, p=chances)
    stratum = (scores_on(human) >= 4).astype(np.intp)
    sizes = np.bincount(stratum, minlength=2).astype(float)
    history = [
        count_strata(stratum[:n], (human[:n] - 1) / 4, np.ones(n, bool), sizes=sizes)
        for n in READINGS
    ]
    return ever_ships(history, np.ones((2, 2)), (np.dot(levels, chances) - 1) / 4)


def rate_read_often(small_rate):
    """A rate at .80, of which a tenth is a slice that gets half of the labels."""
    is_small = RANDOM.random(3000) < 0.1
    human = RANDOM.random(3000) < np.where(is_small, small_rate, (0.8 - small_rate / 10) / 0.9)
    stratum = verdicts_on(human).astype(np.intp)
    cell = 2 * stratum + is_small
    sizes = np.bincount(stratum).astype(float)
    turn = np.where(is_small, is_small.cumsum(), (~is_small).cumsum())
    history = []
    for labels in READINGS:
        rows = np.flatnonzero(turn <= labels // 2)
        weights = np.bincount(cell)[cell[rows]] / np.bincount(cell[rows])[cell[rows]]
        drawn = np.ones(len(rows), bool)
        history.append(
            count_strata(stratum[rows], 1.0 * human[rows], drawn, sizes=sizes, weights=weights)
        )
    return ever_ships(history, stratum_priors(["fail", "pass"], 0.75, None), 0.8)


def names_a_slice(rate, size, fall=0.0, group=1):
    part = np.arange(30 * size) // size
    chances = rate - fall * (part == 0)
    human = np.repeat(RANDOM.random(len(part) // group) < chances[::group], group)
    judge = np.where(RANDOM.random(len(part)) < 0.05, ~human, human)
    verdicts = table(judge, human, 200, part=part, group=np.arange(len(part)) // group)
    return any(not fall or each.value == "0" for each, _, _ in lagging_slices(verdicts))


def fixed_settings():
    for name, scores in SCORES.items():
        for labels in (30, 100):
            yield f"Mean, {name}, {labels} labels", simulated_mean, (*scores, labels), {}
    yield "Mean, a fraction, 60 labels", simulated_fraction, (), {}
    yield "Four slices, 300 labels", simulated_slices, (), {}
    if not (folder := os.environ.get("JUDGE_PUBLIC_DATA")):
        return
    for path in sorted(Path(folder, "hanna").glob("*.jsonl")):
        rows = pd.read_json(path, lines=True).rename(columns={"model": "part"})
        rows = rows[["judge", "human", "part"]]
        yield f"hanna {path.stem}, mean", resampled, (rows, 100, (1, 5)), {"by_slice": False}
        yield f"hanna {path.stem}, slices", resampled, (rows, 330, (1, 5)), {"by_slice": True}
    answers = pd.read_csv(Path(folder, "triviaqa/judges.csv"))
    for judge in ("gpt-4-turbo", "mistral-7b"):
        rows = answers.rename(columns={"system": "part", f"judge.{judge}": "judge"})
        rows = rows[["judge", "human", "part"]]
        yield f"triviaqa {judge}, slices", resampled, (rows, 400, None), {"by_slice": True}


def main(repeats=600):
    met = []

    def show(name, outcomes, low=0.0, high=1.0):
        share = np.mean(outcomes)
        error = np.sqrt(share * (1 - share) / len(outcomes))
        met.append(low <= share <= high)
        print(f"{name}: {share:.1%} ± {error:.1%}{'' if met[-1] else '  MISSED'}", flush=True)

    for name, trial, arguments, options in fixed_settings():
        times = repeats // 3 if "slices" in name else repeats
        results = [each for _ in range(times) for each in trial(*arguments, **options)]
        covers, ships = zip(*results, strict=True)
        show(f"{name}, coverage", covers, low=0.93)
        show(f"{name}, ships at the bar", ships, high=0.03)
    for name, scores in SCORES.items():
        ships = [mean_read_often(*scores) for _ in range(repeats)]
        show(f"Mean, {name}, read often, ships at the bar", ships, high=0.03)
    for rate in (0.5, 0.8, 0.98):
        ships = [rate_read_often(rate) for _ in range(repeats)]
        show(f"Rate with a deep slice at {rate}, read often, ships at the bar", ships, high=0.03)
    for rate, size, group in ((0.8, 100, 1), (0.95, 10, 1), (0.8, 100, 5)):
        alarms = [names_a_slice(rate, size, group=group) for _ in range(repeats)]
        show(f"30 slices of {size} at {rate}, groups of {group}, false alarms", alarms, high=0.05)
    found = [names_a_slice(0.8, 100, fall=0.3) for _ in range(repeats // 3)]
    show("A slice of 100 that is 30 points lower is named", found, low=0.9)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
