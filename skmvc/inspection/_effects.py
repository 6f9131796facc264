"""Sums of features by cluster, gathered a block of rows at a time, and effect sizes from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

_MAX_EFFECT = 100.0  # a feature that is constant on each side would have an infinite effect
_ROUNDING = 1e-12  # a squared difference below this share of the mean square is rounding error


@dataclass(frozen=True, eq=False)
class Comparison:
    """The moments of every feature on two sides: in a cluster, and in what it is compared with.

    Each array has the shape (2, n_features), with the cluster first. A side with no values has NaN.
    """

    counts: np.ndarray  # of the values that are not missing
    means: np.ndarray
    variances: np.ndarray
    difference: np.ndarray  # of shape (n_features,): the first mean less the second

    @property
    def effects(self) -> np.ndarray:
        """Compute Cohen's d, ``difference / sqrt((variance_1 + variance_2) / 2)``.

        The variances count equally. Weighted by size, the rest would hide how much a small cluster
        varies.
        """
        deviation = np.sqrt(self.variances.mean(axis=0))
        deviation = np.maximum(deviation, np.abs(self.difference) / _MAX_EFFECT)
        return self.difference / np.where(self.difference == 0, 1, deviation)


class ClusterSums:
    """Each feature's sum, sum of squares and number of missing values, in each cluster.

    The sums of sparse blocks stay sparse.
    """

    def __init__(self, n_clusters: int) -> None:
        self._sizes = np.zeros(n_clusters)
        # Subtracted from dense values, or the squares of timestamps would swallow their variance.
        self._origin: Any = 0.0
        self._sums: list[Any] = []  # three matrices of shape (n_clusters, n_features)
        self._totals: np.ndarray | None = None  # the same over all clusters, once it is needed

    def add(self, block: Any, labels: np.ndarray) -> None:
        """Add a float64 matrix with NaN for missing values. Rows with the label -1 do not count."""
        if sparse.issparse(block):
            is_missing = np.isnan(block.data)
            values = np.where(is_missing, 0, block.data)
            terms = [
                sparse.csr_array((data, block.indices, block.indptr), block.shape)
                for data in (is_missing, values, values**2)
            ]
        else:
            is_missing = np.isnan(block)
            if not self._sums:
                first_known = is_missing.argmin(axis=0)
                self._origin = np.nan_to_num(block[first_known, np.arange(block.shape[1])])
            values = np.where(is_missing, 0, block - self._origin)
            terms = [is_missing, values, values**2]

        rows = np.flatnonzero(labels >= 0)
        membership = sparse.csr_array(
            (np.ones(len(rows)), (labels[rows], rows)), (len(self._sizes), len(labels))
        )
        sums = [membership @ term for term in terms]
        if self._sums:
            sums = [old + new for old, new in zip(self._sums, sums, strict=True)]
        self._sums, self._totals = sums, None
        self._sizes += membership.sum(axis=1)

    def compare(self, cluster: int, reference: int | None = None) -> Comparison:
        """Compare a cluster with the ``reference`` cluster, or by default with all others."""
        inside = self._of_cluster(cluster)
        outside = self._of_all() - inside if reference is None else self._of_cluster(reference)
        counts, sums, squares = np.stack([inside, outside], axis=1)
        divisors = np.where(counts > 0, counts, np.nan)
        means, mean_squares = sums / divisors, squares / divisors
        difference = means[0] - means[1]
        difference[difference**2 <= _ROUNDING * mean_squares.mean(axis=0)] = 0
        variances = np.maximum(mean_squares - means**2, 0)
        return Comparison(counts, means + self._origin, variances, difference)

    def overall(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each feature's mean and variance over all clusters."""
        counts, sums, squares = self._of_all()
        counts = np.maximum(counts, 1)
        means = sums / counts
        return means + self._origin, np.maximum(squares / counts - means**2, 0)

    def range_of_means(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the lowest and the highest of the clusters' means, for each of these features."""
        n_missing, sums, _ = (_dense(matrix[:, features]) for matrix in self._sums)
        counts = self._sizes[:, None] - n_missing
        origin = self._origin[features] if np.ndim(self._origin) else self._origin
        means = origin + sums / np.where(counts > 0, counts, np.nan)
        return np.fmin.reduce(means), np.fmax.reduce(means)

    def _of_cluster(self, cluster: int) -> np.ndarray:
        """Return the counts of values, the sums and the sums of squares, as (3, n_features)."""
        n_missing, sums, squares = (_dense(matrix[[cluster]])[0] for matrix in self._sums)
        return np.stack([self._sizes[cluster] - n_missing, sums, squares])

    def _of_all(self) -> np.ndarray:
        """Return the same for all clusters together."""
        if self._totals is None:
            n_missing, sums, squares = (matrix.sum(axis=0) for matrix in self._sums)
            self._totals = np.stack([self._sizes.sum() - n_missing, sums, squares])
        return self._totals


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
