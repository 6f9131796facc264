"""The views' principal components side by side: the data's own geometry, which no label shapes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._data import sample_rows
from ._components import Components

_ROWS = 3000  # plenty for the leading axes of a covariance
_FACTORS = 32  # later ones hardly link one view to another, and each adds to the saved model


@dataclass(frozen=True, eq=False)
class Embedding:
    """Each view is scaled so that its total variance is its share of the weights.

    A missing view is filled with its expected value given the others, under probabilistic PCA
    (Tipping and Bishop 1999). Zeros would gather the samples that lack it in a false cluster.
    """

    scales: np.ndarray  # of the trained views
    loadings: np.ndarray  # (n_columns, n_factors), in standard deviations of the noise

    @classmethod
    def fit(cls, views: list[Components], weights: np.ndarray) -> Self:
        lengths = np.array([np.linalg.norm(view.x) / len(view.x) ** 0.5 or 1.0 for view in views])
        scales = np.sqrt(weights / weights.sum()) / lengths
        present = np.column_stack([view.present for view in views])
        rows = sample_rows(present, _ROWS, np.random.default_rng(0))
        x = _side_by_side([view.take(rows) for view in views], scales)
        return cls(scales, _loadings(x) if len(views) > 1 else np.empty((x.shape[1], 0)))

    @classmethod
    def assumed(cls, widths: list[int], weights: np.ndarray) -> Self:
        """For a model that was saved without one. Its components have a mean variance of 1."""
        return cls(np.sqrt(weights / weights.sum() / widths), np.empty((sum(widths), 0)))

    def fits(self, widths: list[int]) -> bool:
        """Whether the arrays agree with components of these widths."""
        return self.scales.shape == (len(widths),) and self.loadings.shape[:-1] == (sum(widths),)

    def __call__(self, views: list[Components]) -> np.ndarray:
        x, widths = _side_by_side(views, self.scales), [view.x.shape[1] for view in views]
        present = np.column_stack([view.present for view in views])
        for pattern in np.unique(present[~present.all(axis=1)], axis=0):
            rows = np.flatnonzero((present == pattern).all(axis=1))
            seen = self.loadings.astype(np.float64) * np.repeat(pattern, widths)[:, None]
            factors = np.linalg.solve(seen.T @ seen + np.eye(seen.shape[1]), (x[rows] @ seen).T)
            x[rows] += ((self.loadings - seen) @ factors).T
        return x


def _side_by_side(views: list[Components], scales: np.ndarray) -> np.ndarray:
    """The scaled components, with zeros for a missing view."""
    return np.hstack([v.padded() * scale for v, scale in zip(views, scales.tolist(), strict=True)])


def _loadings(x: np.ndarray) -> np.ndarray:
    """The zeros of missing views shrink these, which suits links that few rows have shown."""
    variances, axes = np.linalg.eigh(x.T @ x / len(x))
    n_noise = max(len(variances) - _FACTORS, len(variances) // 2)
    # With fewer rows than columns the small variances are zero, though new rows have noise.
    noise = max(variances[:n_noise].mean(), variances.mean() / len(x) ** 0.5) or 1.0
    strengths = np.sqrt(np.maximum(variances[n_noise:] / noise - 1, 0))
    return (axes[:, n_noise:] * strengths).astype(np.float32)
