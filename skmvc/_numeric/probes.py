"""What each view says of a labelling, by a classifier that cannot memorise it.

A network can learn any labels by heart, even from noise. A probe is shrinkage linear discriminant
analysis (LDA) on a view's principal components, whose leave-one-out predictions have a closed form.
"""

import numpy as np

from .summary import Summary

_SHRINKAGE = 0.3  # towards a multiple of the identity, since there may be few rows per component
_VARIANCE_FLOOR = 1e-3  # of the total, so that clusters with no spread stay invertible
_TINY = 1e-30  # and so does a constant view
_MIN_DOWNDATE = 1e-6  # the Sherman-Morrison denominator, which a lone outlier takes to zero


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
    ridge = _SHRINKAGE * scatter.diagonal().mean() + _VARIANCE_FLOOR * x.var() + _TINY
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
    distances[known] += (
        overlap**2 * (share / np.maximum(1 - share * to_own, _MIN_DOWNDATE))[:, None]
    )
    distances[known, own] *= inflation**2
    distances[:, sizes == 0] = distances.max(axis=1, keepdims=True)
    scores[view.present] = -distances / 2
    return scores


def likeliest(views: list[Summary], labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each sample's cluster of greatest held-out likelihood, over raw and normalised views."""
    forms = [form for view in views for form in (view, view.normalized)]
    return np.argmax(sum(held_out_scores(form, labels, n_clusters) for form in forms), axis=1)


def held_out_labels(views: list[Summary], labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each view's leave-one-out predictions, of shape (n_views, n_samples); -1 where missing."""
    guesses = [
        held_out_scores(view.normalized, labels, n_clusters).argmax(axis=1) for view in views
    ]
    return np.where([view.present for view in views], guesses, -1)


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sum(a**2, axis=1)[:, None] - 2 * a @ b.T + np.sum(b**2, axis=1)
