"""One-sided tests of whether a judge has become worse, or different, since it was validated."""

import numpy as np
from scipy.special import bdtrc

from harness.stats.arrays import Floats

AGREEMENT_LEVEL = 0.10
TNR_LEVEL = 0.025
REPEAT_LEVEL = 0.01


def review_stops(agreement_p: float, tnr_p: float | None) -> bool:
    return agreement_p < AGREEMENT_LEVEL or (tnr_p is not None and tnr_p < TNR_LEVEL)


def repeat_change(before: Floats, after: Floats, human: Floats) -> str | None:
    """`up`, `down` or `worse` when repeated verdicts moved that way beyond chance.

    Noise moves as many verdicts one way as the other, however noisy the judge is.
    """
    up = np.sum(after > before)
    down = np.sum(after < before)
    was_right = before == human
    is_right = after == human
    broken = np.sum(was_right & ~is_right)
    fixed = np.sum(is_right & ~was_right)
    moves = {"up": (up, down), "down": (down, up), "worse": (broken, fixed)}
    for name, (one_way, other_way) in moves.items():
        if one_way and bdtrc(one_way - 1, one_way + other_way, 0.5) < REPEAT_LEVEL:
            return name
    return None


def repeat_sample(human: Floats, weights: Floats, priorities: Floats, size: int) -> list[int]:
    """Rows that take turns among the human labels, so that the rare label is well covered.

    Within a label, a row's chance follows its weight. Labels drawn by verdict hold too many of the
    judge's unlucky fails, which would turn into passes on a repeat and look like a change.
    """
    order = np.argsort(-np.log1p(-priorities) / weights, kind="stable")
    places = np.empty(len(human))
    for label in np.unique(human):
        rows = order[human[order] == label]
        places[rows] = np.arange(len(rows))
    chosen: list[int] = np.argsort(places, kind="stable")[:size].tolist()
    return chosen
