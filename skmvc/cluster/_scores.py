"""Judging a clustering, and each view's part in it, without labels."""

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from .._runtime import in_threads
from ..preprocessing._components import Components
from ._graphs import nearest_neighbors
from ._lda import ShrinkageLDA
from ._validity import modularity

SCORED_ROWS = 5000  # exact neighbour search is quadratic in them
# Few neighbours, and fewer in a small sample, so that they can all lie within a small cluster.
_NEIGHBORS = 10
_ROWS_PER_NEIGHBOR = 20


def view_importances(views: list[Components], labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """How well each view alone recovers the labels of held-out samples, as shares that sum to 1."""

    def skill_of(view: Components) -> float:
        guesses = ShrinkageLDA(view.normalized).held_out_scores(labels, n_clusters).argmax(axis=1)
        return max(adjusted_mutual_info_score(labels[view.present], guesses[view.present]), 0.0)

    skill = np.array([*in_threads(skill_of, views)])
    return skill / skill.sum() if skill.any() else np.full(len(views), 1 / len(views))


def modularity_score(
    views: list[Components], labels: np.ndarray, batch: np.ndarray | None
) -> float:
    """Newman's modularity of the labels, in the sum of the views' nearest-neighbour graphs.

    Neighbours and chance are both taken within each batch, so that telling batches apart earns 0.
    """
    views = [view.normalized for view in views]
    codes = (
        np.zeros(len(labels), int) if batch is None else np.unique(batch, return_inverse=True)[1]
    )
    excess, total = 0.0, 0.0
    for rows in (np.flatnonzero(codes == code) for code in range(codes.max() + 1)):
        weights = _edge_weights([view.take(rows) for view in views], labels[rows])
        excess += modularity(weights)[0] * weights.sum()
        total += weights.sum()
    return float(excess / max(total, 1))


def _edge_weights(views: list[Components], labels: np.ndarray) -> np.ndarray:
    weights = np.zeros((labels.max() + 1,) * 2)
    for view in views:
        if len(view.x) > 1:
            k = int(np.clip(len(view.x) // _ROWS_PER_NEIGHBOR, 1, _NEIGHBORS))
            own = labels[view.present]
            np.add.at(weights, (own[:, None], own[nearest_neighbors(view.x, k)]), 1 / k)
    return (weights + weights.T) / 2
