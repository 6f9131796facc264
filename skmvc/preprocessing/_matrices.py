"""Operations that the kinds share, on dense or sparse matrices with NaN for missing values."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

_TRIMMED_SHARE = 1000  # one value in this many, at each end, may be an outlier
_MIN_ROWS_TO_TRIM = 20


def as_floats(block: Any, dtype: DTypeLike = np.float64, as_sparse: bool = False) -> Any:
    """Copy rows of any format to a float matrix: CSR if ``as_sparse``, and else dense."""
    block = block if sparse.issparse(block) else block.reshape(len(block), -1)
    with np.errstate(invalid="ignore"):
        if as_sparse:
            x = sparse.csr_array(block if sparse.issparse(block) else _as_csr(block)).astype(dtype)
            x.sum_duplicates()
            x.eliminate_zeros()
        else:
            x = dense(block).astype(dtype, order="C")
        # R writes NA as a signalling NaN, of which NumPy warns until arithmetic has quieted it.
        np.multiply(stored(x), 1, out=stored(x))
    return x


def _as_csr(x: np.ndarray) -> sparse.csr_array:
    """Convert a dense matrix, several times as fast as SciPy, which goes by way of coordinates."""
    positions = np.flatnonzero(x != 0)
    row_starts = np.searchsorted(positions, np.arange(len(x) + 1) * x.shape[1])
    values = x.ravel()[positions].astype(np.float64)
    return sparse.csr_array((values, positions % x.shape[1], row_starts), x.shape)


def dense(x: Any) -> np.ndarray:
    return x.toarray() if sparse.issparse(x) else x


def stored(x: Any) -> np.ndarray:
    """Give the array of values that can be changed in place: all, or the sparse ``data``."""
    return x.data if sparse.issparse(x) else x


def by_column(x: Any, values: np.ndarray) -> np.ndarray:
    """Line up one value for each column with ``stored(x)``."""
    values = values.astype(x.dtype, copy=False)
    return values[x.indices] if sparse.issparse(x) else values


def by_row(x: Any, values: np.ndarray) -> np.ndarray:
    """Line up one value for each row with ``stored(x)``."""
    values = values.astype(x.dtype, copy=False)
    return np.repeat(values, np.diff(x.indptr)) if sparse.issparse(x) else values[:, None]


def with_stored(x: Any, values: np.ndarray) -> Any:
    """Make a matrix of the same form as ``x``, with other stored values."""
    return (
        sparse.csr_array((values, x.indices, x.indptr), x.shape) if sparse.issparse(x) else values
    )


def has_missing(x: Any) -> bool:
    return bool(np.isnan(stored(x).min(initial=0)))


def mostly_zero(x: Any) -> bool:
    count = x.count_nonzero() if sparse.issparse(x) else np.count_nonzero(x)
    return bool(count < np.prod(x.shape) / 2)


def signed_root(x: np.ndarray) -> np.ndarray:
    """Stabilise the variance of counts and histograms, in place."""
    if x.min(initial=0) >= 0:
        return np.sqrt(x, out=x)
    return np.copysign(np.sqrt(np.abs(x)), x, out=x)


def reciprocal(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def column_moments(x: Any) -> tuple[np.ndarray, np.ndarray]:
    """Give each column's mean and standard deviation, ignoring missing values.

    The standard deviation of a constant column is exactly 0.
    """
    is_missing = np.isnan(stored(x))
    known = np.maximum(x.shape[0] - with_stored(x, is_missing).sum(axis=0), 1)
    values = np.where(is_missing, 0, stored(x))
    mean = with_stored(x, values).sum(axis=0) / known
    squares = with_stored(x, np.where(is_missing, 0, values - by_column(x, mean)) ** 2).sum(axis=0)
    if sparse.issparse(x):
        squares += (x.shape[0] - np.bincount(x.indices, minlength=x.shape[1])) * mean**2
    spread = np.sqrt(squares / known)
    return mean, np.where(spread > x.shape[0] * np.finfo(float).eps * np.abs(mean), spread, 0)


def row_totals(x: Any, expected: np.ndarray) -> np.ndarray:
    """Sum each row, and divide by the share of ``expected`` that lies in its known columns."""
    if not has_missing(x):
        return x.sum(axis=1)
    is_missing = np.isnan(stored(x))
    seen = 1 - with_stored(x, is_missing) @ expected / max(expected.sum(), np.finfo(float).tiny)
    return with_stored(x, np.where(is_missing, 0, stored(x))).sum(axis=1) * reciprocal(seen)


def inner_range(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each column's range without the most extreme value, or thousandth, at each end."""
    known = np.sum(~np.isnan(x), axis=0)
    skip = np.where(known >= _MIN_ROWS_TO_TRIM, np.maximum(1, known // _TRIMMED_SHARE), 0)
    ordered, columns = np.sort(x, axis=0), np.arange(x.shape[1])  # NaN sorts last
    low, high = ordered[skip, columns], ordered[known - 1 - skip, columns]
    return np.nan_to_num(low), np.nan_to_num(high)


def varying_columns(x: sparse.csr_array) -> np.ndarray:
    """Mark the columns that are neither empty nor, outliers aside, constant."""
    counts = np.bincount(x.indices, minlength=x.shape[1])
    full = np.flatnonzero(counts == x.shape[0])
    low, high = inner_range(x[:, full].toarray())
    counts[full[low == high]] = 0
    return counts > 0


def clip_outliers(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clip each column in place to its ``inner_range``, extended by that width on each side.

    Give the bounds, of shape (2, n_columns), and the standard deviations after clipping.
    """
    low, high = inner_range(x)
    bounds = rounded_outward(low - (high - low), high + (high - low))
    np.clip(x, *bounds, out=x)
    return bounds, column_moments(x)[1]


def rounded_outward(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Round each end of each range outward, by at most a tenth of its width; shape (2, n).

    A saved model holds ranges, and their exact ends would be the values of single samples.
    """
    low, high = np.array([low, high], dtype=np.float64)
    is_wide = np.isfinite(high - low) & (high > low)
    step = 10.0 ** np.floor(np.log10(np.where(is_wide, high - low, 1) / 10))
    rounded = np.floor(low / step) * step, np.ceil(high / step) * step
    return np.where(is_wide, rounded, [low, high])


def thinned(rows: Any, size: int) -> Any:
    """Choose at most ``size`` rows, evenly spaced."""
    return rows[np.linspace(0, rows.shape[0] - 1, min(size, rows.shape[0])).astype(int)]
