"""How many labels a corrected rate needs, beside the installed judgy and ppi-python.

    pip install judgy ppi-python
    python benchmarks/labels_needed.py

The comparison on real verdicts needs $JUDGE_PUBLIC_DATA. Exits 1 if a target is missed.
"""

import os
import sys
from importlib.metadata import version
from pathlib import Path

import judgy
import numpy as np
import pandas as pd
import ppi_py
from interval_coverage import at_random, by_verdict, graded

from harness import stats

WIDTH = 0.10
RATE, TPR, TNR, ITEMS = 0.84, 0.90, 0.85, 5000
JUDGY_RESAMPLES = 1000  # its default of 20,000 takes twenty times as long


def ours(judge, human):
    estimate = stats.corrected_rate(judge, human)
    return estimate.low, estimate.high


def labels_alone(_, human):
    estimate = stats.proportion(human)
    return estimate.low, estimate.high


def with_judgy(judge, human):
    known = ~np.isnan(human)
    return judgy.estimate_success_rate(human[known], judge[known], judge[~known], JUDGY_RESAMPLES)[
        1:
    ]


def with_ppi(judge, human):
    known = ~np.isnan(human)
    return np.ravel(ppi_py.ppi_mean_ci(human[known], judge[known], judge[~known], alpha=0.05))


OURS, STRATIFIED = "judge-harness, random labels", "judge-harness, labels drawn by verdict"
JUDGY, PPI = f"judgy {version('judgy')}", f"ppi-python {version('ppi-python')}"
METHODS = {OURS: ours, JUDGY: with_judgy, PPI: with_ppi, "labels alone (Wilson)": labels_alone}


def score(intervals, truth):
    low, high = np.array(intervals).T
    return np.mean(high - low), np.mean((low <= truth) & (truth <= high))


def simulate(name, labels, replications):
    random, intervals = np.random.default_rng(labels), []
    for _ in range(replications):
        judge, human = graded(random, ITEMS, RATE, TPR, TNR)
        if name == STRATIFIED:
            intervals.append(ours(judge, by_verdict(random, judge, human, labels)[0]))
        else:
            intervals.append(METHODS[name](judge, at_random(random, human, labels)))
    return score(intervals, RATE)


def labels_for_width(name):
    """Width falls about as the root of the labels, so a few steps of that rule find the count."""
    labels = 150
    for replications in (100, 200, 500):
        width, _ = simulate(name, labels, replications * (1 if name == JUDGY else 4))
        labels = round(labels * (width / WIDTH) ** 2)
    return labels, *simulate(name, labels, 500 if name == JUDGY else 2000)


def on_nq301(folder):
    rows = pd.read_json(folder / "nq301/gpt-4.jsonl", lines=True).dropna(subset="judge")
    judge, human = rows["judge"].to_numpy(float), rows["human"].to_numpy(float)
    random = np.random.default_rng(1)
    samples = [at_random(random, human, 100) for _ in range(1000)]
    return {
        name: score([method(judge, sample) for sample in samples], human.mean())
        for name, method in METHODS.items()
    }


def main():
    np.random.seed(1)  # noqa: NPY002 (judgy draws from NumPy's global generator)
    print(f"Labels for an interval {WIDTH} wide: true {RATE}, TPR {TPR}, TNR {TNR}, {ITEMS} items")
    needed = {}
    for name in (STRATIFIED, *METHODS):
        needed[name], width, covered = labels_for_width(name)
        print(f"  {name:42}{needed[name]:4} labels  width {width:.3f}  coverage {covered:.3f}")
    met = needed[OURS] <= needed[JUDGY] / 2
    if folder := os.environ.get("JUDGE_PUBLIC_DATA"):
        print("\nnq301, the rows with a verdict: 1,000 draws of 100 labels")
        results = on_nq301(Path(folder))
        for name, (width, covered) in results.items():
            print(f"  {name:42}width {width:.3f}  coverage {covered:.3f}")
        narrower = results[JUDGY][0] / results[OURS][0]
        print(f"  {narrower:.2f} times narrower than judgy")
        met &= results[OURS][1] >= 0.94 and narrower >= 1.45
    print(f"\nTargets {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
