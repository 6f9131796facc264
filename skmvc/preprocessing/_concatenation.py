"""Several views as one matrix without missing values."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config

from .._data import Samples, sample_rows
from ._components import Components
from ._projection import leading_subspace

_ROWS = 3000  # plenty for the leading axes of a covariance
_FACTORS = 32  # later ones hardly link one view to another, and each adds to the saved model


@dataclass(frozen=True, eq=False)
class Concatenation:
    """Concatenates views, each scaled so that its total variance is its share of the weights.

    A missing view is filled with its expected value given the others, under probabilistic PCA
    (Tipping and Bishop 1999). Zeros would gather the samples that lack it in a false cluster.
    """

    scales: np.ndarray  # one factor for each view
    loadings: np.ndarray  # (n_columns, n_factors), in standard deviations of the noise

    @classmethod
    def fit(cls, views: list[Components], weights: np.ndarray) -> Self:
        """Fit to centred views."""
        lengths = np.array([np.linalg.norm(view.x) / len(view.x) ** 0.5 or 1.0 for view in views])
        scales = np.sqrt(weights / weights.sum()) / lengths
        present = np.column_stack([view.present for view in views])
        rows = sample_rows(present, _ROWS, np.random.default_rng(0))
        x = _side_by_side([view.take(rows) for view in views], scales)
        return cls(scales, _fit_loadings(x) if len(views) > 1 else np.empty((x.shape[1], 0)))

    @classmethod
    def assumed(cls, widths: list[int], weights: np.ndarray) -> Self:
        """Make one for a model that was saved without it, from components of mean variance 1."""
        return cls(np.sqrt(weights / weights.sum() / widths), np.empty((sum(widths), 0)))

    def has_valid_shapes(self, widths: list[int]) -> bool:
        """Tell whether the arrays agree with components of these widths."""
        return self.scales.shape == (len(widths),) and self.loadings.shape[:-1] == (sum(widths),)

    def __call__(self, views: list[Components]) -> np.ndarray:
        """Give the matrix, of shape (n_samples, n_columns)."""
        x = _side_by_side(views, self.scales)
        widths = [view.x.shape[1] for view in views]
        present = np.column_stack([view.present for view in views])
        for pattern in np.unique(present[~present.all(axis=1)], axis=0):
            rows = np.flatnonzero((present == pattern).all(axis=1))
            observed = self.loadings.astype(np.float64) * np.repeat(pattern, widths)[:, None]
            precision = observed.T @ observed + np.eye(observed.shape[1])
            factors = np.linalg.solve(precision, (x[rows] @ observed).T)
            x[rows] += ((self.loadings - observed) @ factors).T
        return x


class ViewsOrMatrixMixin:
    """``set_output`` for a transformer whose result is a ``Views`` or a matrix.

    scikit-learn's own would try to turn the ``Views`` into a frame.
    """

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container of the matrix that ``concatenate=True`` gives.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            The container. It has no effect on a result that is a :class:`~skmvc.Views`.

        Returns
        -------
        self
            The transformer.
        """
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}
        return self

    def _as_configured(self: Any, matrix: Any, samples: Samples) -> Any:
        """Put the matrix in the chosen container. A sparse one stays as it is."""
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        container = chosen or get_config()["transform_output"]
        if container == "default" or sparse.issparse(matrix):
            return matrix
        names = self.get_feature_names_out()
        if container == "pandas":
            return pd.DataFrame(matrix, samples.pandas_index(), names, copy=False)
        return import_module("polars").DataFrame(matrix, names.tolist(), orient="row")


def _side_by_side(views: list[Components], scales: np.ndarray) -> np.ndarray:
    """Concatenate the scaled views, with zeros where one is missing."""
    pairs = zip(views, scales.tolist(), strict=True)
    return np.hstack([view.padded() * scale for view, scale in pairs])


def _fit_loadings(x: np.ndarray) -> np.ndarray:
    """Fit probabilistic PCA. Zeros for missing views shrink the links that few rows have shown."""
    n_rows, n_columns = x.shape
    n_factors = min(_FACTORS, n_columns - n_columns // 2)
    axes = leading_subspace(x, n_factors, np.random.default_rng(0))
    variances = np.mean((x @ axes) ** 2, axis=0)
    total = float(np.vdot(x, x)) / n_rows
    noise = (total - variances.sum()) / (n_columns - len(variances))
    # With fewer rows than columns the small variances are zero, though new rows have noise.
    noise = max(noise, total / n_columns / n_rows**0.5) or 1.0
    return (axes * np.sqrt(np.maximum(variances / noise - 1, 0))).astype(np.float32)
