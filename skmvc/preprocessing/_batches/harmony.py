"""Harmony (Korsunsky et al. 2019), as a map that takes each row by itself.

Harmony alternates two steps. Maximum diversity clustering is a soft k-means on the unit sphere,
with a penalty on clusters in which the batches do not mix. A mixture of experts then regresses each
cluster's rows on their batches, with a ridge, and the batches' terms are subtracted.

With its default arguments ``fit`` has the paper's objective, regression and settings. It reaches
them differently in two ways. The paper updates the assignments of a twentieth of the rows at a
time; here all are updated together, with damped penalties, for a fixed number of steps. And several
batch columns are regressed in turn, each on what the others leave, rather than together.

Symphony (Kang et al. 2021): moving a new batch onto Harmony's clusters, which stay put.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ..._numerics.kmeans import kmeans
from .levels import rows_by_code
from .shrinkage import effect_shares

# The paper's settings.
DIVERSITY = 2.0  # theta
RIDGE = 1.0  # lambda
_SOFTNESS = 0.1  # sigma
_MAX_CLUSTERS, _ROWS_PER_CLUSTER = 100, 30

_ROUNDS = 4
_CLUSTERING_STEPS = 3  # the penalties carry over from round to round, so few are needed in each
_MAPPING_STEPS = 3  # part of the format
_ROWS_FOR_SEEDS = 3000
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Harmony:
    """Rows are centred, and ``codes`` has their level in each batch column; -1 if it is unknown."""

    centroids: np.ndarray  # (n_clusters, n_dims): Y, of unit length
    penalties: np.ndarray  # (n_levels, n_clusters): (expected / observed) ** theta
    shifts: np.ndarray  # (n_levels, n_clusters, n_dims): W without its intercepts
    # What Symphony needs of the corrected rows: each cluster's size and mean.
    sizes: np.ndarray
    means: np.ndarray
    variances: np.ndarray  # of the rows within a cluster and batch, in each dimension

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        codes: np.ndarray,
        rng: np.random.Generator,
        diversity: float | np.ndarray = DIVERSITY,
        ceilings: np.ndarray | None = None,
        max_clusters: int = _MAX_CLUSTERS,
    ) -> Self:
        """``diversity`` may differ by level.

        With ``ceilings``, the ridge is estimated: they bound the variance of each level's terms.
        """
        x, n_levels = x.astype(np.float32), codes.max() + 1
        n_clusters = int(np.clip(len(x) // _ROWS_PER_CLUSTER, 1, max_clusters))
        seeds = unit(x[rng.permutation(len(x))[:_ROWS_FOR_SEEDS]])
        centroids = unit(kmeans(seeds, n_clusters, 1, rng)[0])
        design, theta = _design(codes), np.reshape(diversity, (-1, 1)).astype(np.float32)
        penalties = np.ones((n_levels, n_clusters), dtype=np.float32)
        shifts = np.zeros((n_levels, n_clusters, x.shape[1]), dtype=np.float32)
        corrected = x
        for _ in range(_ROUNDS):
            directions = unit(corrected)
            for _ in range(_CLUSTERING_STEPS):
                memberships = assign(directions, centroids, penalties, codes)
                centroids = unit(memberships.T @ directions)
                penalties = _penalize(penalties, design @ memberships, memberships, theta)
            memberships = assign(directions, centroids, penalties, codes)
            for c, column in enumerate(codes.T):
                left = x - blend(memberships, shifts, np.delete(codes, c, axis=1))
                shifts[np.unique(column)], variances = _regress(left, memberships, column, ceilings)
            corrected = x - blend(memberships, shifts, codes)
        sizes = memberships.sum(axis=0)
        means = memberships.T @ corrected / (sizes[:, None] + _TINY)
        return cls(centroids, penalties, shifts, sizes, means, variances)

    def effect(self, x: np.ndarray, codes: np.ndarray, is_query: np.ndarray) -> np.ndarray:
        """What to subtract from each row.

        A row's clusters depend on where it is moved to, so the two are found in turn. As in
        Symphony, a row of a batch that came after the fit is assigned only once.
        """
        effect = np.zeros_like(x)
        for rows in [np.arange(len(x))] + [np.flatnonzero(~is_query)] * (_MAPPING_STEPS - 1):
            directions = unit(x[rows] - effect[rows])
            memberships = assign(directions, self.centroids, self.penalties, codes[rows])
            effect[rows] = blend(memberships, self.shifts, codes[rows])
        return effect


def unit(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.sqrt(np.einsum("ij,ij->i", x, x)), _TINY)[:, None]


def assign(
    directions: np.ndarray, centroids: np.ndarray, penalties: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """R: in proportion to exp(-2 (1 - cosine) / sigma), times the penalty of each of its levels."""
    logits = directions @ centroids.T.astype(directions.dtype) * (2 / _SOFTNESS)
    logs = np.pad(np.log(penalties, dtype=logits.dtype), [(0, 1), (0, 0)])
    for column in codes.T:
        logits += logs[column]
    logits -= logits.max(axis=1, keepdims=True)
    memberships = np.exp(logits, out=logits)
    return memberships / memberships.sum(axis=1, keepdims=True)


def blend(memberships: np.ndarray, shifts: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each row's terms in the experts, weighted by its memberships."""
    effect = np.zeros((len(memberships), shifts.shape[2]), memberships.dtype)
    for column in codes.T:
        for level, rows in rows_by_code(column):
            if level >= 0:
                effect[rows] += memberships[rows] @ shifts[level]
    return effect


def summarize(x: np.ndarray, memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A batch's size and mean in each cluster, and the number of rows that the mean is worth."""
    sizes = memberships.sum(axis=0) + _TINY
    # Kish's effective sample size, but a sliver of many rows says nothing of a cluster.
    effective = sizes**2 / (np.sum(memberships**2, axis=0) + _TINY) * np.minimum(sizes, 1)
    return sizes[:, None], memberships.T @ x / sizes[:, None], effective[:, None] + _TINY


def _design(codes: np.ndarray) -> sparse.csc_array:
    """Phi: a row for each level, with 1 for the samples that have it."""
    starts = np.arange(len(codes) + 1) * codes.shape[1]
    return sparse.csc_array((np.ones(codes.size, np.float32), codes.ravel(), starts))


def _penalize(
    penalties: np.ndarray, observed: np.ndarray, memberships: np.ndarray, theta: np.ndarray
) -> np.ndarray:
    """A step towards (expected / observed) ** theta, damped so as not to oscillate."""
    expected = np.outer(observed.sum(axis=1), memberships.mean(axis=0))
    return (penalties * (expected + 1) / (observed + 1)) ** (theta / (1 + theta))


def _regress(
    x: np.ndarray, memberships: np.ndarray, column: np.ndarray, ceilings: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's ridge regression on one batch column, whose intercept is not penalised.

    In closed form, a level's term is a share of the distance from the intercept to its mean. With a
    ridge that share is size / (size + ridge). Returns the terms and the variances that are left.
    """
    parts = [summarize(x[rows], memberships[rows]) for _, rows in rows_by_code(column)]
    sizes, means, effective = map(np.stack, zip(*parts, strict=True))
    squares = np.mean(x**2, axis=0)
    scale = max(float(squares.mean()), _TINY)
    variances = np.maximum(squares - np.sum(sizes * means**2, (0, 1)) / len(x), _TINY * scale)
    if ceilings is None:
        shares = sizes / (sizes + RIDGE)
    else:
        pooled = np.sum(sizes * means, axis=0) / sizes.sum(axis=0)
        own = ceilings[np.unique(column)]
        shares = effect_shares(means - pooled, variances / effective, scale, ceilings=own)
    weights = sizes * (1 - shares + _TINY)
    return shares * (means - np.sum(weights * means, axis=0) / weights.sum(axis=0)), variances


def with_query(reference: Harmony, x: np.ndarray, ceiling: float | None = None) -> Harmony:
    """With one more level, the last, whose rows are ``x``.

    The rows are assigned once, without the diversity penalty. Each cluster's regression is then
    over them and the reference's rows, which enter through their number and mean, and have only the
    intercept. With a ``ceiling`` on the variance of the batch's terms, the ridge is estimated.
    """
    penalties = np.pad(reference.penalties, [(0, 1), (0, 0)], constant_values=1)
    memberships = assign(unit(x), reference.centroids, penalties, np.full((len(x), 1), -1))
    sizes, means, effective = summarize(x, memberships)
    differences, anchors = means - reference.means, reference.sizes[:, None]
    if ceiling is None:
        shares = sizes * anchors / (sizes * anchors + RIDGE * (sizes + anchors))
    else:
        noise = reference.variances * (1 / effective + 1 / (anchors + 1))
        scale, ceilings = float(reference.variances.mean()), np.array([ceiling])
        [shares] = effect_shares(differences[None], noise, scale, ceilings=ceilings)
    shifts = (shares * differences)[None].astype(reference.shifts.dtype)
    return replace(reference, penalties=penalties, shifts=np.vstack([reference.shifts, shifts]))
