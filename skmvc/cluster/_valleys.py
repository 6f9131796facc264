"""A test of whether rows form one cluster: are there valleys in their density?

Along any line through a single cloud, whatever its skew or tails, the density between two points is
never lower than at both. So the test needs no model of that cloud, and no simulation.

k-means on half of the rows suggests where to look, and the other half is counted there. That gives
a z-score, which is averaged over random splits. A mean of z-scores varies no more than one does,
so it can be read against the same normal distribution, however the splits depend on each other.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.covariance import shrunk_covariance

from .._numerics.kmeans import group_means, kmeans
from .._numerics.separation import separated_groups
from ._neighborhoods import centered_directions, principal_components

LEVEL = 0.05  # of significance, throughout the package
STRICT_LEVEL = 0.002  # where a false valley would change the clusters

_MAX_ROWS = 2000  # more would cost time, and find only ever fainter valleys
_ROWS_PER_DIM, _MAX_DIMS = 15, 12  # in more dimensions, half of the rows cannot find a direction
_SCALES = 16, 32, 8, 5, 3, 2  # numbers of centres; few suit a small sample, and many a grid
_ROWS_PER_CENTER = 4
_CHAIN = 8  # this many centres seldom line up in one path, unless the rows lie along a curve
_SPLITS_FOR_CHAIN = 5
# Splits are drawn until the mean z-score is so many standard errors from the critical value.
_MAX_SPLITS, _DECISIVE = 24, 2.5
_ROWS_OF_ALL_SPLITS = 3 * _MAX_ROWS  # bounds the time; with many rows, a valley is seldom in doubt
# Along the line from one centre (0) to the next (1): the two centres, and three places between
# them, since groups of uneven size have their valley off centre.
_WINDOWS = np.array([0, 1, 0.35, 0.5, 0.65], np.float32)[:, None, None]
_BANDWIDTH = 0.14
_SHRINKAGE = 0.2
_OVERLAP = 1.3  # the halves swap roles, so their sum varies more than if they were independent


class Valleys(NamedTuple):
    """The result of the test."""

    pvalue: float
    is_chain: bool  # whether the rows lie along one curve


def one_cluster_test(x: np.ndarray, rng: np.random.Generator, enough: float = 0) -> Valleys:
    """Look for valleys as ``find_valleys`` does, and also between separated groups.

    A group of a few far rows is too small to be found in one half and counted in the other.
    """
    valleys = find_valleys(x, rng, enough)
    if valleys.pvalue < enough:
        return valleys
    between_groups = _pvalue_between_groups(x, separated_groups(x, np.zeros_like(x), rng))
    return valleys._replace(pvalue=min(valleys.pvalue, between_groups))


def find_valleys(x: np.ndarray, rng: np.random.Generator, enough: float = 0) -> Valleys:
    """Give the least p-value at any scale, after Bonferroni's correction.

    The search ends early at a p-value below ``enough``. It also ends at a chain, since the line
    between two far points of a curve leaves the curve, and would find a false valley.
    """
    scales = [k for k in _SCALES if k * _ROWS_PER_CENTER <= min(len(x), _MAX_ROWS) // 2]
    if not scales or not np.ptp(x, axis=0).any():
        return Valleys(1.0, False)
    x = principal_components(x, np.clip(len(x) // _ROWS_PER_DIM, 2, _MAX_DIMS))
    x = (x / x.std()).astype(np.float32)
    critical = stats.norm.isf((enough or LEVEL) / len(scales))
    pvalue = 1.0
    for k in scales:
        z_score, is_chain = _mean_z_score(x, k, critical, rng)
        pvalue = min(pvalue, len(scales) * float(stats.norm.sf(z_score)))
        if is_chain or pvalue < enough:
            break
    return Valleys(pvalue, is_chain)


def _mean_z_score(
    x: np.ndarray, k: int, critical: float, rng: np.random.Generator
) -> tuple[float, bool]:
    """Average the z-score of ``k`` centres over splits, and tell whether most found a chain."""
    z_scores, chains = [], []
    for n_splits in range(1, min(_MAX_SPLITS, _ROWS_OF_ALL_SPLITS // min(len(x), _MAX_ROWS)) + 1):
        rows = rng.permutation(len(x))[:_MAX_ROWS]
        first, second = x[rows[::2]], x[rows[1::2]]
        forth, first_is_path = _dips(first, second, k, rng)
        back, second_is_path = _dips(second, first, k, rng)
        scores = np.concatenate([forth, back])
        z_scores.append(scores.sum() / (np.sqrt(_OVERLAP * scores @ scores) or 1))
        chains.append(k >= _CHAIN and first_is_path and second_is_path)
        is_decided = abs(np.mean(z_scores) - critical) * np.sqrt(n_splits) > _DECISIVE
        if is_decided and (n_splits >= _SPLITS_FOR_CHAIN or not any(chains)):
            break
    return float(np.mean(z_scores)), bool(np.mean(chains) >= 1 / 2)


def _dips(
    train: np.ndarray, test: np.ndarray, k: int, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """Score each test row, so that the mean score is positive only if there are valleys.

    Valleys are sought along the edges of the minimum spanning tree of ``k`` centres. A row gains at
    the sparser end of an edge, and loses in its middle. Each edge counts by its dip among the
    training rows. Also tell whether the tree is a single path.
    """
    labels = np.unique(kmeans(centered_directions(train), k, 2, rng)[1], return_inverse=True)[1]
    centers = group_means(train, labels)
    starts, ends = minimum_spanning_tree(cdist(centers, centers)).nonzero()
    if not len(starts):
        return np.zeros(len(test)), False
    within = shrunk_covariance(np.atleast_2d(np.cov((train - centers[labels]).T)), _SHRINKAGE)
    whitening = np.linalg.inv(np.linalg.cholesky(within + 1e-6 * np.eye(len(within)))).T
    train, test, centers = (x @ whitening.astype(np.float32) for x in (train, test, centers))

    along, across = _edge_coordinates(train, centers[starts], centers[ends])
    is_member = (labels[:, None] == starts) | (labels[:, None] == ends)
    squared_radii = np.sum(across * is_member, axis=0) / is_member.sum(axis=0) + 1e-6
    seen = _windows(along, across / squared_radii)
    along, across = _edge_coordinates(test, centers[starts], centers[ends])
    held_out = _windows(along, across / squared_radii)

    edges, counts = np.arange(len(starts)), seen.sum(axis=1)
    valleys = 2 + counts[2:].argmin(axis=0)
    dips = seen[counts[:2].argmin(axis=0), :, edges] - seen[valleys, :, edges]
    errors = np.sqrt(np.sum(dips**2, axis=1) + 1)
    weights = np.maximum(dips.sum(axis=1) / errors - 1 / 2, 0) / errors
    sparser_ends = (counts + held_out.sum(axis=1))[:2].argmin(axis=0)
    scores = weights @ (held_out[sparser_ends, :, edges] - held_out[valleys, :, edges])
    is_path = np.bincount(np.r_[starts, ends]).max() <= 2
    return scores / (weights.max() or 1), bool(is_path)


def _edge_coordinates(
    x: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each row's position along each edge, from 0 to 1, and its squared distance from it."""
    edges = ends - starts
    lengths = np.sum(edges**2, axis=1)
    along = (x @ edges.T - np.sum(starts * edges, axis=1)) / lengths
    return along, cdist(x, starts, "sqeuclidean").astype(np.float32) - along**2 * lengths


def _windows(along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Weigh the rows in each window, as an array of shape (n_windows, n_rows, n_edges).

    A soft cylinder around the edge keeps other clusters out of the windows.
    """
    with np.errstate(over="ignore"):
        return np.exp(-(((along - _WINDOWS) / _BANDWIDTH) ** 2 + across**4) / 2)


def _pvalue_between_groups(x: np.ndarray, groups: np.ndarray) -> float:
    """Test for a valley between each two separated groups, with Bonferroni's correction.

    On the line between their means, the middle third would hold at least as many rows as an equal
    stretch around the sparser mean, if they were one cloud. The groups were chosen from these same
    rows, but a single cloud seldom has any.
    """
    pairs = list(combinations(range(groups.max(initial=0) + 1), 2))
    if not pairs:
        return 1.0
    means = group_means(x[groups >= 0], groups[groups >= 0])
    pvalue = 1.0
    for a, b in pairs:
        others = np.delete(np.arange(len(means)), [a, b])
        nearest = cdist(x, means).argmin(axis=1) if len(others) else groups
        along = _edge_coordinates(x[~np.isin(nearest, others)], means[[a]], means[[b]])[0]
        n_first, n_middle, n_second = np.sum(np.abs(along - [0, 0.5, 1]) < 1 / 6, axis=0)
        own = stats.binom.cdf(n_middle, n_middle + min(n_first, n_second), 0.5)
        pvalue = min(pvalue, 2 * len(pairs) * float(own))
    return pvalue
