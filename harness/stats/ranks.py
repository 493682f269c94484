"""The ranks that several estimates allow, and how often repeated samples of a question pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from harness.stats.arrays import Codes, Floats
from harness.stats.estimate import ALPHA, DRAWS
from harness.stats.tally import Tally


@dataclass(frozen=True)
class Joint:
    """Estimates whose errors may go together."""

    values: Floats
    covariance: Floats
    freedom: int
    """The degrees of freedom behind the covariance."""

    @classmethod
    def of(cls, tallies: Sequence[Tally], clusters: Sequence[Codes]) -> "Joint":
        """`clusters` gives each row a code, which it shares with the rows of the same question."""
        systems = np.repeat(np.arange(len(tallies)), [len(codes) for codes in clusters])
        influence = np.concatenate([tally.influence for tally in tallies])
        by_cluster = sparse.csr_array((influence, (np.concatenate(clusters), systems)))
        counts = np.array([len(np.unique(codes)) for codes in clusters])
        unbiased = np.sqrt(counts / np.maximum(counts - 1, 1))
        covariance = (by_cluster.T @ by_cluster).toarray() * np.outer(unbiased, unbiased)
        covariance += np.diag([tally.unseen for tally in tallies])
        freedom = min(max(counts.min() - 1, 1), *(tally.freedom for tally in tallies))
        return cls(np.array([tally.value for tally in tallies]), covariance, freedom)

    def rank_ranges(
        self, alpha: float = ALPHA, falls: Floats | float = 0.0, rises: Floats | float = 0.0
    ) -> list[tuple[int, int]]:
        """Each estimate's best and worst rank, where 1 is the highest.

        Every difference gets an interval of the same number of standard errors, so many that all
        the intervals hold together. Only one that excludes zero narrows a range.

        Args:
            alpha: The chance that some range misses.
            falls: How far each estimate could fall on what is not known.
            rises: How far each could rise. A lead must outlast both.
        """
        count = len(self.values)
        variances = np.diag(self.covariance)
        errors = np.sqrt(np.maximum(variances[:, None] + variances - 2 * self.covariance, 1e-18))
        random = np.random.default_rng(0)
        noise = random.multivariate_normal(np.zeros(count), self.covariance, DRAWS, method="eigh")
        largest = np.zeros(DRAWS)
        for system in range(count):
            largest = np.maximum(largest, ((noise - noise[:, [system]]) / errors[system]).max(1))
        largest /= np.sqrt(random.chisquare(self.freedom, DRAWS) / self.freedom)
        leads = (self.values - falls)[:, None] - (self.values + rises)
        beats = leads > np.quantile(largest, 1 - alpha) * errors
        best = 1 + beats.sum(axis=0)
        worst = count - beats.sum(axis=1)
        return list(zip(best.tolist(), worst.tolist(), strict=True))


def chance_of_all(successes: Floats, samples: Floats, k: int) -> Floats:
    """For each question, the chance that k of its samples, drawn without return, all succeed.

    That is pass^k. One minus the same for the failures is pass@k.
    """
    enough = np.maximum(successes, k)
    ways = gammaln(enough + 1) - gammaln(enough - k + 1)
    all_ways = gammaln(samples + 1) - gammaln(samples - k + 1)
    return np.where(successes >= k, np.exp(ways - all_ways), 0.0)
