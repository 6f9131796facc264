"""The conversions and column statistics that the kinds have in common."""

from typing import Any

import numpy as np
from scipy import sparse


def as_floats(block: Any, stay_sparse: bool = False) -> Any:
    """A new float64 matrix. The caller, not the container, decides whether it is sparse."""
    block = block if sparse.issparse(block) else block.reshape(len(block), -1)
    if not stay_sparse:
        return dense(block).astype(np.float64, order="C")
    x = sparse.csr_array(block.astype(np.float64))
    x.sum_duplicates()
    x.eliminate_zeros()
    return x


def signed_root(x: Any) -> Any:
    """Stabilise the variance of counts and histograms, in place."""
    values = x.data if sparse.issparse(x) else x
    np.copysign(np.sqrt(np.abs(values)), values, out=values)
    return x


def dense(x: Any) -> np.ndarray:
    return x.toarray() if sparse.issparse(x) else x


def mostly_zero(x: np.ndarray) -> bool:
    return bool(np.count_nonzero(x) < x.size / 2)


def inner_range(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's range without its most extreme value, or thousandth of values, at each end."""
    skip = max(1, len(x) // 1000) if len(x) >= 20 else 0
    ordered = np.sort(x, axis=0)
    return ordered[skip].copy(), ordered[-1 - skip].copy()


def reciprocal(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def winsorize(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clip outliers in place, and return the bounds and each column's standard deviation after."""
    low, high = inner_range(x)
    bounds = np.stack([low - (high - low), high + (high - low)])
    np.clip(x, *bounds, out=x)
    return bounds, np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 0)
