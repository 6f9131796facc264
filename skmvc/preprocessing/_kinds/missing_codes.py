"""Numbers that stand for "no value", such as 999 in a column of ages."""

import numpy as np

GAP_CODES = [sign * (10.0**digits - 1) for digits in range(2, 8) for sign in (1, -1)]
_MIN_REPEATS = 2  # a single wild value is clipped like any other
_MIN_LEVELS = 2  # beside one other value, a code is no outlier: it is a flag's other level


def find_sentinels(x: np.ndarray) -> np.ndarray | None:
    """Each column's code for a gap, or NaN; None if no column has one.

    A code is all nines, repeats, and lies further from the other values than they spread.
    """
    sentinels = np.full(x.shape[1], np.nan)
    for extremes in np.fmin.reduce(x, axis=0), np.fmax.reduce(x, axis=0):
        for column in np.flatnonzero(np.isin(extremes, GAP_CODES)):
            values, code = x[:, column], extremes[column]
            rest = np.unique(values[(values != code) & ~np.isnan(values)])
            enough = np.sum(values == code) >= _MIN_REPEATS and len(rest) >= _MIN_LEVELS
            if enough and np.abs(rest - code).min() > np.ptp(rest):
                sentinels[column] = code
    return None if np.isnan(sentinels).all() else sentinels
