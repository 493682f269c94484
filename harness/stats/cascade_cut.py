"""How sure a cheap judge must be for its verdict to stand in for a dear judge's."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from harness.stats.arrays import Floats

CONFIDENCE = 0.9
FEWEST_ITEMS = 200
MISMATCHES_IN_SIGHT = 10
LUCK = 0.01
"""A judge that guesses passes for better than chance at most this often."""


def calibration_size(match: float) -> int:
    """How many random items both judges grade. A stricter `match` needs more to be shown."""
    return max(FEWEST_ITEMS, round(MISMATCHES_IN_SIGHT / (1 - match)))


def sureness_cut(sureness: Floats, agrees: NDArray[np.bool_], match: float) -> float:
    """The sureness above which the cheap verdicts are kept. It is infinite if none may be.

    With `CONFIDENCE`, at most 1 - `match` of all items are then kept with a verdict that is not
    the dear judge's. The cut is the sureness of one of the sample's mismatches, which makes it
    a distribution-free tolerance limit: the probabilities need not be calibrated.

    Args:
        sureness: The cheap judge's, on a random sample of the items. Only its order matters.
        agrees: For each of them, whether the dear judge gave the same verdict.
        match: The share of all verdicts that must equal the dear judge's.
    """
    size = len(sureness)
    too_few_for_chance = bdtr(np.arange(size), size, 1 - match) <= 1 - CONFIDENCE
    allowed = int(too_few_for_chance.sum()) - 1
    if allowed < 0:
        return math.inf
    mismatches = np.sort(sureness[~agrees])[::-1]
    cut = float(mismatches[allowed]) if len(mismatches) > allowed else -math.inf
    kept = agrees[sureness > cut]
    # The allowance alone would let a judge that guesses keep a few items.
    is_skilled = len(kept) and bdtr(np.count_nonzero(~kept), len(kept), 0.5) <= LUCK
    return cut if is_skilled else math.inf
