"""A test of whether rows form one cluster: are there valleys in their density?

k-means on half of the rows suggests where to look, and the other half is counted there. Along any
line through a single cloud, whatever its skew or tails, the density between two points is never
lower than at both. So the test needs no model of that cloud, and no simulation.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.covariance import shrunk_covariance

from .._numerics.kmeans import group_means, kmeans
from ._neighborhoods import principal_components, unit_rows

LEVEL = 0.05  # of significance, throughout the package

_MAX_ROWS = 2000  # more would cost time, and find only ever fainter valleys
_ROWS_PER_DIM, _MAX_DIMS = 15, 12  # in more dimensions, half of the rows cannot find a direction
_SCALES = 16, 32, 8, 5, 3, 2  # numbers of centres; few suit a small sample, and many a grid
_ROWS_PER_CENTER = 4
_CHAIN = 8  # this many centres seldom line up in one path, unless the rows lie along a curve
# Along the line from one centre to the next. Groups of uneven size have their valley off centre.
_WINDOWS = np.array([0, 1, 0.35, 0.5, 0.65], np.float32)[:, None, None]
_BANDWIDTH = 0.14
_OVERLAP = 1.3  # the halves swap roles, so their sum varies more than if they were independent


class Valleys(NamedTuple):
    pvalue: float
    is_chain: bool  # whether the rows lie along one curve


def find_valleys(x: np.ndarray, rng: np.random.Generator, enough: float = 0) -> Valleys:
    """The least p-value at any scale, after Bonferroni's correction.

    The search ends early at one below ``enough``. It also ends at a chain, since the line between
    two far points of a curve leaves it, and would find a false valley.
    """
    x = x[rng.permutation(len(x))[:_MAX_ROWS]]
    scales = [k for k in _SCALES if k * _ROWS_PER_CENTER <= len(x) // 2]
    if not scales or not np.ptp(x, axis=0).any():
        return Valleys(1.0, False)
    x = principal_components(x, np.clip(len(x) // _ROWS_PER_DIM, 2, _MAX_DIMS))
    x = (x / x.std()).astype(np.float32)
    pvalue = 1.0
    for k in scales:
        dips, chains = zip(*(_dips(a, b, k, rng) for a, b in _halves(x)), strict=True)
        scores = np.concatenate(dips)
        z = scores.sum() / (np.sqrt(_OVERLAP * scores @ scores) or 1)
        pvalue = min(pvalue, len(scales) * float(stats.norm.sf(z)))
        if (is_chain := k >= _CHAIN and all(chains)) or pvalue < enough:
            break
    return Valleys(pvalue, is_chain)


def _halves(x: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    yield x[::2], x[1::2]
    yield x[1::2], x[::2]


def _dips(
    train: np.ndarray, test: np.ndarray, k: int, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """A score for each test row, whose mean is positive only if there are valleys.

    A row gains at the lower end of an edge of the centres' minimum spanning tree, and loses in its
    middle. Each edge counts by its dip among the training rows. Also says if the tree is one path.
    """
    found = kmeans(unit_rows(train), k, 2, rng)[1]
    labels = np.unique(found, return_inverse=True)[1]
    centers = group_means(train, labels)
    a, b = minimum_spanning_tree(cdist(centers, centers)).nonzero()
    if not len(a):
        return np.zeros(len(test)), False
    within = shrunk_covariance(np.atleast_2d(np.cov((train - centers[labels]).T)), 0.2)
    whitening = np.linalg.inv(np.linalg.cholesky(within + 1e-6 * np.eye(len(within)))).T
    train, test, centers = (x @ whitening.astype(np.float32) for x in (train, test, centers))

    along, across = _coordinates(train, centers[a], centers[b])
    members = (labels[:, None] == a) | (labels[:, None] == b)
    radii = np.sum(across * members, axis=0) / members.sum(axis=0) + 1e-6
    seen = _windows(along, across / radii)
    along, across = _coordinates(test, centers[a], centers[b])
    held_out = _windows(along, across / radii)

    edges, counts = np.arange(len(a)), seen.sum(axis=1)
    valleys = 2 + counts[2:].argmin(axis=0)
    peaks = (counts + held_out.sum(axis=1))[:2].argmin(axis=0)
    dips = seen[counts[:2].argmin(axis=0), :, edges] - seen[valleys, :, edges]
    errors = np.sqrt(np.sum(dips**2, axis=1) + 1)
    weights = np.maximum(dips.sum(axis=1) / errors - 1 / 2, 0) / errors
    scores = weights @ (held_out[peaks, :, edges] - held_out[valleys, :, edges])
    return scores / (weights.max() or 1), bool(np.bincount(np.r_[a, b]).max() <= 2)


def _coordinates(x: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each row's position along each edge, from 0 to 1, and its squared distance from that line."""
    edges = ends - starts
    lengths = np.sum(edges**2, axis=1)
    along = (x @ edges.T - np.sum(starts * edges, axis=1)) / lengths
    return along, cdist(x, starts, "sqeuclidean").astype(np.float32) - along**2 * lengths


def _windows(along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Of shape (n_windows, n_rows, n_edges). A soft cylinder keeps other clusters out of them."""
    with np.errstate(over="ignore"):
        return np.exp(-(((along - _WINDOWS) / _BANDWIDTH) ** 2 + across**4) / 2)
