"""What each view says of a labelling, by a classifier that cannot memorise it.

A network can learn any labels by heart, even from noise. A probe is a linear discriminant on a
view's principal components, which can judge each sample as if it had been left out.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

_SHRINKAGE = 0.3


@dataclass(frozen=True)
class Summary:
    """A view's principal components, with a row for each sample that is ``present``."""

    x: np.ndarray
    present: np.ndarray

    def take(self, samples: np.ndarray) -> Self:
        present = self.present[samples]
        return type(self)(self.x[np.cumsum(self.present)[samples[present]] - 1], present)

    def standardized(self) -> Self:
        """Centred, with a mean squared row length of 1."""
        x = self.x - self.x.sum(axis=0) / max(len(self.x), 1)
        return type(self)(x * len(x) ** 0.5 / max(float(np.linalg.norm(x)), 1e-30), self.present)

    @cached_property
    def rounded(self) -> Self:
        """Drawn towards a sphere: fully in many dimensions, where direction matters most, and
        hardly in few, where distance from the centre does too."""
        x = self.standardized().x
        x /= np.sqrt(np.sum(x**2, axis=1, keepdims=True) + (4 / x.shape[1]) ** 2)
        return type(self)(x, self.present).standardized()


def fit_probe(view: Summary, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Log-likelihoods as a linear map of shape (n_components + 1, n_clusters), intercept last."""
    _, means, whitening = _discriminant(view.x, labels[view.present], n_clusters)
    return np.vstack([whitening @ means.T, -np.sum(means**2, axis=1) / 2])


def _discriminant(
    x: np.ndarray, labels: np.ndarray, n_clusters: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The clusters' sizes, their whitened means, and the whitening by their shared covariance."""
    sizes = np.bincount(labels, minlength=n_clusters)
    x = x.astype(np.float64)
    means = (labels == np.arange(n_clusters)[:, None]) @ x / np.maximum(sizes, 1)[:, None]
    residuals = x - means[labels]
    scatter = residuals.T @ residuals / len(x)
    ridge = _SHRINKAGE * scatter.diagonal().mean() + 1e-3 * x.var() + 1e-30
    covariance = (1 - _SHRINKAGE) * scatter + ridge * np.eye(x.shape[1])
    whitening = np.linalg.cholesky(np.linalg.inv(covariance))
    return sizes, means @ whitening, whitening


def held_out_scores(view: Summary, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each sample's log-likelihood under each cluster, fitted to the other labelled samples.

    Labels of -1 are unknown. Rows are 0 where the view is missing, so that they can be added up.
    """
    scores = np.zeros((len(labels), n_clusters))
    labels = labels[view.present]
    known = np.flatnonzero(labels >= 0)
    if not len(known):
        return scores
    own = labels[known]
    sizes, means, whitening = _discriminant(view.x[known], own, n_clusters)
    distances = _squared_distances(view.x @ whitening, means)

    # Leaving a sample out moves its cluster's mean, and takes a rank-one term off the scatter.
    inflation = sizes[own] / np.maximum(sizes[own] - 1, 1)
    share, to_own = (1 - _SHRINKAGE) * inflation / len(known), distances[known, own]
    overlap = (to_own[:, None] + distances[known] - _squared_distances(means, means)[own]) / 2
    distances[known] += overlap**2 * (share / np.maximum(1 - share * to_own, 1e-6))[:, None]
    distances[known, own] *= inflation**2
    distances[:, sizes == 0] = distances.max(axis=1, keepdims=True)
    scores[view.present] = -distances / 2
    return scores


def likeliest(views: list[Summary], labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Where the views together put each sample, judging by both its position and its direction."""
    forms = [form for view in views for form in (view, view.rounded)]
    return np.argmax(sum(held_out_scores(form, labels, n_clusters) for form in forms), axis=1)


def held_out_labels(views: list[Summary], labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each view's own guess at each label, of shape (n_views, n_samples); -1 where missing."""
    guesses = [held_out_scores(view.rounded, labels, n_clusters).argmax(axis=1) for view in views]
    return np.where([view.present for view in views], guesses, -1)


def shared_information(guesses: np.ndarray) -> float:
    """The mean mutual information between two views' guesses."""
    tables = [contingency(a, b) for a, b in combinations(guesses, 2)]
    total = sum(table.sum() for table in tables)
    return sum(table.sum() * information(table) for table in tables) / max(total, 1)


def contingency(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    both, size = (a >= 0) & (b >= 0), max(a.max(), b.max(), 0) + 1
    return np.bincount(a[both] * size + b[both], minlength=size**2).reshape(size, size)


def information(table: np.ndarray) -> float:
    if not table.any():
        return 0.0
    joint = table / table.sum()
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return float(joint[table > 0] @ np.log(joint[table > 0] / independent[table > 0]))


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sum(a**2, axis=1)[:, None] - 2 * a @ b.T + np.sum(b**2, axis=1)
