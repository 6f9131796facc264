"""Numbers that stand for "no value", such as 999 in a column of ages.

The same number can be real, as a price of 99 is. So a suspect value is read as missing only on
further evidence. Otherwise it is kept, and the fit warns of it.
"""

from typing import NamedTuple

import numpy as np

ALL_NINES = [sign * (10.0**digits - 1) for digits in range(2, 8) for sign in (1, -1)]
# Surveys number their other reasons for no answer just below the nines, or as 77 and 88.
_CODES = [*(nines - np.sign(nines) * less for nines in ALL_NINES for less in range(3)), 77, 88]

_MIN_REPEATS = 2  # a single outlier is clipped like any other
_MIN_LEVELS = 2  # beside one other value, a code is no outlier: it is a flag's other level
# In one column alone, a positive value is a code only if it is this long, this far and this rare.
_MIN_LONE_CODE, _MIN_LONE_RATIO, _MAX_LONE_SHARE = 997, 10, 0.1


class Suspects(NamedTuple):
    """Each has a column for each of the view's, which lists its codes and is filled with NaN.

    They are None if no column has any.
    """

    codes: np.ndarray | None  # read as missing values
    kept: np.ndarray | None  # the data cannot tell whether these are real


def find_codes(x: np.ndarray) -> Suspects:
    """Find the suspect values, and decide which of them are codes.

    A value is a code if it is negative, fills whole rows, occurs in several columns on different
    rows, or is both rare and very large. Several columns on the same rows are no evidence, since
    they could be a price and a total.
    """
    highs, lows = np.fmax.reduce(x, axis=0), np.fmin.reduce(x, axis=0)
    columns = np.flatnonzero(np.isin(highs, _CODES) | np.isin(lows, _CODES)).tolist()
    suspects = {j: found for j in columns if len(found := _suspect_values(x[:, j]))}
    if not suspects:
        return Suspects(None, None)

    is_suspect = np.column_stack([np.isin(x[:, j], values) for j, values in suspects.items()])
    are_scattered = np.any(is_suspect != is_suspect[:, :1])
    fill_rows = len(suspects) == x.shape[1] > 2
    codes: dict[int, np.ndarray] = {}
    kept: dict[int, np.ndarray] = {}
    for j, values in suspects.items():
        is_code = are_scattered or fill_rows or _is_code_by_itself(x[:, j], values)
        (codes if is_code else kept)[j] = values
    return Suspects(_as_matrix(codes, x.shape[1]), _as_matrix(kept, x.shape[1]))


def codes_by_column(codes: np.ndarray | None) -> dict[int, list[float]]:
    """List the codes of each column that has any."""
    if codes is None:
        return {}
    listed = (column[~np.isnan(column)].tolist() for column in np.atleast_2d(codes).T)
    return {j: values for j, values in enumerate(listed) if values}


def _suspect_values(column: np.ndarray) -> np.ndarray:
    """Give the usual codes that lie outside the other values' range by more than its width.

    Give none unless together they occur at least ``_MIN_REPEATS`` times.
    """
    is_listed = np.isin(column, _CODES)
    others = np.unique(column[~is_listed & ~np.isnan(column)])
    if len(others) < _MIN_LEVELS:
        return np.empty(0)
    values = np.unique(column[is_listed])
    distances = np.maximum(values - others[-1], others[0] - values)
    values = values[distances > np.ptp(others)]
    return values if np.isin(column, values).sum() >= _MIN_REPEATS else np.empty(0)


def _is_code_by_itself(column: np.ndarray, values: np.ndarray) -> bool:
    is_suspect = np.isin(column, values)
    least = max(_MIN_LONE_CODE, _MIN_LONE_RATIO * np.nanmax(np.abs(column[~is_suspect])))
    return bool(values.max() < 0 or (values.max() >= least and is_suspect.mean() < _MAX_LONE_SHARE))


def _as_matrix(by_column: dict[int, np.ndarray], width: int) -> np.ndarray | None:
    if not by_column:
        return None
    matrix = np.full((max(map(len, by_column.values())), width), np.nan)
    for j, values in by_column.items():
        matrix[: len(values), j] = values
    return matrix
