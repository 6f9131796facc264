"""Each sample's weights of its views, as in weighted nearest neighbours (Hao et al. 2021)."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import gen_batches

from ..preprocessing._components import Components
from ._fitted import model_for, read_samples

_NEIGHBORS = 20  # this and the next are the paper's
_EPSILON = 1e-4
_MAX_POOL = 20_000  # samples among which neighbours are sought; the search is linear in them
_ROWS_AT_ONCE = 256


def local_view_importances(model: Any, X: Any) -> np.ndarray:
    """Measure, for each sample, how much each of its views says about where it belongs.

    A view is important for a sample if the sample's neighbours in that view predict its values
    there much better than its neighbours in other views do. These are the modality weights of
    Seurat's weighted nearest neighbours (Hao et al. 2021), computed on the model's principal
    components. The clusters play no part in them, and they play no part in the fit.

    Parameters
    ----------
    model : SDMVCClustering or Pipeline
        The fitted model.
    X : views
        The samples. Their neighbours are sought among these same samples, or among a random 20,000
        of them, so pass a whole data set rather than a few rows.

    Returns
    -------
    ndarray of shape (n_samples, n_views)
        Shares that sum to 1 in each row. A missing view has 0, and so has a view that the fit left
        out. The row is all 0 for a sample that has none of the views that the fit used.
    """
    samples = read_samples(model, X)
    fitted, _ = model_for(model, samples)
    used = np.flatnonzero([view.is_trained for view in fitted.views])
    views = [view.normalized for view in fitted.components(samples)]
    present = samples.mask[:, used]

    # A view's score is log(sum(exp(ratio))) over its ratios against the sample's other views.
    scores = np.where(present, np.finfo(np.float64).min, -np.inf)
    for a, b in combinations(range(len(views)), 2):
        rows = np.flatnonzero(present[:, a] & present[:, b])
        ratios = _affinity_ratios(views[a].take(rows), views[b].take(rows))
        pair = np.ix_(rows, np.array([a, b]))
        scores[pair] = np.logaddexp(scores[pair], ratios)

    importances = np.zeros(samples.mask.shape)
    has_view = present.any(axis=1)
    importances[np.ix_(has_view, used)] = softmax(scores[has_view], axis=1)
    return importances


def _affinity_ratios(first: Components, second: Components) -> np.ndarray:
    """Compare how well each of two views is predicted by its own neighbours and by the other's.

    The result has the shape (n_samples, 2). A ratio of 1 means equally well.
    """
    n_samples = len(first.x)
    if n_samples < 3:
        return np.ones((n_samples, 2))
    pool = np.sort(np.random.default_rng(0).permutation(n_samples)[:_MAX_POOL])
    in_first, in_second = _neighbors(first.x, pool), _neighbors(second.x, pool)
    ratios = np.empty((n_samples, 2))
    for rows in gen_batches(n_samples, _ROWS_AT_ONCE):
        ratios[rows, 0] = _affinity_ratio(first.x, rows, in_first, in_second)
        ratios[rows, 1] = _affinity_ratio(second.x, rows, in_second, in_first)
    return ratios


def _neighbors(x: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Find each row's nearest other rows among those of the ``pool``, nearest first."""
    k = min(_NEIGHBORS, max(len(pool) // 5, 2))
    search = NearestNeighbors(n_neighbors=k + 1).fit(x[pool])
    found = pool[search.kneighbors(x, return_distance=False)]
    is_self = found == np.arange(len(x))[:, None]
    self_last = np.argsort(is_self, axis=1, kind="stable")
    return np.take_along_axis(found, self_last, axis=1)[:, :k]


def _affinity_ratio(x: np.ndarray, rows: slice, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Divide the affinity of rows to the mean of their ``own`` neighbours by that to ``other``'s.

    The affinity at a distance d is ``exp(-max(d - nearest, 0) / (bandwidth - nearest))``.
    ``nearest`` is the distance to the nearest neighbour. The bandwidth is the mean distance to the
    k farthest neighbours of neighbours, which stand for the paper's k samples that share the fewest
    neighbours with the row, but at least one.
    """
    points, k = x[rows], own.shape[1]
    nearest = np.linalg.norm(x[own[rows, 0]] - points, axis=1)
    two_steps_away = own[own[rows]].reshape(len(points), -1)
    distances = np.linalg.norm(x[two_steps_away] - points[:, None], axis=2)
    bandwidth = np.sort(distances, axis=1)[:, -k:].mean(axis=1)
    width = np.maximum(bandwidth - nearest, _EPSILON)

    def affinity(neighbors: np.ndarray) -> np.ndarray:
        error = np.linalg.norm(x[neighbors[rows]].mean(axis=1) - points, axis=1)
        return np.exp(-np.maximum(error - nearest, 0) / width)

    return affinity(own) / (affinity(other) + _EPSILON)
