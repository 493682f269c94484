"""A pass-or-fail judge against human labels: the two-by-two table and what follows from it."""

from dataclasses import dataclass, replace

import numpy as np

from harness.stats.arrays import Codes, Column, Floats, as_groups, as_outcomes, as_weights, rows_of
from harness.stats.effective_size import kish_size, mean_design_effect, method_name, widened
from harness.stats.estimate import ALPHA, DRAWS, Estimate, NoEstimate, bounded, central_range


@dataclass(frozen=True)
class LabelledTable:
    """The labelled rows, and the table of shares that they stand for, indexed [judge, human]."""

    judge: Floats
    human: Floats
    weights: Floats
    groups: Codes | None
    verdicts: Floats
    """How many fails and passes the judge's own rate rests on."""
    counts: Floats
    """Effective label counts, [judge, human]."""

    @classmethod
    def of(
        cls,
        judge: Column,
        human: Column,
        *,
        groups: Column | None = None,
        weights: Column | None = None,
        by_verdict: bool = False,
    ) -> "LabelledTable":
        """With `by_verdict`, the labels of each verdict stand for all rows with that verdict."""
        verdicts = as_outcomes(judge, "judge", ties=False)
        labels = as_outcomes(human, "human", len(verdicts), ties=True)
        weight = as_weights(weights, verdicts, labels)
        used = weight > 0
        if not used.any():
            raise NoEstimate("no item has both a verdict and a human label")
        codes = rows_of(as_groups(groups, len(verdicts)), used)
        graded = np.array([(verdicts == 0).sum(), (verdicts == 1).sum()], dtype=float)
        verdicts = verdicts[used]
        labels = labels[used]
        weight = weight[used]

        counts = np.zeros((2, 2))
        totals = np.zeros(2)
        uniform = True
        for verdict in np.unique(verdicts).astype(int):
            rows = verdicts == verdict
            passes = np.average(labels[rows], weights=weight[rows])
            counts[verdict] = np.array([1 - passes, passes]) * kish_size(weight[rows])
            totals[verdict] = weight[rows].sum()
            uniform &= bool(np.ptp(weight[rows]) == 0)
        if by_verdict and graded.sum() > len(labels):
            if (graded[totals == 0] > 0).any():
                lacking = "passed" if totals[0] else "failed"
                raise NoEstimate(f"none of the items that the judge {lacking} has a label")
            weight = weight * graded[verdicts.astype(int)] / totals[verdicts.astype(int)]
        elif uniform and np.ptp(weight) > 0 and weight.min() >= 1:
            graded = totals  # a draw by verdict: the weights add up to the run's own counts
        else:
            graded = totals / totals.sum() * kish_size(weight)
        return cls(verdicts, labels, weight, codes, graded, counts)

    @property
    def shares(self) -> Floats:
        return np.asarray(np.tensordot(self.weights, self.cells, 1) / self.weights.sum())

    @property
    def cells(self) -> Floats:
        """Each row as a table of its own. A label of raters who split is half in either column."""
        judge = np.stack([1 - self.judge, self.judge], axis=-1)
        human = np.stack([1 - self.human, self.human], axis=-1)
        return np.asarray(judge[:, :, None] * human[:, None, :])

    def scaled(self, factor: float) -> "LabelledTable":
        return replace(self, verdicts=self.verdicts * factor, counts=self.counts * factor)

    def draws(self) -> Floats:
        """Tables that could lie behind the counts. Without weights: Dirichlet(counts + ½)."""
        random = np.random.default_rng(0)
        within = random.standard_gamma(self.counts + 0.5, (DRAWS, 2, 2))
        between = random.dirichlet(self.verdicts + 1, DRAWS)
        return np.asarray(within / within.sum(-1, keepdims=True) * between[..., None])

    def class_effect(self, label: int, alpha: float = ALPHA) -> float:
        """The design effect of the judge's recall on one human label."""
        rows = self.human != 1 - label
        if not rows.any():
            raise NoEstimate(f"people {'passed' if label else 'failed'} none of the labelled items")
        groups = rows_of(self.groups, rows)
        return mean_design_effect(self.judge[rows], self.weights[rows], groups, alpha)

    def recall(self, label: int, alpha: float = ALPHA) -> Estimate:
        """The share of a human label that the judge matches: TPR for 1, TNR for 0."""
        effect = self.class_effect(label, alpha)
        interval = central_range(recall_of(self.scaled(1 / effect).draws(), label), alpha)
        value = float(recall_of(self.shares, label))
        return bounded(value, interval, int((self.human != 1 - label).sum()), self._method)

    def agreement(self, alpha: float = ALPHA) -> Estimate:
        draws = self.scaled(1 / self._agreement_effect(alpha)).draws()
        interval = central_range(np.trace(draws, axis1=1, axis2=2), alpha)
        return bounded(float(np.trace(self.shares)), interval, len(self.human), self._method)

    def kappa(self, alpha: float = ALPHA) -> Estimate:
        if np.ptp(self.human) == 0:
            raise NoEstimate("kappa is undefined when people gave every item the same label")
        value = float(_kappa_of(self.shares))
        interval = central_range(_kappa_of(self.draws()), alpha)
        interval = widened(value, interval, self._agreement_effect(alpha))
        return bounded(value, interval, len(self.human), self._method, (-1, 1))

    def _agreement_effect(self, alpha: float) -> float:
        agrees = 1 - np.abs(self.judge - self.human)
        return mean_design_effect(agrees, self.weights, self.groups, alpha)

    @property
    def _method(self) -> str:
        weighted = np.ptp(self.weights) > 0
        return method_name("Dirichlet, weighted" if weighted else "Dirichlet", self.groups)


def recall_of(tables: Floats, label: int) -> Floats:
    return np.asarray(tables[..., label, label] / tables[..., label].sum(-1))


def _kappa_of(tables: Floats) -> Floats:
    chance = (tables.sum(-1) * tables.sum(-2)).sum(-1)
    return np.asarray((np.trace(tables, axis1=-2, axis2=-1) - chance) / (1 - chance))
