"""Which items are probed, in what order, and how many of the run's items each stands for."""

import numpy as np

from harness.stats.allocation import space_evenly
from harness.stats.arrays import Codes, Floats, Mask

SAMPLE = 100
FAILED_SHARE = 0.4
"""Only a failing answer can be lifted, so those get this much of the sample if there are enough."""


def shuffle(draws: Floats, groups: Codes | None = None) -> Codes:
    """Rows in random order, from a uniform draw for each.

    A group's rows are spaced evenly, since rows that are alike say little more than one of them.
    Every row is still as likely as any other to come early.
    """
    priorities = draws if groups is None else space_evenly(draws, groups, _made_uniform)
    return np.argsort(priorities, kind="stable")


def _made_uniform(least: Floats, sizes: Codes) -> Floats:
    """The least of several uniform draws, spread over 0 to 1 again."""
    return np.asarray(1 - (1 - least) ** sizes)


def draw_sample(shuffled: Codes, failed: Mask, size: int) -> tuple[Codes, Floats]:
    """Rows and their weights. `shuffled` lists rows in random order, and `failed` is by row.

    Any first part of the result is a fair sample too, and a larger sample contains a smaller one.
    """
    fails = shuffled[failed[shuffled]]
    passes = shuffled[~failed[shuffled]]
    quota = min(len(fails), round(FAILED_SHARE * size))
    if size >= len(shuffled) or failed[shuffled[:size]].sum() >= quota:
        return shuffled[:size], np.ones(len(shuffled[:size]))
    strata = [(fails, quota), (passes, size - quota)]
    rows = np.concatenate([stratum[:count] for stratum, count in strata])
    weights = np.concatenate([np.full(count, len(stratum) / count) for stratum, count in strata])
    priorities = np.concatenate([(np.arange(count) + 0.5) / count for _, count in strata])
    order = np.argsort(priorities, kind="stable")
    return rows[order], weights[order]
