"""How well a view supports a labelling, judged by a classifier that cannot memorise it.

A network can learn any labels by heart, even from noise. Shrinkage linear discriminant analysis
(LDA) of a view's principal components has leave-one-out predictions in closed form.
"""

from typing import NamedTuple

import numpy as np

from .._numerics.kmeans import group_means
from ..preprocessing._components import Components

_SHRINKAGE = 0.3  # towards a multiple of the identity, since there may be few rows per component
_VARIANCE_FLOOR = 1e-3  # of the total, so that clusters with no spread stay invertible
_EPSILON = float(np.finfo(np.float32).eps)


class _Fit(NamedTuple):
    sizes: np.ndarray  # (n_clusters,)
    means: np.ndarray  # (n_clusters, n_components)
    covariance: np.ndarray  # within the clusters, shrunk


class ShrinkageLDA:
    """A view made ready to judge many labellings, each in time linear in its size.

    The covariance within clusters is the total covariance, which is computed once, less that of the
    clusters' means.
    """

    def __init__(self, view: Components) -> None:
        self.present = view.present
        self.origin = view.x.sum(axis=0, dtype=np.float64) / max(len(view.x), 1)
        self.x = view.x - self.origin.astype(view.x.dtype)
        self.covariance = (self.x.T @ self.x).astype(np.float64) / max(len(self.x), 1)

    def linear_map(self, labels: np.ndarray, n_clusters: int) -> np.ndarray:
        """Give the log-likelihoods as a map (n_components + 1, n_clusters), intercept last."""
        _, means, covariance = self._fit(labels[self.present], n_clusters)
        slopes = np.linalg.solve(covariance, means.T)
        intercepts = -np.sum(means.T * slopes, axis=0) / 2
        return np.vstack([slopes, intercepts - self.origin @ slopes])

    def held_out_scores(self, labels: np.ndarray, n_clusters: int) -> np.ndarray:
        """Give each sample's log-likelihood under each cluster, fitted to the other samples.

        Rows are 0 where the view is missing, so that views can be added up.
        """
        own, rows = labels[self.present], np.arange(len(self.x))
        sizes, means, covariance = self._fit(own, n_clusters)
        whitening = _whitening(covariance)
        z = self.x.astype(np.float32, copy=False) @ whitening.astype(np.float32)
        means = (means @ whitening).astype(np.float32)
        # Samples lie along the last axis, since NumPy is slow on many short rows.
        products, lengths, gram = means @ z.T, np.einsum("nd,nd->n", z, z), means @ means.T
        distances = lengths - 2 * products + gram.diagonal()[:, None]

        # Leaving a sample out moves its cluster's mean, and takes a rank-one term off the scatter.
        # The Sherman-Morrison formula gives the distances then, from the product of the sample's
        # differences from its own mean and from each other one.
        inflation = (sizes / np.maximum(sizes - 1, 1)).astype(np.float32)[own]
        share = (1 - _SHRINKAGE) * inflation / len(rows)
        correction = lengths - products[own, rows] - products + gram.take(own, axis=1)
        correction *= correction
        # A lone outlier takes this denominator to zero.
        correction *= share / np.maximum(1 - share * distances[own, rows], _EPSILON)
        distances += correction
        distances[own, rows] *= inflation**2
        if not sizes.all():
            distances[sizes == 0] = distances.max(axis=0)
        distances /= -2
        return Components(distances.T, self.present).padded()

    def transform(self, labels: np.ndarray, n_dims: int) -> Components:
        """Give the discriminant coordinates, best first, each scaled by how well it separates."""
        sizes, means, covariance = self._fit(labels[self.present], labels.max() + 1)
        whitening = _whitening(covariance)
        between = means @ whitening * np.sqrt((1 - _SHRINKAGE) * sizes[:, None] / len(self.x))
        _, ratios, axes = np.linalg.svd(between, full_matrices=False)
        axes = whitening @ axes.T * ratios / np.sqrt(1 + ratios**2)
        return Components((self.x @ axes[:, :n_dims]).astype(np.float32), self.present)

    def _fit(self, labels: np.ndarray, n_clusters: int) -> _Fit:
        sizes, n_dims = np.bincount(labels, minlength=n_clusters), len(self.covariance)
        means = group_means(self.x, labels, n_clusters).astype(np.float64)
        within = self.covariance - means.T * (sizes / max(len(labels), 1)) @ means
        floor = _VARIANCE_FLOOR * (self.covariance.trace() / n_dims or 1)
        ridge = _SHRINKAGE * max(within.trace() / n_dims, 0) + floor
        return _Fit(sizes, means, (1 - _SHRINKAGE) * within + ridge * np.eye(n_dims))


def with_intercept(view: Components) -> np.ndarray:
    """Give the input of a ``linear_map``: the components and a 1, or zeros for a missing view."""
    return np.c_[view.padded(), view.present]


def _whitening(covariance: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(covariance)).T
