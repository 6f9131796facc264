"""The landmarks: the training rows on which graphs are built, and which the start clusters."""

import numpy as np

from .._data import sample_rows
from .._numeric import Summary

_LANDMARKS = 5000  # exact neighbour search is quadratic in them
_LANDMARKS_PER_CLUSTER = 30  # but very many clusters need more
_MIN_DISTINCT_PER_CLUSTER = 10  # with fewer, distinct rows alone make no useful graph


def choose_landmarks(views: list[Summary], n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Training rows, shuffled and without repeats: a copy is a perfect neighbour in every
    view, and would vouch for its original. Data with few distinct rows keeps its repeats, which
    are then all that shows where it is dense."""
    signature = np.zeros(len(views[0].present))
    for view in views:
        signature[view.present] += (
            np.sum(view.x * rng.random(view.x.shape[1]), axis=1) + rng.random()
        )
    _, rows = np.unique(signature, return_index=True)
    if len(rows) < _MIN_DISTINCT_PER_CLUSTER * n_clusters:
        rows = np.arange(len(signature))
    present = np.column_stack([view.present[rows] for view in views])
    size = max(_LANDMARKS, _LANDMARKS_PER_CLUSTER * n_clusters)
    return rng.permutation(rows[sample_rows(present, size, rng)])
