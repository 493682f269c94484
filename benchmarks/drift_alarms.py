"""How often the unattended drift check fires, on simulated records of 100 labels.

    python -m benchmarks.drift_alarms [REPEATS]

Exits 1 if a target is missed.
"""

import sys
from itertools import repeat

import numpy as np

from benchmarks.fixed_samples import REFERENCE, judged, rounds
from harness.stats.drift import repeat_change, repeat_sample
from harness.validation.repeat import SIZE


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
