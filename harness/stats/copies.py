"""Identical rows are one item, which is drawn in proportion to their number."""

from dataclasses import dataclass

import numpy as np

from harness.stats.arrays import Codes, Floats, Mask


@dataclass(frozen=True)
class DistinctItems:
    """The items behind some rows. Copies in two strata are an item in each."""

    rows: Codes
    """The rows that are in a stratum."""
    of_row: Codes
    """The item of each of those rows."""
    first_row: Codes
    stratum: Codes
    copies: Floats

    @classmethod
    def of(cls, stratum: Codes, copies: Codes | None) -> "DistinctItems":
        rows = np.flatnonzero(stratum >= 0)
        if copies is None:
            return cls(rows, np.arange(len(rows)), rows, stratum[rows], np.ones(len(rows)))
        keys = copies[rows].astype(np.int64) * (stratum.max(initial=0) + 1) + stratum[rows]
        _, first, of_row = np.unique(keys, return_index=True, return_inverse=True)
        counts = np.bincount(of_row).astype(float)
        return cls(rows, of_row, rows[first], stratum[rows[first]], counts)

    def total(self, values: Floats | Mask) -> Floats:
        """Add up a value of the rows for each item."""
        return np.bincount(self.of_row, values[self.rows], len(self.copies)).astype(float)

    def mean(self, values: Floats, among: Mask) -> Floats:
        """Each item's mean over some of its rows, or NaN if it has none of them."""
        counts = self.total(among)
        return self.total(np.where(among, values, 0)) / np.where(counts > 0, counts, np.nan)

    def stratum_sizes(self, stated: Floats | None) -> Floats:
        sizes = np.bincount(self.stratum, self.copies) if stated is None else stated
        return np.asarray(sizes, dtype=float)


def draw_weights(
    stratum: Codes, drawn: Mask, *, sizes: Floats | None = None, copies: Codes | None = None
) -> Floats:
    """The number of rows that each drawn row stands for, and NaN for the others.

    Args:
        stratum: Each row's stratum, from 0, or -1 for a row that is in none.
        drawn: The rows in the sample. An item's weight is spread over its drawn rows.
        sizes: The number of rows in each stratum, if that is not the number given here.
        copies: One code for each set of identical rows.
    """
    items = DistinctItems.of(stratum, copies)
    sizes = items.stratum_sizes(sizes)
    drawn_rows = items.total(drawn)
    each_row = np.full(len(drawn_rows), np.nan)
    for index in np.unique(items.stratum[drawn_rows > 0]):
        sample = (drawn_rows > 0) & (items.stratum == index)
        weight = horvitz_thompson(items.copies[sample], sizes[index])
        each_row[sample] = sizes[index] * weight / weight.sum() / drawn_rows[sample]
    weights = np.full(len(stratum), np.nan)
    weights[items.rows] = each_row[items.of_row]
    return np.where(drawn, weights, np.nan)


def beyond_copies(weights: Floats, stratum: Codes, copies: Codes | None) -> Floats:
    """What is left of the drawn rows' weights once `count_strata` has weighted for copies."""
    return weights / draw_weights(stratum, weights > 0, copies=copies)


def horvitz_thompson(copies: Floats, size: float) -> Floats:
    """Each drawn item's copies w over its chance of being drawn, 1 - exp(-λw).

    λ makes the weights add up to `size`, unless the drawn items alone have more rows than that.
    """
    if copies.sum() >= size:
        return copies
    # The sum is convex in 1/λ and starts too high, so Newton's steps never overshoot.
    step = size / len(copies)
    weights = np.full(len(copies), step)
    while np.ptp(copies) > 0:
        expected = copies / step
        weights = copies / -np.expm1(-expected)
        excess = weights.sum() - size
        if excess <= 1e-10 * size:
            break
        step -= excess / (np.square(weights / step) * np.exp(-expected)).sum()
    return weights
