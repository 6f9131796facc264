"""Quick measures of how well given clusters are separated, and how well they can be reproduced.

Each takes labels from 0 to K - 1, with K of at least 2 and no cluster empty. None is a test: the
labels were fitted to these same rows.
"""

import numpy as np

from .._numerics.kmeans import center_costs, kmeans
from .._numerics.matching import contingency
from ..preprocessing._components import Components
from ._consensus import adjusted_jaccard
from ._graphs import nearest_neighbors
from ._lda import ShrinkageLDA
from ._neighborhoods import centered_directions

STABLE, DISSOLVED = 0.9, 0.6  # bounds on a cluster's mean Jaccard index with its reproductions

# On a line with the medians of two clusters at 0 and 1: those two places, and their boundary.
_WINDOWS, _BANDWIDTH = np.array([0, 1, 0.5]), 0.17
# Two Gaussians that are three standard deviations apart have about 0.7, and a flat gradient has 1.
_MAX_DENSITY_RATIO = 0.8
_MIN_Z_SCORE = 1.645
_RESAMPLES, _MAX_RESAMPLED_ROWS = 4, 1000
_MIN_DIMS, _DIMS_PER_CLUSTER = 10, 2
_NEIGHBORS = 10


def has_sparse_boundaries(x: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether the rows are clearly sparser at the boundaries than within the clusters.

    Each cluster is paired with its closest rival, and the rows of the pair are projected on their
    leave-one-out linear discriminant. A Gaussian window counts them half-way between the two
    medians, and at whichever median has fewer. The counts are summed over the pairs.
    """
    scores = ShrinkageLDA(Components.of(x)).held_out_scores(labels, labels.max() + 1)
    at_boundaries = at_centers = variance = 0.0
    for a, b in _closest_pairs(scores, labels):
        discriminant = scores[:, b] - scores[:, a]
        start, end = np.median(discriminant[labels == a]), np.median(discriminant[labels == b])
        if start >= end:  # the classifier cannot tell the two apart
            continue
        positions = (discriminant[(labels == a) | (labels == b)] - start) / (end - start)
        windows = np.exp(-(((positions - _WINDOWS[:, None]) / _BANDWIDTH) ** 2) / 2)
        center, boundary = min(windows[:2], key=np.sum), windows[2]
        at_centers += center.sum()
        at_boundaries += boundary.sum()
        variance += np.sum((center - boundary) ** 2)
    is_beyond_noise = at_centers - at_boundaries > _MIN_Z_SCORE * np.sqrt(variance)
    return bool(is_beyond_noise and at_boundaries < _MAX_DENSITY_RATIO * at_centers)


def _closest_pairs(scores: np.ndarray, labels: np.ndarray) -> list[tuple[int, int]]:
    """Pair each cluster with the one that is most often the runner-up for the rows of either."""
    n_clusters = scores.shape[1]
    is_own = labels[:, None] == np.arange(n_clusters)
    runners_up = np.where(is_own, -np.inf, scores).argmax(axis=1)
    counts = contingency(labels, runners_up, n_clusters, n_clusters)
    rivals = (counts + counts.T).argmax(axis=1).tolist()
    return sorted({(min(a, b), max(a, b)) for a, b in enumerate(rivals)})


def view_agreement(views: list[Components], labels: np.ndarray) -> float:
    """Measure how well the second best view recovers the clusters by itself; 0 with one view.

    The best view may simply be the one that the clusters were cut from. Each view predicts the
    labels by leave-one-out LDA, and scores their ``_mean_jaccard``.
    """
    views = [view for view in views if view.present.any()]
    if len(views) < 2:
        return 0.0
    agreements = []
    for view in views:
        predicted = ShrinkageLDA(view).held_out_scores(labels, labels.max() + 1).argmax(axis=1)
        agreements.append(_mean_jaccard(labels[view.present], predicted[view.present]))
    return sorted(agreements)[-2]


def resampling_agreement(x: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> float:
    """Measure how well k-means on random halves of the rows recovers the clusters.

    The columns of ``x`` are principal components, widest first. The score is the ``_mean_jaccard``.
    """
    x, n_clusters = _leading_components(x, labels), labels.max() + 1
    if len(x) < 2 * n_clusters:
        return 0.0
    agreements = []
    for _ in range(_RESAMPLES):
        half = rng.permutation(len(x))[: min(len(x) // 2, _MAX_RESAMPLED_ROWS)]
        centers, _ = kmeans(x[half], n_clusters, 2, rng)
        agreements.append(_mean_jaccard(labels, center_costs(x, centers).argmin(axis=1)))
    return float(np.mean(agreements))


def neighbor_mixing(x: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Return the share of nearest neighbours that are in another cluster, and its chance value.

    The columns of ``x`` are principal components, widest first.
    """
    n_neighbors = min(_NEIGHBORS, int(np.sqrt(len(x) / 2)) + 1)  # fewer in a small cohort
    neighbors = nearest_neighbors(_leading_components(x, labels), n_neighbors)
    shares = np.bincount(labels) / len(labels)
    return float(np.mean(labels[neighbors] != labels[:, None])), float(1 - shares @ shares)


def _leading_components(x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Keep the components in which so many clusters can differ, and normalise the rows."""
    return centered_directions(x[:, : max(_MIN_DIMS, _DIMS_PER_CLUSTER * (labels.max() + 1))])


def jaccard_matrix(labels: np.ndarray, other: np.ndarray, n_clusters: int) -> np.ndarray:
    """Compute the adjusted Jaccard index of each cluster with each of the ``other`` clusters."""
    shared = contingency(labels, other, n_clusters, other.max() + 1)
    sizes, other_sizes = shared.sum(axis=1, keepdims=True), shared.sum(axis=0)
    return adjusted_jaccard(shared, sizes, other_sizes, len(labels))


def _mean_jaccard(labels: np.ndarray, other: np.ndarray) -> float:
    """Average, over the rows, their cluster's best Jaccard index with any ``other`` cluster."""
    return float(jaccard_matrix(labels, other, labels.max() + 1).max(axis=1)[labels].mean())
