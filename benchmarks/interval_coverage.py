"""How often the 95% intervals hold the truth, in seeded simulation.

    python benchmarks/interval_coverage.py

The grid feeds simulated counts to the classes that `corrected_rate` and `transferred_rate` use.
The other designs feed simulated rows to the public functions. Exits 1 if the grid misses a target.
"""

import itertools
import sys
import time

import numpy as np
import pandas as pd
from scipy.special import expit

from harness import stats
from harness.calibration import Correction, choose_evidence, self_preference, verbosity_bias
from harness.stats.confusion import LabelledTable
from harness.stats.same_run import Strata
from harness.stats.transfer import LangReiczigel
from harness.verdicts.table import Verdicts

WORST_TARGET, MEAN_TARGET = 0.93, 0.945
ACCURACIES = (0.7, 0.9, 0.98)
# True rate, TPR, TNR, labels, unlabelled items.
GRID = list(
    itertools.product(
        (0.5, 0.7, 0.85, 0.95), ACCURACIES, ACCURACIES, (30, 100, 400), (100, 1_000, 10_000)
    )
)
# True rate, TPR, TNR.
JUDGES = [(0.84, 0.9, 0.85), (0.5, 0.9, 0.9), (0.7, 0.8, 0.75), (0.9, 0.98, 0.9)]


def same_run_counts(random, replications, rate, tpr, tnr, labels, unlabelled):
    """Labels drawn at random from the run."""
    cells = np.array([[(1 - rate) * tnr, rate * (1 - tpr)], [(1 - rate) * (1 - tnr), rate * tpr]])
    table = random.multinomial(labels, cells.ravel(), replications).reshape(-1, 2, 2)
    labelled = table.sum(-1).astype(float)
    items = labelled + random.multinomial(unlabelled, cells.sum(-1), replications)
    rates = np.where(labelled > 0, table[..., 1] / np.maximum(labelled, 1), 0.5)
    return *Strata(items, labelled, rates).interval(), np.ones(replications, dtype=bool)


def transfer_counts(random, replications, rate, tpr, tnr, labels, unlabelled):
    """A balanced calibration set. The last array says where the card would report a rate."""
    observed, half = rate * tpr + (1 - rate) * (1 - tnr), labels // 2
    rates = LangReiczigel(
        random.binomial(unlabelled, observed, replications) / unlabelled,
        unlabelled,
        random.binomial(half, tpr, replications) / half,
        half,
        random.binomial(half, tnr, replications) / half,
        half,
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = rates.interval()
    return np.clip(low, 0, 1), np.clip(high, 0, 1), rates.beats_chance() & (low < 1) & (high > 0)


def grid(design, settings=GRID, replications=2000):
    """One row a setting. `formula` also counts the samples for which no rate is reported."""
    random, rows = np.random.default_rng(1), []
    for setting in settings:
        low, high, reported = design(random, replications, *setting)
        covered = (low <= setting[0]) & (setting[0] <= high)
        rows.append(
            {
                "formula": covered.mean(),
                "never wrong": (covered | ~reported).mean(),
                "when reported": covered[reported].mean(),
                "reported": reported.mean(),
                "width": (high - low)[reported].mean(),
            }
        )
    return pd.DataFrame(rows)


def graded(random, size, rate, tpr, tnr):
    human = random.random(size) < rate
    return verdicts_on(random, human, tpr, tnr), human.astype(float)


def verdicts_on(random, human, tpr, tnr):
    return (random.random(len(human)) < np.where(human, tpr, 1 - tnr)).astype(float)


def at_random(random, human, labels):
    return np.where(random.permutation(len(human)) < labels, human, np.nan)


def by_verdict(random, judge, human, labels):
    """Labels in proportion to the root of each verdict's share, and their weights."""
    weights = np.full(len(judge), np.nan)
    strata = [np.flatnonzero(judge == verdict) for verdict in np.unique(judge)]
    roots = np.sqrt([len(rows) for rows in strata])
    for rows, root in zip(strata, roots, strict=True):
        count = min(len(rows), round(labels * root / roots.sum()))
        weights[random.choice(rows, count, replace=False)] = len(rows) / count
    return np.where(np.isnan(weights), np.nan, human), weights


# Each design below simulates one sample, and returns the estimate and the truth.


def drawn_by_verdict(random, rate, tpr, tnr, labels):
    judge, human = graded(random, 2000, rate, tpr, tnr)
    return stats.corrected_rate(judge, by_verdict(random, judge, human, labels)[0]), rate


def drawn_by_an_older_judge(random, rate, tpr, tnr, labels):
    judge, human = graded(random, 2000, rate, tpr, tnr)
    human, weights = by_verdict(random, verdicts_on(random, human, 0.9, 0.85), human, labels)
    return stats.corrected_rate(judge, human, weights=weights), rate


def transfer_from_a_draw_by_verdict(random, rate, tpr, tnr, labels, older_judge=False):
    judge, human = graded(random, 2000, rate, tpr, tnr)
    drawn_by = verdicts_on(random, human, 0.9, 0.85) if older_judge else judge
    human, weights = by_verdict(random, drawn_by, human, labels)
    record = ~np.isnan(human)
    later, _ = graded(random, 2000, rate - 0.05, tpr, tnr)
    estimate = stats.transferred_rate(later, judge[record], human[record], weights=weights[record])
    return estimate, rate - 0.05


def transfer_from_an_older_judges_draw(random, *setting):
    return transfer_from_a_draw_by_verdict(random, *setting, older_judge=True)


def in_groups(random, size, members, rate, tpr, tnr):
    """Seven rows in ten repeat their group's label and verdict."""
    groups = np.arange(size) // members
    own, shared = (np.array(graded(random, size, rate, tpr, tnr)) for _ in range(2))
    return *np.where(random.random(size) < 0.7, shared[:, groups], own), groups


def whole_groups_labelled(random, rate, tpr, tnr, labels, grouped=True):
    judge, human, groups = in_groups(random, 1000, 5, rate, tpr, tnr)
    human[labels:] = np.nan
    return stats.corrected_rate(judge, human, groups=groups if grouped else None), rate


def whole_groups_labelled_and_groups_ignored(random, *setting):
    return whole_groups_labelled(random, *setting, grouped=False)


def labels_spread_over_large_groups(random, rate, tpr, tnr, labels):
    judge, human, groups = in_groups(random, 1000, 40, rate, tpr, tnr)
    return stats.corrected_rate(judge, at_random(random, human, labels), groups=groups), rate


def transfer_with_groups(random, rate, tpr, tnr, labels):
    judge, _, groups = in_groups(random, 1000, 5, rate, tpr, tnr)
    *labelled, sets = in_groups(random, 2 * labels, 5, 0.5, tpr, tnr)
    return stats.transferred_rate(judge, *labelled, groups=groups, calibration_groups=sets), rate


def judged_pairs(random, size, rate, accuracy):
    """People tie a fifth of the pairs. Each order of the judge is right or else a coin flip."""
    human = random.choice([1, 0.5, 0], size, p=[0.8 * rate, 0.2, 0.8 * (1 - rate)])
    right = (random.random((2, size)) < accuracy) & (human != 0.5)
    return np.where(right, human, random.random((2, size)) < 0.5).mean(0), human


def win_rate(random, rate, tpr, _, labels):
    judge, human = judged_pairs(random, 1000, rate, tpr)
    return stats.corrected_rate(judge, at_random(random, human, labels)), 0.8 * rate + 0.1


def transferred_win_rate(random, rate, tpr, _, labels):
    judge, _ = judged_pairs(random, 1000, rate, tpr)
    old_judge, human = judged_pairs(random, labels, 0.5, tpr)
    evidence = choose_evidence(
        table("pair", judge=judge, human=np.nan), table("pair", judge=old_judge, human=human)
    )
    return Correction.of(evidence).estimate, 0.8 * rate + 0.1


def tnr_from_a_draw_by_verdict(random, rate, tpr, tnr, labels):
    judge, human = graded(random, 2000, rate, tpr, tnr)
    human, _ = by_verdict(random, judge, human, labels)
    return LabelledTable.of(judge, human, by_verdict=True).recall(0), tnr


def kappa(random, rate, tpr, tnr, labels):
    judge, human = graded(random, labels, rate, tpr, tnr)
    observed = rate * tpr + (1 - rate) * (1 - tnr)
    chance = rate * observed + (1 - rate) * (1 - observed)
    return stats.kappa(human, judge), (rate * tpr + (1 - rate) * tnr - chance) / (1 - chance)


def weighted_kappa(random, rate, tpr, _, labels):
    """A judge that copies the human score or else draws afresh has the copy rate as its kappa."""
    human, afresh = 1 + random.binomial(4, rate, (2, labels))
    judge = np.where(random.random(labels) < tpr - 0.2, human, afresh)
    return stats.kappa(human, judge, "quadratic", scale=(1, 5)), tpr - 0.2


def length_controlled_win_rate(random, rate, tpr, _, labels):
    """Answer a tends to be longer, and the judge's taste for length levels off or does not."""
    length_b = random.lognormal(5, 0.4, 3 * labels)
    log_ratio = random.normal(0.3, 0.5, 3 * labels)
    taste = 2 * log_ratio if tpr > 0.85 else 1.5 * np.tanh(2 * log_ratio)
    truth = rate - 0.2
    wins = random.random(3 * labels) < expit(np.log(truth / (1 - truth)) + taste)
    return stats.equal_length_rate(wins, length_b * np.exp(log_ratio), length_b), truth


DESIGNS = [
    drawn_by_verdict,
    drawn_by_an_older_judge,
    transfer_from_a_draw_by_verdict,
    transfer_from_an_older_judges_draw,
    whole_groups_labelled,
    whole_groups_labelled_and_groups_ignored,
    labels_spread_over_large_groups,
    transfer_with_groups,
    win_rate,
    transferred_win_rate,
    tnr_from_a_draw_by_verdict,
    kappa,
    weighted_kappa,
    length_controlled_win_rate,
]


def coverage(design, setting, replications):
    """The coverage and mean width of the estimates that were given, and how often one was."""
    random, results = np.random.default_rng(2), []
    for _ in range(replications):
        try:
            estimate, truth = design(random, *setting)
        except stats.NoEstimate:
            continue
        results.append((estimate.low <= truth <= estimate.high, estimate.high - estimate.low))
    covered, width = np.mean(results, axis=0)
    return {"covered": covered, "width": width, "reported": len(results) / replications}


def table(kind="single", **columns):
    frame = pd.DataFrame(columns)
    return Verdicts("simulated", kind, frame.assign(id=frame.index), judge_model="judge")


def length_alarms(random, size, planted):
    """Long answers really are worse. The judge's pass rate on them is raised by `planted`."""
    length = random.integers(10, 300, size).astype(float)
    human = random.random(size) < np.where(length > 150, 0.4, 0.85)
    judge = verdicts_on(
        random, human, 0.8 + planted * (length > 150), 0.8 - planted * (length > 150)
    )
    finding = verbosity_bias(table(judge=judge, human=human.astype(float), length=length))
    return finding.biased is True, finding.score.value > 0.15


def self_preference_alarms(random, size, planted):
    """The judge's own answers really are worse."""
    own = random.random(size) < 0.5
    human = random.random(size) < np.where(own, 0.4, 0.85)
    judge = verdicts_on(random, human, 0.8 + planted * own, 0.8 - planted * own)
    model = np.where(own, "judge", "other")
    finding = self_preference(table(judge=judge, human=human.astype(float), model=model))
    return finding.biased is True, finding.score.value > 0.15


def main():
    started, met = time.process_time(), True
    print(f"{len(GRID)} settings, 2,000 samples each: worst / mean")
    for name, design in (("same run", same_run_counts), ("transfer", transfer_counts)):
        results = grid(design)
        figures = (f"{key} {row.min():.3f} / {row.mean():.3f}" for key, row in results.items())
        print(f"  {name}: {'; '.join(figures)}")
        met &= results.formula.min() >= WORST_TARGET and results.formula.mean() >= MEAN_TARGET

    print("\nOther designs: 4 judges, 50 and 200 labels, 400 samples each")
    print(f"  {'':42}worst   mean  width  reported")
    for design in DESIGNS:
        settings = [(*judge, labels) for judge in JUDGES for labels in (50, 200)]
        results = pd.DataFrame([coverage(design, setting, 400) for setting in settings])
        print(
            f"  {design.__name__.replace('_', ' '):42}{results.covered.min():.3f}  "
            f"{results.covered.mean():.3f}  {results.width.mean():.3f}  "
            f"{results.reported.mean():.3f}",
            flush=True,
        )

    print("\nBias from labels, 500 samples each: called biased (gap alone over 0.15)")
    for alarms, size, planted in itertools.product(
        (length_alarms, self_preference_alarms), (100, 400), (0, 0.2)
    ):
        random = np.random.default_rng(3)
        found, by_gap = np.mean([alarms(random, size, planted) for _ in range(500)], axis=0)
        print(f"  {alarms.__name__}, {size} labels, planted {planted}: {found:.3f} ({by_gap:.3f})")
    print(
        f"\nTargets {'met' if met else 'MISSED'}; {time.process_time() - started:.0f} CPU seconds"
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
