"""How often a gate on another system's error rates has its low end above the truth.

    JUDGE_PUBLIC_DATA=path/to/data python -m benchmarks.shifted_errors [REPEATS]

Each judge of TriviaQA is calibrated on 100 labels of one system, and corrects each of the others.
Exits 1 if a judge misses the target, which is a share of all its samples: one that is given no rate
cannot ship.
"""

import itertools
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.interval_coverage import at_random, by_verdict
from harness.stats import NoEstimate
from harness.stats.confusion import LabelledTable
from harness.stats.transfer import Transfer

TARGET = 0.03
LABELS = 100
DRAWS = {
    "at random": lambda random, _, human: (at_random(random, human, LABELS), None),
    "by verdict": lambda random, judge, human: by_verdict(random, judge, human, LABELS),
}


def carried_over(random, rows, judge, draw, repeats):
    """One row for each pair of systems and sample of labels that gives a rate."""
    systems = [
        (part[judge].to_numpy(float), part["human"].to_numpy(float))
        for _, part in rows.dropna(subset=[judge, "human"]).groupby("system")
    ]
    pairs = list(itertools.permutations(systems, 2)) * repeats
    for (old_verdicts, old_labels), (verdicts, labels) in pairs:
        sample, weights = draw(random, old_verdicts, old_labels)
        try:
            table = LabelledTable.of(old_verdicts, sample, weights=weights)
            transfer = Transfer.of(verdicts, table)
        except NoEstimate:
            continue
        low, high = transfer.shifted_interval()
        yield {
            "given": 1 / len(pairs),
            "plain low above": transfer.interval()[0] > labels.mean(),
            "low above": low > labels.mean(),
            "high below": high < labels.mean(),
            "low under by": labels.mean() - low,
        }


def summary(results):
    return results.drop(columns="given").mean().to_dict() | {"given": results["given"].sum()}


def main(repeats):
    rows = pd.read_csv(Path(os.environ["JUDGE_PUBLIC_DATA"]) / "triviaqa/judges.csv")
    judges = [name for name in rows if name.startswith("judge.")]
    met = True
    for name, draw in DRAWS.items():
        random = np.random.default_rng(0)
        results = {
            judge: pd.DataFrame(carried_over(random, rows, judge, draw, repeats))
            for judge in judges
        }
        table = {judge: summary(part) for judge, part in results.items() if len(part)}
        table["all"] = summary(pd.concat(results))
        table["all"]["given"] /= len(judges)
        print(f"Labels drawn {name}; shares of the samples that are given a rate")
        print(pd.DataFrame(table).T.round(3).to_string(), flush=True)
        met &= all(figures["low above"] * figures["given"] <= TARGET for figures in table.values())
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20))
