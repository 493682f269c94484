"""Simulates the labelling loop and the drift checks with the tool's own rules.

    python benchmarks/labelling.py [REPEATS]

Exits 1 if a target is missed.
"""

import sys
from itertools import repeat

import numpy as np

from harness.labels.draws import PLANNED_LOOKS, Draw
from harness.stats.allocation import allocate
from harness.stats.drift import repeat_change, repeat_sample
from harness.stats.estimate import ALPHA
from harness.stats.same_run import Strata
from harness.validation.repeat import SIZE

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


def false_ships(random, system, totals, repeats):
    """How often labelling until it decides ships a system that sits exactly at the bar."""
    ships = 0
    for _ in range(repeats):
        for number, (strata, _) in enumerate(rounds(random, *system, totals), 1):
            looks = Draw.model_construct(rounds=number).looks
            low, high = strata.interval(ALPHA / looks)
            if low >= system[0] or high < system[0]:
                ships += low >= system[0]
                break
    return ships / repeats


def width_and_coverage(random, totals, repeats):
    intervals = np.array(
        [list(rounds(random, *REFERENCE, totals))[-1][0].interval() for _ in range(repeats)]
    )
    low, high = intervals.T
    return (high - low).mean(), np.mean((low <= REFERENCE[0]) & (high >= REFERENCE[0]))


def alarms(random, system, later, repeats):
    """How often the unattended check fires. Every error is fresh noise, which is the worst case."""
    fired = 0
    for _ in range(repeats):
        ((strata, labels),) = rounds(random, *system, [100])
        counts = strata.labels.astype(int)
        human, before = np.concatenate(labels).astype(float), np.repeat([0.0, 1.0], counts)
        weights = np.repeat(strata.items / counts, counts)
        rows = repeat_sample(human, weights, random.random(len(human)), SIZE)
        after = judged(random, human[rows], *later)
        fired += repeat_change(before[rows], after, human[rows]) is not None
    return fired / repeats


def main(repeats):
    random, met = np.random.default_rng(0), []
    systems = [REFERENCE, (0.8, 0.9, 0.85), (0.5, 0.9, 0.9), (0.95, 0.95, 0.8), (0.8, 0.75, 0.75)]
    print("Ships a system at the bar (target: at most 3%), by true rate, TPR and TNR")
    ways = {"planned looks": PLANNED_LOOKS, "-n 20 each time, to 400": range(20, 401, 20)}
    for name, totals in ways.items():
        shares = [false_ships(random, system, totals, repeats) for system in systems]
        print(f"  {name:28}", *(f"{share:6.1%}" for share in shares))
        met.append(max(shares) <= 0.03)

    print("Width and coverage for the reference judge (target: 0.10 with at most 110 labels)")
    for totals in ([100], [110], [50, 100]):
        width, coverage = width_and_coverage(random, totals, repeats)
        print(f"  rounds {totals!s:12} {width:.4f} {coverage:.3f}")
        met.append(totals != [110] or width <= 0.10)

    print("The unattended check fires (targets: at most 5%, and at least 95% for passing all)")
    changes = {
        "the same noisy judge": [system[1:] for system in systems],
        "passes everything": repeat((1, 0)),
        "passes half of the failures": [(system[1], 0.5) for system in systems],
        "tosses a coin": repeat((0.5, 0.5)),
    }
    for name, later in changes.items():
        shares = [alarms(random, *pair, repeats) for pair in zip(systems, later, strict=False)]
        print(f"  {name:28}", *(f"{share:6.1%}" for share in shares))
        met.append(name != "the same noisy judge" or max(shares) <= 0.05)
        met.append(name != "passes everything" or min(shares) >= 0.95)
    print("Columns:", *systems)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
