"""Judging a clustering, and each view's part in it, without labels."""

import numpy as np
from scipy.special import softmax
from sklearn.metrics import adjusted_mutual_info_score

from .._runtime import in_threads
from ..preprocessing._components import Components
from ._graphs import nearest_neighbors
from ._lda import ShrinkageLDA
from ._validity import modularity

SCORED_ROWS = 5000  # more would change a score by less than 0.01

_JOINT_POWER = 4  # all views together are nearly sure of any clusters, so small doubts must count
_PARSIMONY = 0.05  # the score is divided by the number of clusters to this power

# Few neighbours, and fewer in a small sample, so that they can all lie within a small cluster.
_NEIGHBORS = 10
_ROWS_PER_NEIGHBOR = 20


def predictability(
    log_likelihoods: np.ndarray,
    present: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    batch: np.ndarray | None = None,
) -> float:
    """Score a clustering from 0 to 1. This is the criterion of ``"auto"`` and of ``score``.

    It is ``alone * together**4 * diversity / n_clusters**0.05``. The first two are the mean
    probability of a sample's label according to one view, and according to all its views. The
    diversity is the chance that two samples of a batch have different labels. Each factor is a mean
    over samples or pairs, so the score does not depend on how many there are.

    Parameters
    ----------
    log_likelihoods : ndarray of shape (n_views, n_samples, n_clusters)
        From classifiers that were not fitted to the sample in question; 0 where a view is missing.
    present : ndarray of shape (n_views, n_samples)
        Which views each sample has.
    weights : ndarray of shape (n_views,)
        The views' weights.
    labels, batch : ndarray of shape (n_samples,)
        Each sample's cluster, and its batch if there are any.
    """
    _, n_samples, n_clusters = log_likelihoods.shape
    rows, weights = np.arange(n_samples), weights / weights[weights > 0].mean()
    by_view = softmax(log_likelihoods, axis=2)[:, rows, labels]
    counted = weights[:, None] * present
    if not counted.any():
        return 0.0
    alone = np.average(by_view, weights=counted)
    joint = softmax(np.tensordot(weights, log_likelihoods, 1), axis=1)[rows, labels]
    together = joint[counted.any(axis=0)].mean()
    diversity = _diversity(labels, np.zeros(n_samples) if batch is None else batch)
    return float(alone * together**_JOINT_POWER * diversity / n_clusters**_PARSIMONY)


def _diversity(labels: np.ndarray, batch: np.ndarray) -> float:
    """Give the chance that a sample's label differs from that of another in its batch."""
    batches = np.unique(batch, return_inverse=True)[1]
    cells = np.unique(batches * (labels.max() + 1) + labels, return_inverse=True)[1]
    n_others, n_alike = np.bincount(batches)[batches] - 1, np.bincount(cells)[cells] - 1
    has_others = n_others > 0
    return 1 - float(np.mean(n_alike[has_others] / n_others[has_others])) if has_others.any() else 0


def view_importances(views: list[Components], labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Measure how well each view alone recovers held-out labels, as shares that sum to 1."""

    def skill_of(view: Components) -> float:
        guesses = ShrinkageLDA(view.normalized).held_out_scores(labels, n_clusters).argmax(axis=1)
        return max(adjusted_mutual_info_score(labels[view.present], guesses[view.present]), 0.0)

    skill = np.array(list(in_threads(skill_of, views)))
    return skill / skill.sum() if skill.any() else np.full(len(views), 1 / len(views))


def modularity_score(
    views: list[Components], labels: np.ndarray, batch: np.ndarray | None
) -> float:
    """Give Newman's modularity of the labels, in the sum of the views' nearest-neighbour graphs.

    Neighbours and chance are both taken within each batch, so that telling batches apart earns 0.
    """
    views = [view.normalized for view in views]
    batches = np.zeros(len(labels)) if batch is None else batch
    codes = np.unique(batches, return_inverse=True)[1]
    excess, total = 0.0, 0.0
    for code in range(codes.max() + 1):
        rows = np.flatnonzero(codes == code)
        weights = _edge_weights([view.take(rows) for view in views], labels[rows])
        excess += modularity(weights)[0] * weights.sum()
        total += weights.sum()
    return float(excess / max(total, 1))


def _edge_weights(views: list[Components], labels: np.ndarray) -> np.ndarray:
    """Count the nearest neighbours between each two labels, with each row adding 1 in each view."""
    weights = np.zeros((labels.max() + 1,) * 2)
    for view in views:
        if len(view.x) > 1:
            k = int(np.clip(len(view.x) // _ROWS_PER_NEIGHBOR, 1, _NEIGHBORS))
            own = labels[view.present]
            np.add.at(weights, (own[:, None], own[nearest_neighbors(view.x, k)]), 1 / k)
    return (weights + weights.T) / 2
