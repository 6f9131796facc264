"""Counts of varying depth, such as RNA and antibody tags."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from ..._data import View
from .._matrices import (
    as_floats,
    by_column,
    by_row,
    column_moments,
    reciprocal,
    row_totals,
    stored,
    varying_columns,
    with_stored,
)
from .base import Kind

_VARIABLE_FEATURES = 2000  # as in Seurat and scanpy
_BIN_SIZE = 200  # features of similar mean, whose variances are compared
# Log ratios need counts that are seldom zero, as antibody tags and bulk RNA are.
_MAX_ZEROS_FOR_LOG_RATIOS = 0.2
_MAX_NEGATIVE_ROWS = 0.5  # in fewer, negative values are slips, and are read as 0


@dataclass(frozen=True, eq=False)
class Counts(Kind):
    """Logarithms of counts at a common depth, of the variable features only.

    Sparse counts are scaled to the median total before ``log1p``. Dense ones become centred log
    ratios, since one abundant antibody would otherwise set every row's total.
    """

    name: ClassVar[str | None] = "counts"

    # Each column's mean share of a row's total, or for log ratios its mean log1p; 0 if constant.
    profile: np.ndarray
    depth: float | None  # the common total; None for log ratios
    weights: np.ndarray

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        x = as_floats(rows, as_sparse=True)
        if np.mean(with_stored(x, x.data < 0).sum(axis=1) > 0) > _MAX_NEGATIVE_ROWS:
            raise ValueError(
                f"View {view.name!r} cannot have scale='counts': its rows have negative values. "
                "Pass the raw counts, or give it 'auto' in scale=."
            )
        varying = varying_columns(x)
        x.data = np.maximum(x.data, 0) * varying[x.indices]
        x.eliminate_zeros()
        if x.nnz >= (1 - _MAX_ZEROS_FOR_LOG_RATIOS) * x.shape[0] * varying.sum():
            unweighted = cls(column_moments(x.log1p())[0], None, np.ones(x.shape[1]))
        else:
            unweighted = cls(_mean_proportions(x), _median_total(x), np.ones(x.shape[1]))
        mean, spread = column_moments(unweighted(x, np.float64))
        # Halfway to standardising, which would lift the noise of rare genes to that of markers.
        weights = reciprocal(np.sqrt(spread)) * _most_variable(mean, spread * varying)
        return replace(unweighted, weights=weights)

    @property
    def is_sparse(self) -> bool:  # type: ignore[override]
        return self.depth is not None

    def __call__(self, block: Any, dtype: DTypeLike) -> Any:
        x = as_floats(block, dtype, self.is_sparse)
        values = stored(x)
        np.maximum(values, 0, out=values)
        values *= by_column(x, self.profile > 0)
        if self.depth is None:
            np.log1p(values, out=values)
            values -= by_row(x, self._log_depths(values))
        else:
            values *= by_row(x, self.depth * reciprocal(row_totals(x, self.profile)))
            np.log1p(values, out=values)
        values *= by_column(x, self.weights)
        return x

    def width(self, shape: tuple[int, ...]) -> int | None:
        width = math.prod(shape)
        return width if self.profile.shape == self.weights.shape == (width,) else None

    def _log_depths(self, logs: np.ndarray) -> np.ndarray:
        """Give each row's mean difference from the usual row, over the values that it has."""
        counted = self.profile > 0
        return row_totals(logs - self.profile, counted) / max(counted.sum(), 1)


def _mean_proportions(x: Any) -> np.ndarray:
    """Give each column's mean, after bringing the rows to an equal total."""
    mean, _ = column_moments(x)
    x = x.copy()
    x.data *= by_row(x, reciprocal(row_totals(x, mean)))
    return column_moments(x)[0]


def _median_total(x: Any) -> float:
    totals = row_totals(x, _mean_proportions(x))
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0


def _most_variable(mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Mark the features that vary most beyond others of similar mean (Satija et al. 2015)."""
    chosen = spread > 0
    if chosen.sum() > _VARIABLE_FEATURES:
        features = np.flatnonzero(chosen)[np.argsort(mean[chosen], kind="stable")]
        excess = np.full(len(mean), -np.inf)
        for similar in np.array_split(features, len(features) // _BIN_SIZE):
            excess[similar] = spread[similar] / np.median(spread[similar])
        chosen = excess >= np.sort(excess)[-_VARIABLE_FEATURES]
    return chosen
