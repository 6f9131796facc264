"""What a view says of a labelling, by a classifier that cannot memorise it.

A network can learn any labels by heart, even from noise. Shrinkage linear discriminant analysis
(LDA) of a view's principal components has leave-one-out predictions in closed form.
"""

from functools import cached_property

import numpy as np

from .._numerics.kmeans import group_means
from ..preprocessing._components import Components

_SHRINKAGE = 0.3  # towards a multiple of the identity, since there may be few rows per component
_VARIANCE_FLOOR = 1e-3  # of the total, so that clusters with no spread stay invertible
_EPSILON = float(np.finfo(np.float32).eps)


class ShrinkageLDA:
    """A view made ready to judge many labellings, each in time linear in its size.

    The scatter within clusters is the total scatter, which is diagonalised once, less a term of
    rank K. The Woodbury identity inverts that.
    """

    def __init__(self, view: Components) -> None:
        self.present = view.present
        self.origin = view.x.sum(axis=0, dtype=np.float64) / max(len(view.x), 1)
        self.centered = x = view.x - self.origin.astype(view.x.dtype)
        self.variances, self.axes = np.linalg.eigh((x.T @ x).astype(np.float64) / max(len(x), 1))

    @cached_property
    def x(self) -> np.ndarray:
        """The rows along the axes, which ``linear_map`` does without."""
        return (self.centered @ self.axes.astype(self.centered.dtype)).astype(
            np.float32, copy=False
        )

    @cached_property
    def squares(self) -> np.ndarray:
        return self.x**2

    def linear_map(self, labels: np.ndarray, n_clusters: int) -> np.ndarray:
        """Log-likelihoods as a map of shape (n_components + 1, n_clusters), intercept last."""
        _, means, diagonal, core = self._fit(labels[self.present], n_clusters)
        scaled = (means / diagonal).T
        slopes = scaled + scaled @ core @ (means @ scaled)
        intercepts = -np.sum(means.T * slopes, axis=0) / 2
        slopes = self.axes @ slopes
        return np.vstack([slopes, intercepts - self.origin @ slopes])

    def held_out_scores(self, labels: np.ndarray, n_clusters: int) -> np.ndarray:
        """Each sample's log-likelihood under each cluster, fitted to the other samples.

        Rows are 0 where the view is missing, so that they can be added up.
        """
        own, rows = labels[self.present], np.arange(len(self.x))
        sizes, means, diagonal, core = self._fit(own, n_clusters)
        gram = means / diagonal @ means.T
        # Samples lie along the last axis, since NumPy is slow on many short rows.
        products = (means / diagonal).astype(np.float32) @ self.x.T
        through = core.astype(np.float32) @ products
        lengths = self.squares @ (1 / diagonal).astype(np.float32)
        lengths += np.einsum("kn,kn->n", through, products)
        products += gram.astype(np.float32) @ through
        gram = (gram + gram @ core @ gram).astype(np.float32)
        distances = lengths - 2 * products + gram.diagonal()[:, None]

        # Leaving a sample out moves its cluster's mean, and takes a rank-one term off the scatter.
        inflation = (sizes / np.maximum(sizes - 1, 1)).astype(np.float32)[own]
        share = (1 - _SHRINKAGE) * inflation / len(rows)
        overlap = lengths - products[own, rows] - products + gram.take(own, axis=1)
        # A lone outlier takes this denominator of the Sherman-Morrison formula to zero.
        downdate = np.maximum(1 - share * distances[own, rows], _EPSILON)
        distances += overlap**2 * (share / downdate)
        distances[own, rows] *= inflation**2
        if not sizes.all():
            distances[sizes == 0] = distances.max(axis=0)
        distances /= -2
        return Components(distances.T, self.present).padded()

    def transform(self, labels: np.ndarray, n_dims: int) -> Components:
        """The rows in discriminant coordinates, best first, each weighted by how well it parts
        the labels."""
        n_labels = labels.max() + 1
        sizes, means, diagonal, _ = self._fit(labels[self.present], n_labels)
        whitened = means * np.sqrt((1 - _SHRINKAGE) * sizes[:, None] / len(self.x) / diagonal)
        _, strengths, axes = np.linalg.svd(whitened, full_matrices=False)
        axes = (
            axes.T / np.sqrt(diagonal)[:, None] * strengths / np.sqrt(1 - strengths**2 + _EPSILON)
        )
        return Components(self.x @ axes[:, :n_dims].astype(np.float32), self.present)

    def _fit(
        self, labels: np.ndarray, n_clusters: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The sizes and means, and the two parts of the inverse of the shrunk covariance."""
        sizes = np.bincount(labels, minlength=n_clusters)
        shares = sizes / max(len(labels), 1)
        means = group_means(self.centered, labels, n_clusters) @ self.axes
        within = max(np.mean(self.variances - shares @ means**2), 0)
        ridge = _SHRINKAGE * within + _VARIANCE_FLOOR * (self.variances.mean() or 1)
        diagonal = (1 - _SHRINKAGE) * self.variances + ridge
        root = np.sqrt((1 - _SHRINKAGE) * shares)
        scale = np.outer(root, root)
        core = scale * np.linalg.inv(np.eye(n_clusters) - scale * (means / diagonal @ means.T))
        return sizes, means, diagonal, core


def with_intercept(view: Components) -> np.ndarray:
    """Give the input of a ``linear_map``: the components and a 1, or zeros for a missing view."""
    return np.c_[view.padded(), view.present]
