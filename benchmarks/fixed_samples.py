"""How wide the rate's interval is after a fixed number of labels, drawn without a bar.

    python -m benchmarks.fixed_samples [REPEATS]

Exits 1 if the target is missed.
"""

import sys

import numpy as np

from harness.stats.allocation import allocate
from harness.stats.same_run import Strata

ITEMS = 5000
REFERENCE = 0.84, 0.90, 0.85  # the true rate, TPR and TNR


def judged(random, human, tpr, tnr):
    return (random.random(len(human)) < np.where(human, tpr, 1 - tnr)).astype(float)


def rounds(random, rate, tpr, tnr, totals):
    """The sample after each round of labelling, and the labels of each verdict so far."""
    human = random.random(ITEMS) < rate
    judge = judged(random, human, tpr, tnr)
    pools = [human[judge == verdict] for verdict in (0, 1)]
    sizes, taken, passes = np.array([len(pool) for pool in pools], float), np.zeros(2), np.zeros(2)
    for total in totals:
        taken = taken + allocate(sizes, sizes, taken, taken, passes, int(total - taken.sum()))
        labels = [pool[: int(count)] for pool, count in zip(pools, taken, strict=True)]
        passes = np.array([part.sum() for part in labels], float)
        yield Strata(sizes, taken, passes / np.maximum(taken, 1)), labels


def width_and_coverage(random, totals, repeats):
    intervals = np.array(
        [list(rounds(random, *REFERENCE, totals))[-1][0].interval() for _ in range(repeats)]
    )
    low, high = intervals.T
    return (high - low).mean(), np.mean((low <= REFERENCE[0]) & (high >= REFERENCE[0]))


def main(repeats):
    random = np.random.default_rng(0)
    met = []
    print("Width and coverage for the reference judge (target: 0.10 with at most 110 labels)")
    for totals in ([100], [110], [50, 100]):
        width, coverage = width_and_coverage(random, totals, repeats)
        print(f"  rounds {totals!s:12} {width:.4f} {coverage:.3f}")
        met.append(totals != [110] or width <= 0.10)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
