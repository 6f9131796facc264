"""Sparse neighbour graphs, and the communities in them."""

from functools import reduce

import graspologic_native
import numpy as np
from scipy import sparse

from .._runtime import in_threads
from ..preprocessing._components import Components

_NEIGHBORS = 15  # as in scanpy and UMAP; a small cohort's clusters cannot fill as many
_JITTER = 1e-3  # breaks ties at random, or the first of many equal rows would be everyone's hub
_QUERY_ROWS = 256  # distances are held for this many rows at a time, so memory is linear
_BIN_SIZE = 8  # balances searching the bins' minima against sorting the nearest bins
_RESOLUTION = 4  # Leiden communities of this resolution seldom straddle two classes


def nearest_neighbors(x: np.ndarray, k: int) -> np.ndarray:
    """Find each row's ``k`` nearest other rows (or all there are), nearest first.

    Sorting all distances would be slow. So they are divided into small bins, and only the ``k``
    bins with the smallest minima, which must hold the nearest rows, are sorted.
    """
    n, k = len(x), min(k, len(x) - 1)
    n_bins = max(-(-n // _BIN_SIZE), k + 1)
    queries = np.c_[x, np.ones(n)].astype(np.float32)
    keys = np.zeros((queries.shape[1], _BIN_SIZE * n_bins), np.float32)
    keys[:-1, :n], keys[-1, :n] = -2 * x.T, np.einsum("nd,nd->n", x, x)
    keys[-1, n:] = np.finfo(np.float32).max

    def nearest(start: int) -> np.ndarray:
        costs = queries[start : start + _QUERY_ROWS] @ keys
        np.fill_diagonal(costs[:, start:], np.inf)
        bins = costs.reshape(len(costs), _BIN_SIZE, n_bins).min(axis=1).argpartition(k)[:, :k]
        rows = np.hstack([bins + place * n_bins for place in range(_BIN_SIZE)])
        return np.take_along_axis(rows, np.take_along_axis(costs, rows, 1).argsort()[:, :k], 1)

    return np.concatenate([*in_threads(nearest, range(0, n, _QUERY_ROWS))])


def neighbor_graph(view: Components, rng: np.random.Generator) -> sparse.csr_array:
    """Build a shared-nearest-neighbour graph of the present samples, with mean degree 1.

    An edge's weight falls with the neighbour's rank, and rises with the neighbours that its two
    ends have in common. Edges that cross between clusters have few of those.
    """
    samples, shape = np.flatnonzero(view.present), (len(view.present),) * 2
    if len(samples) < 2:
        return sparse.csr_array(shape, dtype=np.float32)
    x = np.c_[view.normalized.x, _JITTER * rng.standard_normal((len(samples), 2), np.float32)]
    neighbors = nearest_neighbors(x, min(_NEIGHBORS, int(np.sqrt(shape[0] / 2)) + 1))
    k = neighbors.shape[1]
    weights = _count_shared(neighbors) / (np.arange(k, dtype=np.float32) + k / 2)
    ends = np.repeat(samples, k), samples[neighbors].ravel()
    graph = sparse.csr_array((weights.ravel(), ends), shape)
    return sparse.csr_array((graph + graph.T) * (len(samples) / (2 * graph.sum())))


def _count_shared(neighbors: np.ndarray) -> np.ndarray:
    """Count the neighbours that each row shares with each of its own, itself included."""
    sets = np.vstack([neighbors.T, np.arange(len(neighbors))])
    sets = sets.astype(np.min_scalar_type(len(neighbors)))  # narrow integers compare faster
    theirs = sets.take(sets[:-1], axis=1)
    is_shared = reduce(np.logical_or, (theirs == own for own in sets))
    return is_shared.sum(axis=0, dtype=np.uint8).T


def smooth(graph: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """Replace each row by the mean of its neighbours."""
    return graph @ x / _degrees(graph)


def impute(view: Components, graph: sparse.csr_array) -> np.ndarray:
    """Give a row for every sample. A missing one is the mean of its neighbours in the graph."""
    x, known = view.padded().copy(), view.present.copy()
    while not known.all():
        reached = ~known & (graph @ known > 0)
        if not reached.any():
            break
        x[reached] = smooth(graph[reached][:, known], x[known])
        known |= reached
    return x


def over_cluster(graph: sparse.csr_array, at_least: int, rng: np.random.Generator) -> np.ndarray:
    """Find Leiden communities (Traag et al. 2019), raising the resolution to get enough."""
    n_nodes = graph.shape[0]
    resolution = max(_RESOLUTION, at_least / _RESOLUTION / 2)
    while graph.nnz and at_least < n_nodes and resolution < _RESOLUTION * n_nodes:
        _, found = graspologic_native.leiden_csr(
            graph.indptr.astype(np.int64),
            graph.indices.astype(np.int32),
            graph.data.astype(np.float64),
            n_nodes,
            resolution=resolution,
            seed=int(rng.integers(1, 2**31)),
        )
        groups = np.unique([found[node] for node in range(n_nodes)], return_inverse=True)[1]
        if groups.max() + 1 >= at_least:
            return groups
        resolution *= max(2, at_least / (groups.max() + 1))
    return np.arange(n_nodes)


def neighbor_votes(graph: sparse.csr_array, labels: np.ndarray, n_labels: int) -> np.ndarray:
    """Give the share of each sample's edge weight that leads to each label."""
    to_labels = graph.data, labels.astype(graph.indices.dtype).take(graph.indices), graph.indptr
    return sparse.csr_array(to_labels, (len(labels), n_labels)).toarray() / _degrees(graph)


def edge_weights(
    graph: sparse.csr_array, labels: np.ndarray, n_labels: int | None = None
) -> np.ndarray:
    """Sum the weights of the edges between each pair of labels, and within each."""
    n = n_labels or labels.max() + 1
    pairs = np.repeat(labels * n, np.diff(graph.indptr)) + labels.take(graph.indices)
    return np.bincount(pairs, graph.data, n * n).reshape(n, n)


def _degrees(graph: sparse.csr_array) -> np.ndarray:
    """Give the degrees as a column, with 1 for an isolated sample so that they can divide."""
    degrees = graph.sum(axis=1)[:, None]
    return degrees + (degrees == 0)
