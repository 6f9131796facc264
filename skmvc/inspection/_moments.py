"""Sums by cluster, gathered a block at a time, and the effect sizes that follow from them."""

from typing import Any

import numpy as np
from scipy import sparse

_MAX_EFFECT = 100.0  # a feature that is constant on each side would have an infinite one
_ROUNDING = 1e-12  # of a mean square: a variance below it is rounding error


class Moments:
    """Each feature's sum, sum of squares and gaps in each cluster. Sparse blocks stay sparse."""

    def __init__(self, n_clusters: int) -> None:
        self.sizes = np.zeros(n_clusters)
        self._origin: Any = 0.0
        self._sums: list[Any] = []
        self._totals: list[np.ndarray] = []

    def add(self, block: Any, labels: np.ndarray) -> None:
        """Take in a float64 matrix with NaN in its gaps. Rows with the label -1 do not count."""
        if sparse.issparse(block):
            gaps = np.isnan(block.data)
            values = np.where(gaps, 0, block.data)
            parts = [
                sparse.csr_array((data, block.indices, block.indptr), block.shape)
                for data in (gaps, values, values**2)
            ]
        else:
            gaps = np.isnan(block)
            if not self._sums:  # or the squares of timestamps would swallow their variance
                self._origin = np.nan_to_num(block[gaps.argmin(axis=0), np.arange(gaps.shape[1])])
            values = np.where(gaps, 0, block - self._origin)
            parts = [gaps, values, values**2]
        rows = np.flatnonzero(labels >= 0)
        members = sparse.csr_array(
            (np.ones(len(rows)), (labels[rows], rows)), (len(self.sizes), len(labels))
        )
        sums = [members @ part for part in parts]
        self._sums = [a + b for a, b in zip(self._sums, sums, strict=True)] if self._sums else sums
        self._totals = []
        self.sizes += members.sum(axis=1)

    def means(self, cluster: int) -> np.ndarray:
        """Inside the cluster and outside it, of shape (2, n_features); NaN with no values."""
        return self._sides(cluster)[0] + self._origin

    def effects(self, cluster: int) -> np.ndarray:
        """Cohen's d of the cluster against the rest, with their variances weighted equally.

        Weighted by size, the rest would hide how much a small cluster varies.
        """
        means, squares = self._sides(cluster)
        difference = means[0] - means[1]
        difference[difference**2 <= _ROUNDING * squares.mean(axis=0)] = 0
        spread = np.sqrt(np.maximum(squares - means**2, 0).mean(axis=0))
        spread = np.maximum(spread, np.abs(difference) / _MAX_EFFECT)
        return difference / np.where(difference == 0, 1, spread)

    def counts(self, cluster: int) -> np.ndarray:
        """The number of values inside the cluster and outside it, of shape (2, n_features)."""
        size = self.sizes[cluster]
        return np.array([[size], [self.sizes.sum() - size]]) - self._split(cluster)[0]

    def z_scores(self, cluster: int) -> np.ndarray:
        """The difference of the means, over its standard error.

        A side's variance is taken to be at least that of all values, since a feature that is
        mostly zero may be constant in a small cluster by chance.
        """
        means, squares = self._sides(cluster)
        variances = np.maximum(squares - means**2, self._overall()[1])
        error = np.sqrt(np.sum(variances / np.maximum(self.counts(cluster), 1), axis=0))
        return (means[0] - means[1]) / np.where(error > 0, error, np.nan)

    def variances(self, cluster: int) -> np.ndarray:
        """Inside the cluster and outside it, of shape (2, n_features)."""
        means, squares = self._sides(cluster)
        return np.maximum(squares - means**2, 0)

    def extremes(self, features: np.ndarray) -> np.ndarray:
        """The lowest and the highest of the clusters' means, of shape (2, len(features))."""
        parts = (part[:, features] for part in self._sums[:2])
        gaps, sums = (part.toarray() if sparse.issparse(part) else part for part in parts)
        known = self.sizes[:, None] - gaps
        means = sums / np.where(known > 0, known, np.nan)
        origin = self._origin[features] if np.ndim(self._origin) else self._origin
        return np.stack([np.fmin.reduce(means), np.fmax.reduce(means)]) + origin

    def are_flags(self) -> np.ndarray:
        """Which features are 0 or 1 throughout, as their mean and variance show."""
        mean, variance = self._overall()
        mean = mean + self._origin
        return np.isclose(variance, mean * (1 - mean), rtol=1e-9, atol=0)

    def _overall(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean about the origin, and the variance."""
        gaps, sums, squares = self._split(0).sum(axis=1)
        known = np.maximum(self.sizes.sum() - gaps, 1)
        return sums / known, np.maximum(squares / known - (sums / known) ** 2, 0)

    def _sides(self, cluster: int) -> np.ndarray:
        """The means and the mean squares, about the origin."""
        known = self.counts(cluster)
        return self._split(cluster)[1:] / np.where(known > 0, known, np.nan)

    def _split(self, cluster: int) -> np.ndarray:
        """The gaps, sums and sums of squares on each side, of shape (3, 2, n_features)."""
        self._totals = self._totals or [part.sum(axis=0) for part in self._sums]
        rows = [part[[cluster]] for part in self._sums]
        inside = np.vstack([row.toarray() if sparse.issparse(row) else row for row in rows])
        return np.stack([inside, self._totals - inside], axis=1)
