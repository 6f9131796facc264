"""The landmarks: the training rows that the graphs and the consensus clustering use."""

import numpy as np
from scipy.stats import gmean

from .._data import sample_rows
from ..preprocessing._components import Components

_LANDMARKS = 5000  # exact neighbour search is quadratic in them
_LANDMARKS_PER_CLUSTER = 30  # but very many clusters need more
_MIN_DISTINCT_PER_CLUSTER = 10  # with fewer, distinct rows alone make no useful graph
# Unevenness is the number of copies of a typical sample, over that of a typical distinct row. It is
# 1 for data that was stacked on itself, and 1.25 for a bootstrap sample.
_UNEVEN = 1.5
_SIGNATURE_COMPONENTS, _SIGNATURE_DECIMALS = 8, 5


def choose_landmarks(
    views: list[Components],
    n_clusters: int,
    strata: np.ndarray,
    is_coarse: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Choose training rows, in random order, with a quota for each of the ``strata`` but -1.

    Copies of a row are left out, since a row and its copies would look like a tight cluster in
    every view. They stay where they are the only sign of where the data is dense: if it has few
    distinct rows, or if it ``is_coarse``, like answers to a survey, and some rows are far commoner
    than others.
    """
    signature = row_signatures(views, rng)
    order = np.argsort(strata < 0, kind="stable")
    _, firsts, copies = np.unique(signature[order], return_index=True, return_counts=True)
    unevenness = gmean(copies, weights=copies) / gmean(copies)
    rows = np.sort(order[firsts])
    if len(rows) < _MIN_DISTINCT_PER_CLUSTER * n_clusters or (is_coarse and unevenness > _UNEVEN):
        rows = np.arange(len(signature))
    present = np.column_stack([view.present[rows] for view in views])
    size = max(_LANDMARKS, _LANDMARKS_PER_CLUSTER * n_clusters)
    return rng.permutation(rows[sample_rows(present, size, rng, strata[rows])])


def row_signatures(views: list[Components], rng: np.random.Generator) -> np.ndarray:
    """Give each sample a number that it shares only with its copies."""
    signatures = np.zeros(len(views[0].present))
    for view in views:
        # Components of equal rows differ in the last digits, by where they lay in a product.
        values = np.round(view.standardized().x[:, :_SIGNATURE_COMPONENTS], _SIGNATURE_DECIMALS)
        signatures[view.present] += np.sum(values * rng.random(values.shape[1]), 1) + rng.random()
    return signatures
