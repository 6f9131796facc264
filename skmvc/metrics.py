"""Scores for a clustering, with known classes or without."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, make_scorer, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils import check_consistent_length, column_or_1d

from ._data import Samples, Views, as_samples, read_for_fit, sample_rows
from .cluster._scores import SCORED_ROWS, modularity_score
from .preprocessing import ViewPreprocessor
from .preprocessing._view_transform import N_COMPONENTS

__all__ = [
    "accuracy_scorer",
    "ari_scorer",
    "clustering_accuracy",
    "clustering_scores",
    "modularity_scorer",
    "nmi_scorer",
    "purity_score",
]


def clustering_scores(labels_true: ArrayLike, labels_pred: ArrayLike) -> dict[str, float]:
    """Compute the four scores that papers on clustering report.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The classes, as numbers or text.
    labels_pred : array-like of shape (n_samples,)
        The clusters. The label -1 counts as one more cluster.

    Returns
    -------
    dict of float
        ``"accuracy"`` is :func:`clustering_accuracy`, ``"nmi"`` is the normalised mutual
        information (divided by the arithmetic mean of the two entropies), ``"ari"`` is the adjusted
        Rand index, and ``"purity"`` is :func:`purity_score`. A perfect clustering scores 1 in each.

    Examples
    --------
    >>> from skmvc.metrics import clustering_scores
    >>> scores = clustering_scores(["cat", "cat", "dog", "dog"], [0, 1, 2, 2])
    >>> {name: round(score, 2) for name, score in scores.items()}
    {'accuracy': 0.75, 'nmi': 0.8, 'ari': 0.57, 'purity': 1.0}
    """
    classes, clusters = column_or_1d(labels_true), column_or_1d(labels_pred)
    return {
        "accuracy": clustering_accuracy(classes, clusters),
        "nmi": float(normalized_mutual_info_score(classes, clusters)),
        "ari": float(adjusted_rand_score(classes, clusters)),
        "purity": purity_score(classes, clusters),
    }


def clustering_accuracy(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """Compute the accuracy under the best one-to-one matching of clusters to classes.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The classes, as numbers or text.
    labels_pred : array-like of shape (n_samples,)
        The clusters. There may be more or fewer of them than classes.

    Returns
    -------
    float
        Between 0 and 1.

    Examples
    --------
    >>> from skmvc.metrics import clustering_accuracy
    >>> clustering_accuracy(["cat", "cat", "dog", "dog"], [1, 1, 0, 1])
    0.75
    """
    counts = _contingency(labels_true, labels_pred)
    return float(np.sum(counts[linear_sum_assignment(counts, maximize=True)]) / counts.sum())


def purity_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """Compute the share of samples that belong to their cluster's commonest class.

    Several clusters may stand for one class, so purity never falls when a cluster is split.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The classes, as numbers or text.
    labels_pred : array-like of shape (n_samples,)
        The clusters.

    Returns
    -------
    float
        Between 0 and 1, and at least :func:`clustering_accuracy`.

    Examples
    --------
    >>> from skmvc.metrics import purity_score
    >>> purity_score(["cat", "cat", "dog", "dog"], [0, 1, 2, 2])
    1.0
    """
    counts = _contingency(labels_true, labels_pred)
    return float(counts.max(axis=0).sum() / counts.sum())


def _contingency(labels_true: ArrayLike, labels_pred: ArrayLike) -> np.ndarray:
    """Count the samples of each class in each cluster, with shape (n_classes, n_clusters)."""
    classes, clusters = column_or_1d(labels_true), column_or_1d(labels_pred)
    check_consistent_length(classes, clusters)
    if not len(classes):
        raise ValueError("There are no labels to compare.")
    return contingency_matrix(classes, clusters)


def modularity_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """Score a pipeline without labels, on the views as it received them.

    The score is the modularity of the predicted labels in the views' nearest-neighbour graphs,
    which depend on ``X`` alone. :meth:`~skmvc.SDMVCClustering.score` sees only what the earlier
    steps let through, and so prefers those that destroy the most information. Pass this function as
    a search's ``scoring``.

    Parameters
    ----------
    estimator : estimator or Pipeline
        Fitted, with ``predict``.
    X : views
        The samples, of which at most 5,000 are used. Each view is prepared for its kind, as by
        default. One matrix or table counts as one view.
    y : ignored
        A search may pass it.

    Returns
    -------
    float
        Below 1; higher is better, and one cluster scores 0.
    """
    _, labels = np.unique(estimator.predict(X), return_inverse=True)
    return _modularity_in_raw_views(X, labels)


accuracy_scorer = make_scorer(clustering_accuracy)
nmi_scorer = make_scorer(normalized_mutual_info_score)
ari_scorer = make_scorer(adjusted_rand_score)


def _modularity_in_raw_views(X: Any, labels: np.ndarray) -> float:
    """Prepare ``X`` as a default fit does, and compute the modularity of ``labels`` in its graphs.

    The graphs do not depend on ``labels``, so the candidates of a search can be compared.
    """
    samples = read_for_fit(Views([X]) if as_samples(X) is None else X, None).samples
    samples, labels = samples.without_blanks(), labels[~samples.blank]
    rows = sample_rows(samples.mask, SCORED_ROWS, np.random.default_rng(0))
    samples = samples[rows]
    views = tuple(view for view in samples.views if view.present.any())
    # Without their batches and links, which the pipeline that is being judged may or may not use.
    preprocessor = ViewPreprocessor(projection_dim=N_COMPONENTS, random_state=0)
    prepared = preprocessor._fit_training_set(Samples(views)).views  # noqa: SLF001
    return modularity_score([view.components for view in prepared], labels[rows], samples.batch)
