"""How a table's labelled rows were chosen, and the check that they look like a random sample."""

from dataclasses import replace
from typing import get_args

import numpy as np

from harness import stats
from harness.calibration.sample import Sample
from harness.errors import InputError
from harness.stats.arrays import Floats, Mask
from harness.stats.significance import BEYOND_CHANCE
from harness.verdicts.table import Sampled, Verdicts


class AmbiguousSampling(InputError):
    """The labelled rows are no random sample, and nothing says how they were chosen."""


def how_drawn(verdicts: Verdicts, stated: Sampled | None) -> tuple[Sample, Sampled | None]:
    """The labels that test the judge, and how they were drawn. None if that is unclear.

    A recorded draw is believed first, then what the user `stated`, then what the table says.
    """
    if stated is not None and stated not in get_args(Sampled):
        raise InputError(f"sampled must be random, by-verdict or by-label, not {stated!r}.")
    is_recorded = verdicts.samples or verdicts.folder or verdicts.sampled == "carried-over"
    sampled = verdicts.sampled if is_recorded else stated or verdicts.sampled
    labels = Sample.held_out(replace(verdicts, sampled=sampled))
    if sampled or labels.drawn_by_verdict:
        return labels, sampled or "by-verdict"
    return labels, None if differ(labels.judge, labels.has_label) else "random"


def known_draw(verdicts: Verdicts, stated: Sampled | None) -> tuple[Sample, Sampled]:
    """`how_drawn`, which raises AmbiguousSampling where that is unclear."""
    labels, sampled = how_drawn(verdicts, stated)
    if sampled is None:
        raise AmbiguousSampling(ambiguity(labels))
    return labels, sampled


def differ(values: Floats, chosen: Mask, level: float = BEYOND_CHANCE) -> bool:
    """Whether the chosen rows' values differ from the other rows' beyond chance."""
    test = clearest_cut(values, chosen)
    return test is not None and test[0] < level


def clearest_cut(values: Floats, chosen: Mask) -> tuple[float, float] | None:
    """The exact p-value that the choice ignored the values, and the value where it shows.

    None if nothing could show.
    """
    known = ~np.isnan(values)
    inside = values[known & chosen]
    outside = values[known & ~chosen]
    if not len(inside) or not len(outside) or not len(cuts := np.unique(values[known])[1:]):
        return None
    cuts = cuts[:: len(cuts) // 10 + 1]
    chance, cut = min(
        (stats.fisher_test((inside >= c).sum(), len(inside), (outside >= c).sum(), len(outside)), c)
        for c in cuts
    )
    return len(cuts) * chance, cut


def ambiguity(labels: Sample) -> str:
    """The message for labelled rows that fail the check."""
    outcomes = labels.outcomes(labels.judge)
    inside = np.nanmean(outcomes[labels.has_label])
    outside = np.nanmean(outcomes[~labels.has_label])
    rate = "win rate" if labels.pairs else "pass rate" if labels.has_outcomes else "mean score"
    return (
        f"{labels.verdicts.name}: the labelled rows do not look like a random sample. Their "
        f"verdicts differ from the other rows' beyond chance (the judge's {rate} is {inside:.0%} "
        f"against {outside:.0%}), and the right correction depends on why. Say how they were "
        "chosen: --sampled by-verdict (by the judge's verdict, such as every failure), "
        "--sampled by-label (by the human label, such as a balanced set, or from other data) "
        "or --sampled random."
    )
