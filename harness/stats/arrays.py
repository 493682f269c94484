"""Turn lists, arrays and Series into checked float arrays, in which NaN is a missing value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]
Column = Any
"""A list, a NumPy array or a pandas Series. None and NaN are missing values."""


def as_floats(values: Column, name: str, length: int | None = None) -> Floats:
    try:
        if hasattr(values, "to_numpy"):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, with NaN or None for none") from error
    if array.ndim != 1 or np.isinf(array).any():
        raise ValueError(f"{name} must be one column of finite numbers")
    _check_length(array, name, length)
    return array


def as_outcomes(values: Column, name: str, length: int | None = None, *, ties: bool) -> Floats:
    """1 for a pass or a win, 0 for a fail or a loss and, where `ties` allows it, 0.5."""
    array = as_floats(values, name, length)
    known = np.isnan(array) | (array == 0) | (array == 1) | (ties & (array == 0.5))
    if not known.all():
        allowed = "1, 0.5, 0" if ties else "1, 0"
        raise ValueError(f"{name} must hold only {allowed} or NaN, but has {array[~known][0]:g}")
    return array


def as_weights(weights: Column | None, *columns: Floats) -> Floats:
    """Each row's weight, which is 0 where the weight or any of the columns is missing."""
    length = len(columns[0])
    array = np.ones(length) if weights is None else as_floats(weights, "weights", length)
    if (array < 0).any():
        raise ValueError("weights must not be negative")
    missing = np.isnan(array)
    for column in columns:
        missing |= np.isnan(column)
    return np.where(missing, 0.0, array)


def as_groups(groups: Column | None, length: int) -> Codes | None:
    """Number the groups. A row without a group is a group of its own."""
    if groups is None:
        return None
    if isinstance(groups, np.ndarray) and groups.dtype.kind in "iu":
        _check_length(groups, "groups", length)
        small = length and groups.min() >= 0 and groups.max() < 16 * length
        return (groups if small else np.unique(groups, return_inverse=True)[1]).astype(np.intp)
    if hasattr(groups, "to_numpy"):
        groups = groups.to_numpy(dtype=object, na_value=None)
    first_row: dict[object, int] = {}
    codes = [
        row if name is None or name != name else first_row.setdefault(name, row)
        for row, name in enumerate(groups)
    ]
    _check_length(codes, "groups", length)
    return np.array(codes, dtype=np.intp)


def rows_of(groups: Codes | None, rows: Mask) -> Codes | None:
    return None if groups is None else groups[rows]


def _check_length(values: Column, name: str, length: int | None) -> None:
    if length is not None and len(values) != length:
        raise ValueError(f"{name} has {len(values)} rows, but the other columns have {length}")
