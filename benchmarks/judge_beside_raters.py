"""How often the card says that the judge agrees with people as well as they do with each other.

    python -m benchmarks.judge_beside_raters [REPEATS]

Exits 1 if it says so in more than 4% of samples of a judge that falls short by the margin or more,
or if the interval of the difference covers less than 92%.
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.calibration.rater_agreement import AS_WELL_WITHIN, rater_agreement
from harness.calibration.sample import Sample
from harness.verdicts.table import Verdicts


@dataclass(frozen=True)
class Panel:
    judge_errs: float
    raters_err: float = 0.1
    rate: float = 0.7
    raters: int = 2
    by_verdict: bool = False
    """Half of the sample is the judge's fails, and is weighted back."""
    settled: bool = False
    """One more rater answers where the first two differ."""
    group_size: int = 1
    """A group's items share their truth and the judge's error."""
    scale: bool = False

    def population(self, random, size):
        def shared(draws):
            return np.repeat(draws[:: self.group_size], self.group_size)[:size]

        def said(errs, draws):
            if self.scale:
                return np.clip(truth + 2 * (draws < errs) - 2 * (draws > 1 - errs), 1, 5)
            return np.where(draws < errs, 1 - truth, truth)

        draws = shared(random.random(size))
        truth = np.ceil(5 * draws) if self.scale else (draws < self.rate).astype(float)
        columns = {"judge": said(self.judge_errs, shared(random.random(size)))}
        for number in range(1, self.raters + 1):
            columns[f"human_{number}"] = said(self.raters_err, random.random(size))
        if self.settled:
            third = said(self.raters_err, random.random(size))
            columns["human_3"] = np.where(columns["human_1"] != columns["human_2"], third, np.nan)
        groups = np.arange(size) // self.group_size
        return pd.DataFrame(columns).assign(human=columns["human_1"], group=groups)

    def sample(self, random, size):
        if not self.by_verdict:
            return self.population(random, size)
        strata = self.population(random, 40 * size).groupby("judge")
        drawn = [rows[: size // 2].assign(label_weight=float(len(rows))) for _, rows in strata]
        return pd.concat(drawn, ignore_index=True)

    def measured(self, frame):
        verdicts = Verdicts("panel", "single", frame, scale=(1, 5) if self.scale else None)
        return rater_agreement(Sample.whole(verdicts).weighted())[1]

    def true_difference(self):
        """From the definition of kappa, on a million items."""
        frame = self.population(np.random.default_rng(0), 1_000_000)

        def kappa(first, second):
            by_chance = first.var() + second.var() + (first.mean() - second.mean()) ** 2
            return 1 - ((first - second) ** 2).mean() / by_chance

        return kappa(frame["human_1"], frame["judge"]) - kappa(frame["human_1"], frame["human_2"])


PANELS = {
    "a worse judge": Panel(0.162),
    "a worse judge, 95% pass": Panel(0.057, raters_err=0.03, rate=0.95),
    "a worse judge, drawn by verdict": Panel(0.135, rate=0.85, raters_err=0.08, by_verdict=True),
    "a worse judge, splits settled": Panel(0.162, settled=True),
    "a worse judge, three raters": Panel(0.162, raters=3),
    "a worse judge, groups of 5": Panel(0.162, group_size=5),
    "a worse judge, scores": Panel(0.22, scale=True),
    "an equal judge": Panel(0.1),
    "a better judge": Panel(0.03),
}


def rates(panel, size, repeats, truth):
    """The share of samples that say "as well", and that of the intervals that hold the truth."""
    random = np.random.default_rng(size)
    results = [panel.measured(panel.sample(random, size)) for _ in range(repeats)]
    intervals = [each.difference for each in results if each.difference]
    covered = np.mean([each.low <= truth <= each.high for each in intervals])
    return np.mean([each.verdict == "as well" for each in results]), covered


def main(repeats):
    met = True
    sizes = (30, 100, 400)
    print(f"{'Says as well (coverage), items:':34}{'true':8}", *(f"{n:<15}" for n in sizes))
    for name, panel in PANELS.items():
        truth = panel.true_difference()
        results = [rates(panel, size, repeats, truth) for size in sizes]
        met &= all(covered >= 0.92 for _, covered in results)
        met &= truth > -AS_WELL_WITHIN or all(said <= 0.04 for said, _ in results)
        cells = (f"{said:6.1%} ({covered:.3f})" for said, covered in results)
        print(f"  {name:32}{truth:+.3f} ", *cells, flush=True)
    print(f"Targets {'met' if met else 'MISSED'}; {time.process_time():.0f} CPU seconds")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 400))
