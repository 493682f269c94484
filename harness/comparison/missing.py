"""Items and slices that the new version lacks, where a fall could hide behind a better total."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from harness.comparison.cuts import FEWEST_ITEMS, Cut
from harness.comparison.matching import Matched, Rows
from harness.comparison.measuring import Change
from harness.render.text import clip, count
from harness.stats import NoEstimate
from harness.stats.arrays import Codes, Floats, Mask
from harness.stats.estimate import ALPHA
from harness.verdicts.table import Verdicts

REMEDY = "Add them, or take them out of the baseline."


def lost_slices(cut: Cut, pair: Matched) -> Iterator[str]:
    """The baseline's values of which the new version has no item, beyond chance if it has others.

    `cut` is of `pair.widened`.
    """
    if not cut.paired and not cut.has_common_value:
        return
    before = np.bincount(cut.old, minlength=len(cut.values))
    is_lost = before >= FEWEST_ITEMS
    if cut.paired:
        has_row = _has_row(pair)
        is_lost[cut.old[has_row]] = is_lost[cut.new[has_row]] = False
    else:
        is_lost[cut.new] = False
        is_lost &= (1 - before / before.sum()) ** len(cut.new) < ALPHA / len(cut.values)
    yield from (cut.values[place] for place in np.flatnonzero(is_lost))


def renamed_fall(cut: Cut, pair: Matched, change_on: Callable[[Rows], Change]) -> str | None:
    """With no value in common, any new slice may be any old one: the lowest meets the highest."""
    if cut.paired or cut.has_common_value:
        return None
    before = _means(pair.old.judged(), cut.old)
    after = _means(pair.new.judged(), cut.new)
    if before.empty or after.empty:
        return None
    highest = before.index[int(before.argmax())]
    lowest = after.index[int(after.argmin())]
    with suppress(NoEstimate):
        seen = change_on(Rows(cut.old == highest, cut.new == lowest)).observed
        if seen.difference.value < 0 and seen.p_value * len(before) * len(after) < ALPHA:
            return (
                f"The two share no value of {cut.column}, and {clip(cut.values[lowest], 40)} in "
                f"{pair.new.name} does worse than {clip(cut.values[highest], 40)} in the baseline. "
                f"Name the slices alike, or leave the column out with --map {cut.column}=."
            )
    return None


def share_left_out(pair: Matched) -> float:
    """Of the baseline's items that the new version lacks, the share that may have been chosen.

    The rest were left by the tool's own random order, under --sample or in a stopped run.
    """
    if not pair.only_old:
        return 0.0
    new = pair.new.verdicts
    if _file_size(new) == len(new.frame):
        return 1.0
    removed = max(_file_size(pair.old.verdicts) - _file_size(new), 0)
    in_both = len(pair.new.rows) / _file_size(new)
    return min(removed * in_both / len(pair.only_old), 1.0)


def lead_hidden_by_missing(pair: Matched, old: Floats, new: Floats, weights: Floats) -> str | None:
    """No version may win by leaving out the items that it would have lost.

    The arrays hold each side's outcome, and the weight, of every row of `pair.widened`.
    """
    lead = np.nansum(weights * (new - old))
    at_stake = np.nansum((weights * old)[~_has_row(pair)]) * share_left_out(pair)
    if not at_stake or lead > at_stake:
        return None
    return (
        f"{pair.new.name} lacks {count(len(pair.only_old), 'item')} of the baseline, enough to "
        f"lose its lead. {REMEDY}"
    )


def _has_row(pair: Matched) -> Mask:
    return pair.widened.new.rows["id"].notna().to_numpy()


def _file_size(source: Verdicts) -> int:
    return source.population or len(source.frame) + source.pending


def _means(outcomes: Floats, codes: Codes) -> "pd.Series[float]":
    slices = pd.Series(outcomes).groupby(codes)
    return slices.mean()[slices.count() >= FEWEST_ITEMS]
