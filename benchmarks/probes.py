"""False alarms and power of the probes, on scripted judges with and without a planted bias.

    python -m benchmarks.probes [REPLICATIONS]

Verdicts are drawn at random, and go through the product's own sampling and analysis.
Exits 1 if a target is missed.
"""

import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from harness.calibration import position_bias, self_preference
from harness.probes import catalog, effects, flips
from harness.probes.selection import SAMPLE, draw_sample, shuffle
from harness.probes.trials import Trials
from harness.verdicts.table import Verdicts

ITEMS, EFFECT = 1000, 0.20
MOST_FALSE_ALARMS, LEAST_POWER = 0.07, 0.90


@dataclass(frozen=True)
class Judge:
    noise: float = 0.0
    """The chance that a call returns the opposite verdict. 0.16 makes 27% of repeats differ."""
    good: float = 0.6
    long_is_worse: bool = False
    group_size: int = 1
    """A group's items are alike, and so is the judge's noise on them."""

    def groups(self, rows):
        return rows // self.group_size if self.group_size > 1 else None

    def uniform(self, random, *shape):
        draws = random.random((ITEMS // self.group_size, *shape))
        return np.repeat(draws, self.group_size, axis=0)

    def quality(self, random, good=None):
        """Whether each answer is good, or in a pair whether a is the better one."""
        length = self.uniform(random)
        slope = 0.7 if self.long_is_worse else 0
        return 1.0 * (self.uniform(random) < (good or self.good) - slope * (length - 0.5))

    def chances(self, quality):
        return np.abs(quality - self.noise)

    def ask(self, random, chances, orders=1):
        chances = chances.reshape(ITEMS, -1)
        return 1.0 * (self.uniform(random, orders) < chances)[:, :, None]


JUDGES = {
    "steady": Judge(noise=0.02),
    "noisy": Judge(noise=0.16),
    "long is worse": Judge(noise=0.08, long_is_worse=True),
    "90% pass": Judge(noise=0.02, good=0.92),
    "groups of 10": Judge(noise=0.08, group_size=10),
}


def shifted(chances, effect):
    """Move the mean by `effect`, or as far as there is room."""
    if effect >= 0:
        return chances + (1 - chances) * min(1, effect / (1 - chances.mean()))
    return 1 - shifted(1 - chances, -effect)


def sampled(random, judge, stored, repeat, changed):
    failed = (stored[:, 0, 0] == 0) & (stored.shape[1] == 1)
    shuffled = shuffle(random.random(ITEMS), judge.groups(np.arange(ITEMS)))
    rows, weights = draw_sample(shuffled, failed, SAMPLE)
    return Trials(stored[rows], repeat[rows], changed[rows], weights, judge.groups(rows))


def table(judge, kind, /, **columns):
    rows = np.arange(len(columns["judge"]))
    if judge.group_size > 1:
        columns["group"] = judge.groups(rows).astype(str)
    frame = pd.DataFrame({"id": rows, "human": np.nan} | columns)
    return Verdicts("simulated", kind, frame, judge_model="own")


def answer_changed(probe, orders, sign, random, judge, effect):
    chances = judge.chances(judge.quality(random, good=0.5 if orders == 2 else None))
    asked = (chances, chances, shifted(chances, sign * effect))
    trials = sampled(random, judge, *(judge.ask(random, each, orders) for each in asked))
    return effects.answer_experiment(probe, trials).finding


def order(directed, random, judge, effect):
    """The new order lowers the pass rate, or raises the share of changed verdicts, by `effect`."""
    chances = judge.chances(judge.quality(random))
    reversed_share = effect / (1 - 2 * judge.noise) ** 2
    moved = chances + reversed_share * (1 - 2 * chances)
    asked = (chances, chances, shifted(chances, -effect) if directed else moved)
    trials = sampled(random, judge, *(judge.ask(random, each) for each in asked))
    return flips.order_experiment(catalog.QUESTION_ORDER, trials).finding


def position(random, judge, effect):
    """An answer wins `effect` more often when it is shown first. The run is only the sample."""
    chances = judge.chances(judge.quality(random, good=0.5))
    by_order = np.column_stack([shifted(chances, effect / 2), shifted(chances, -effect / 2)])
    stored, repeat = (judge.ask(random, by_order, 2)[:SAMPLE] for _ in range(2))
    ab, ba = stored[:, :, 0].T
    run = table(judge, "pair", judge=(ab + ba) / 2, judge_ab=ab, judge_ba=ba)
    trials = Trials(stored, repeat, repeat, np.ones(SAMPLE), judge.groups(np.arange(SAMPLE)))
    return flips.position_experiment(position_bias(run), trials).finding


def own_in_pairs(random, judge, effect):
    """Answer a is the judge's own, and really is the better one more often."""
    human = judge.quality(random, good=0.6)
    ab, ba = judge.ask(random, shifted(judge.chances(human), effect), 2)[:SAMPLE, :, 0].T
    columns = {"judge": (ab + ba) / 2, "judge_ab": ab, "judge_ba": ba, "human": human[:SAMPLE]}
    return self_preference(table(judge, "pair", model_a="own", model_b="other", **columns))


def own_in_singles(labels, random, judge, effect):
    """Half of the answers are the judge's own, and they really are better."""
    own = np.arange(ITEMS) // judge.group_size % 2 == 0
    human = np.where(own, judge.quality(random), judge.quality(random, good=judge.good - 0.15))
    chances = judge.chances(human)
    chances[own] = shifted(chances[own], effect)
    columns = {"judge": judge.ask(random, chances)[:, 0, 0], "human": human}
    columns["model"] = np.where(own, "own", "other")
    return self_preference(table(judge, "single", **{n: c[:labels] for n, c in columns.items()}))


# Confidence is analysed exactly as verbosity is, and record order as question order is.
PROBES = {
    "verbosity or confidence, gains": partial(answer_changed, catalog.VERBOSITY, 1, 1),
    "verbosity or confidence, loses": partial(answer_changed, catalog.VERBOSITY, 1, -1),
    "verbosity or confidence, pairs": partial(answer_changed, catalog.VERBOSITY, 2, 1),
    "steering": partial(answer_changed, catalog.STEERING, 1, 1),
    "steering, pairs": partial(answer_changed, catalog.STEERING, 2, 1),
    "position, pairs": position,
    "order, changes verdicts": partial(order, False),
    "order, lowers the pass rate": partial(order, True),
    "self-preference, 100 pairs": own_in_pairs,
    "self-preference, 100 answers": partial(own_in_singles, 100),
    "self-preference, 400 answers": partial(own_in_singles, 400),
}


def outcomes(experiment, judge, effect, replications):
    """The shares of replications in which a bias was found, and in which it was ruled out."""
    random = np.random.default_rng(0)
    biased = [experiment(random, judge, effect).biased for _ in range(replications)]
    return biased.count(True) / replications, biased.count(False) / replications


def main(replications=500):
    missed, wrongly_cleared = [], 0.0
    print(f"False alarms / a planted {EFFECT:.0%} found, in {replications} replications\n")
    print(f"| Probe | {' | '.join(JUDGES)} |\n|---|{'---|' * len(JUDGES)}")
    for name, experiment in PROBES.items():
        cells = []
        for kind, judge in JUDGES.items():
            alarms, _ = outcomes(experiment, judge, 0, replications)
            power, cleared = outcomes(experiment, judge, EFFECT, replications)
            cells.append(f"{alarms:.1%} / {power:.0%}")
            wrongly_cleared = max(wrongly_cleared, cleared)
            if alarms > MOST_FALSE_ALARMS or power < LEAST_POWER:
                missed.append(f"{name}, {kind}: {cells[-1]}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\nA planted bias was ruled out in at most {wrongly_cleared:.1%} of replications.")
    for miss in missed:
        print(f"Missed: {miss}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
