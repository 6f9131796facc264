"""The landmarks: the training rows on which graphs are built, and which the start clusters."""

import numpy as np
from scipy.stats import gmean

from .._data import sample_rows
from ..preprocessing._components import Components

_LANDMARKS = 5000  # exact neighbour search is quadratic in them
_LANDMARKS_PER_CLUSTER = 30  # but very many clusters need more
_MIN_DISTINCT_PER_CLUSTER = 10  # with fewer, distinct rows alone make no useful graph
# A typical sample's copies over a typical distinct row's. Data stacked on itself has 1, and a
# bootstrap sample 1.25.
_UNEVEN = 1.5
_SIGNED_COMPONENTS, _SIGNED_DECIMALS = 8, 5


def choose_landmarks(
    views: list[Components],
    n_clusters: int,
    wanted: np.ndarray,
    is_coarse: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Training rows, shuffled, with a quota for each label of ``wanted`` other than -1.

    Repeats are left out: a copy is a perfect neighbour in every view, and would vouch for its
    original. They stay where they are what shows that data is dense: if it has few distinct rows,
    or if it ``is_coarse``, like answers to a survey, and some rows are far commoner than others.
    """
    signature = row_signatures(views, rng)
    order = np.argsort(wanted < 0, kind="stable")
    _, firsts, copies = np.unique(signature[order], return_index=True, return_counts=True)
    unevenness = gmean(copies, weights=copies) / gmean(copies)
    rows = np.sort(order[firsts])
    if len(rows) < _MIN_DISTINCT_PER_CLUSTER * n_clusters or (is_coarse and unevenness > _UNEVEN):
        rows = np.arange(len(signature))
    present = np.column_stack([view.present[rows] for view in views])
    size = max(_LANDMARKS, _LANDMARKS_PER_CLUSTER * n_clusters)
    return rng.permutation(rows[sample_rows(present, size, rng, wanted[rows])])


def row_signatures(views: list[Components], rng: np.random.Generator) -> np.ndarray:
    """Give each sample a number that it shares only with its copies."""
    signatures = np.zeros(len(views[0].present))
    for view in views:
        # Components of equal rows differ in the last digits, by where they lay in a product.
        values = np.round(view.standardized().x[:, :_SIGNED_COMPONENTS], _SIGNED_DECIMALS)
        signatures[view.present] += np.sum(values * rng.random(values.shape[1]), 1) + rng.random()
    return signatures
