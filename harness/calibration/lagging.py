"""Finds the slices that do worse than the other rows, beyond chance."""

import numpy as np

from harness.calibration.quantities import MEAN, RATE
from harness.calibration.sample import Sample
from harness.calibration.slices import Slice, slices_unasked
from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.effective_size import mean_design_effect, outcome_size
from harness.stats.significance import fisher_fall
from harness.verdicts.table import Verdicts

FALSE_ALARMS = 0.04
"""The chance that a card names any slice where none lags."""
LEAST_GAP = 0.05
"""A large set tells apart even differences that matter to nobody."""


def lagging_slices(verdicts: Verdicts) -> list[tuple[Slice, str, float]]:
    """Each such slice, who finds that it lags, and by what share of the range. Worst first.

    Labels are tested as well as verdicts, since a judge may be blind to what goes wrong in a slice.
    """
    slices = list(slices_unasked(verdicts))
    if not slices:
        return []
    rows = Sample.whole(verdicts)
    labels = rows.weighted().one_for_each_item()
    judge, human = (RATE if rows.has_outcomes else MEAN).outcomes(labels)
    found: dict[Slice, tuple[str, float]] = {}
    sides = {"the judge": (judge, rows.weights), "people": (human, labels.weights)}
    known = {who: ~np.isnan(outcomes) for who, (outcomes, _) in sides.items()}
    level = FALSE_ALARMS / len(slices) / max(sum(each.any() for each in known.values()), 1)
    for who, (outcomes, weights) in sides.items():
        used = np.flatnonzero(known[who])
        groups = None if rows.groups is None else rows.groups[used]
        columns = outcomes[used], weights[used]
        for each in slices:
            if gap := _lag(*columns, groups, each.rows[used], level):
                found[each] = who, gap
    return sorted(((each, *lag) for each, lag in found.items()), key=lambda lag: -lag[2])


def _lag(
    outcomes: Floats, weights: Floats, groups: Codes | None, inside: Mask, level: float
) -> float | None:
    if inside.all() or not inside.any():
        return None
    sides = (inside, ~inside)
    means = [float(np.average(outcomes, weights=weights * side)) for side in sides]
    if means[1] - means[0] < LEAST_GAP:
        return None
    counts = []
    for side, mean in zip(sides, means, strict=True):
        effect = mean_design_effect(
            outcomes[side], weights[side], None if groups is None else groups[side]
        )
        size = outcome_size(outcomes[side], weights[side]) / effect
        counts += [round(mean * size), round(size)]
    return means[1] - means[0] if fisher_fall(*counts) < level else None
