"""Whether the boundary between two clusters stays where it is when their proportions change.

Resampling cannot tell: a long cloud is cut in the middle every time. But that cut follows
the weights of its two sides, and one in a gap does not.
"""

import numpy as np
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

from ..cluster._consensus import adjusted_jaccard
from ..cluster._lda import ShrinkageLDA
from ..preprocessing._components import Components

_ODDS = 6  # moves over a third of a Gaussian's half, and few of a class four deviations away
_NEIGHBORS = 10
_GAP = 3  # a cut in a gap, however curved, severs this many times fewer edges than a moved one


def boundary_stability(x: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each cluster's adjusted Jaccard index with itself, after its weakest boundary has moved.

    Each pair that touches is cut anew along its discriminant, with one of them made the heavier.
    The index is that of two clusters of equal size, so that a small one is judged like any other.
    """
    found = np.ones(n_clusters)
    scores = ShrinkageLDA(Components.of(x)).held_out_scores(labels, n_clusters)
    graph = sparse.csr_array(kneighbors_graph(x, min(_NEIGHBORS, len(x) - 1)))
    graph = graph + graph.T
    members = [np.flatnonzero(labels == cluster) for cluster in range(n_clusters)]
    starts, ends = labels[np.array(graph.nonzero())]
    for a, b in np.unique([starts, ends], axis=1).T:
        if a == b:
            continue
        rows = np.r_[members[a], members[b]]
        is_own = labels[rows] == a
        heights = scores[rows, a] - scores[rows, b]
        before, after = (_weighted_cut(heights, is_own, odds) for odds in (1, _ODDS))
        stays = is_own & (after | ~before)
        edges = graph[rows][:, rows]
        if stays @ edges @ ~stays <= _GAP * (is_own @ edges @ ~is_own):
            kept = stays.sum(keepdims=True) / is_own.sum()
            found[[a, b]] = np.minimum(found[[a, b]], adjusted_jaccard(kept, np.ones(1), kept, 2))
    return found


def _weighted_cut(heights: np.ndarray, is_heavy: np.ndarray, odds: float) -> np.ndarray:
    """The upper side of the best two-means on a line. The heavy rows have these ``odds``."""
    order = np.argsort(heights)
    weights = np.where(is_heavy, odds / is_heavy.sum(), 1 / np.sum(~is_heavy))[order]
    centered = heights[order] - np.average(heights[order], weights=weights)
    below, moments = np.cumsum(weights)[:-1], np.cumsum(weights * centered)[:-1]
    between = moments**2 / (below * (weights.sum() - below))
    return heights > heights[order[between.argmax()]]
